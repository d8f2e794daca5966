//! The Wasm side of the crossing benchmark. It looks at every part of every input, so that the
//! host can tell from the sum that all of them arrived.

wit_bindgen::generate!({
    path: ["../../../../wit", "../crossing.wit"],
    world: "weir:crossing/crossing",
    generate_all,
});

struct Reader;

impl Guest for Reader {
    fn nested(inputs: Vec<NestedInput>) -> u64 {
        let read = |input: &NestedInput| {
            let parts = [&input.key, &input.thing, &input.values, &input.event];
            sum(input.time, input.selectors, parts.map(Vec::as_slice))
        };
        inputs.iter().map(read).sum()
    }

    fn spans(batch: Batch) -> u64 {
        let part = |span: weir::plugin::types::Span| {
            &batch.bytes[span.start as usize..][..span.len as usize]
        };
        let read = |input: &weir::plugin::types::Input| {
            let parts = [input.key, input.thing, input.values, input.event];
            sum(input.time, input.selectors, parts.map(part))
        };
        batch.inputs.iter().map(read).sum()
    }

    fn packed(bytes: Vec<u8>) -> u64 {
        let mut rest = bytes.as_slice();
        std::iter::from_fn(|| read_packed(&mut rest)).sum()
    }
}

fn read_packed(rest: &mut &[u8]) -> Option<u64> {
    let [_kind, _marks] = take(rest)?;
    let (time, selectors) = (i64::from_le_bytes(take(rest)?), u64::from_le_bytes(take(rest)?));
    let mut part = || {
        let len = u32::from_le_bytes(take(rest)?);
        rest.split_off(..len as usize)
    };
    Some(sum(time, selectors, [part()?, part()?, part()?, part()?]))
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

fn sum(time: i64, selectors: u64, parts: [&[u8]; 4]) -> u64 {
    let ends = parts.map(|part| part.len() as u64 + part.last().map_or(0, |&last| last.into()));
    time as u64 + selectors + ends.iter().sum::<u64>()
}

export!(Reader);
