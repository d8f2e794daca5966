//! One connection, from its CONNECT to its will.

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use rmqtt_codec::types::Publish;
use rmqtt_codec::v5::{
    Connect, ConnectAck, ConnectAckReason, Disconnect, DisconnectReasonCode, Packet,
};
use rmqtt_net::MqttStream;
use tokio::time::{sleep, timeout};
use tracing::debug;

use super::client::{Client, is_topic};
use super::door::Caller;
use super::post::{Line, Owner};
use super::wire::{LARGEST, Socket, Wire};
use super::{Hall, connect};
use crate::model::Printable;

/// Unacknowledged messages to one subscriber: enough that a round trip does not set the pace.
const MAX_IN_FLIGHT: u16 = 256;
/// The bytes of a client id or a username, which an absent session keeps.
const MAX_NAME: usize = 512;
const FOR_EVER: Duration = Duration::from_secs(u32::MAX as u64);

/// A task's hold on a session, which it gives up even in a panic.
pub struct Seat<'a> {
    pub hall: &'a Hall,
    pub number: u64,
    pub name: Arc<str>,
    pub line: Arc<Line>,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.hall.post().release(self.number);
        self.line.free.notify_waiters();
    }
}

pub async fn run<S: Socket>(
    hall: &Hall,
    stream: MqttStream<S>,
    connect: Box<Connect>,
    address: SocketAddr,
    fits: bool,
) {
    let patience = match u64::from(connect.keep_alive) {
        0 => FOR_EVER,
        secs => Duration::from_millis(secs * 1_500).max(Duration::from_secs(secs + 3)),
    };
    let limit = connect.max_packet_size.map_or(0, |limit| limit.get());
    let mut wire = Wire::new(stream, hall.rooms.clone(), patience, limit);
    let username = connect.username.as_deref().filter(|name| !name.is_empty());
    let (caller, will) =
        (Caller { username, address: Some(address.ip()) }, connect::will(&connect));
    let admitting = async {
        admit(hall, caller, &connect, will.as_ref(), fits).await?;
        take_seat(hall, caller, &connect, address).await
    };
    let (seat, session_present) = match Box::pin(admitting).await {
        Ok(admitted) => admitted,
        Err(reason_code) => {
            let refusal = ConnectAck { reason_code, ..ConnectAck::default() };
            let _ = wire.send(Packet::ConnectAck(refusal.into())).await;
            return;
        }
    };
    let (life_secs, window) = (connect.session_expiry_interval_secs, connect.receive_max);
    hall.post().set_life(seat.number, life_secs);
    let welcome = ConnectAck {
        session_present,
        assigned_client_id: connect.client_id.is_empty().then(|| (*seat.name).into()),
        max_packet_size: Some(LARGEST as u32),
        shared_subscription_available: false,
        ..ConnectAck::default()
    };
    let window = window.map_or(MAX_IN_FLIGHT, NonZeroU16::get).min(MAX_IN_FLIGHT);
    let mut client = Client::new(&seat, caller, &mut wire, window.into());
    let ended = tokio::select! {
        ended = client.serve(welcome) => Some(ended),
        () = seat.line.cut.notified() => None,
    };
    drop(client);
    hall.post().leave(seat.number);
    let (mut life_secs, mut wants_will) = (life_secs, true);
    match &ended {
        Some(Ok(Disconnect { reason_code, session_expiry_interval_secs: secs, .. })) => {
            life_secs = secs.filter(|_| life_secs > 0).unwrap_or(life_secs);
            hall.post().set_life(seat.number, life_secs);
            wants_will = *reason_code != DisconnectReasonCode::NormalDisconnection;
        }
        Some(Err(cause)) => debug!("{} is gone: {cause}", Printable(&*seat.name)),
        None => {
            let reason_code = DisconnectReasonCode::SessionTakenOver;
            let farewell = Packet::Disconnect(Disconnect { reason_code, ..Disconnect::default() });
            // It is sent only if that takes no waiting.
            let _ = timeout(Duration::ZERO, wire.send(farewell)).await;
        }
    }
    drop(wire);
    let Some(will) = will.filter(|_| wants_will) else { return };
    let delay = connect.last_will.as_ref().and_then(|will| will.will_delay_interval_sec);
    let delay = Duration::from_secs(delay.unwrap_or(0).min(life_secs).into());
    if ended.is_some() && !delay.is_zero() {
        tokio::select! {
            () = sleep(delay) => {}
            () = seat.line.cut.notified() => {}
        }
    }
    // A device that is back in its session is not dead.
    let is_back = seat.line.resumed.load(Relaxed) && life_secs > 0;
    if !is_back && is_topic(&will.topic) {
        let _ = hall.tap.take(&seat.name, &will).await;
        hall.post().forward(&will, seat.number, &seat.name);
    }
}

async fn admit(
    hall: &Hall,
    caller: Caller<'_>,
    connect: &Connect,
    will: Option<&Publish>,
    fits: bool,
) -> Result<(), ConnectAckReason> {
    match () {
        () if !fits => Err(ConnectAckReason::ServerBusy),
        () if connect.client_id.len() > MAX_NAME => Err(ConnectAckReason::ClientIdentifierNotValid),
        () if caller.username.is_some_and(|name| name.len() > MAX_NAME) => {
            Err(ConnectAckReason::BadUserNameOrPassword)
        }
        () if connect.auth_method.is_some() => Err(ConnectAckReason::BadAuthenticationMethod),
        () => hall.door.admit(caller, connect, will).await,
    }
}

/// Ends any other connection of the session, and waits for its will, which must not follow what
/// this one sends. Says whether the session is an old one. Where the door is guarded, another
/// user's session is not to be ended.
async fn take_seat<'a>(
    hall: &'a Hall,
    caller: Caller<'_>,
    connect: &Connect,
    address: SocketAddr,
) -> Result<(Seat<'a>, bool), ConnectAckReason> {
    let name: Arc<str> = match &*connect.client_id {
        "" => {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
            format!("{address}-{now:x}").into()
        }
        id => id.into(),
    };
    let owner = Owner { username: caller.username.map(Into::into), client: name.clone() };
    loop {
        let other = {
            let mut post = hall.post();
            let old = post.session_of(&name);
            let is_anothers = old.is_some_and(|old| old.owner != owner);
            if is_anothers && hall.door.is_guarded() {
                return Err(hall.door.refuse_client_id(caller, &name));
            }
            let clean = is_anothers || connect.clean_start;
            let Some(other) = old.and_then(|old| old.line.clone()) else {
                let line = Arc::new(Line::default());
                let (number, is_old) = post.attach(owner, clean, line.clone());
                return Ok((Seat { hall, number, name, line }, is_old));
            };
            other.resumed.store(!clean, Relaxed);
            other
        };
        other.cut.notify_one();
        // All connections are on one thread, so that task cannot have ended yet.
        other.free.notified().await;
    }
}
