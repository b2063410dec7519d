//! What a conversation may look up, answered from the store, the config and the disk.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::access;
use crate::config::Config;
use crate::conversation::World;
use crate::model::{
    ConversationId, Entry, Rank, Redacted, RequestId, Role, Sender, Session, SessionId, TerminalSession, Totals,
};
use crate::paths;
use crate::random::random_code;
use crate::runtime::terminal_sessions::TerminalSessions;
use crate::store::{Payer, Store};

const TERMINAL_SESSIONS_LISTED: usize = 5;
/// Sixty bits, since whoever has it gets the session.
const LINK_CODE_LENGTH: usize = 12;

pub(super) struct Lookups<'a> {
    pub store: &'a Store,
    pub config: &'a Config,
    pub id: &'a ConversationId,
}

impl Lookups<'_> {
    fn terminal(&self, provider: &str) -> Option<TerminalSessions> {
        TerminalSessions::of(self.config.providers.backend(provider)?)
    }
}

impl World for Lookups<'_> {
    fn terminal_sessions(&self, provider: &str, workspace: &Path) -> Redacted<Vec<TerminalSession>> {
        let found = self
            .terminal(provider)
            .map(|terminal| terminal.sessions(workspace, |id| !self.is_claimed(id), TERMINAL_SESSIONS_LISTED));
        self.config.secrets.redact(found.unwrap_or_default())
    }

    fn last_words(&self, session: &Session) -> Redacted<Vec<(Role, String)>> {
        let found = self.terminal(&session.provider).zip(session.runtime_id.as_ref());
        self.config.secrets.redact(
            found.map(|(terminal, id)| terminal.last_words(&session.identity.workspace, id)).unwrap_or_default(),
        )
    }

    fn is_open_elsewhere(&self, session: &Session) -> bool {
        self.terminal(&session.provider)
            .zip(session.runtime_id.as_ref())
            .is_some_and(|(terminal, id)| terminal.is_open(id))
    }

    fn is_claimed(&self, runtime_id: &str) -> bool {
        self.store.is_claimed(runtime_id)
    }

    fn request_floor(&self) -> RequestId {
        self.store.request_floor()
    }

    fn new_code(&self) -> Option<String> {
        random_code(LINK_CODE_LENGTH).ok()
    }

    fn linked(&self, code: &str) -> Option<ConversationId> {
        self.store.linked(code)
    }

    fn spent(&self, person: Option<&Sender>, day: Timestamp) -> Totals {
        let payer = person.and_then(|person| Payer::person(self.id, person));
        self.store.spent(&payer.unwrap_or_else(|| Payer::conversation(self.id)), day)
    }

    fn rank(&self, sender: &Sender) -> Rank {
        access::rank(self.store, self.config, self.id.channel(), sender)
    }

    fn past_sessions(&self, limit: usize) -> Vec<Session> {
        self.store.past_sessions(self.id).take(limit).collect()
    }

    fn past_session(&self, id: SessionId) -> Option<Session> {
        self.store.past_session(self.id, id)
    }

    fn transcript(&self) -> Box<dyn Iterator<Item = Entry> + '_> {
        Box::new(self.store.transcript(self.id, ..).rev())
    }

    fn folder(&self, base: &Path, typed: &str) -> Option<PathBuf> {
        // A name that is not UTF-8 could not be stored.
        Some(paths::real(&paths::expand(base, typed))).filter(|folder| folder.is_dir() && folder.to_str().is_some())
    }

    fn undelivered(&self) -> usize {
        self.store.undelivered(self.id)
    }
}
