//! The sends that have failed on a channel since its last one arrived.

use jiff::Timestamp;
use threadline_channels::SendError;

/// One lost request is no outage.
const FAILURES_IN_A_ROW: u32 = 2;
/// One chat can refuse for a reason of its own, such as a person who has blocked the bot.
const REFUSING_CHATS: usize = 3;

#[derive(Clone, Default)]
pub struct SendFailures {
    pub last: Option<(Timestamp, String)>,
    in_a_row: u32,
    refusing_chats: Vec<String>,
}

impl SendFailures {
    pub(super) fn note<T>(&mut self, chat: &str, result: &Result<T, SendError>) {
        match result {
            Ok(_) => return *self = Self::default(),
            Err(SendError::NotSent(_) | SendError::MaybeSent(_)) => self.in_a_row = self.in_a_row.saturating_add(1),
            Err(SendError::Permanent(_)) if self.is_outage() || self.refusing_chats.iter().any(|own| own == chat) => {}
            Err(SendError::Permanent(_)) => self.refusing_chats.push(chat.into()),
            Err(_) => return,
        }
        self.last = result.as_ref().err().map(|error| (Timestamp::now(), error.cause()));
    }

    pub fn is_outage(&self) -> bool {
        self.in_a_row >= FAILURES_IN_A_ROW || self.refusing_chats.len() >= REFUSING_CHATS
    }
}
