//! What systemd is told of a gateway. Without systemd none of this does anything.

use sd_notify::NotifyState;
use tracing::warn;

use crate::daemon::Pulse;

/// Says that the gateway is ready, and from then on that it lives, as long as its network and its
/// rules both go on. Ready does not wait for a broker, which may start after it.
pub async fn serve(pulse: Pulse) {
    tell(NotifyState::Ready);
    let Some(limit) = sd_notify::watchdog_enabled() else { return };
    while pulse.beats().await {
        tell(NotifyState::Watchdog);
        tokio::time::sleep(limit / 4).await;
    }
}

pub fn stopping() {
    tell(NotifyState::Stopping);
}

fn tell(state: NotifyState) {
    sd_notify::notify(&[state]).unwrap_or_else(|error| warn!("cannot reach systemd: {error}"));
}
