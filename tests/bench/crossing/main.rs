//! Measures what it costs to hand events to a plugin, in the form of the plugin interface and in
//! two others. Run it with `cargo bench --bench crossing`.

mod forms;
mod guest;

use cpu_time::ThreadTime;
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine, Result, Store, ensure};

use bindings::Crossing;
use forms::{Caller, Delivery, Form};

mod bindings {
    wasmtime::component::bindgen!({
        path: ["../wit", "../tests/bench/crossing/crossing.wit"],
        world: "weir:crossing/crossing",
    });
}

/// The last is the one that the others are compared with.
const FORMS: [(&str, Form); 3] = [
    ("records with their own lists", Caller::nested),
    ("flat records with spans", Caller::spans),
    ("bytes packed by hand", Caller::packed),
];

/// Rounds are short and many, so that some of them run undisturbed on a busy machine.
const EVENTS: i64 = 4_096;
const ROUNDS: usize = 300;

fn main() -> Result<()> {
    let mut caller = start(&guest::build()?)?;
    let deliveries = Vec::from_iter((0..EVENTS).map(Delivery::sample));
    let bytes = deliveries.iter().map(Delivery::event_len).sum::<usize>() / deliveries.len();
    println!("CPU time for an event of {bytes} bytes, in the best of {ROUNDS} rounds");
    for batch in [1, 256] {
        let mut best = [f64::INFINITY; FORMS.len()];
        for _ in 0..ROUNDS {
            for ((_, form), best) in FORMS.iter().zip(&mut best) {
                *best = best.min(round(&mut caller, *form, &deliveries, batch)?);
            }
        }
        println!("\nin batches of {batch}");
        let [.., base] = best;
        for ((name, _), ns) in FORMS.iter().zip(best) {
            println!("  {name:<30}{ns:>6.0} ns{:>7.2}x", ns / base);
        }
    }
    Ok(())
}

fn start(component: &[u8]) -> Result<Caller> {
    let engine = Engine::new(Config::new().epoch_interruption(true))?;
    let mut store = Store::new(&engine, ());
    store.set_epoch_deadline(1);
    let component = Component::new(&engine, component)?;
    let guest = Crossing::instantiate(&mut store, &component, &Linker::new(&engine))?;
    Ok(Caller::new(store, guest))
}

/// Hands over all deliveries once, and gives the nanoseconds that each took.
fn round(caller: &mut Caller, form: Form, deliveries: &[Delivery], batch: usize) -> Result<f64> {
    let mut sum = 0_u64;
    let began = ThreadTime::now();
    for deliveries in deliveries.chunks(batch) {
        sum = sum.wrapping_add(form(caller, deliveries)?);
    }
    let spent = began.elapsed();
    let expected = deliveries.iter().map(Delivery::sum).fold(0, u64::wrapping_add);
    ensure!(sum == expected, "the guest did not read what was sent");
    Ok(spent.as_nanos() as f64 / deliveries.len() as f64)
}
