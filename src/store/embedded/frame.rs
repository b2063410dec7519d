//! One record in a file: a head, the key and the value, each with its own checksum, so damage costs that record alone.
//!
//! The head is five little-endian `u32`s: the key's length, the value's length, the CRC-32 of each, and the CRC-32 of
//! those four. The top bit of the first says that the commit goes on, and the next that the value is packed. An
//! empty value is a removal.

use super::checksum::{Condition, check_and_mend};
use crate::store::engine::{Key, LOST};

pub const HEAD: usize = 20;
const COMMIT_GOES_ON: u32 = 1 << 31;
const PACKED: u32 = 1 << 30;
/// What most records have in common, for LZ4 to refer to. It is part of the stored format, and must never change.
const DICTIONARY: &[u8] = include_bytes!("dictionary.txt");
/// A smaller value has little to gain. A larger one is mostly someone's text, which stays easy to rescue by hand.
const PACKED_SIZES: std::ops::Range<usize> = 64..8192;

/// Adds a frame to `bytes`.
pub fn encode(bytes: &mut Vec<u8>, key: &[u8], value: &[u8], ends_commit: bool) {
    encode_with(bytes, key, value, if ends_commit { 0 } else { COMMIT_GOES_ON });
}

/// Adds a frame that is a whole commit, and as small as it can be. No commit waits for this, since snapshots alone use it.
pub fn encode_packed(bytes: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    let packed = PACKED_SIZES.contains(&value.len()).then(|| lz4_flex::block::compress_with_dict(value, DICTIONARY));
    match packed.filter(|packed| packed.len() < value.len()) {
        Some(packed) => encode_with(bytes, key, &packed, PACKED),
        None => encode_with(bytes, key, value, 0),
    }
}

fn encode_with(bytes: &mut Vec<u8>, key: &[u8], value: &[u8], flags: u32) {
    let start = bytes.len();
    let words = [key.len() as u32 | flags, value.len() as u32, crc32fast::hash(key), crc32fast::hash(value)];
    bytes.extend(words.map(u32::to_le_bytes).as_flattened());
    bytes.extend(crc32fast::hash(&bytes[start..]).to_le_bytes());
    bytes.extend(key);
    bytes.extend(value);
}

pub struct Head {
    key_length: usize,
    value_length: usize,
    key_checksum: u32,
    value_checksum: u32,
    ends_commit: bool,
    is_packed: bool,
    condition: Condition,
}

pub struct Frame {
    pub key: Key,
    /// [`LOST`] if it is damaged.
    pub value: Vec<u8>,
    pub ends_commit: bool,
    pub condition: Condition,
}

fn word(head: &[u8; HEAD], place: usize) -> u32 {
    u32::from_le_bytes(head.as_chunks().0[place])
}

impl Head {
    /// With no mending, which would be too slow for a search byte by byte.
    pub fn is_whole(bytes: &[u8; HEAD]) -> bool {
        crc32fast::hash(&bytes[..16]) == word(bytes, 4)
    }

    pub fn read(mut bytes: [u8; HEAD]) -> Option<Self> {
        let checksum = word(&bytes, 4);
        let condition = check_and_mend(&mut bytes[..16], checksum);
        (condition != Condition::Damaged).then(|| Self {
            key_length: (word(&bytes, 0) & !(COMMIT_GOES_ON | PACKED)) as usize,
            value_length: word(&bytes, 1) as usize,
            key_checksum: word(&bytes, 2),
            value_checksum: word(&bytes, 3),
            ends_commit: word(&bytes, 0) & COMMIT_GOES_ON == 0,
            is_packed: word(&bytes, 0) & PACKED != 0,
            condition,
        })
    }

    pub fn body_length(&self) -> usize {
        self.key_length + self.value_length
    }

    /// `None` if the key is damaged.
    pub fn with_body(self, body: &[u8]) -> Option<Frame> {
        let (key, value) = body.split_at_checked(self.key_length)?;
        let (mut key, mut value) = (key.to_vec(), value.to_vec());
        let of_key = Some(check_and_mend(&mut key, self.key_checksum)).filter(|key| *key != Condition::Damaged)?;
        // JSON has no zero bytes, so no single bit explains two. Trying could by chance "mend" a write that was cut off.
        let mut of_value = match value.ends_with(&[0, 0]) {
            true => Condition::Damaged,
            false => check_and_mend(&mut value, self.value_checksum),
        };
        if self.is_packed && of_value != Condition::Damaged {
            let mut unpacked = [0; PACKED_SIZES.end];
            match lz4_flex::block::decompress_into_with_dict(&value, &mut unpacked, DICTIONARY) {
                Ok(length) => value = unpacked[..length].into(),
                Err(_) => of_value = Condition::Damaged,
            }
        }
        if of_value == Condition::Damaged {
            value = LOST.into();
        }
        Some(Frame { key, value, ends_commit: self.ends_commit, condition: self.condition.max(of_key).max(of_value) })
    }
}

/// `bytes` are one frame. `None` if its head or key is damaged.
pub fn decode(bytes: &[u8]) -> Option<Frame> {
    let (head, body) = bytes.split_first_chunk()?;
    Head::read(*head).filter(|head| head.body_length() == body.len())?.with_body(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_value_is_smaller_and_reads_back_and_the_dictionary_is_as_released() {
        let value =
            br#"{"seq":1,"at":"2027-01-01T00:00:00Z","role":"user","body":{"plain":"hello"},"session":1,"turn":1}"#;
        let mut bytes = Vec::new();
        encode_packed(&mut bytes, b"key", value);
        assert!(bytes.len() < value.len() && decode(&bytes).unwrap().value == value);
        assert_eq!(crc32fast::hash(DICTIONARY), 197_338_093);
    }

    #[test]
    fn any_one_flipped_bit_is_mended_and_any_two_are_noticed() {
        let mut whole = Vec::new();
        encode(&mut whole, b"key\0", br#"{"a":1}"#, false);
        let flipped = |bits: &[usize]| {
            let mut bytes = whole.clone();
            bits.iter().for_each(|bit| bytes[bit / 8] ^= 1 << (bit % 8));
            decode(&bytes).map(|frame| (frame.key, frame.value, frame.ends_commit, frame.condition))
        };
        let mended = Some((b"key\0".to_vec(), br#"{"a":1}"#.to_vec(), false, Condition::Mended));
        for first in 0..whole.len() * 8 {
            assert_eq!(flipped(&[first]), mended);
            for second in 0..first {
                let read = flipped(&[first, second]);
                assert!(read == mended || read.is_none_or(|(_, value, ..)| value == LOST), "{first} {second}");
            }
        }
        assert!(Head::read([0; HEAD]).is_none());
    }
}
