//! Buttons. Pressing one is the same as typing what it holds.

use serde::{Deserialize, Serialize};

use super::command::{Command, Redirect, Target, Typed};
use super::ids::{ScheduleId, SessionId, TaskId};

/// What Telegram lets a button hold.
pub const MAX_BUTTON_BYTES: usize = 64;

/// Rows of buttons.
pub type Buttons = Vec<Vec<Button>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub label: Label,
    pub sends: Typed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    /// The same in every language, such as a provider's name or an agent's option.
    Text(String),
    Allow,
    AlwaysAllow,
    Deny,
    Done,
    Stop,
    Retry,
    Continue,
    QueueIt,
    SteerItem {
        place: usize,
    },
    DropItem {
        place: usize,
    },
    RunQueue,
    DropQueue,
    Carry,
    Older,
    Resume {
        session: SessionId,
        title: String,
    },
    StopTask {
        number: TaskId,
    },
    CancelSchedule {
        number: ScheduleId,
    },
    Diff,
    Undo,
    Redo,
    PreviousPage,
    NextPage,
    Commit,
    Cancel,
    Accept,
    Revise,
    ContinueThen,
    ContinueLater,
    ContinueOn {
        provider: String,
    },
    Compact,
    TopUp,
    Remove {
        who: String,
    },
    EndTheirTurn,
    LetIn,
    Refuse,
}

impl Button {
    pub fn new(label: Label, command: Command) -> Self {
        Self { label, sends: Typed::Command(command) }
    }

    /// As the only button of a message.
    pub fn alone(self) -> Buttons {
        vec![vec![self]]
    }

    /// The same, or no button if this one is too long.
    pub fn alone_if_it_fits(self) -> Buttons {
        if self.fits() { self.alone() } else { Vec::new() }
    }

    /// The same button, acting in `target` wherever it is pressed.
    pub fn meant_for(self, target: &Target) -> Self {
        Self::new(self.label, Command::For(Redirect { target: target.clone(), typed: Box::new(self.sends) }))
    }

    pub fn fits(&self) -> bool {
        self.sends.to_string().len() <= MAX_BUTTON_BYTES
    }
}
