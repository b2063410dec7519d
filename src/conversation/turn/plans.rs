//! `/plan`. A plan is a turn under `read-only`, so whatever holds an agent to that level keeps it from writing.

use super::slot::Turns;
use crate::conversation::context::Context;
use crate::conversation::inbox::Drafts;
use crate::model::{Actor, Button, Command, ControlNotice, Label, Notice, OpenPlan, PlanAction, Turn, TurnId};

pub(super) fn is_plan(turn: &Turn, drafts: &Drafts) -> bool {
    drafts.each(&turn.inputs).any(|draft| draft.framing.plan)
}

impl Turns {
    pub(super) fn offer_plan(&mut self, turn: TurnId, cx: &mut Context) {
        self.plan = Some(OpenPlan { turn, reviser: None });
        let buttons =
            [(Label::Accept, PlanAction::Accept(Some(turn))), (Label::Revise, PlanAction::Revise(Some(turn)))];
        cx.out.offer(
            ControlNotice::PlanReady,
            vec![buttons.map(|(label, action)| Button::new(label, Command::Plan(action))).into()],
        );
    }

    pub fn open_plan(&mut self, pressed_for: Option<TurnId>) -> Result<&mut OpenPlan, Notice> {
        self.plan
            .as_mut()
            .filter(|plan| pressed_for.is_none_or(|turn| turn == plan.turn))
            .ok_or(ControlNotice::NoOpenPlan.into())
    }

    pub fn is_planning(&self, drafts: &Drafts) -> bool {
        self.running().is_some_and(|turn| is_plan(turn, drafts))
    }

    pub fn is_revising(&self, actor: &Actor) -> bool {
        self.plan.iter().flat_map(|plan| &plan.reviser).any(|reviser| reviser.person_id() == actor.person_id())
    }
}
