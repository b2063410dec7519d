//! `/run` and `/commit`, which the gateway runs in the chat's folder with no model.

use super::access::Permit;
use super::context::Context;
use crate::model::{
    Attachment, Button, Command, CommandEnd, CommandNotice, CommitAction, CommitOffer, DiffRequest, Folder, FolderJob,
    Job, Label, Mail, MailOrigin, Notice, Permissions, Right, RunningCommand, ShellNotice, State, project_name,
    shown_output, snippet,
};
use crate::text::for_model;

/// The origin of the mail that has a command's output.
pub const ORIGIN: &str = "the gateway's shell";

pub struct Shell {
    running: Option<RunningCommand>,
    offer: Option<CommitOffer>,
}

impl Shell {
    pub fn restore(state: &mut State) -> Self {
        Self { running: state.command.take(), offer: state.commit.take() }
    }

    pub fn save(self, state: &mut State) {
        (state.command, state.commit) = (self.running, self.offer);
    }

    pub fn line(&self) -> Option<String> {
        self.running.as_ref().map(|running| snippet(&running.line, 80))
    }

    pub fn ensure_idle(&self) -> Result<(), Notice> {
        self.line().map_or(Ok(()), |line| Err(ShellNotice::AlreadyRunning { line }.into()))
    }

    fn begin(&mut self, permit: &Permit, line: &str, folder: &Folder, cx: &mut Context) -> Result<(), Notice> {
        self.ensure_idle()?;
        cx.out.audit(permit.actor(), "ran a command", format!("{line}\nin {}", folder.path.display()));
        self.running = Some(RunningCommand {
            line: line.into(),
            by: permit.actor().clone(),
            folder: folder.clone(),
            stopping: false,
        });
        Ok(())
    }

    /// To type a command is to approve it, so only `read-only` holds one back.
    pub fn run(
        &mut self,
        permit: &Permit,
        line: String,
        folder: Folder,
        level: Permissions,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        self.begin(permit, &line, &folder, cx)?;
        cx.out.start_job(Job::Run(folder, line, level));
        Ok(())
    }

    /// `unnamed` is the message for a commit that is given none.
    pub fn commit(
        &mut self,
        permit: &Permit,
        action: CommitAction,
        folder: Folder,
        unnamed: String,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        self.ensure_idle()?;
        let mut take_offer = |named: Option<_>| {
            self.offer
                .take_if(|offer| named.is_none_or(|number| number == offer.number))
                .ok_or(CommandNotice::StaleButton)
        };
        match action {
            CommitAction::Show(message) => {
                let message = if message.is_empty() { unnamed } else { message };
                let offer =
                    CommitOffer { number: Default::default(), folder: folder.clone(), message, digest: String::new() };
                cx.out.start_job(Job::InOrder(folder, FolderJob::ShowCommit(offer)));
            }
            CommitAction::Cancel(number) => take_offer(number).map(|_| cx.out.say(ShellNotice::NotCommitted))?,
            CommitAction::Confirm(number) => {
                let offer = take_offer(number)?;
                self.begin(permit, "git commit", &offer.folder, cx)?;
                cx.out.start_job(Job::InOrder(offer.folder.clone(), FolderJob::Commit(offer)));
            }
        }
        Ok(())
    }

    pub fn show_commit(&mut self, offer: CommitOffer, summary: Notice, again: bool, cx: &mut Context) {
        if again {
            self.running = None;
            cx.out.say(ShellNotice::ChangedSinceShown);
        }
        // A new number makes the buttons of what was shown before stale.
        let number = cx.out.next_entry();
        let buttons = vec![
            Button::new(Label::Commit, Command::Commit(CommitAction::Confirm(Some(number)))),
            Button::new(Label::Diff, Command::Diff(DiffRequest::default())),
            Button::new(Label::Cancel, Command::Commit(CommitAction::Cancel(Some(number)))),
        ];
        let can_commit = matches!(summary, Notice::Shell(_));
        self.offer = can_commit.then_some(CommitOffer { number, ..offer });
        cx.out.offer(summary, can_commit.then_some(buttons).into_iter().collect());
    }

    /// Returns whether one runs.
    pub fn stop(&mut self, cx: &mut Context) -> bool {
        if self.running.as_mut().is_some_and(|running| !std::mem::replace(&mut running.stopping, true)) {
            cx.out.start_job(Job::StopCommand);
        }
        self.running.is_some()
    }

    pub fn stop_if_lapsed(&mut self, cx: &mut Context) {
        if self.running.as_ref().is_some_and(|running| !cx.holds(&running.by, Right::ChangeFiles)) {
            self.stop(cx);
        }
    }

    /// Tells the chat, and returns the same for the agent's next turn.
    pub fn ended(
        &mut self,
        end: CommandEnd,
        output: &str,
        whole: Option<Attachment>,
        cx: &mut Context,
    ) -> Option<Mail> {
        let RunningCommand { line, by, folder, .. } = self.running.take()?;
        let (text, shown) = (for_model::command_output(&line, &end, output), shown_output(output));
        let has_run = !matches!(end, CommandEnd::ReadOnly | CommandEnd::Failed(_));
        let (project, cut) = (project_name(&folder.path), shown.len() < output.len());
        cx.out.say(ShellNotice::Ended { line, project, end, output: shown.into(), cut });
        whole.into_iter().filter(|_| cut).for_each(|file| cx.out.send_file(file));
        let origin = MailOrigin { from: ORIGIN.into(), schedule: None, trigger_turn: false, folder: Some(folder.path) };
        (has_run && cx.holds(&by, Right::Chat)).then_some(Mail { text, actor: by, origin })
    }
}
