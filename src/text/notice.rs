//! Takes each notice to the file that words its group.

use std::borrow::Cow;

use super::words::Words;
use crate::model::{Body, DeskNotice, FileNotice, Notice, ShellNotice};

impl Words {
    pub fn body<'a>(self, body: &'a Body) -> Cow<'a, str> {
        match body {
            Body::Plain(text) | Body::Markdown(text) => text.into(),
            Body::Notice(notice) => self.notice(notice).into(),
        }
    }

    /// A receipt's reply, if it has one.
    pub fn reply(self, bodies: &[Body]) -> Option<String> {
        (!bodies.is_empty()).then(|| bodies.iter().map(|body| self.body(body)).collect::<Vec<_>>().join("\n\n"))
    }

    pub fn notice(self, notice: &Notice) -> String {
        match notice {
            Notice::Admin(notice) => self.admin_notice(notice),
            Notice::Command(notice) => self.command_notice(notice),
            Notice::Change(notice) => self.change_notice(notice),
            Notice::Shell(notice) => self.shell_notice(notice),
            Notice::Control(notice) => self.control_notice(notice),
            Notice::Desk(notice) => self.desk_notice(notice),
            Notice::Team(notice) => self.team_notice(notice),
            Notice::File(notice) => self.file_notice(notice),
            Notice::Handoff(notice) => self.handoff_notice(notice),
            Notice::Queue(notice) => self.queue_notice(notice),
            Notice::Request(notice) => self.request_notice(notice),
            Notice::Rights(notice) => self.rights_notice(notice),
            Notice::Schedule(notice) => self.schedule_notice(notice),
            Notice::Session(notice) => self.session_notice(notice),
            Notice::Settings(notice) => self.settings_notice(notice),
            Notice::Status(notice) => self.status_notice(notice),
            Notice::Store(notice) => self.store_notice(notice),
            Notice::Task(notice) => self.task_notice(notice),
            Notice::Turn(notice) => self.turn_notice(notice),
            Notice::FromTask { task, body } => {
                self.task_says(*task, &Self { task: Some(*task), ..self }.body(body), is_markdown(body))
            }
        }
    }
}

/// Whether the words for `body` are Markdown, and not plain text.
pub fn is_markdown(body: &Body) -> bool {
    use crate::model::RequestNotice::{Closed, Open, PassedOn, StillOpen};
    match body {
        Body::Markdown(_) => true,
        Body::Notice(Notice::Request(Open { .. } | StillOpen { .. } | Closed { .. } | PassedOn { .. })) => true,
        Body::Notice(Notice::File(FileNotice::Changes { .. } | FileNotice::Hunks { .. })) => true,
        Body::Notice(Notice::Shell(ShellNotice::WouldCommit { .. } | ShellNotice::Ended { .. })) => true,
        Body::Notice(Notice::Desk(DeskNotice::Finished { .. } | DeskNotice::ContinueThere { .. })) => true,
        Body::Notice(Notice::FromTask { body, .. }) => is_markdown(body),
        Body::Plain(_) | Body::Notice(_) => false,
    }
}
