//! The long connection's frames. They are proto2, so a required field is written even when it is zero.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::socket::LARGEST_EVENT;

pub(super) const CONTROL: i32 = 0;
const MAX_PARTS: usize = 256;
/// Events that are being joined at once. The oldest gives way, and comes again since it was never acknowledged.
const MAX_UNFINISHED: usize = 8;

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Frame {
    #[prost(uint64, required, tag = 1)]
    seq_id: u64,
    #[prost(uint64, required, tag = 2)]
    log_id: u64,
    #[prost(int32, required, tag = 3)]
    service: i32,
    #[prost(int32, required, tag = 4)]
    pub method: i32,
    #[prost(message, repeated, tag = 5)]
    headers: Vec<Header>,
    #[prost(string, optional, tag = 6)]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = 7)]
    payload_type: Option<String>,
    #[prost(bytes, optional, tag = 8)]
    pub payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = 9)]
    log_id_new: Option<String>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Header {
    #[prost(string, required, tag = 1)]
    key: String,
    #[prost(string, required, tag = 2)]
    value: String,
}

impl Frame {
    pub fn ping(service: i32) -> Self {
        Self { service, headers: vec![Header { key: "type".into(), value: "ping".into() }], ..Self::default() }
    }

    fn header(&self, key: &str) -> &str {
        self.headers.iter().find(|header| header.key == key).map_or("", |header| &header.value)
    }

    /// `reply` is a button's. Without `stored`, the event comes again.
    pub fn into_ack(mut self, stored: bool, reply: Option<&Value>, took: Duration) -> Self {
        let mut ack = json!({"code": if stored { 200 } else { 500 }});
        reply.iter().for_each(|reply| ack["data"] = BASE64_STANDARD.encode(reply.to_string()).into());
        self.headers.push(Header { key: "biz_rt".into(), value: took.as_millis().to_string() });
        Self { payload: Some(ack.to_string().into()), ..self }
    }
}

/// Joins the parts of events, which may repeat, interleave and come in any order.
#[derive(Default)]
pub(super) struct Joiner(VecDeque<(String, BTreeMap<usize, Vec<u8>>)>);

impl Joiner {
    /// The whole payload, if `frame` completes it.
    pub fn add(&mut self, frame: &mut Frame) -> Option<Vec<u8>> {
        let (payload, id) = (frame.payload.take().unwrap_or_default(), frame.header("message_id"));
        let (sum, seq): (usize, usize) =
            (frame.header("sum").parse().unwrap_or(1), frame.header("seq").parse().unwrap_or(0));
        if sum <= 1 {
            return Some(payload);
        }
        let place = self.0.iter().position(|(unfinished, _)| unfinished == id);
        let (id, mut parts) = place.and_then(|place| self.0.remove(place)).unwrap_or((id.into(), BTreeMap::new()));
        parts.insert(seq, payload);
        if sum > MAX_PARTS || seq >= sum || parts.values().map(Vec::len).sum::<usize>() > LARGEST_EVENT {
            return None;
        }
        if parts.len() == sum {
            return Some(parts.into_values().flatten().collect());
        }
        self.0.push_front((id, parts));
        self.0.truncate(MAX_UNFINISHED);
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use prost::Message;

    use super::*;
    use crate::{Loose, vectors};

    fn bytes(hex: &Value) -> Vec<u8> {
        hex.text()
            .as_bytes()
            .chunks(2)
            .map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap())
            .collect()
    }

    /// Without what may differ between two right acks.
    fn essence(mut ack: Frame) -> (Frame, Value, Option<Value>) {
        let payload: Value = serde_json::from_slice(&ack.payload.take().unwrap()).unwrap();
        ack.headers.retain(|header| header.key != "biz_rt");
        let data = payload["data"]
            .as_str()
            .map(|data| serde_json::from_slice(&BASE64_STANDARD.decode(data).unwrap()).unwrap());
        (ack, payload["code"].clone(), data)
    }

    #[test]
    fn frame_vectors() {
        let file = vectors::load(include_str!("vectors/ws.json"));
        assert_eq!(Frame::ping(33_554_678).encode_to_vec(), bytes(&file["expect_ping_hex"]));
        for case in file["cases"].items() {
            let (mut joiner, mut payloads, mut acks) = (Joiner::default(), Vec::new(), Vec::new());
            let frames = case["frames_hex"].items().iter().map(|hex| Frame::decode(&*bytes(hex)).unwrap());
            for mut frame in frames.filter(|frame| frame.method != CONTROL) {
                let Some(payload) = joiner.add(&mut frame) else { continue };
                payloads.push(String::from_utf8(payload).unwrap());
                let reply = (case["name"] == "button").then_some(&file["callback_reply"]);
                acks.push(essence(frame.into_ack(case["name"] != "store_failed", reply, Duration::ZERO)));
            }
            assert_eq!(json!(payloads), case["expect_payloads"]);
            let expected = case["expect_acks"]
                .items()
                .iter()
                .map(|ack| essence(Frame::decode(&*bytes(&ack["example_hex"])).unwrap()));
            assert_eq!(acks, expected.collect::<Vec<_>>(), "{}", case["name"]);
        }
    }

    #[test]
    fn fuzz_frames() {
        crate::fuzzing::fuzz("frames", |mut input| {
            let (mut joiner, sent, mut joined) = (Joiner::default(), input.len(), 0);
            while let Ok(mut frame) = Frame::decode_length_delimited(&mut input) {
                joined += joiner.add(&mut frame).map_or(0, |whole| whole.len());
                let ack = frame.into_ack(true, None, Duration::ZERO).encode_to_vec();
                assert!(Frame::decode(&*ack).is_ok());
            }
            assert!(joined <= sent);
        });
    }

    proptest! {
        #[test]
        fn parts_join_in_any_order_among_strays(
            order in Just(vec![0, 1, 1, 2]).prop_shuffle(),
            strays in prop::collection::vec((any::<u16>(), any::<u16>(), any::<Vec<u8>>()), 4),
        ) {
            let part = |id: &str, sum: u16, seq: u16, payload| {
                let headers = [("message_id", id.into()), ("sum", sum.to_string()), ("seq", seq.to_string())];
                let headers = headers.map(|(key, value)| Header { key: key.into(), value }).into();
                Frame { headers, payload: Some(payload), ..Frame::default() }
            };
            let (mut joiner, mut whole) = (Joiner::default(), Vec::new());
            for (seq, (sum, stray, noise)) in order.into_iter().zip(strays) {
                let _ = Frame::decode(&*noise).map(|mut frame| joiner.add(&mut frame));
                joiner.add(&mut part("stray", sum, stray, noise));
                whole.extend(joiner.add(&mut part("event", 3, seq, vec![seq as u8])));
            }
            prop_assert_eq!(whole, [[0, 1, 2]]);
        }
    }
}
