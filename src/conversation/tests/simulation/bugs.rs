//! Faults planted around a conversation, to show that the observers notice their kind.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::conversation::tests::world::Bench;
use crate::model::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    SlotNeverReleased,
    SteerDroppedInSilence,
    SteerRunTwice,
    SessionLostOnError,
    CommandInHistory,
    TaskKeepsItsFirstLevel,
    DemotionIgnored,
    RemovalIgnored,
    ApprovalNotShown,
    OwnTurnIsTheOperators,
    LinkUnchecked,
}

#[derive(Default)]
pub struct Saboteur {
    pub bug: Option<Bug>,
    /// Each task's chat, as it was when the task began.
    chats_at_first: BTreeMap<ConversationId, State>,
}

impl Saboteur {
    pub fn new(bug: Option<Bug>) -> Self {
        Self { bug, ..Self::default() }
    }

    /// Has the conversation handle `event`, with the bug in what it is told or in what comes out.
    pub fn handle(&mut self, bench: &mut Bench, id: &ConversationId, event: &Event) -> Step {
        let (mut told, mut roster) = (event.clone(), bench.roster.clone());
        let about_a_link = match event {
            Event::Input(input) => input.text.starts_with("/link"),
            other => matches!(other, Event::Forwarded(Payload::Claim { .. })),
        };
        match (self.bug, &mut told) {
            (Some(Bug::ApprovalNotShown), Event::Forwarded(Payload::Input { from, .. })) => *from = id.clone(),
            (Some(Bug::OwnTurnIsTheOperators), Event::Report { report: Report::Began(actor), .. }) => {
                *actor = Actor::Operator
            }
            (Some(Bug::DemotionIgnored), _) => drop(roster.0.insert("admin".into(), Rank::Admin)),
            (Some(Bug::RemovalIgnored), _) => drop(roster.0.entry("member".into()).or_insert(Rank::Member)),
            (Some(Bug::LinkUnchecked), _) if about_a_link => roster.0.values_mut().for_each(|rank| *rank = Rank::Admin),
            _ => {}
        }
        let stale = (self.bug == Some(Bug::TaskKeepsItsFirstLevel) && id.task().is_some())
            .then(|| &*self.chats_at_first.entry(id.clone()).or_insert_with(|| bench.disks[&id.root()].state.clone()));
        let alter = |found| match (found, stale) {
            (Found::Chat(_), Some(stale)) => Found::Chat(Box::new(stale.clone())),
            (Found::Roster(_), _) => Found::Roster(Arc::new(roster.clone())),
            (found, _) => found,
        };
        let mut step = bench.handle_with(id, told, &roster, alter);
        self.damage(&mut step, event);
        step
    }

    fn damage(&self, step: &mut Step, event: &Event) {
        let failed = matches!(event, Event::Report { report: Report::Ended(Outcome::Failed(_)), .. });
        let in_doubt = |write: &Write| {
            matches!(
                write,
                Write::Entry(Entry { body: Body::Notice(Notice::Queue(QueueNotice::SteersInDoubt { .. })), .. })
            )
        };
        match self.bug {
            Some(Bug::SlotNeverReleased) if failed => step.orders.retain(|(_, order)| *order != Order::Finish),
            Some(Bug::SteerDroppedInSilence) => step.writes.retain(|write| !in_doubt(write)),
            Some(Bug::SteerRunTwice) if matches!(event, Event::Report { report: Report::Consumed(_), .. }) => {
                step.writes.extend(step.writes.clone())
            }
            _ => {}
        }
        for write in &mut step.writes {
            match (self.bug, write) {
                (Some(Bug::SessionLostOnError), Write::State(state)) if failed => {
                    state.session.iter_mut().for_each(|session| session.id.0 += 100)
                }
                (Some(Bug::CommandInHistory), Write::Entry(entry)) if entry.role == Role::Command => {
                    entry.role = Role::User
                }
                _ => {}
            }
        }
    }
}
