//! Records as JSON.

use serde::de::DeserializeOwned;

/// JSON from outside nests at most 128 deep, and a record wraps it in a few more levels.
pub(super) const DEEPEST: usize = 200;

/// serde_json's own limit would refuse a record whose contents it had accepted on their way in.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).and_then(|record| reader.end().map(|()| record))
}

/// How deep valid JSON nests. A record from a backup is held to [`DEEPEST`] before it is decoded.
pub(super) fn depth(json: &[u8]) -> usize {
    let (mut bytes, mut in_string, mut depth, mut deepest) = (json.iter(), false, 0, 0);
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => (depth, deepest) = (depth + 1, deepest.max(depth + 1)),
            (b']' | b'}', false) => depth -= 1,
            _ => {}
        }
    }
    deepest
}
