//! A link to a broker that lets the gateway hear, and not speak.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

pub struct Relay {
    pub port: u16,
}

impl Relay {
    /// Passes on every connection but the one on which a gateway publishes.
    pub fn deaf_to_outputs(broker: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                thread::spawn(move || pass_on(client, broker));
            }
        });
        Self { port }
    }
}

fn pass_on(mut client: TcpStream, broker: u16) -> io::Result<()> {
    let mut connect = [0; 512];
    let len = client.read(&mut connect)?;
    if String::from_utf8_lossy(&connect[..len]).contains("weir-main-out") {
        return Ok(());
    }
    let mut broker = TcpStream::connect(("127.0.0.1", broker))?;
    broker.write_all(&connect[..len])?;
    let (from, to) = (broker.try_clone()?, client.try_clone()?);
    thread::spawn(move || pump(from, to));
    pump(client, broker)
}

fn pump(mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
    let _ = io::copy(&mut from, &mut to);
    to.shutdown(Shutdown::Both)
}
