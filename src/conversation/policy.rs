//! What a conversation is told about the config and the world outside it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Budget, Entry, Role, Sender, Session, SessionId, TerminalSession, Totals};
use crate::id::ConversationId;
use crate::text::Words;

pub struct Policy<'a> {
    pub id: &'a ConversationId,
    pub providers: &'a [Provider],
    /// The one that a chat uses until it picks another.
    pub provider: &'a Provider,
    pub rules: &'a Rules,
    pub words: Words,
    /// The gateway is shutting down, so nothing more is dequeued.
    pub draining: bool,
}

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
    fn terminal_sessions(&self, provider: &str, workspace: &Path) -> Vec<TerminalSession>;
    /// The last prompt and the last answer in the agent's own history.
    fn last_words(&self, session: &Session) -> Vec<(Role, String)>;
    fn is_open_elsewhere(&self, session: &Session) -> bool;
    fn is_claimed(&self, runtime_id: &str) -> bool;
    fn new_code(&self) -> Option<String>;
    fn linked(&self, code: &str) -> Option<ConversationId>;
    /// A restore raises this, so that a button from before it cannot answer a new request.
    fn request_floor(&self) -> u64;
    /// How many messages the platform refused for good.
    fn undelivered(&self) -> usize;
    /// `text` without the config's secrets.
    fn redact(&self, text: String) -> String;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Stranger,
    Member,
    Approver,
    Admin,
}

#[derive(Clone, Debug)]
pub struct Rules {
    pub on_busy: OnBusy,
    pub on_drift: OnDrift,
    pub on_restart: OnRestart,
    pub queue_limit: usize,
    pub silence_timeout: SignedDuration,
    pub approval_timeout: SignedDuration,
    pub timezone: TimeZone,
    pub person_budget: Budget,
    pub conversation_budget: Budget,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            on_busy: OnBusy::Steer,
            on_drift: OnDrift::New,
            on_restart: OnRestart::Ask,
            queue_limit: 100,
            silence_timeout: SignedDuration::from_mins(15),
            approval_timeout: SignedDuration::from_hours(1),
            timezone: TimeZone::UTC,
            person_budget: Budget::default(),
            conversation_budget: Budget::default(),
        }
    }
}

/// An enum that people choose from by name, in the config, a chat or the API.
pub trait Choice: Copy + PartialEq + 'static {
    const NAMES: &'static [(&'static str, Self)];

    fn named(typed: &str) -> Option<Self> {
        let typed = typed.trim().replace(['_', ' '], "-");
        Self::NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(&typed)).map(|(_, choice)| *choice)
    }

    fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, choice)| *choice == self).map_or("", |(name, _)| name)
    }

    fn names() -> Vec<&'static str> {
        Self::NAMES.iter().map(|(name, _)| *name).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnBusy {
    Steer,
    Queue,
    Interrupt,
}

impl Choice for OnBusy {
    const NAMES: &'static [(&'static str, Self)] =
        &[("steer", Self::Steer), ("queue", Self::Queue), ("interrupt", Self::Interrupt)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnDrift {
    New,
    Carry,
}

impl Choice for OnDrift {
    const NAMES: &'static [(&'static str, Self)] = &[("new", Self::New), ("carry", Self::Carry)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnRestart {
    Ask,
    Continue,
}

impl Choice for OnRestart {
    const NAMES: &'static [(&'static str, Self)] = &[("ask", Self::Ask), ("continue", Self::Continue)];
}

/// Ordered from tightest to loosest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Permissions {
    ReadOnly,
    #[default]
    Ask,
    Edits,
    All,
}

impl Choice for Permissions {
    const NAMES: &'static [(&'static str, Self)] =
        &[("read-only", Self::ReadOnly), ("ask", Self::Ask), ("edits", Self::Edits), ("all", Self::All)];
}

/// A provider without its secrets.
#[derive(Clone, Debug, PartialEq)]
pub struct Provider {
    pub name: String,
    pub identity: Identity,
    pub permissions: Permissions,
    pub abilities: Abilities,
    /// The folders inside which `/cd` may go, the workspace among them.
    pub roots: Vec<PathBuf>,
    /// The folder in which each conversation has a git worktree of its own.
    pub worktrees: Option<PathBuf>,
    /// It runs on another machine, whose folders cannot be seen from here.
    pub remote: bool,
    pub delegates: Vec<String>,
}

/// What a runtime can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Abilities {
    /// The gateway runs the turn loop and keeps the history. Such a turn changes nothing outside, so it can be rerun.
    pub own_loop: bool,
    pub steer: bool,
    pub review: bool,
    pub compact: bool,
    pub output_schema: bool,
    pub switch_model: bool,
}

/// The settings that a session cannot outlive a change of. An empty string is an unset one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub kind: String,
    pub model: String,
    pub base_url: String,
    pub command: Vec<String>,
    pub workspace: PathBuf,
    pub instructions: String,
    /// The `env` variables that pick an endpoint or a model.
    pub endpoints: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub field: String,
    /// The values, where a chat may see them.
    pub values: Option<(String, String)>,
}

impl Identity {
    pub fn changes_to(&self, new: &Self) -> Vec<Change> {
        let shown = |field: &str, old: &str, new: &str| {
            (old != new).then(|| Change { field: field.into(), values: Some((old.into(), new.into())) })
        };
        let hidden = |field: &str, differs: bool| differs.then(|| Change { field: field.into(), values: None });
        if self.kind != new.kind {
            return shown("provider", &self.kind, &new.kind).into_iter().collect();
        }
        let Self { kind: _, model, base_url, command, workspace, instructions, endpoints } = self;
        let variables: std::collections::BTreeSet<&String> = endpoints.keys().chain(new.endpoints.keys()).collect();
        let value = |identity: &Self, name| identity.endpoints.get(name).cloned().unwrap_or_default();
        [
            shown("model", model, &new.model),
            shown("base_url", base_url, &new.base_url),
            // A command line can hold a key, and instructions are long.
            hidden("command", *command != new.command),
            shown("workspace", &workspace.to_string_lossy(), &new.workspace.to_string_lossy()),
            hidden("instructions", *instructions != new.instructions),
        ]
        .into_iter()
        .chain(variables.into_iter().map(|name| shown(name, &value(self, name), &value(new, name))))
        .flatten()
        .collect()
    }

    /// Whether the two agree in all that a chat cannot override.
    pub fn same_backend(&self, other: &Self) -> bool {
        (&self.kind, &self.base_url, &self.command, &self.endpoints)
            == (&other.kind, &other.base_url, &other.command, &other.endpoints)
    }
}
