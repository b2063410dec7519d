//! What a conversation needs to have looked up. It reads no disk itself: it names the lookups, and is given the same
//! event again with what was found.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::actor::Roster;
use super::catalogue::Catalogue;
use super::conversation_id::ConversationId;
use super::entry::{Entry, RefusedInputs, Role, UndoneTurns};
use super::folder::Folder;
use super::ids::{EntryId, SessionId};
use super::notice::{Body, DeskNotice, Notice};
use super::session::{LastWords, Session, TerminalSession};
use super::shell::GitStatus;
use super::state::State;
use super::strings::{clip, snippet};
use super::usage::{Holder, Period, Totals};

/// The size of a recap, and of one message in it, in characters.
const RECAP_CHARS: usize = 8000;
const RECAP_ENTRY_CHARS: usize = 2000;
/// How far back a recap looks for the session's entries.
const RECAP_REACH: usize = 10_000;
/// How much of its transcript moves with a session.
const MOVED_BYTES: usize = 1 << 20;
const MOVED_ENTRIES: usize = 1000;
/// In entries.
const SEARCH_REACH: usize = 100_000;
const QUOTE_REACH: usize = 300;
/// A quote is known by this many letters, and is too short with fewer than half.
const QUOTE_LETTERS: usize = 30;
pub const MOST_MATCHES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    /// In the period that began at `start`. A person's is of all their chats on the channel.
    Spent {
        holder: Holder,
        period: Period,
        start: Timestamp,
    },
    /// How many requests wait in the channel's other chats.
    RequestsElsewhere,
    /// The sessions that are no longer bound, newest first.
    PastSessions {
        limit: usize,
    },
    PastSession(SessionId),
    Transcript(Excerpt),
    /// The real path of the folder that `typed` names from `base`.
    Folder {
        base: PathBuf,
        typed: String,
    },
    /// Whether this folder, or one above it, is a git repository.
    InRepository(PathBuf),
    GitStatus(Folder),
    /// As that provider last gave it, with no wait for an agent.
    Catalogue(String),
    /// The git repositories directly inside these folders.
    Repositories(Vec<PathBuf>),
    /// The newest sessions from a terminal that no chat has.
    TerminalSessions {
        provider: String,
        folders: Vec<PathBuf>,
    },
    /// Whether a terminal still has the session, and the last prompt and answer in it.
    TerminalSession {
        provider: String,
        workspace: PathBuf,
        runtime_id: String,
    },
    /// Whether any chat has the agent's session of this id.
    Claimed {
        runtime_id: String,
    },
    NewLinkCode,
    LinkOwner {
        code: String,
    },
    /// How many messages the platform refused for good.
    Undelivered,
    /// For a background task: the state of its chat.
    Chat,
    Roster {
        channel: String,
    },
    /// The ids of the channel's admins whose direct chat is known.
    ReachableAdmins,
}

#[derive(Clone, Debug)]
pub enum Found {
    Nothing,
    /// With how often the budget has been topped up.
    Spent(Totals, u32),
    Sessions(Vec<Session>),
    Entries(Vec<Entry>),
    Folder(PathBuf),
    Folders(Vec<PathBuf>),
    GitStatus(GitStatus),
    Catalogue(Catalogue),
    TerminalSessions(Vec<TerminalSession>),
    TerminalSession {
        open: bool,
        last_words: LastWords,
    },
    Yes,
    Code(String),
    Conversation(ConversationId),
    Count(usize),
    Chat(Box<State>),
    Roster(Arc<Roster>),
    People(Vec<String>),
}

/// A part of the transcript.
#[derive(Clone, Debug, PartialEq)]
pub enum Excerpt {
    /// The end of what was said in the session, with long messages cut.
    Recap(SessionId),
    /// The newest messages that have all of these words, in lower case, each cut to the place of the first.
    Matches(String),
    /// The latest answer, of the chat, a task or a terminal, that this was quoted from.
    Quoted(String),
    /// The end of what the session's model is shown, for another chat to go on from.
    History { session: SessionId, from: EntryId },
}

impl Excerpt {
    /// Its entries, oldest first.
    pub fn select(&self, newest_first: impl Iterator<Item = Entry>) -> Vec<Entry> {
        let within = |mut room: usize| move |size: usize| room.checked_sub(size).map(|left| room = left).is_some();
        let mut undone = UndoneTurns::default();
        let mut entries: Vec<_> = match *self {
            Self::Matches(ref words) => {
                let said = newest_first
                    .take(SEARCH_REACH)
                    .filter(|entry| matches!(entry.role, Role::User | Role::Mail | Role::Assistant));
                said.filter_map(|entry| Some(Entry { body: Body::Plain(passage(entry.body.text(), words)?), ..entry }))
                    .take(MOST_MATCHES)
                    .collect()
            }
            Self::Quoted(ref quote) => {
                // A platform shows neither Markdown's marks nor its spacing as they were written.
                let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).collect::<String>();
                let start: String = letters(quote).chars().take(QUOTE_LETTERS).collect();
                let has_it = |entry: &Entry| match &entry.body {
                    Body::Notice(Notice::FromTask { body, .. }) => letters(body.text()).contains(&start),
                    Body::Notice(Notice::Desk(DeskNotice::Finished { text, .. })) => letters(text).contains(&start),
                    body => entry.role == Role::Assistant && letters(body.text()).contains(&start),
                };
                newest_first
                    .take(if start.chars().count() < QUOTE_LETTERS / 2 { 0 } else { QUOTE_REACH })
                    .find(has_it)
                    .into_iter()
                    .collect()
            }
            Self::Recap(session) => {
                let (mut fits, mut refused) = (within(RECAP_CHARS), RefusedInputs::default());
                (newest_first.take(RECAP_REACH))
                    .filter(|entry| undone.keeps(entry) && entry.session == Some(session))
                    .filter_map(|entry| refused.without(entry))
                    .filter(|entry| matches!(entry.role, Role::User | Role::Mail | Role::Assistant | Role::Context))
                    .map(|entry| Entry { body: Body::Plain(clip(entry.body.text(), RECAP_ENTRY_CHARS)), ..entry })
                    .take_while(|entry| fits(entry.body.text().chars().count() + 20))
                    .collect()
            }
            Self::History { session, from } => {
                let mut fits = within(MOVED_BYTES);
                (newest_first.take_while(|entry| entry.seq >= from))
                    .filter(|entry| undone.keeps(entry) && entry.session == Some(session))
                    .filter(|entry| !matches!(entry.role, Role::Command | Role::Notice) || entry.ending.is_some())
                    .take(MOVED_ENTRIES)
                    .take_while(|entry| fits(entry.body.text().len()))
                    .collect()
            }
        };
        entries.reverse();
        entries
    }
}

fn passage(text: &str, words: &str) -> Option<String> {
    let lower = text.to_lowercase();
    let places: Vec<_> = words.split_whitespace().map(|word| lower.find(word)).collect::<Option<_>>()?;
    let skipped = lower[..*places.first()?].chars().count().saturating_sub(40);
    let rest: String = text.chars().skip(skipped).take(400).collect();
    Some(format!("{}{}", if skipped > 0 { "…" } else { "" }, snippet(&rest, 160)))
}
