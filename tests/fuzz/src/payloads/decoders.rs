//! The SenML and Sparkplug decoders, natively.

use prost::encoding::{bytes, float, uint64};
use weir::model::Message;
use weir_sdk::testing::{Rig, json};

use super::formats::cbor;
use super::{mappings, messages, written};
use crate::plugins::{self, Answer, twins};
use crate::script::Step;

pub fn senml_seeds() -> Vec<Vec<u8>> {
    let pack = json!([
        {"bn": "probe:", "bt": 1_767_571_200, "bu": "Cel", "bv": 20, "bver": 10, "n": "t", "v": 1.5},
        {"n": "door", "t": -5, "vb": true}, {"n": "label", "vs": "x"}, {"n": "raw", "vd": "aGk"},
        {"n": "energy", "u": "kWh", "s": 7, "ut": 60}, {"u": "lat", "v": 45}, {"u": "lon", "v": 9},
    ]);
    let labelled =
        b"\x82\xa3\x21\x62p:\x00\x61t\x02\xc4\x82\x21\x19\x6a\xb3\xa2\x00\x61d\x08\x42hi";
    vec![pack.to_string().into(), cbor(&pack), labelled.into()]
}

pub fn senml(bytes: &[u8]) {
    decode("senml", json!({}), messages(&written("senml/a", bytes)));
}

/// The life of a node and a device, in messages.
pub fn sparkplug_life() -> Vec<Vec<u8>> {
    let message = |numbers: &[(u32, u64)], parts: &[(u32, &[u8])]| {
        let mut out = Vec::new();
        numbers.iter().for_each(|(tag, number)| uint64::encode(*tag, number, &mut out));
        parts.iter().for_each(|(tag, part)| bytes::encode(*tag, &part.to_vec(), &mut out));
        out
    };
    let session = message(&[(4, 8), (11, 3)], &[(1, b"bdSeq")]);
    let unit = message(&[], &[(1, b"engUnit"), (2, &message(&[], &[(8, b"degF")]))]);
    let mut heat = message(&[(2, 1), (4, 9)], &[(1, b"Oven/Temperature"), (9, &unit)]);
    float::encode(12, &451.5, &mut heat);
    let count = message(&[(2, 2), (4, 2), (10, 65_535)], &[(1, b"Count")]);
    let motor = message(&[(2, 3), (4, 19)], &[(1, b"Motor"), (18, &message(&[], &[(2, &heat)]))]);
    let list = message(&[(4, 23)], &[(1, b"Levels"), (16, &[1, 0, 2, 0])]);
    let by_alias = message(&[(2, 2), (3, 1_767_571_200_000), (5, 1), (10, 7)], &[]);
    let life: [(&str, &[&[u8]]); 6] = [
        ("NBIRTH/n", &[&session, &count, &list]),
        ("DBIRTH/n/d", &[&heat, &count, &motor]),
        ("NDATA/n", &[&by_alias]),
        ("DDATA/n/d", &[&by_alias, &motor]),
        ("DDEATH/n/d", &[]),
        ("NDEATH/n", &[&session]),
    ];
    let whole = |(seq, (topic, metrics)): (u64, (&str, &[&[u8]]))| {
        let metrics: Vec<_> = metrics.iter().map(|metric| (2, *metric)).collect();
        let payload = message(&[(1, 1_767_571_205_000), (3, seq)], &metrics);
        written(&format!("spBv1.0/g/{topic}"), &payload)
    };
    (0..).zip(life).map(whole).collect()
}

pub fn sparkplug_seeds() -> Vec<Vec<u8>> {
    let life = sparkplug_life();
    life.iter().cloned().chain([life.concat(), life[..3].concat(), life[2..].concat()]).collect()
}

pub fn sparkplug(bytes: &[u8]) {
    decode("sparkplug", json!({"rebirth": true, "limits": {"keys": 12}}), messages(bytes));
}

fn decode(decoder: &str, settings: serde_json::Value, messages: Vec<Message>) {
    let start = || plugins::start(decoder, Rig::new(settings.clone())).unwrap();
    let steps: Vec<_> = messages.into_iter().map(Step::Message).collect();
    for (answer, step) in twins(&mut *start(), &mut *start(), &steps).iter().zip(&steps) {
        let Answer::Decoded(decoded) = answer else { panic!("{answer:?}") };
        decoded.events.iter().for_each(|event| mappings::decoded(event, step.time()));
        for request in &decoded.requests {
            assert!(!request.topic.is_empty() && request.topic.contains("/NCMD/"), "{request:?}");
        }
    }
}
