//! Keys: a byte for the kind of record, the conversation, a zero, then a big-endian number or a name.

use jiff::Timestamp;

use crate::model::{ConversationId, EntryId, Id, TurnId};

/// These bytes are part of the stored format.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Kind {
    /// Keyed by channel: a chat's new id, with the one that its conversations go by.
    Former = b'a',
    /// Keyed by channel: the other way round.
    Moved = b'b',
    State = b'c',
    Draft = b'd',
    Seen = b'e',
    /// The config as the audit log last saw it.
    Outline = b'f',
    /// Keyed by its code.
    Applicant = b'g',
    /// Keyed by channel: a person's direct chat.
    Home = b'h',
    /// Keyed by time.
    Audit = b'i',
    Card = b'k',
    /// Keyed by time first, so that a period is one range.
    Ledger = b'l',
    /// Keyed by channel.
    Paired = b'm',
    /// Keyed by channel.
    Pin = b'n',
    Outbox = b'o',
    PartsSent = b'p',
    /// Keyed by whose budget it counts against, then by conversation, so that each record has one writer.
    Spent = b'q',
    Route = b'r',
    Session = b's',
    Entry = b't',
    Unfinished = b'u',
    /// The rights on which a conversation's settings and grants rest.
    RightsInUse = b'w',
    Preview = b'v',
    Undelivered = b'x',
    Copy = b'y',
    Salt = b'z',
    /// An erasure that is not finished.
    Erasure = b'E',
    /// Keyed by its file: when a backup was made.
    Backup = b'B',
    SweptAt = b'S',
    /// Keyed by whose budget it is.
    TopUp = b'T',
    /// Keyed by channel.
    Acquaintance = b'P',
    RequestFloor = b'F',
    /// Keyed by a `/link` code.
    Link = b'L',
    /// Keyed by an agent's id for a session that a chat has.
    Claim = b'R',
    /// Numbered as the tool call's entry is.
    ToolOutput = b'O',
    /// Keyed by its id.
    Login = b'G',
    /// The last entry that has been seen on the page.
    ReadUpTo = b'U',
    /// Keyed by channel: what its adapter keeps, such as cursors and encryption keys.
    OfChannel = b'C',
    /// In a database alone, and keyed by its path: when an attachment was saved, in eight bytes, and then its contents.
    File = b'A',
    /// When that was, for listing attachments without reading them.
    FileSaved = b'D',
    /// In a database alone.
    ApiToken = b'K',
}

fn key(kind: Kind, owner: &str, tail: &[u8]) -> Vec<u8> {
    [&[kind as u8], owner.as_bytes(), &[0], tail].concat()
}

pub(super) fn end_of(kind: Kind) -> Vec<u8> {
    vec![kind as u8 + 1]
}

pub(super) fn of(kind: Kind, id: &ConversationId) -> Vec<u8> {
    key(kind, id.as_str(), &[])
}

pub(super) fn numbered(kind: Kind, id: &ConversationId, number: impl Id) -> Vec<u8> {
    key(kind, id.as_str(), &number.number().to_be_bytes())
}

pub(super) fn named(kind: Kind, owner: &str, name: &str) -> Vec<u8> {
    key(kind, owner, name.as_bytes())
}

pub(super) fn all_of(kind: Kind, owner: &str) -> std::ops::Range<Vec<u8>> {
    key(kind, owner, &[])..[&[kind as u8], owner.as_bytes(), &[1]].concat()
}

/// No name has the byte 0xff, which UTF-8 lacks.
pub(super) fn beginning_with(kind: Kind, owner: &str, prefix: &str) -> std::ops::Range<Vec<u8>> {
    named(kind, owner, prefix)..[named(kind, owner, prefix), vec![0xff]].concat()
}

/// What a key has after its first zero.
pub(super) fn tail(key: &[u8]) -> String {
    String::from_utf8_lossy(key.splitn(2, |byte| *byte == 0).nth(1).unwrap_or_default()).into()
}

