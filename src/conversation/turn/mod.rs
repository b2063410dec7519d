//! The turn slot, and what belongs to the turn in it: steers, the agent's text, approvals, questions and side work.

mod checkpoints;
mod gauges;
mod lifecycle;
mod limits;
mod live;
mod plans;
pub mod questions;
mod recovery;
mod replies;
mod reports;
pub mod requests;
mod side_work;
mod slot;
mod steering;
mod tool_outputs;
mod undo;
mod usage;

pub use self::live::Live;
pub use self::questions::Answer;
pub use self::replies::{Asked, LONGEST_REQUEST, ToolCall};
pub use self::slot::{Turns, deadline, progress};
