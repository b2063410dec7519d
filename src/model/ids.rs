//! The numbers that name things within one conversation. Each counts from 1.

pub type SessionId = u64;

pub type TurnId = u64;

pub type DraftId = u64;

pub type RequestId = u64;
