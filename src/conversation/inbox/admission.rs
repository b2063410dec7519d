//! The one decision of whether an input starts, steers, queues or is refused. It changes nothing.

use super::queue::Queue;
use crate::model::{Mode, Refusal, Turn, TurnId};

#[derive(Debug, PartialEq)]
pub enum Decision {
    Start,
    /// Start as soon as the turn in the slot has stopped.
    StartAfterStop,
    Steer,
    Queue,
}

/// What the decision depends on.
pub struct Situation<'a> {
    pub turn: Option<&'a Turn>,
    /// A terminal has the session, or the chat waits for a usage limit or a restart.
    pub paused: bool,
    pub queue: &'a Queue,
    pub queue_limit: usize,
}

pub fn decide(mode: Mode, expected_turn: Option<TurnId>, situation: Situation) -> Result<Decision, Refusal> {
    let Situation { turn, paused, queue, queue_limit } = situation;
    let Some(turn) = turn else {
        return match mode {
            Mode::Steer => Err(Refusal::NoActiveTurn),
            _ if !paused => Ok(Decision::Start),
            Mode::StartIfIdle => Err(Refusal::NotIdle),
            _ if queue.count() >= queue_limit => Err(Refusal::QueueFull),
            _ => Ok(Decision::Queue),
        };
    };
    let next_in_line = queue.unheld().next().is_none();
    let decision = match mode {
        Mode::StartIfIdle => Err(Refusal::NotIdle),
        Mode::Steer if turn.is_stopping() => Err(Refusal::NoActiveTurn),
        Mode::Interrupt if !queue.has_promise() => Ok(Decision::StartAfterStop),
        _ if turn.is_stopping() && next_in_line => Ok(Decision::StartAfterStop),
        _ if turn.is_stopping() => Ok(Decision::Queue),
        Mode::Queue | Mode::Interrupt => Ok(Decision::Queue),
        Mode::Steer | Mode::StartOrSteer if !turn.kind.can_be_steered() => Err(Refusal::ActiveTurnNotSteerable),
        Mode::Steer if expected_turn.is_some_and(|expected| expected != turn.id) => Err(Refusal::TurnMismatch),
        Mode::Steer | Mode::StartOrSteer if turn.abilities.steer => Ok(Decision::Steer),
        Mode::Steer => Err(Refusal::RuntimeCannotSteer),
        Mode::StartOrSteer => Ok(Decision::Queue),
    }?;
    // An unread steer may end up in the queue, so it counts.
    let full = queue.count() + turn.steers.len() >= queue_limit;
    if full && decision != Decision::StartAfterStop { Err(Refusal::QueueFull) } else { Ok(decision) }
}
