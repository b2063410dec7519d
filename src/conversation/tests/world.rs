//! Conversations with maps for a store, and a clock that jumps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::config::Kind;
use crate::conversation::Conversation;
use crate::model::*;
use crate::text::Words;

pub const SECRET: &str = "ghp_a1b2c3d4";

/// What survives a crash, of one conversation.
#[derive(Default)]
pub struct Disk {
    pub state: State,
    pub drafts: BTreeMap<DraftId, Draft>,
    pub sessions: BTreeMap<SessionId, Session>,
    pub transcript: Vec<Entry>,
    pub rights_in_use: Vec<(Actor, Right)>,
    spent: Vec<(Actor, Spent)>,
}

/// The conversations of one channel. The methods with no `id` are for the chat that scripts play in.
pub struct Bench {
    pub conversations: BTreeMap<ConversationId, Conversation>,
    pub disks: BTreeMap<ConversationId, Disk>,
    pub links: Vec<(String, ConversationId)>,
    pub repositories: Vec<std::path::PathBuf>,
    /// The first is the default.
    pub providers: Vec<Provider>,
    pub rules: Rules,
    pub roster: Roster,
    pub secrets: Secrets,
    pub words: Words,
    pub now: Timestamp,
}

pub fn chat() -> ConversationId {
    ConversationId::stored("test:chat")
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
        fallback: (kind == Kind::Claude).then(|| "codex".into()),
    }
}

pub fn person(who: &str) -> Actor {
    Actor::Person { id: who.into(), name: who.into() }
}

pub fn typed(who: &str, text: &str) -> Input {
    Input { source: Source::Message("1".into()), ..Input::new(person(who), text) }
}

impl Bench {
    pub fn new() -> Self {
        let mut secrets = Secrets::default();
        secrets.add(SECRET);
        let ranks =
            [("user", Rank::Admin), ("admin", Rank::Admin), ("approver", Rank::Approver), ("member", Rank::Member)];
        Self {
            conversations: BTreeMap::from([(chat(), Conversation::default())]),
            disks: BTreeMap::from([(chat(), Disk::default())]),
            links: Vec::new(),
            repositories: Vec::new(),
            providers: [Kind::Claude, Kind::Gemini, Kind::OpenAi, Kind::Codex].map(provider).into(),
            rules: Rules::default(),
            roster: Roster(ranks.map(|(id, rank)| (id.into(), rank)).into()),
            secrets,
            words: Words::default(),
            now: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn state(&self) -> &State {
        self.conversations[&chat()].state()
    }

    pub fn disk(&self) -> &Disk {
        &self.disks[&chat()]
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.conversations[&chat()].next_deadline()
    }

    /// Handles `event` and commits the step.
    pub fn handle(&mut self, event: Event) -> Step {
        let step = self.handle_in(&chat(), event);
        self.commit(&chat(), &step);
        step
    }

    pub fn handle_in(&mut self, id: &ConversationId, event: Event) -> Step {
        self.handle_with(id, event, &self.roster.clone(), |found| found)
    }

    fn policy<'a>(&'a self, id: &'a ConversationId, roster: &'a Roster) -> Policy<'a> {
        let Self { providers, rules, secrets, .. } = self;
        Policy {
            id,
            providers,
            provider: &providers[0],
            rules,
            secrets,
            roster,
            request_floor: RequestId(0),
            channel_gone: roster.0.is_empty(),
            draining: false,
            drained: false,
            is_group: false,
        }
    }

    pub fn next_provider(&self, id: &ConversationId) -> Provider {
        crate::conversation::next_provider(&self.policy(id, &self.roster), &self.disks[id].state)
    }

    /// The conversation is told `roster` in place of the true one, and `alter` may change what its lookups find.
    pub fn handle_with(
        &mut self,
        id: &ConversationId,
        event: Event,
        roster: &Roster,
        alter: impl Fn(Found) -> Found,
    ) -> Step {
        self.disks.entry(id.clone()).or_default();
        let mut conversation = self.conversations.remove(id).unwrap_or_default();
        let (policy, secrets) = (self.policy(id, roster), &self.secrets);
        let (event, mut found) = (secrets.redact(event), Vec::new());
        let step = loop {
            match conversation.handle(self.now, &policy, &event, &found) {
                Ok(step) => break step,
                Err(lookups) => found.extend(lookups.into_iter().map(|lookup| {
                    let answer = alter(self.find(id, lookup.clone()).unwrap_or(Found::Nothing));
                    (lookup, secrets.redact(answer))
                })),
            }
        };
        self.conversations.insert(id.clone(), conversation);
        step
    }

