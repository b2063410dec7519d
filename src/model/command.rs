//! The chat commands.

/// Every command's names; the first is the one that help shows.
pub const COMMANDS: &[(Command, &[&str])] = &[
    (Command::New, &["new", "clear", "reset"]),
    (Command::Stop, &["stop", "cancel"]),
    (Command::Status, &["status"]),
    (Command::Queue, &["queue"]),
    (Command::Steer, &["steer"]),
    (Command::Retry, &["retry"]),
    (Command::Continue, &["continue"]),
    (Command::Approve, &["approve"]),
    (Command::Deny, &["deny"]),
    (Command::Answer, &["answer"]),
    (Command::Review, &["review"]),
    (Command::Compact, &["compact"]),
    (Command::Sessions, &["sessions"]),
    (Command::Resume, &["resume"]),
    (Command::Carry, &["carry"]),
    (Command::Exit, &["exit"]),
    (Command::Settings, &["settings"]),
    (Command::Provider, &["provider"]),
    (Command::Model, &["model"]),
    (Command::Cd, &["cd"]),
    (Command::Permissions, &["permissions"]),
    (Command::Get, &["get"]),
    (Command::Diff, &["diff"]),
    (Command::Background, &["bg"]),
    (Command::Tasks, &["tasks"]),
    (Command::Schedule, &["schedule", "schedules"]),
    (Command::Link, &["link"]),
    (Command::Pair, &["pair"]),
    (Command::For, &["for"]),
    (Command::Usage, &["usage"]),
    (Command::WhoAmI, &["whoami"]),
    (Command::Help, &["help", "start"]),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    New,
    Stop,
    Status,
    Queue,
    Steer,
    Retry,
    Continue,
    Approve,
    Deny,
    Answer,
    Review,
    Compact,
    Sessions,
    Resume,
    Carry,
    Exit,
    Settings,
    Provider,
    Model,
    Cd,
    Permissions,
    Get,
    Diff,
    Background,
    Tasks,
    Schedule,
    Link,
    Pair,
    For,
    Usage,
    WhoAmI,
    Help,
}

impl Command {
    pub fn all() -> impl Iterator<Item = (Self, &'static str)> {
        COMMANDS.iter().map(|(command, names)| (*command, names[0]))
    }
}
