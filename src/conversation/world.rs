//! What a conversation may look up outside itself.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::model::{
    ConversationId, Entry, Rank, Redacted, RequestId, Role, Sender, Session, SessionId, TerminalSession, Totals,
};

/// Read-only look-ups that are too large or too seldom needed to pass with every event.
pub trait World {
    fn rank(&self, sender: &Sender) -> Rank;
    /// By that person in all their chats, or else in this conversation, since `day` began.
    fn spent(&self, person: Option<&Sender>, day: Timestamp) -> Totals;
    /// Sessions that are no longer bound, newest first.
    fn past_sessions(&self, limit: usize) -> Vec<Session>;
    fn past_session(&self, id: SessionId) -> Option<Session>;
    /// The transcript, newest first.
    fn transcript(&self) -> Box<dyn Iterator<Item = Entry> + '_>;
    /// The real path of the folder that `typed` names from `base`, if there is one.
    fn folder(&self, base: &Path, typed: &str) -> Option<PathBuf>;
    /// The newest that no chat has.
    fn terminal_sessions(&self, provider: &str, workspace: &Path) -> Redacted<Vec<TerminalSession>>;
    /// The last prompt and the last answer in the agent's own history.
    fn last_words(&self, session: &Session) -> Redacted<Vec<(Role, String)>>;
    fn is_open_elsewhere(&self, session: &Session) -> bool;
    fn is_claimed(&self, runtime_id: &str) -> bool;
    fn new_code(&self) -> Option<String>;
    fn linked(&self, code: &str) -> Option<ConversationId>;
    /// A restore raises this, so that a button from before it cannot answer a new request.
    fn request_floor(&self) -> RequestId;
    /// How many messages the platform refused for good.
    fn undelivered(&self) -> usize;
}
