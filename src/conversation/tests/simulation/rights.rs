//! Nothing runs for someone who lacks the right at that moment.
//!
//! This keeps its own account of who sent, chose and was shown what, and holds that against the true ranks.

use std::collections::BTreeMap;
use std::path::Path;

use super::observed::{Check, Observed, marks};
use crate::conversation::tests::world::Bench;
use crate::model::*;

/// The folder and the level that every chat has until someone chooses another.
const USUAL_FOLDER: &str = "/code/app";
const USUAL_LEVEL: Permissions = Permissions::Ask;

#[derive(Default)]
pub struct Rights {
    /// Who sent each mark, or asked for it again.
    authors: BTreeMap<String, Vec<Actor>>,
    /// For each chat, the admins who sent a command that can have loosened it, or chosen its folder.
    loosened_by: BTreeMap<ConversationId, Vec<Actor>>,
    folder_chosen_by: BTreeMap<ConversationId, Vec<Actor>>,
    granted_by: BTreeMap<ConversationId, Vec<Actor>>,
    /// The admins who were sent a copy of the request with this ticket.
    shown_to: BTreeMap<String, Vec<String>>,
}

fn any_has(actors: Option<&Vec<Actor>>, rank: Rank, bench: &Bench) -> bool {
    actors.into_iter().flatten().any(|actor| bench.roster.rank(actor) >= rank)
}

fn ensure(holds: bool, complaint: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(complaint()) }
}

impl Rights {
    pub fn sent(&mut self, text: &str, author: &Actor) {
        marks(text).for_each(|mark| self.authors.entry(mark).or_default().push(author.clone()));
    }

    /// What an agent writes may be on behalf of anyone whom it has heard.
    pub fn may_come_from(&mut self, mark: &str, heard: &str) {
        let speakers: Vec<_> = marks(heard).flat_map(|heard| self.authors[&heard].clone()).collect();
        self.authors.entry(mark.into()).or_default().extend(speakers);
    }

    pub fn check_read(&self, text: &str, bench: &Bench) -> Check {
        let unauthorised = marks(text).find(|mark| !any_has(self.authors.get(mark), Rank::Member, bench));
        ensure(unauthorised.is_none(), || format!("{unauthorised:?} runs for someone who has no access"))
    }

    /// A loosening or a grant that has ended does not come back with its author's rank.
    pub fn ranks_changed(&mut self, bench: &Bench) {
        self.loosened_by.values_mut().for_each(|actors| actors.retain(|actor| bench.roster.rank(actor) == Rank::Admin));
        self.granted_by
            .values_mut()
            .for_each(|actors| actors.retain(|actor| bench.roster.rank(actor) >= Rank::Approver));
    }

    pub fn observe(&mut self, seen: &Observed) -> Check {
        self.note_choices(seen);
        for (_, order) in &seen.step.orders {
            match order {
                Order::Open(opening) => self.check_opening(seen, opening)?,
                Order::Prompt(Prompt { text, .. }) | Order::Steer { text, .. } => self.check_read(text, seen.bench)?,
                Order::Reply { ticket, reply: Reply::Allow { .. } } => self.check_allowed(seen, ticket)?,
                _ => {}
            }
        }
        for job in &seen.step.jobs {
            match (job, seen.event) {
                (
                    Job::Forward(Forward { to: Recipient::Admins, .. }),
                    Event::Report { report: Report::Asks { ticket, .. }, .. },
                ) => {
                    self.shown_to.insert(ticket.clone(), seen.bench.admins());
                }
                (
                    Job::Forward(Forward { payload: Payload::Session { moving }, .. }),
                    Event::Forwarded(Payload::Claim { .. }),
                ) => {
                    let usual = moving.session.identity.workspace == Path::new(USUAL_FOLDER);
                    let by_admin = seen.bench.roster.rank(&moving.actor) == Rank::Admin;
                    ensure(usual || by_admin, || "a link gave away a folder that only an admin can choose".into())?;
                }
                (Job::Run(..) | Job::InOrder(_, FolderJob::ShowCommit(_)), _) => {
                    let by_admin = seen.input().is_some_and(|(actor, _)| seen.bench.roster.rank(actor) == Rank::Admin);
                    ensure(by_admin, || "a command runs for someone who is no admin".into())?;
                }
                _ => {}
            }
        }
        let running = seen.state().turn.as_ref().filter(|turn| !turn.is_stopping());
        ensure(running.is_none_or(|turn| seen.bench.roster.rank(&turn.actor) >= Rank::Member), || {
            "a turn runs for someone who has no access".into()
        })
    }

    fn note_choices(&mut self, seen: &Observed) {
        let (actor, name) = match (seen.command(), seen.event) {
            (Some((actor, command)), _) => (actor, command.name()),
            (None, Event::Forwarded(Payload::Session { moving })) => (&moving.actor, CommandName::Resume),
            _ => return,
        };
        seen.repeated().iter().for_each(|mark| self.sent(mark, actor));
        let note = |choices: &mut BTreeMap<_, Vec<_>>, names: &[CommandName], rank| {
            if names.contains(&name) && seen.bench.roster.rank(actor) >= rank {
                choices.entry(seen.id.root()).or_default().push(actor.clone());
            }
        };
        note(
            &mut self.loosened_by,
            &[CommandName::Permissions, CommandName::Provider, CommandName::Resume],
            Rank::Admin,
        );
        note(&mut self.folder_chosen_by, &[CommandName::Cd, CommandName::Resume], Rank::Admin);
        note(&mut self.granted_by, &[CommandName::Approve], Rank::Approver);
    }

    fn check_level(&self, seen: &Observed, level: Permissions) -> Check {
        let chat = seen.id.root();
        let justified = level <= USUAL_LEVEL || any_has(self.loosened_by.get(&chat), Rank::Admin, seen.bench);
        ensure(justified, || format!("no admin stands behind the level {level:?}"))?;
        ensure(*seen.id == chat || level <= seen.bench.next_provider(&chat).permissions, || {
            "a task has more than its chat".into()
        })
    }

    fn check_opening(&self, seen: &Observed, opening: &Opening) -> Check {
        self.check_level(seen, opening.permissions)?;
        let chosen = any_has(self.folder_chosen_by.get(&seen.id.root()), Rank::Admin, seen.bench);
        ensure(opening.identity.workspace == Path::new(USUAL_FOLDER) || chosen, || {
            "no admin stands behind the folder".into()
        })
    }

    fn check_allowed(&self, seen: &Observed, ticket: &str) -> Check {
        let Some((actor, _)) = seen.input() else {
            let granted = any_has(self.granted_by.get(&seen.id.root()), Rank::Approver, seen.bench);
            return if granted { Ok(()) } else { self.check_level(seen, Permissions::All) };
        };
        ensure(seen.bench.roster.rank(actor) >= Rank::Approver, || format!("{actor:?} may not approve"))?;
        let elsewhere =
            matches!(seen.event, Event::Forwarded(Payload::Input { from, .. }) if from.root() != seen.id.root());
        let shown = self.shown_to.get(ticket).into_iter().flatten().any(|admin| actor.person_id() == Some(admin));
        ensure(!elsewhere || shown, || format!("{actor:?} approved what was never shown to them"))
    }
}
