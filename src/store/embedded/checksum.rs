//! Checks bytes against their CRC-32, which also tells where a single flipped bit is.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Whole,
    /// One bit had flipped, and has been put back.
    Mended,
    Damaged,
}

const POLYNOMIAL: u32 = 0xedb8_8320;

pub fn check_and_mend(bytes: &mut [u8], checksum: u32) -> Condition {
    let difference = crc32fast::hash(bytes) ^ checksum;
    match difference.count_ones() {
        0 => return Condition::Whole,
        // The bit that flipped is in the checksum itself.
        1 => return Condition::Mended,
        _ => {}
    }
    // A flipped bit changes the checksum by an amount that depends only on how far it is from the end.
    let mut change = 1_u32;
    for bit in (0..bytes.len() * 8).rev() {
        change = (change >> 1) ^ if change & 1 == 1 { POLYNOMIAL } else { 0 };
        if change == difference {
            bytes[bit / 8] ^= 1 << (bit % 8);
            return Condition::Mended;
        }
    }
    Condition::Damaged
}
