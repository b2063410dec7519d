//! One step, as the observers see it.

use crate::conversation::tests::world::Bench;
use crate::model::*;

/// An error is the observer's complaint.
pub type Check = Result<(), String>;

pub struct Observed<'a> {
    /// After the commit.
    pub bench: &'a Bench,
    pub id: &'a ConversationId,
    pub event: &'a Event,
    pub session_before: Option<&'a Session>,
    pub step: &'a Step,
}

/// Each input holds a mark, such as `m#7`, by which it is followed.
pub fn marks(text: &str) -> impl Iterator<Item = String> {
    let own_words = text.rsplit("[End of ").next().unwrap();
    own_words.split_whitespace().filter(|word| word.starts_with("m#")).map(String::from)
}

impl Observed<'_> {
    /// Who sent what, if the event is a message, mail or a command.
    pub fn input(&self) -> Option<(&Actor, String)> {
        match self.event {
            Event::Input(Input { actor, text, .. })
            | Event::Mail(Mail { actor, text, .. })
            | Event::Forwarded(Payload::Work { work: Work { actor, text, .. }, .. }) => Some((actor, text.clone())),
            Event::Forwarded(Payload::Input { actor, typed, .. }) => Some((actor, typed.to_string())),
            _ => None,
        }
    }

    pub fn command(&self) -> Option<(&Actor, Command)> {
        let (actor, text) = self.input()?;
        if let Typed::Command(command) = text.into() { Some((actor, command)) } else { None }
    }

    /// The marks that a `/retry`, a `/continue` or `on_limit` in this step sends again.
    pub fn repeated(&self) -> Vec<String> {
        let at_limit = matches!(
            self.event,
            Event::Report { report: Report::Ended(Outcome::Failed(Failure::LimitReached(_))), .. }
        );
        let again = at_limit || matches!(self.command(), Some((_, Command::Retry(_) | Command::Continue(_))));
        let drafts = self
            .step
            .writes
            .iter()
            .filter_map(|write| if let Write::Draft(draft) = write { Some(draft) } else { None });
        drafts
            .filter(|draft| again && (draft.continues || !at_limit || draft.kind != TurnKind::Regular))
            .flat_map(|draft| marks(&draft.text))
            .collect()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.step.writes.iter().filter_map(|write| if let Write::Entry(entry) = write { Some(entry) } else { None })
    }

    pub fn notices(&self) -> impl Iterator<Item = &Notice> {
        self.entries().filter_map(|entry| if let Body::Notice(notice) = &entry.body { Some(notice) } else { None })
    }

    pub fn state(&self) -> &State {
        &self.bench.disks[self.id].state
    }
}
