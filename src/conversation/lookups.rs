//! What has been looked up for the event in hand.
//!
//! A lookup that has not been made yet reads as empty and is noted. The step is then thrown away, and the event is
//! handled again once the lookup has been made.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{
    Catalogue, ConversationId, Entry, Excerpt, Folder, Found, GitStatus, Holder, LastWords, Lookup, Period, Redacted,
    Roster, Session, SessionId, State, TerminalSession, Totals,
};

pub struct Lookups<'a> {
    found: &'a [(Lookup, Redacted<Found>)],
    missing: RefCell<Vec<Lookup>>,
}

impl<'a> Lookups<'a> {
    pub fn new(found: &'a [(Lookup, Redacted<Found>)]) -> Self {
        Self { found, missing: RefCell::default() }
    }

    pub fn into_missing(self) -> Vec<Lookup> {
        self.missing.into_inner()
    }

    fn get(&self, lookup: Lookup) -> &'a Found {
        if let Some((_, found)) = self.found.iter().find(|(made, _)| *made == lookup) {
            return found;
        }
        let mut missing = self.missing.borrow_mut();
        if !missing.contains(&lookup) {
            missing.push(lookup);
        }
        &Found::Nothing
    }

    pub fn spent(&self, holder: &Holder, period: Period, start: Timestamp) -> (Totals, u32) {
        let lookup = Lookup::Spent { holder: holder.clone(), period, start };
        if let Found::Spent(totals, top_ups) = self.get(lookup) { (*totals, *top_ups) } else { Default::default() }
    }

    pub fn requests_elsewhere(&self) -> usize {
        if let Found::Count(count) = self.get(Lookup::RequestsElsewhere) { *count } else { 0 }
    }

    pub fn past_sessions(&self, limit: usize) -> &'a [Session] {
        if let Found::Sessions(sessions) = self.get(Lookup::PastSessions { limit }) { sessions } else { &[] }
    }

    pub fn past_session(&self, id: SessionId) -> Option<&'a Session> {
        if let Found::Sessions(sessions) = self.get(Lookup::PastSession(id)) { sessions.first() } else { None }
    }

    pub fn transcript(&self, excerpt: Excerpt) -> &'a [Entry] {
        if let Found::Entries(entries) = self.get(Lookup::Transcript(excerpt)) { entries } else { &[] }
    }

    pub fn folder(&self, base: &Path, typed: &str) -> Option<PathBuf> {
        let lookup = Lookup::Folder { base: base.into(), typed: typed.into() };
        if let Found::Folder(folder) = self.get(lookup) { Some(folder.clone()) } else { None }
    }

    pub fn in_repository(&self, folder: &Path) -> bool {
        matches!(self.get(Lookup::InRepository(folder.into())), Found::Yes)
    }

    pub fn git_status(&self, folder: Folder) -> Option<GitStatus> {
        if let Found::GitStatus(status) = self.get(Lookup::GitStatus(folder)) { Some(status.clone()) } else { None }
    }

    pub fn catalogue(&self, provider: &str) -> Option<&'a Catalogue> {
        if let Found::Catalogue(catalogue) = self.get(Lookup::Catalogue(provider.into())) {
            Some(catalogue)
        } else {
            None
        }
    }

    pub fn repositories(&self, roots: &[PathBuf]) -> &'a [PathBuf] {
        if let Found::Folders(folders) = self.get(Lookup::Repositories(roots.into())) { folders } else { &[] }
    }

    pub fn terminal_sessions(&self, provider: &str, folders: Vec<PathBuf>) -> &'a [TerminalSession] {
        let lookup = Lookup::TerminalSessions { provider: provider.into(), folders };
        if let Found::TerminalSessions(sessions) = self.get(lookup) { sessions } else { &[] }
    }

    /// Whether a terminal still has `session`, and what was last said in it.
    pub fn terminal_session(&self, session: &Session) -> Option<(bool, &'a LastWords)> {
        let lookup = Lookup::TerminalSession {
            provider: session.provider.clone(),
            workspace: session.identity.workspace.clone(),
            runtime_id: session.runtime_id.clone()?,
        };
        if let Found::TerminalSession { open, last_words } = self.get(lookup) {
            Some((*open, last_words))
        } else {
            None
        }
    }

    pub fn is_claimed(&self, session: &Session) -> bool {
        let claimed = |runtime_id| matches!(self.get(Lookup::Claimed { runtime_id }), Found::Yes);
        session.runtime_id.clone().is_some_and(claimed)
    }

    pub fn new_link_code(&self) -> Option<String> {
        if let Found::Code(code) = self.get(Lookup::NewLinkCode) { Some(code.clone()) } else { None }
    }

    pub fn link_owner(&self, code: &str) -> Option<&'a ConversationId> {
        if let Found::Conversation(owner) = self.get(Lookup::LinkOwner { code: code.into() }) {
            Some(owner)
        } else {
            None
        }
    }

    pub fn undelivered(&self) -> usize {
        if let Found::Count(count) = self.get(Lookup::Undelivered) { *count } else { 0 }
    }

    pub fn chat(&self) -> Option<&'a State> {
        if let Found::Chat(state) = self.get(Lookup::Chat) { Some(state) } else { None }
    }

    pub fn roster(&self, channel: &str) -> Arc<Roster> {
        let lookup = Lookup::Roster { channel: channel.into() };
        if let Found::Roster(roster) = self.get(lookup) { Arc::clone(roster) } else { Arc::default() }
    }

    pub fn reachable_admins(&self) -> &'a [String] {
        if let Found::People(ids) = self.get(Lookup::ReachableAdmins) { ids } else { &[] }
    }
}