    pub fn admins(&self) -> Vec<String> {
        let admins: BTreeSet<_> =
            self.roster.0.iter().filter(|(_, rank)| **rank == Rank::Admin).map(|(id, _)| id.clone()).collect();
        admins.into_iter().collect()
    }

    fn find(&self, id: &ConversationId, lookup: Lookup) -> Option<Found> {
        let disk = &self.disks[id];
        Some(match lookup {
            Lookup::Spent { holder, period, start } => {
                let own = disk.spent.iter().filter(|(by, _)| holder.pays_for(by));
                Found::Spent(own.map(|(_, spent)| spent.since(period, start)).sum(), 0)
            }
            Lookup::PastSessions { limit } => {
                Found::Sessions(disk.sessions.values().rev().take(limit).cloned().collect())
            }
            Lookup::PastSession(session) => Found::Sessions(vec![disk.sessions.get(&session)?.clone()]),
            Lookup::Transcript(excerpt) => Found::Entries(excerpt.select(disk.transcript.iter().rev().cloned())),
            Lookup::Folder { base, typed } => Found::Folder(tidy_path(&base.join(typed))),
            Lookup::Repositories(roots) => Found::Folders(roots.iter().map(|root| root.join("payroll")).collect()),
            Lookup::Catalogue(_) => {
                let listed = |id: &str| ListedModel { id: id.into(), ..ListedModel::default() };
                Found::Catalogue(Catalogue { models: ["a", "b", "c"].map(listed).into(), efforts: vec!["low".into()] })
            }
            Lookup::InRepository(folder) => self.repositories.contains(&folder).then_some(Found::Yes)?,
            Lookup::NewLinkCode => Found::Code(format!("CODE{}", self.links.len())),
            Lookup::LinkOwner { code } => Found::Conversation(self.links.iter().find(|link| link.0 == code)?.1.clone()),
            Lookup::Chat => Found::Chat(Box::new(self.disks.get(&id.root())?.state.clone())),
            Lookup::Roster { .. } => Found::Roster(Arc::new(self.roster.clone())),
            Lookup::ReachableAdmins => Found::People(self.admins()),
            Lookup::TerminalSessions { .. }
            | Lookup::TerminalSession { .. }
            | Lookup::Claimed { .. }
            | Lookup::GitStatus(_)
            | Lookup::RequestsElsewhere
            | Lookup::Undelivered => return None,
        })
    }

    pub fn commit(&mut self, id: &ConversationId, step: &Step) {
        let disk = self.disks.entry(id.clone()).or_default();
        for write in step.writes.iter().cloned() {
            match write {
                Write::State(state) => disk.state = *state,
                Write::RightsInUse(rights) => disk.rights_in_use = rights,
                Write::Draft(draft) => drop(disk.drafts.insert(draft.id, draft)),
                Write::ForgetDraft(draft) => drop(disk.drafts.remove(&draft)),
                Write::PastSession(session) => drop(disk.sessions.insert(session.id, *session)),
                Write::Entry(entry) => disk.transcript.push(entry),
                Write::Spent(actor, spent) => disk.spent.push((actor, spent)),
                Write::Link(code) => self.links.push((code, id.clone())),
                _ => {}
            }
        }
    }

    /// Forgets all that was not committed.
    pub fn crash(&mut self) {
        let restore = |disk: &Disk| Conversation::restore(disk.state.clone(), disk.drafts.values().cloned().collect());
        self.conversations = self.disks.iter().map(|(id, disk)| (id.clone(), restore(disk))).collect();
    }

    pub fn pass(&mut self, seconds: i64) {
        self.now = self.now.checked_add(SignedDuration::from_secs(seconds)).unwrap();
    }
}
