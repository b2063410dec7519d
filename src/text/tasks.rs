//! Background tasks.

use super::words::{Words, tr};
use crate::model::{Ending, MAX_RUNNING_TASKS, TaskId, TaskNotice, TaskSummary};

impl Words {
    pub(super) fn task_notice(self, notice: &TaskNotice) -> String {
        match notice {
            TaskNotice::TaskStarted { number, provider, text, follow_up } => match follow_up {
                true => tr!(
                    self,
                    "🧩 Sent to task {number}, on {provider}: “{text}”",
                    "🧩 已发给任务 {number}（{provider}）：“{text}”"
                ),
                false => tr!(
                    self,
                    "🧩 Task {number} started on {provider}: “{text}”",
                    "🧩 任务 {number} 已在 {provider} 上开始：“{text}”"
                ),
            },
            TaskNotice::NoSuchTask { number } => {
                tr!(
                    self,
                    "This chat has no task {number}; /tasks lists the ones it has.",
                    "本聊天没有任务 {number}；发送 /tasks 查看列表。"
                )
            }
            TaskNotice::NoWorktree { typed } => tr!(
                self,
                "⚠️ “{typed}” was taken as text, so the task shares the chat's folder. For its own, write --worktree right after /bg.",
                "⚠️ “{typed}”被当作了普通文字，因此该任务与本聊天共用目录。如需独立的工作树，请紧跟 /bg 写 --worktree。"
            ),
            TaskNotice::TooManyTasks => {
                tr!(
                    self,
                    "{MAX_RUNNING_TASKS} tasks are running, which is the most; wait for one, or stop it in /tasks.",
                    "已有 {MAX_RUNNING_TASKS} 个任务在运行，达到上限；请等待，或在 /tasks 中停止一个。"
                )
            }
            TaskNotice::TaskListing { tasks } => {
                let line = |TaskSummary { number, title, provider, age, ending, asking, project }: &TaskSummary| {
                    let age = self.duration(*age);
                    let standing = match ending {
                        None if *asking => tr!(self, "🔐 waits for a reply", "🔐 等待回复"),
                        None => tr!(self, "⏳ running for {age}", "⏳ 已运行 {age}"),
                        Some(Ending::Completed) => tr!(self, "✅ done {age} ago", "✅ {age}前完成"),
                        Some(Ending::Stopped) => tr!(self, "⏹ stopped {age} ago", "⏹ {age}前停止"),
                        Some(Ending::Failed) => tr!(self, "⚠️ failed {age} ago", "⚠️ {age}前失败"),
                        Some(Ending::CutOff) => tr!(self, "⚠️ cut off {age} ago", "⚠️ {age}前被中断"),
                    };
                    let project = if project.is_empty() { String::new() } else { format!(" · 📁 {project}") };
                    format!("{number}. {standing}, {provider}{project}\n    “{title}”")
                };
                match &tasks[..] {
                    [] => tr!(
                        self,
                        "There are no background tasks; /bg and a message starts one.",
                        "没有后台任务；发送 /bg 加消息即可开始。"
                    ),
                    _ => tasks.iter().map(line).collect::<Vec<_>>().join("\n"),
                }
            }
        }
    }

    pub(super) fn task_says(self, number: TaskId, text: &str, markdown: bool) -> String {
        let name = tr!(self, "Task {number}", "任务 {number}");
        if markdown { format!("🧩 **{name}**\n\n{text}") } else { format!("🧩 {name}: {text}") }
    }
}
