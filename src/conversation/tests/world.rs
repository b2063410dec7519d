//! A conversation with a map for a store and a clock that jumps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use crate::config::Kind;
use crate::conversation::Conversation;
use crate::conversation::world::World;
use crate::model::{
    Choice, ConversationId, Draft, DraftId, Entry, Event, Identity, Input, Permissions, Policy, Provider, Rank,
    Redacted, RequestId, Role, Rules, Secrets, Sender, Session, SessionId, Source, Spent, State, Step, TerminalSession,
    Totals, Write,
};
use crate::text::Words;

pub const SECRET: &str = "ghp_a1b2c3d4";

/// What survives a crash.
#[derive(Default)]
pub struct Disk {
    state: String,
    pub drafts: BTreeMap<DraftId, Draft>,
    sessions: BTreeMap<SessionId, Session>,
    pub transcript: Vec<Entry>,
    pub revoked: bool,
    pub spent: Vec<(Sender, Spent)>,
}

impl World for Disk {
    fn terminal_sessions(&self, _: &str, _: &Path) -> Redacted<Vec<TerminalSession>> {
        Secrets::default().redact(Vec::new())
    }

    fn last_words(&self, _: &Session) -> Redacted<Vec<(Role, String)>> {
        Secrets::default().redact(Vec::new())
    }

    fn is_open_elsewhere(&self, _: &Session) -> bool {
        false
    }

    fn is_claimed(&self, _: &str) -> bool {
        false
    }

    fn request_floor(&self) -> RequestId {
        RequestId(0)
    }

    fn new_code(&self) -> Option<String> {
        Some("CODE".into())
    }

    fn linked(&self, _: &str) -> Option<ConversationId> {
        None
    }

    fn spent(&self, person: Option<&Sender>, day: Timestamp) -> Totals {
        let counted =
            self.spent.iter().filter(|(by, spent)| person.is_none_or(|person| person == by) && spent.day >= day);
        counted.map(|(_, spent)| spent.totals).sum()
    }

    fn rank(&self, sender: &Sender) -> Rank {
        match sender {
            Sender::Person { id, .. } if id == "member" => {
                if self.revoked {
                    Rank::Stranger
                } else {
                    Rank::Member
                }
            }
            _ => Rank::Admin,
        }
    }

    fn past_sessions(&self, limit: usize) -> Vec<Session> {
        self.sessions.values().rev().take(limit).cloned().collect()
    }

    fn past_session(&self, id: SessionId) -> Option<Session> {
        self.sessions.get(&id).cloned()
    }

    fn transcript(&self) -> Box<dyn Iterator<Item = Entry> + '_> {
        Box::new(self.transcript.iter().rev().cloned())
    }

    fn folder(&self, base: &Path, typed: &str) -> Option<PathBuf> {
        Some(base.join(typed))
    }

    fn undelivered(&self) -> usize {
        0
    }
}

pub struct Bench {
    pub conversation: Conversation,
    pub disk: Disk,
    /// The first is the default.
    pub providers: Vec<Provider>,
    pub rules: Rules,
    pub words: Words,
    pub now: Timestamp,
}

pub fn provider(kind: Kind) -> Provider {
    let identity =
        Identity { kind: kind.name().into(), model: "a".into(), workspace: "/code/app".into(), ..Identity::default() };
    Provider {
        name: kind.name().into(),
        identity,
        permissions: Permissions::Ask,
        abilities: kind.abilities(),
        roots: vec!["/code".into()],
        worktrees: None,
        remote: false,
        delegates: Vec::new(),
    }
}

pub fn typed(who: &str, text: &str) -> Input {
    let sender = Sender::Person { id: who.into(), name: who.into() };
    Input { text: text.into(), sender, source: Source::Message("1".into()), ..Input::default() }
}

impl Bench {
    pub fn new() -> Self {
        Self {
            conversation: Conversation::default(),
            disk: Disk { state: "{}".into(), ..Disk::default() },
            providers: [Kind::Claude, Kind::Gemini, Kind::OpenAi].map(provider).into(),
            rules: Rules::default(),
            words: Words::default(),
            now: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn state(&self) -> &State {
        self.conversation.state()
    }

    pub fn handle(&mut self, event: Event) -> Step {
        let mut secrets = Secrets::default();
        secrets.add(SECRET);
        let policy = Policy {
            secrets: &secrets,
            id: &ConversationId::stored("test:chat"),
            providers: &self.providers,
            provider: &self.providers[0],
            rules: &self.rules,
            language: self.words.language,
            draining: false,
        };
        self.conversation.handle(self.now, &policy, &self.disk, secrets.redact(event))
    }

    pub fn commit(&mut self, step: &Step) {
        for write in step.writes.iter().cloned() {
            match write {
                Write::State(state) => self.disk.state = serde_json::to_string(&state).unwrap(),
                Write::Draft(draft) => drop(self.disk.drafts.insert(draft.id, draft)),
                Write::ForgetDraft(draft) => drop(self.disk.drafts.remove(&draft)),
                Write::PastSession(session) => drop(self.disk.sessions.insert(session.id, *session)),
                Write::Entry(entry) => self.disk.transcript.push(entry),
                Write::Spent(sender, spent) => self.disk.spent.push((sender, spent)),
                _ => {}
            }
        }
    }

    /// Forgets all that was not committed.
    pub fn crash(&mut self) {
        let state = serde_json::from_str(&self.disk.state).unwrap();
        self.conversation = Conversation::restore(state, self.disk.drafts.values().cloned().collect());
    }

    pub fn pass(&mut self, seconds: i64) {
        self.now = self.now.checked_add(SignedDuration::from_secs(seconds)).unwrap();
    }
}
