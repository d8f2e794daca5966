//! Turns the error of a call into a fault that the plugin's author can act on.

use wasmtime::{FrameInfo, Trap, WasmBacktrace};

use crate::model::plugin::Fault;

/// How many functions of a backtrace are shown. A panic's own take the first ten or so.
pub const FRAMES: usize = 32;

/// How much of a function's name is shown.
const NAME_BYTES: usize = 200;

/// `last_words` are what the plugin logged and printed in that call.
pub fn fault(error: &wasmtime::Error, last_words: Vec<String>) -> Fault {
    let root = error.root_cause().to_string();
    let cause = match error.downcast_ref::<Trap>() {
        Some(Trap::UnreachableCodeReached) => {
            "it trapped, as a panic or an uncaught exception does"
        }
        Some(Trap::StackOverflow) => "its stack overflowed",
        Some(Trap::MemoryOutOfBounds) => {
            "it reached outside its memory, through a wild pointer or an overflow of its stack"
        }
        _ if root.contains("fuel") => "it handed over more in one call than the gateway takes",
        _ => &root,
    };
    let backtrace = error.downcast_ref::<WasmBacktrace>();
    let frames = backtrace.map_or(&[][..], WasmBacktrace::frames);
    let calls = frames.chunk_by(|a, b| a.func_name() == b.func_name()).map(line);
    Fault { cause: cause.to_owned(), trace: last_words.into_iter().chain(calls).collect() }
}

/// For calls in a row that have one name, or none.
fn line(frames: &[FrameInfo]) -> String {
    let Some(name) = frames[0].func_name() else {
        let mut numbers = Vec::from_iter(frames.iter().map(|it| it.func_index().to_string()));
        numbers.dedup();
        return format!("in function {}", numbers.join(", from "));
    };
    let name = format!("{:#}", rustc_demangle::demangle(name));
    let times = if frames.len() > 1 { format!(" ({} times)", frames.len()) } else { String::new() };
    format!("in {}{times}", &name[..name.floor_char_boundary(NAME_BYTES)])
}
