//! `/undo`, `/redo` and `/diff turn`.
//!
//! The files go back at once. The agent forgets only when its next turn opens, so until then `/redo` loses nothing.

use super::checkpoints::folder_of;
use super::slot::Turns;
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::session::Sessions;
use crate::model::{
    Button, ChangeNotice, Checkpoint, Command, CommandNotice, DiffJob, DiffRequest, Exactly, FolderJob, HandoffNotice,
    Job, Label, NoSnapshot, Notice, Permissions, Restoration, Right, SessionId, Snapshot, Tally, TurnFiles, TurnId,
    TurnNotice,
};

impl Turns {
    /// The bound session, if nothing works in it and `pressed_for` is one of its turns.
    fn quiet_session(&self, pressed_for: Option<TurnId>, sessions: &Sessions) -> Result<SessionId, Notice> {
        let bound = sessions.bound().ok_or(ChangeNotice::NothingToUndo)?.id;
        match self.checkpoints.list.iter().find(|checkpoint| Some(checkpoint.turn) == pressed_for) {
            None if pressed_for.is_some() => Err(CommandNotice::StaleButton.into()),
            Some(pressed) if pressed.session != bound => {
                Err(ChangeNotice::InAnotherSession { id: pressed.session }.into())
            }
            _ if self.is_busy() || !self.side_jobs.is_empty() => Err(TurnNotice::StopFirst.into()),
            _ if sessions.is_attached() => Err(HandoffNotice::InATerminal.into()),
            _ if self.checkpoints.is_restoring() => Err(ChangeNotice::StillRestoring.into()),
            _ => Ok(bound),
        }
    }

    /// A button also takes back the turns after its own, if those changed no file.
    pub fn undo(
        &mut self,
        permit: &Permit,
        pressed_for: Option<TurnId>,
        sessions: &Sessions,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let session = self.quiet_session(pressed_for, sessions)?;
        let is_last = self.checkpoints.undone(session).next().is_none();
        let standing =
            self.checkpoints.list.iter_mut().filter(|one| one.session == session && one.undone_from.is_none());
        let mut standing: Vec<_> = standing.collect();
        let first = match pressed_for {
            Some(turn) => standing.iter().position(|one| one.turn == turn).ok_or(CommandNotice::StaleButton)?,
            None => standing.len().checked_sub(1).ok_or(ChangeNotice::NothingToUndo)?,
        };
        let (turn, chosen) = (standing[first].turn, &mut standing[first..]);
        let is_own =
            |one: &&mut Checkpoint| one.author.as_ref().is_some_and(|by| by.person_id() == permit.actor().person_id());
        if !(cx.holds(permit.actor(), Right::ChangeFiles) || is_last && chosen.iter().all(is_own)) {
            return Err(ChangeNotice::NotYoursToUndo.into());
        }
        if chosen[0].files != TurnFiles::Unchanged
            && sessions.effective(cx).permissions == Permissions::ReadOnly
            && !cx.holds(permit.actor(), Right::ChangeFiles)
        {
            return Err(ChangeNotice::ReadOnly.into());
        }
        if chosen[1..].iter().any(|later| later.files != TurnFiles::Unchanged) {
            return Err(ChangeNotice::UndoLaterFirst.into());
        }
        chosen.iter_mut().for_each(|checkpoint| checkpoint.undone_from = Some(turn));
        cx.out.audit(permit.actor(), "undid a turn", chosen[0].label.clone());
        self.put_files(turn, sessions, cx);
        Ok(())
    }

    pub fn redo(
        &mut self,
        permit: &Permit,
        pressed_for: Option<TurnId>,
        sessions: &Sessions,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let session = self.quiet_session(pressed_for, sessions)?;
        let Checkpoint { turn, label, .. } =
            self.checkpoints.undone(session).next().ok_or(ChangeNotice::NothingToRedo)?.clone();
        if pressed_for.is_some_and(|pressed| pressed != turn) {
            return Err(CommandNotice::StaleButton.into());
        }
        for checkpoint in &mut self.checkpoints.list {
            checkpoint.undone_from.take_if(|from| *from == turn);
        }
        cx.out.audit(permit.actor(), "redid a turn", label);
        self.put_files(turn, sessions, cx);
        Ok(())
    }

    /// Brings the folder in line with whether `turn` stands undone.
    fn put_files(&mut self, turn: TurnId, sessions: &Sessions, cx: &mut Context) {
        let Some(checkpoint) = self.checkpoints.get(turn) else { return };
        match (&mut checkpoint.files, folder_of(checkpoint.session, sessions.bound(), cx)) {
            (TurnFiles::Begun(_), _) => {}
            (TurnFiles::Changed { before, after, restoring }, Some(folder)) => {
                let (from, to) = if checkpoint.undone_from.is_some() { (after, before) } else { (before, after) };
                *restoring = true;
                cx.out.start_job(Job::InOrder(folder, FolderJob::Restore { turn, from: from.clone(), to: to.clone() }));
            }
            (TurnFiles::Unknown(why), _) => {
                let why = why.clone();
                self.restored(turn, Some(Err(why)), cx)
            }
            _ => self.restored(turn, None, cx),
        }
    }

