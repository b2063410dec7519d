//! The bound session and the chat's settings. Their fields are private to this folder.

mod bound;
mod choices;
mod traces;

pub use self::bound::Sessions;
