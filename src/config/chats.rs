//! How the conversations of one channel behave.

use crate::model::Rules;
use crate::text::Words;

/// How the conversations of one channel behave.
#[derive(Clone)]
pub struct Chats {
    /// An index into the providers.
    pub(super) provider: usize,
    pub rules: Rules,
    pub words: Words,
}