    pub fn restored(&mut self, turn: TurnId, files: Option<Result<Restoration, NoSnapshot>>, cx: &mut Context) {
        let Some(checkpoint) = self.checkpoints.get(turn) else { return };
        if let TurnFiles::Changed { restoring, .. } = &mut checkpoint.files {
            *restoring = false;
        }
        let (session, label, redone) = (checkpoint.session, checkpoint.label.clone(), checkpoint.undone_from.is_none());
        let by_member = checkpoint.author.as_ref().is_some_and(|author| !cx.holds(author, Right::ChangeFiles));
        // Undone turns are the session's last, so a redone one reaches up to those that still stand undone.
        let together = |one: &&Checkpoint| {
            one.session == session && one.turn >= turn && one.undone_from == (!redone).then_some(turn)
        };
        let turns = self.checkpoints.list.iter().filter(together).map(|one| one.turn).collect();
        let button = match redone {
            true => Button::new(Label::Undo, Command::Undo(Exactly(Some(turn)))),
            false => Button::new(Label::Redo, Command::Redo(Exactly(Some(turn)))),
        };
        let forgets = self.checkpoints.to_rewind(session).is_some();
        let buttons = if by_member { Vec::new() } else { button.alone() };
        cx.out.offer(ChangeNotice::Undone { turns, redone, label, files, forgets }, buttons);
    }

    pub fn compared(
        &mut self,
        turn: TurnId,
        result: Result<(Snapshot, Tally), NoSnapshot>,
        sessions: &Sessions,
        cx: &mut Context,
    ) {
        self.checkpoints.compared(turn, result, cx);
        if self.checkpoints.get(turn).is_some_and(|checkpoint| checkpoint.undone_from.is_some()) {
            self.put_files(turn, sessions, cx);
        }
    }

    /// After a restart. Putting files back a second time does no harm.
    pub(super) fn recover_checkpoints(&mut self, sessions: &Sessions, cx: &mut Context) {
        for Checkpoint { turn, files, .. } in self.checkpoints.list.clone() {
            match files {
                TurnFiles::Begun(_) => self.compared(turn, Err(NoSnapshot::CutOff), sessions, cx),
                TurnFiles::Changed { restoring: true, .. } => self.put_files(turn, sessions, cx),
                _ => {}
            }
        }
    }

    /// What the session's last turn that changed files was asked.
    pub fn last_change(&self, sessions: &Sessions) -> Option<String> {
        let session = sessions.bound()?.id;
        let stands = |one: &&Checkpoint| {
            one.session == session && one.undone_from.is_none() && matches!(one.files, TurnFiles::Changed { .. })
        };
        self.checkpoints
            .list
            .iter()
            .rfind(stands)
            .map(|checkpoint| checkpoint.label.clone())
            .filter(|label| !label.is_empty())
    }

    /// A terminal is about to add to the session.
    pub fn lose_places(&mut self, sessions: &Sessions) {
        sessions.bound().into_iter().for_each(|session| self.checkpoints.lose_places(session.id));
    }

    /// The turn that is named, or else the session's last one that may have changed a file.
    pub fn diff_of_turn(
        &self,
        named: Option<TurnId>,
        request: DiffRequest,
        sessions: &Sessions,
        cx: &Context,
    ) -> Result<DiffJob, Notice> {
        let is_meant = |one: &&Checkpoint| match named {
            Some(turn) => one.turn == turn,
            None => {
                sessions.bound().is_some_and(|bound| bound.id == one.session)
                    && !matches!(one.files, TurnFiles::Unchanged | TurnFiles::Begun(_))
            }
        };
        match self.checkpoints.list.iter().rfind(is_meant) {
            Some(Checkpoint { turn, session, files: TurnFiles::Changed { before, after, .. }, .. }) => {
                let folder = folder_of(*session, sessions.bound(), cx).ok_or(CommandNotice::StaleButton)?;
                Ok(DiffJob { folder, request, turn: Some((*turn, before.clone(), after.clone())) })
            }
            Some(Checkpoint { files: TurnFiles::Unknown(why), .. }) => {
                Err(ChangeNotice::NoChangesOfTurn { why: Some(why.clone()) }.into())
            }
            None if named.is_some() => Err(CommandNotice::StaleButton.into()),
            _ => Err(ChangeNotice::NoChangesOfTurn { why: None }.into()),
        }
    }
}
