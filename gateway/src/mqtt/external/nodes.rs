//! Finds a node of the broker that answers: each that is listed in turn, at each address of its name.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::lookup_host;
use tokio::sync::watch;
use tokio::time::timeout;

use super::wire::Failure;
use crate::config::BrokerUrl;

/// How long a name gets to be looked up, and an address to accept a connection.
const WELCOME: Duration = Duration::from_secs(5);

/// Where a connection ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Peer {
    /// Its place in the list.
    node: usize,
    pub address: SocketAddr,
}

pub(super) struct Nodes {
    pub url: BrokerUrl,
    /// The last that answered, which is the first to be asked.
    latest: watch::Sender<Option<Peer>>,
}

impl Nodes {
    pub fn new(url: BrokerUrl) -> Self {
        Self { url, latest: watch::Sender::new(None) }
    }

    /// As it is looked up, and named by a certificate.
    pub fn host(&self, peer: Peer) -> &str {
        self.url.nodes()[peer.node].host()
    }

    /// As the log names it.
    pub fn name(&self, peer: Peer) -> String {
        self.url.nodes()[peer.node].to_string()
    }

    /// Greets each once, until one answers. Of several failures it gives the most telling.
    pub async fn first_to_answer<T, Greeting: Future<Output = Result<T, Failure>>>(
        &self,
        greet: impl Fn(Peer) -> Greeting,
    ) -> Result<T, Failure> {
        let (latest, count) = (*self.latest.borrow(), self.url.nodes().len());
        let (first, mut failures) = (latest.map_or(0, |peer| peer.node), Vec::new());
        for node in (first..count).chain(0..first) {
            let mut peers = self.look_up(node).await.unwrap_or_else(|failure| {
                failures.push(failure);
                Vec::new()
            });
            peers.sort_by_key(|peer| Some(*peer) != latest);
            for peer in peers {
                match in_time(greet(peer)).await {
                    Ok(answer) => {
                        self.latest.send_replace(Some(peer));
                        return Ok(answer);
                    }
                    Err(failure) => failures.push(failure),
                }
            }
        }
        let telling = failures.into_iter().min_by_key(|failure| match failure {
            Failure::Refused(_) | Failure::Tls(_) => 0,
            Failure::Unreachable(_) => 2,
            _ => 1,
        });
        Err(telling.unwrap_or_else(|| Failure::Unreachable("its name has no address".to_owned())))
    }

    /// Ends once a later connection has had to go elsewhere. A node that is cut off from its cluster
    /// takes no publication, but may answer the pings of a subscriber for ever.
    pub async fn passed_over(&self, peer: Peer) -> Failure {
        let _ = self.latest.subscribe().wait_for(|latest| *latest != Some(peer)).await;
        Failure::Broken("it takes no new connection, and another node does".to_owned())
    }

    async fn look_up(&self, node: usize) -> Result<Vec<Peer>, Failure> {
        let listed = &self.url.nodes()[node];
        let addresses = lookup_host((listed.host(), listed.port));
        let addresses = in_time(async { addresses.await.map_err(Failure::unreachable) }).await?;
        Ok(addresses.map(|address| Peer { node, address }).collect())
    }
}

async fn in_time<T>(step: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| Failure::Broken(format!("it does not answer within {WELCOME:?}"));
    timeout(WELCOME, step).await.map_err(late)?
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::future::ready;

    use super::*;

    /// The ports that are asked, and the outcome. The node at port 2 refuses, unless it is up.
    async fn round(nodes: &Nodes, up: &[u16]) -> (Vec<u16>, Result<(), Failure>) {
        let asked = RefCell::new(Vec::new());
        let greet = |peer: Peer| {
            asked.borrow_mut().push(peer.address.port());
            ready(match peer.address.port() {
                port if up.contains(&port) => Ok(()),
                2 => Err(Failure::Refused("the login".to_owned())),
                _ => Err(Failure::unreachable("it is down")),
            })
        };
        let outcome = nodes.first_to_answer(greet).await;
        (asked.take(), outcome)
    }

    #[tokio::test]
    async fn nodes_are_asked_in_turn_from_the_last_that_answered() {
        let nodes = Nodes::new("127.0.0.1:1,127.0.0.1:2,127.0.0.1:3".parse().unwrap());
        assert_eq!(round(&nodes, &[3]).await, (vec![1, 2, 3], Ok(())));
        assert_eq!(round(&nodes, &[1, 3]).await, (vec![3], Ok(())));
        let refused = Err(Failure::Refused("the login".to_owned()));
        assert_eq!(round(&nodes, &[]).await, (vec![3, 1, 2], refused));
    }
}
