//! The records of today's format. They are types of their own, so the working state can change without changing it.
//!
//! Small values, such as an `Actor` or a `Notice`, are stored as they are. `shapes.txt` lists every stored field and
//! variant, theirs too, and a test fails when one changes.

mod conversation;
mod other;
mod stored;
#[cfg(test)]
mod tests;

pub use self::other::{Erasure, Pointer, Seen, SentCopy, TopUps, Undelivered};
pub use self::stored::Stored;
