use rumqttc::{Connect, Packet, Publish, QoS};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::*;
use crate::config::Config;
use crate::model::{Record, Time};
use crate::mqtt::load::tests::load;

async fn send(address: SocketAddr, client: &str, count: usize) -> TcpStream {
    let mut bytes = bytes::BytesMut::new();
    let topic = format!("weir/main/in/{client}");
    let messages = (0..count).map(|n| Publish::new(&topic, QoS::AtMostOnce, n.to_string()));
    for packet in
        [Packet::Connect(Connect::new(client))].into_iter().chain(messages.map(Packet::Publish))
    {
        packet.write(&mut bytes, usize::MAX).unwrap();
    }
    let mut socket = TcpStream::connect(address).await.unwrap();
    socket.write_all(&bytes).await.unwrap();
    socket
}

#[tokio::test]
async fn a_heavy_client_is_held_back_while_the_gateway_is_behind_and_loses_nothing() {
    let (config, (load, _)) = (Config::parse(&[]).unwrap(), load(""));
    let door = Door::new(&config.connection, "main").unwrap();
    let server = Server::bind(([127, 0, 0, 1], 0).into(), door, load.clone()).unwrap();
    let (address, (sender, mut inputs)) = (server.address(), mpsc::channel(4_000));
    let changes = mpsc::unbounded_channel().1;
    tokio::spawn(async move { server.receive(Interest::of(&config), changes, sender).await });
    let mut next = async || loop {
        if let Input::Message(arrival, _) = inputs.recv().await.unwrap()
            && let Record::Message(message) =
                arrival.into_record(Time::default(), Default::default())
        {
            return (message.topic.ends_with("quiet"), message.payload);
        }
    };

    load.set_backlog(Duration::from_secs(5));
    let _chatty = send(address, "chatty", 3_000).await;
    let mut heard = vec![next().await.1];
    // Time enough for all of them, if it were not held back.
    tokio::time::sleep(Duration::from_millis(500)).await;
    let _quiet = send(address, "quiet", 1).await;
    while let (false, payload) = next().await {
        heard.push(payload);
    }
    assert!(heard.len() < 2_000, "{} came first", heard.len());

    load.set_backlog(Duration::ZERO);
    while heard.len() < 3_000 {
        heard.push(next().await.1);
    }
    assert_eq!(heard, Vec::from_iter((0..3_000).map(|n| n.to_string())));
}

/// Retains an alert and 5,000 contexts that do not all fit, and gives the topics that are left.
fn retained_of(load: &Load, value: impl Fn(u32) -> &'static str) -> Vec<String> {
    let mut post = Post::new(load.clone());
    let mut retain = |levels: &str, value: &str| {
        let payload = format!(r#"{{"type":"context.seen","data":{{"value":{value}}}{:4000}}}"#, "");
        let (topic, payload) = (format!("weir/main/{levels}"), payload.into());
        post.announce(&Publication { topic, payload, retain: true, ..Publication::default() });
    };
    retain("active/smoke", "1");
    (0..5_000).for_each(|key| retain(&format!("context/seen/{key}"), value(key)));

    let owner = post::Owner { username: None, client: "wall".into() };
    let (session, _) = post.attach(owner, true, Arc::default());
    post.replay(session, "#", post::Terms::default());
    let kept = std::iter::from_fn(|| post.next(session, usize::MAX));
    kept.map(|(_, it)| it.topic["weir/main/".len()..].to_owned()).collect()
}

#[test]
fn ever_new_contexts_push_out_only_older_contexts() {
    let (load, told) = load("");
    let kept = retained_of(&load, |_| "1");
    let has = |levels: &str| kept.iter().any(|topic| topic == levels);
    assert!(has("active/smoke") && has("context/seen/4999") && !has("context/seen/0"));
    assert_eq!(kept.len() as u64 + load.dropped(), 5_001);
    assert_eq!(told.lock().unwrap().len(), 1);
}

#[test]
fn contexts_that_are_null_give_way_first_and_are_no_loss() {
    let (load, told) = load("");
    let kept = retained_of(&load, |key| if key < 100 { "1" } else { "null" });
    assert!(kept.len() < 5_000);
    assert!((0..100).all(|key| kept.contains(&format!("context/seen/{key}"))));
    assert_eq!((load.dropped(), told.lock().unwrap().len()), (0, 0));
}
