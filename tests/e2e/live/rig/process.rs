//! Processes and ports that end with their test.

use std::io::{BufRead, BufReader};
use std::net::Ipv4Addr;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use tokio::net::TcpSocket;

use super::PATIENCE;

/// A running program and its log. Dropping it is `kill -9`.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
    log: String,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let spawned = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let (sender, lines) = mpsc::channel();
        let log = BufReader::new(child.stderr.take().unwrap());
        thread::spawn(move || {
            log.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines, log: String::new() }
    }

    /// Reads on to the next line of the log that has this text.
    pub fn logs(&mut self, text: &str) -> String {
        loop {
            let line = self
                .lines
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|_| panic!("{text:?} is never logged"));
            self.log += &format!("{line}\n");
            if line.contains(text) {
                return line;
            }
        }
    }

    pub fn once_it_logs(mut self, text: &str) -> Self {
        self.logs(text);
        self
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Stops it with a signal, checks that it ended well, and gives its whole log.
    pub fn stop(self, signal: Signal) -> String {
        self.signal(signal);
        let (status, log) = self.end();
        assert_eq!(status, Some(0), "{log}");
        log
    }

    /// Waits for it to end by itself, and gives its status and its whole log.
    pub fn end(mut self) -> (Option<i32>, String) {
        loop {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => self.log += &format!("{line}\n"),
                Err(mpsc::RecvTimeoutError::Timeout) => panic!("it does not end"),
                Err(_) => return (self.child.wait().unwrap().code(), self.log.clone()),
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("{}{}", self.log, self.lines.iter().collect::<Vec<_>>().join("\n"));
        }
    }
}

/// A port of loopback that no other test gets, even while its broker is down.
pub struct Port {
    pub number: u16,
    /// It never listens, and then Linux lets a broker bind beside it.
    _reservation: Option<TcpSocket>,
}

impl Port {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let number = socket.local_addr().unwrap().port();
        Self { number, _reservation: cfg!(target_os = "linux").then_some(socket) }
    }
}
