//! Hands each call of one of the gateway's tools to its part.

use super::state::Parts;
use crate::conversation::context::Context;
use crate::conversation::tasks::Assignment;
use crate::conversation::tools;
use crate::conversation::tools::ToolRequest;
use crate::conversation::turn::ToolCall;
use crate::model::{Actor, Call, Job, Notice, Right, unquoted};
use crate::text::for_model;

impl Parts {
    pub(super) fn use_tool(&mut self, allowed: Option<ToolCall>, cx: &mut Context) {
        let Some(ToolCall { call, actor }) = allowed else { return };
        if let Some(result) = self.result_of(&call, &actor, cx).transpose() {
            self.turns.finish_call(call, result, cx);
        }
    }

    /// `None` if a job will bring the result.
    fn result_of(&mut self, call: &Call, actor: &Actor, cx: &mut Context) -> Result<Option<String>, String> {
        let worded = |notice: Notice| for_model::notice(&notice);
        let permit = cx.permit(actor, Right::Chat).map_err(worded)?;
        let result = match tools::read(call, cx)? {
            ToolRequest::SendFile { path } => {
                cx.out.start_job(Job::Get {
                    folder: self.folder(cx),
                    typed: unquoted(path).into(),
                    call: Some(call.clone()),
                });
                return Ok(None);
            }
            // A task has the chat's permissions, and not the turn's.
            ToolRequest::StartTask { .. } if self.turns.is_planning(&self.inbox.drafts) => {
                return Err(for_model::ONLY_PLAN.into());
            }
            ToolRequest::StartTask { prompt, task, provider } => {
                let provider = tools::delegate(self.sessions.effective(cx), provider)?;
                // What came with the request goes along to whoever is to do it.
                let attachments =
                    self.turns.running().map(|turn| self.inbox.drafts.attachments(&turn.inputs)).unwrap_or_default();
                let assignment =
                    Assignment { task, provider: Some(&provider), text: prompt.into(), attachments, worktree: false };
                self.tasks
                    .assign(&permit, assignment, self.turns.usage(), &self.sessions, cx)
                    .map(for_model::task_started)
            }
            ToolRequest::CheckTasks => Ok(for_model::tasks(self.tasks.all())),
            ToolRequest::StopTask { task } => {
                self.tasks.stop(&permit, task, cx).map(|()| for_model::task_stopping(task))
            }
            ToolRequest::Schedule { typed } => {
                let folder = self.sessions.effective(cx).identity.workspace;
                self.schedules.add(&permit, &typed, folder, &mut self.inbox.drafts, cx).map(worded)
            }
        };
        result.map(Some).map_err(worded)
    }
}
