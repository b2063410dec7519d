//! Keys: a byte for the kind of record, the conversation, a zero, then a big-endian number or a name.

use jiff::Timestamp;

use crate::model::{ConversationId, Id, TurnId};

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
    /// How many commits there have been.
    Commits = b'C',
    /// The last key that the migration from format 1 has reached.
    MigratedTo = b'M',
    SweptAt = b'S',
    RequestFloor = b'F',
    /// Keyed by a `/link` code.
    Link = b'L',
    /// Keyed by an agent's id for a session that a chat has.
    Claim = b'R',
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

pub(super) fn timed(kind: Kind, time: Timestamp) -> Vec<u8> {
    [&[kind as u8][..], &u64::try_from(time.as_millisecond()).unwrap_or(0).to_be_bytes()].concat()
}

pub(super) fn ledger(time: Timestamp, id: &ConversationId, turn: TurnId) -> Vec<u8> {
    [&timed(Kind::Ledger, time), &numbered(Kind::Ledger, id, turn)[1..]].concat()
}

pub(super) fn ledger_conversation(key: &[u8]) -> ConversationId {
    conversation(&key[size_of::<u64>()..])
}

pub(super) fn conversation(key: &[u8]) -> ConversationId {
    ConversationId::stored(&String::from_utf8_lossy(key[1..].split(|byte| *byte == 0).next().unwrap_or_default()))
}

pub(super) fn number<I: Id>(key: &[u8]) -> I {
    I::new(key.last_chunk().copied().map_or(0, u64::from_be_bytes))
}
