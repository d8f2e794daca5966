//! Answers the WASI 0.2 imports of a language's runtime, harmlessly and repeatably.
//!
//! Nothing here reaches the system. The few functions with a meaning are named below, and every
//! other gets the answer that its type allows: a refusal, or else nothing.

mod moment;
mod nothing;

pub use moment::Moment;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, Linker, Resource, ResourceType, Val};
use wasmtime::{AsContextMut, StoreContextMut};

use super::console::Stream;
use super::host::Host;

const PACKAGES: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];

/// How much a plugin is told that it may write at once.
const WRITE_BYTES: u64 = 4_096;

/// The most random bytes in one request.
const RANDOM_BYTES: u64 = 1 << 20;

/// Every resource of WASI. Its number is that of a file descriptor if it can be printed to.
struct Handle;

const STDOUT: u32 = 1;
const STDERR: u32 = 2;

type Store<'a> = StoreContextMut<'a, Host>;

/// What a function does.
#[derive(Clone, Copy)]
enum Act {
    Open(u32),
    CheckWrite,
    Write,
    Ready,
    Poll,
    WallClock,
    MonotonicClock,
    RandomBytes,
    RandomNumber,
    Exit,
    Nothing,
}

/// The package and interface of an import, as in `clocks/wall-clock`, if it is answered here.
pub fn interface(import: &str) -> Option<&str> {
    let (path, version) = import.strip_prefix("wasi:")?.split_once('@')?;
    (PACKAGES.contains(&path.split_once('/')?.0) && version.starts_with("0.2.")).then_some(path)
}

/// Defines all of WASI that a component imports, and says whether it can read a clock or draw a
/// random number.
pub fn link(linker: &mut Linker<Host>, component: &Component) -> wasmtime::Result<bool> {
    let (shape, engine) = (component.component_type(), component.engine());
    let mut needs_moment = false;
    for (import, item) in shape.imports(engine) {
        let (Some(interface), ComponentItem::ComponentInstance(wanted)) =
            (interface(import), item.ty)
        else {
            continue;
        };
        let mut instance = linker.instance(import)?;
        for (name, item) in wanted.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(name, ResourceType::host::<Handle>(), |_, _| Ok(()))?;
                }
                ComponentItem::ComponentFunc(_) => {
                    let act = Act::of(interface, name);
                    needs_moment |= act.needs_moment();
                    instance.func_new(name, move |store, ty, arguments, results| {
                        act.call(store, &ty, arguments, results)
                    })?;
                }
                _ => {}
            }
        }
    }
    Ok(needs_moment)
}

impl Act {
    fn of(interface: &str, function: &str) -> Self {
        match (interface, function.trim_start_matches("[method]")) {
            ("cli/stdout", "get-stdout") => Self::Open(STDOUT),
            ("cli/stderr", "get-stderr") => Self::Open(STDERR),
            ("cli/exit", _) => Self::Exit,
            ("io/streams", function) => match function.strip_prefix("output-stream.") {
                Some("check-write") => Self::CheckWrite,
                Some("write" | "blocking-write-and-flush" | "flush" | "blocking-flush") => {
                    Self::Write
                }
                _ => Self::Nothing,
            },
            ("io/poll", "pollable.ready") => Self::Ready,
            ("io/poll", "poll") => Self::Poll,
            ("clocks/wall-clock", "now") => Self::WallClock,
            ("clocks/monotonic-clock", "now") => Self::MonotonicClock,
            (_, "get-random-bytes" | "get-insecure-random-bytes") => Self::RandomBytes,
            (_, "get-random-u64" | "get-insecure-random-u64") => Self::RandomNumber,
            _ => Self::Nothing,
        }
    }

    fn needs_moment(self) -> bool {
        matches!(
            self,
            Self::WallClock | Self::MonotonicClock | Self::RandomBytes | Self::RandomNumber
        )
    }

    /// A function of the wrong type gets an answer that does not fit it, and so traps.
    fn call(
        self,
        mut store: Store,
        ty: &ComponentFunc,
        arguments: &[Val],
        results: &mut [Val],
    ) -> wasmtime::Result<()> {
        let mut receiver = None;
        for argument in arguments {
            receiver = receiver.or(release(&mut store, argument)?);
        }
        let answer = self.answer(&mut store, receiver, arguments.last())?;
        if let (Some(result), Some(ty)) = (results.first_mut(), ty.results().next()) {
            *result = answer.map_or_else(|| nothing::of(&ty, &mut store), Ok)?;
        }
        Ok(())
    }

    fn answer(
        self,
        store: &mut Store,
        receiver: Option<u32>,
        argument: Option<&Val>,
    ) -> wasmtime::Result<Option<Val>> {
        let stream = match receiver {
            Some(STDOUT) => Some(Stream::Output),
            Some(STDERR) => Some(Stream::Error),
            _ => None,
        };
        let Host { moment, console, .. } = store.data_mut();
        Ok(Some(match (self, stream, argument) {
            (Self::Open(number), ..) => handle(store, number)?,
            (Self::CheckWrite, Some(_), _) => Val::Result(Ok(Some(Val::U64(WRITE_BYTES).into()))),
            (Self::Write, Some(stream), written) => {
                if let Some(Val::List(bytes)) = written {
                    let byte = |it: &Val| if let Val::U8(byte) = it { Some(*byte) } else { None };
                    console.print(stream, bytes.iter().filter_map(byte));
                }
                Val::Result(Ok(None))
            }
            (Self::Ready, ..) => Val::Bool(true),
            (Self::Poll, _, Some(Val::List(all))) => {
                Val::List((0..).take(all.len()).map(Val::U32).collect())
            }
            (Self::WallClock, ..) => Val::Record(vec![
                ("seconds".to_owned(), Val::U64(moment.wall().as_secs())),
                ("nanoseconds".to_owned(), Val::U32(moment.wall().subsec_nanos())),
            ]),
            (Self::MonotonicClock, ..) => Val::U64(moment.monotonic_nanos()),
            (Self::RandomBytes, _, Some(&Val::U64(len))) => {
                wasmtime::ensure!(len <= RANDOM_BYTES, "it asked for {len} random bytes at once");
                let bytes = std::iter::repeat_with(|| moment.draw()).flat_map(u64::to_le_bytes);
                Val::List(bytes.take(len as usize).map(Val::U8).collect())
            }
            (Self::RandomNumber, ..) => Val::U64(moment.draw()),
            (Self::Exit, ..) => wasmtime::bail!("it called exit"),
            _ => return Ok(None),
        }))
    }
}

fn handle(store: &mut Store, number: u32) -> wasmtime::Result<Val> {
    Resource::<Handle>::new_own(number).try_into_resource_any(store).map(Val::Resource)
}

/// Lets go of the handles in an argument, as a call must, and gives its number if it is one.
fn release(store: &mut Store, argument: &Val) -> wasmtime::Result<Option<u32>> {
    match argument {
        Val::Resource(any) => {
            return Ok(Some(any.try_into_resource::<Handle>(store.as_context_mut())?.rep()));
        }
        Val::List(items) => items.iter().try_for_each(|item| release(store, item).map(drop))?,
        Val::Option(Some(inner)) | Val::Result(Ok(Some(inner))) => drop(release(store, inner)?),
        _ => {}
    }
    Ok(None)
}
