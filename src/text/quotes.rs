//! Tells from a quoted message of the gateway's whom a reply to it is for.

use crate::model::{RequestId, TaskId};

#[derive(Clone, Copy, PartialEq)]
pub enum Quoted {
    Task(TaskId),
    /// A terminal session that has finished.
    Terminal(RequestId),
}

/// Such a message begins with its sign, and a few words later has its number.
pub fn quoted(text: &str) -> Option<Quoted> {
    let number = |start: &str| {
        let start: String = start.lines().next()?.chars().take(20).collect();
        start.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
    };
    let task = text.strip_prefix("🧩").and_then(number).map(TaskId).map(Quoted::Task);
    task.or_else(|| text.strip_prefix("🏁").and_then(number).map(RequestId).map(Quoted::Terminal))
}