pub(super) fn timed(kind: Kind, time: Timestamp) -> Vec<u8> {
    [&[kind as u8][..], &u64::try_from(time.as_millisecond()).unwrap_or(0).to_be_bytes()].concat()
}

pub(super) fn ledger(time: Timestamp, id: &ConversationId, turn: TurnId) -> Vec<u8> {
    [&timed(Kind::Ledger, time), &numbered(Kind::Ledger, id, turn)[1..]].concat()
}

pub(super) fn ledger_conversation(key: &[u8]) -> ConversationId {
    conversation(&key[size_of::<u64>()..])
}

/// What a key has between its kind and its first zero.
pub(super) fn name(key: &[u8]) -> String {
    String::from_utf8_lossy(key[1..].split(|byte| *byte == 0).next().unwrap_or_default()).into()
}

pub(super) fn conversation(key: &[u8]) -> ConversationId {
    ConversationId::stored(&name(key))
}

pub(super) fn number<I: Id>(key: &[u8]) -> I {
    I::new(key.last_chunk().copied().map_or(0, u64::from_be_bytes))
}

/// The kinds that are keyed by conversation, as a report of damage names them.
const OF_A_CONVERSATION: [(Kind, &str); 16] = [
    (Kind::State, "the session, settings and queue"),
    (Kind::Draft, "a waiting or recent message"),
    (Kind::Entry, "a transcript entry"),
    (Kind::ToolOutput, "a tool's output"),
    (Kind::Session, "an earlier session"),
    (Kind::Outbox, "a message that was still to be sent"),
    (Kind::Undelivered, "an undelivered message"),
    (Kind::Seen, "the id of a handled message"),
    (Kind::Card, "the id of a card"),
    (Kind::Copy, "the copy of a sent message"),
    (Kind::PartsSent, "a note of the parts sent"),
    (Kind::Preview, "the id of a live message"),
    (Kind::Route, "the reply address"),
    (Kind::ReadUpTo, "the mark of what was read"),
    (Kind::Unfinished, "the mark of unfinished work"),
    (Kind::RightsInUse, "the list of rights in use"),
];
const OF_THE_GATEWAY: [(Kind, &str); 11] = [
    (Kind::OfChannel, "a channel's cursor or key"),
    (Kind::Paired, "a pairing"),
    (Kind::Login, "a login to the page"),
    (Kind::Applicant, "a request for pairing"),
    (Kind::Pin, "a pinned username"),
    (Kind::Home, "the address of an admin's chat"),
    (Kind::Audit, "a line of the audit log"),
    (Kind::Ledger, "a turn's usage"),
    (Kind::Spent, "a count against a budget"),
    (Kind::TopUp, "a budget's top-ups"),
    (Kind::Acquaintance, "the fates of a person's messages"),
];

fn name_among(kinds: &[(Kind, &'static str)], key: &[u8]) -> Option<&'static str> {
    kinds.iter().find(|(kind, _)| key.first() == Some(&(*kind as u8))).map(|(_, name)| *name)
}

pub(super) fn owner(key: &[u8]) -> Option<ConversationId> {
    name_among(&OF_A_CONVERSATION, key).map(|_| conversation(key))
}

pub(super) fn describe(key: &[u8]) -> String {
    match (name_among(&OF_A_CONVERSATION, key), name_among(&OF_THE_GATEWAY, key)) {
        (Some(_), _) if key[0] == Kind::Entry as u8 => {
            format!("entry {} in the transcript of {}", number::<EntryId>(key), conversation(key))
        }
        (Some(name), _) => format!("{name} of {}", conversation(key)),
        (_, Some(name)) if [Kind::Audit as u8, Kind::Ledger as u8].contains(&key[0]) => name.into(),
        (_, Some(name)) => format!("{name} ({})", String::from_utf8_lossy(&key[1..]).replace('\0', " ").trim()),
        (_, None) => "a record of the gateway's own".into(),
    }
}
