//! A link to a broker that can fail in the ways in which networks do.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

pub struct Relay {
    pub port: u16,
    shared: Arc<Shared>,
}

/// What a relay does.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Line {
    #[default]
    Open,
    /// It passes nothing on, and tells nobody.
    Stalled,
    /// The same, but only towards the broker.
    OneWay,
    /// It ends every connection.
    Reset,
}

#[derive(Default)]
struct Shared {
    line: Mutex<Line>,
    changed: Condvar,
    sockets: Mutex<Vec<TcpStream>>,
}

impl Relay {
    pub fn to(broker: u16) -> Self {
        Self::start(broker, |_| true)
    }

    /// Passes on every connection but the one on which a gateway publishes.
    pub fn deaf_to_outputs(broker: u16) -> Self {
        Self::start(broker, |connect| !connect.contains("weir-main-out"))
    }

    fn start(broker: u16, admits: fn(&str) -> bool) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = relay.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || shared.pass_on(client, broker, admits));
            }
        });
        relay
    }

    pub fn set(&self, line: Line) {
        *self.shared.line.lock().unwrap() = line;
        if line == Line::Reset {
            for socket in self.shared.sockets.lock().unwrap().drain(..) {
                let _ = socket.shutdown(Shutdown::Both);
            }
        }
        self.shared.changed.notify_all();
    }
}

impl Shared {
    fn pass_on(
        &self,
        mut client: TcpStream,
        port: u16,
        admits: fn(&str) -> bool,
    ) -> io::Result<()> {
        let mut connect = [0; 512];
        let len = client.read(&mut connect)?;
        // A network does not keep an attempt to connect until it is mended.
        let is_open = *self.line.lock().unwrap() == Line::Open;
        if !is_open || !admits(&String::from_utf8_lossy(&connect[..len])) {
            return Ok(());
        }
        let mut broker = TcpStream::connect(("127.0.0.1", port))?;
        broker.write_all(&connect[..len])?;
        self.sockets.lock().unwrap().extend([client.try_clone()?, broker.try_clone()?]);
        thread::scope(|scope| {
            scope.spawn(|| self.pump(&broker, &client, &[Line::Stalled]));
            self.pump(&client, &broker, &[Line::Stalled, Line::OneWay])
        })
    }

    fn pump(&self, mut from: &TcpStream, mut to: &TcpStream, stops: &[Line]) -> io::Result<()> {
        let mut bytes = [0; 16 << 10];
        loop {
            let len = from.read(&mut bytes).unwrap_or(0);
            let line = self.changed.wait_while(self.line.lock().unwrap(), |it| stops.contains(it));
            let is_reset = *line.unwrap() == Line::Reset;
            if len == 0 || is_reset || to.write_all(&bytes[..len]).is_err() {
                return to.shutdown(Shutdown::Both);
            }
        }
    }
}
