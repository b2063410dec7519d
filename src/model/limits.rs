//! The limits that both a rule and its notice name.

/// The longest message or mail, in characters.
pub const MAX_MESSAGE_CHARS: usize = 100_000;

/// An answer is cut here, in bytes.
pub const MAX_ANSWER_BYTES: usize = 2 << 20;

/// How many times in one turn the gateway's own loop goes back to the model with the results of tools.
pub const MAX_STEPS: u32 = 8;

pub const MAX_RUNNING_TASKS: usize = 3;

pub const MAX_SCHEDULES: usize = 20;

/// In one message.
pub const MAX_FILES: usize = 20;

/// How long `/run` and `/commit` may take.
pub const MAX_COMMAND_MINUTES: u64 = 30;
