//! The rules that cross parts. Each file calls only those after it: events, messages, commands, crossing commands,
//! tool calls, state.

mod commands;
mod crossing_commands;
mod events;
mod messages;
mod queries;
mod state;
mod tool_calls;

pub use self::state::Parts;
