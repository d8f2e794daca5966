//! The bytes to and from a broker. All that is queued goes in one write, and one read brings many
//! packets.

use std::io;
use std::os::fd::AsFd;

use bytes::BytesMut;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::{Failure, Peer};
use crate::mqtt::external::Remote;

/// Some hundreds of a sensor's messages. One that is kept holds on to all that was read with it.
const READ: usize = 16 << 10;

trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

pub struct Line {
    reader: ReadHalf<Box<dyn Socket>>,
    writer: WriteHalf<Box<dyn Socket>>,
    pub incoming: BytesMut,
    pub outgoing: BytesMut,
    /// TLS may still hold some of what it has taken.
    must_flush: bool,
    /// The same socket, for its options.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    options: std::net::TcpStream,
}

impl Line {
    pub async fn open(Remote { nodes, tls, .. }: &Remote, peer: Peer) -> Result<Self, Failure> {
        let settings = tls.as_ref().map(|tls| tls.settings()).transpose().map_err(Failure::Tls)?;
        let host = nodes.host(peer);
        let plain = TcpStream::connect(peer.address).await.map_err(Failure::unreachable)?;
        plain.set_nodelay(true).map_err(Failure::io)?;
        let options = plain.as_fd().try_clone_to_owned().map_err(Failure::io)?.into();
        let socket: Box<dyn Socket> = match settings {
            None => Box::new(plain),
            Some(settings) => {
                let name = ServerName::try_from(host.to_owned())
                    .map_err(|_| Failure::Tls(format!("no certificate can be for {host}")))?;
                let secured = TlsConnector::from(settings).connect(name, plain).await;
                Box::new(secured.map_err(Failure::handshake)?)
            }
        };
        let ((reader, writer), (incoming, outgoing)) =
            (tokio::io::split(socket), Default::default());
        Ok(Self { reader, writer, incoming, outgoing, must_flush: false, options })
    }

    /// Whether the system has yet to take some of what was queued.
    pub fn is_sending(&self) -> bool {
        self.must_flush || !self.outgoing.is_empty()
    }

    /// Has the system confirm at once what comes. It would wait 40 ms for something to send along,
    /// and a broker under Nagle's algorithm holds its next packet back for as long.
    pub fn expect_more(&self) {
        #[cfg(target_os = "linux")]
        let _ = std::os::linux::net::TcpStreamExt::set_quickack(&self.options, true);
    }

    /// Ends once all is sent or more has come, of which a packet lacks so many bytes. It may be
    /// cancelled.
    pub async fn advance(&mut self, lacking: usize) -> Result<(), Failure> {
        let is_sending = self.is_sending();
        let Self { reader, writer, incoming, outgoing, must_flush, .. } = self;
        if incoming.capacity() - incoming.len() < lacking {
            // A new buffer, so that the memory of a large packet goes with that packet.
            let mut larger = BytesMut::with_capacity(incoming.len() + lacking.max(READ));
            larger.extend_from_slice(incoming);
            *incoming = larger;
        }
        let send = async {
            *must_flush = true;
            writer.write_all_buf(outgoing).await?;
            writer.flush().await?;
            (*outgoing, *must_flush) = (BytesMut::new(), false);
            io::Result::Ok(())
        };
        tokio::select! {
            biased;
            sent = send, if is_sending => match sent {
                Ok(()) => Ok(()),
                // What the broker said before it hung up tells more.
                Err(error) => match reader.read_buf(incoming).await.map_err(Failure::io)? {
                    0 => Err(Failure::io(error)),
                    _ => Ok(()),
                },
            },
            read = reader.read_buf(incoming) => match read.map_err(Failure::io)? {
                0 => Err(Failure::HungUp),
                _ => Ok(()),
            },
        }
    }
}
