//! The one gate. Rights are looked up at the moment of use, from the roster as it is then.

use crate::model::{Actor, Notice, Rank, Right, RightsNotice, Roster};

/// Proof that an actor has just passed the gate. Only this file makes one.
#[derive(Debug)]
pub struct Permit {
    actor: Actor,
}

impl Permit {
    pub fn actor(&self) -> &Actor {
        &self.actor
    }
}

/// The lowest rank that has `right`.
pub(super) fn rank_for(right: Right) -> Rank {
    match right {
        Right::Chat => Rank::Member,
        Right::Approve => Rank::Approver,
        Right::ReplyElsewhere
        | Right::Loosen
        | Right::ChangeFolder
        | Right::AgentCommands
        | Right::TerminalSessions
        | Right::CancelOthers
        | Right::ChangeFiles
        | Right::ManageTeam
        | Right::Pair => Rank::Admin,
    }
}

pub fn permit(actor: &Actor, right: Right, roster: &Roster) -> Result<Permit, Notice> {
    match roster.rank(actor) >= rank_for(right) {
        true => Ok(Permit { actor: actor.clone() }),
        false => Err(RightsNotice::NotPermitted { right }.into()),
    }
}

pub fn holds(actor: &Actor, right: Right, roster: &Roster) -> bool {
    roster.rank(actor) >= rank_for(right)
}
