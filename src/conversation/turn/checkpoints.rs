//! Keeps a checkpoint for each of the latest turns, and has the folder's snapshots taken around them.

use std::mem::take;

use super::live::Live;
use crate::conversation::context::Context;
use crate::model::{
    Button, ChangeNotice, Checkpoint, Command, DiffRequest, Exactly, Folder, FolderJob, Job, Label, NoSnapshot, Place,
    Session, SessionId, Snapshot, State, Tally, Turn, TurnFiles, TurnId,
};

const KEPT: usize = 12;

pub struct Checkpoints {
    pub(super) list: Vec<Checkpoint>,
}

/// The folder of the session `id`, whether the chat is still in it or not.
pub(super) fn folder_of(id: SessionId, bound: Option<&Session>, cx: &Context) -> Option<Folder> {
    bound.filter(|bound| bound.id == id).or_else(|| cx.lookups.past_session(id)).map(Session::folder)
}

/// Only git itself can tell of a folder on another machine.
pub(super) fn may_have_snapshots(session: &Session, cx: &Context) -> bool {
    let is_remote = cx.policy.providers.iter().any(|provider| provider.name == session.provider && provider.remote);
    is_remote || cx.lookups.in_repository(&session.identity.workspace)
}

impl Checkpoints {
    pub fn restore(state: &mut State) -> Self {
        Self { list: take(&mut state.checkpoints) }
    }

    pub fn save(self, state: &mut State) {
        state.checkpoints = self.list;
    }

    pub fn get(&mut self, turn: TurnId) -> Option<&mut Checkpoint> {
        self.list.iter_mut().find(|checkpoint| checkpoint.turn == turn)
    }

    pub fn undone(&self, session: SessionId) -> impl DoubleEndedIterator<Item = &Checkpoint> {
        self.list.iter().filter(move |checkpoint| checkpoint.session == session && checkpoint.undone_from.is_some())
    }

    /// An undo is waiting for its turn's last snapshot, or files are being written.
    pub fn is_restoring(&self) -> bool {
        self.list.iter().any(|checkpoint| match checkpoint.files {
            TurnFiles::Begun(_) => checkpoint.undone_from.is_some(),
            TurnFiles::Changed { restoring, .. } => restoring,
            TurnFiles::Unchanged | TurnFiles::Unknown(_) => false,
        })
    }

    /// All the turns that stand undone, if the agent can forget each of them.
    pub fn to_rewind(&self, session: SessionId) -> Option<Place> {
        let places: Vec<_> = self.undone(session).map(|checkpoint| checkpoint.place.as_ref()).collect::<Option<_>>()?;
        Some(Place { first: places.first()?.first.clone(), last: places.last()?.last.clone() })
    }

    /// Makes the undos final, and returns the labels of their turns.
    pub fn take_undone(&mut self, session: SessionId) -> Vec<String> {
        let undone = |checkpoint: &mut Checkpoint| checkpoint.session == session && checkpoint.undone_from.is_some();
        self.list.extract_if(.., undone).map(|checkpoint| checkpoint.label).collect()
    }

    /// The session's history has been rewritten, or has gone on out of sight.
    pub fn lose_places(&mut self, session: SessionId) {
        self.list.iter_mut().filter(|one| one.session == session).for_each(|checkpoint| checkpoint.place = None);
    }

    pub fn begin(&mut self, turn: &Turn, session: SessionId, label: String, files: TurnFiles, cx: &mut Context) {
        self.report_failure(&files, cx);
        // A model with no tools has only its last answer to take back, and a crowd of such chats stays small.
        let own_loop = turn.abilities.own_loop;
        self.list.retain(|earlier| earlier.turn != turn.id && !(own_loop && earlier.session == session));
        self.list.push(Checkpoint {
            turn: turn.id,
            session,
            author: Some(turn.actor.principal().clone()),
            label,
            files,
            place: own_loop.then(Place::default),
            undone_from: None,
        });
        self.list.drain(..self.list.len().saturating_sub(KEPT));
    }

    /// Once, for as long as the failure lasts.
    fn report_failure(&self, files: &TurnFiles, cx: &mut Context) {
        let failed_before =
            self.list.last().is_some_and(|last| matches!(last.files, TurnFiles::Unknown(NoSnapshot::Failed(_))));
        if let (TurnFiles::Unknown(NoSnapshot::Failed(why)), false) = (files, failed_before) {
            cx.out.say_quietly(None, ChangeNotice::SnapshotFailed { why: why.clone() }, Vec::new());
        }
    }

    pub fn end(&mut self, turn: &Turn, live: &Live, bound: Option<&Session>, cx: &mut Context) {
        let Some(checkpoint) = self.get(turn.id) else { return };
        checkpoint.author.take_if(|author| live.authors.iter().any(|other| other.person_id() != author.person_id()));
        // The agent would forget the recap along with the prompt that carried it.
        checkpoint.place = checkpoint.place.take().or(live.place.clone().filter(|_| !live.carried_recap));
        if let (TurnFiles::Begun(before), Some(folder)) = (&checkpoint.files, folder_of(checkpoint.session, bound, cx))
        {
            cx.out.start_job(Job::InOrder(folder, FolderJob::Compare(turn.id, before.clone())));
        }
    }

    /// Takes the snapshot from a turn's end, and tells the chat what has changed.
    pub fn compared(&mut self, turn: TurnId, result: Result<(Snapshot, Tally), NoSnapshot>, cx: &mut Context) {
        let Some(Checkpoint { files: TurnFiles::Begun(before), undone_from, .. }) = self.get(turn).cloned() else {
            return;
        };
        let files = match result {
            Ok((after, _)) if after == before => TurnFiles::Unchanged,
            Ok((after, tally)) => {
                if tally.files > 0 && undone_from.is_none() {
                    announce(turn, tally, cx);
                }
                TurnFiles::Changed { before, after, restoring: false }
            }
            Err(why) => TurnFiles::Unknown(why),
        };
        self.report_failure(&files, cx);
        self.get(turn).into_iter().for_each(|checkpoint| checkpoint.files = files.clone());
    }
}

fn announce(turn: TurnId, tally: Tally, cx: &mut Context) {
    let diff = Button::new(Label::Diff, Command::Diff(DiffRequest { what: format!("turn #{turn}"), page: None }));
    let undo = Button::new(Label::Undo, Command::Undo(Exactly(Some(turn))));
    // It is no part of that turn's answer, nor of the turn that may have begun since.
    let running = cx.out.set_turn(None);
    cx.out.say_quietly(None, ChangeNotice::TurnChanged { tally }, vec![vec![diff, undo]]);
    cx.out.set_turn(running);
}
