//! The messages: pallets that each pass once, with a name, a device and ids never seen before.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::wire::Wire;

/// The messages of one pallet, which are a second apart.
const STEPS: u64 = 5;

/// One pallet in so many is warm, one leaves its door open, and one is in quarantine.
const TROUBLE: u64 = 1_000;

/// One pallet in so many is tracked by `presence`, and one forces its door.
const NOTABLE: u64 = 50;

const HUBS: u64 = 20;

/// The most messages that are left unacknowledged.
const IN_FLIGHT: u64 = 10_000;

const TICK: Duration = Duration::from_millis(5);

/// What has been sent so far.
#[derive(Default)]
pub struct Sent {
    pub messages: AtomicU64,
    pub acknowledged: AtomicU64,
    /// The alerts that those messages call for.
    pub alerts: AtomicU64,
}

/// Sends `total` messages at `rate` a second, or as fast as the broker takes them.
pub fn send(port: u16, connections: u64, rate: u64, total: u64, sent: &Arc<Sent>) -> Result<()> {
    let mut wires = Vec::new();
    for number in 0..connections {
        let wire = Wire::connect(port, &format!("soak-{number}"), false)?;
        let (mut reader, sent) = (Wire::over(wire.stream.try_clone()?), sent.clone());
        thread::spawn(move || {
            while reader.acknowledged().is_ok() {
                sent.acknowledged.fetch_add(1, Relaxed);
            }
        });
        wires.push((wire, format!("weir/main/in/{number}")));
    }
    let (started, mut next) = (Instant::now(), 0);
    while next < total {
        thread::sleep(TICK);
        let due = (started.elapsed().as_secs_f64() * rate as f64) as u64;
        let until = due.min(total).min(sent.acknowledged.load(Relaxed) + IN_FLIGHT);
        let now = jiff::Timestamp::now().as_microsecond();
        for number in next..until {
            // Up to 300 ms out of order.
            let time = now - (number * 7_919 % 300_000) as i64;
            let (fields, alarms) = fields(number, rate, total);
            let payload = format!(r#"{{"id":"m{number}","time":{time},{fields}}}"#);
            let (wire, topic) = &mut wires[(number % connections) as usize];
            wire.publish(number / connections, topic, &payload, false);
            sent.alerts.fetch_add(alarms.into(), Relaxed);
        }
        wires.iter_mut().try_for_each(|(wire, _)| wire.flush()).context("cannot publish")?;
        next = until;
        sent.messages.store(next, Relaxed);
    }
    Ok(())
}

/// The fields of a message, and whether it leads to an alert.
fn fields(number: u64, rate: u64, total: u64) -> (String, bool) {
    let (step, a_second) = (number % STEPS, rate / STEPS);
    // The last pallet still has time for all of its steps.
    let pallets = (total / STEPS).saturating_sub(STEPS * a_second);
    let heartbeat = || format!(r#""type":"heartbeat","source":"hub-{}""#, number / STEPS % HUBS);
    let Some(pallet) = (number / STEPS).checked_sub(step * a_second).filter(|it| *it < pallets)
    else {
        return (heartbeat(), false);
    };
    let (trouble, notable) = (pallet % TROUBLE, pallet % NOTABLE);
    let (is_quarantined, is_warm, is_left_open) = (trouble == 0, trouble == 333, trouble == 666);
    let (kind, data, alarms) = match step {
        0 => {
            let (weight, tracked) = (200 + pallet % 700, notable == 0);
            ("pallet.read", format!(r#""weight":{weight},"tracked":{tracked}"#), false)
        }
        1 => {
            let degrees = if is_warm { 20 } else { 3 };
            ("temperature", format!(r#""value":{degrees}.{}"#, pallet % 10), is_warm)
        }
        2 => ("door.open", format!(r#""forced":{}"#, notable == 1), is_quarantined),
        3 if is_left_open => return (heartbeat(), true),
        3 => ("door.closed", r#""battery":87"#.to_owned(), false),
        _ if pallet % 7 == 0 => return (heartbeat(), false),
        _ => ("temperature", r#""value":4.5"#.to_owned(), false),
    };
    let zone = if is_quarantined { "quarantine" } else { "dock" };
    let about = format!(r#""source":"logger-{pallet}","subject":"pallet-{pallet}""#);
    (format!(r#""type":"{kind}",{about},"zone":"{zone}","data":{{{data}}}"#), alarms)
}
