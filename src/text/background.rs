//! Background tasks and schedules.

use jiff::{SignedDuration, Timestamp};

use super::words::{Words, join, tr};
use crate::model::{Ending, MAX_RUNNING_TASKS, MAX_SCHEDULES, ScheduleId, State, Task, TaskId, When, snippet};

impl Words {
    pub fn background_usage(self) -> String {
        tr!(
            self,
            "Write the task after it, as /bg run the tests; /bg #2 and a message follows up on task 2.",
            "请在命令后写上任务，例如：/bg 运行测试；/bg #2 加消息可追问任务 2。"
        )
    }

    pub fn no_files_here(self) -> String {
        tr!(self, "That command takes no files, so nothing was done.", "该命令不能附带文件，未执行任何操作。")
    }

    pub fn task_started(self, number: TaskId, provider: &str, text: &str, follow_up: bool) -> String {
        let text = snippet(text, 200);
        match follow_up {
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
        }
    }

    pub fn task_says(self, number: TaskId, text: &str, markdown: bool) -> String {
        let name = tr!(self, "Task {number}", "任务 {number}");
        if markdown { format!("🧩 **{name}**\n\n{text}") } else { format!("🧩 {name}: {text}") }
    }

    pub fn stop_task_label(self, number: TaskId) -> String {
        tr!(self, "Stop task {number}", "停止任务 {number}")
    }

    pub fn no_such_task(self, number: TaskId) -> String {
        tr!(
            self,
            "This chat has no task {number}; /tasks lists the ones it has.",
            "本聊天没有任务 {number}；发送 /tasks 查看列表。"
        )
    }

    pub fn too_many_tasks(self) -> String {
        tr!(
            self,
            "{MAX_RUNNING_TASKS} tasks are running, which is the most; wait for one, or stop it in /tasks.",
            "已有 {MAX_RUNNING_TASKS} 个任务在运行，达到上限；请等待，或在 /tasks 中停止一个。"
        )
    }

    pub fn task_listing(self, tasks: &[Task], now: Timestamp) -> String {
        let line = |Task { number, title, provider, since, ending, asking }: &Task| {
            let age = self.duration(now.duration_since(*since));
            let standing = match ending {
                None if *asking => tr!(self, "🔐 waits for a reply", "🔐 等待回复"),
                None => tr!(self, "⏳ running for {age}", "⏳ 已运行 {age}"),
                Some(Ending::Completed) => tr!(self, "✅ done {age} ago", "✅ {age}前完成"),
                Some(Ending::Stopped) => tr!(self, "⏹ stopped {age} ago", "⏹ {age}前停止"),
                Some(Ending::Failed) => tr!(self, "⚠️ failed {age} ago", "⚠️ {age}前失败"),
                Some(Ending::CutOff) => tr!(self, "⚠️ cut off {age} ago", "⚠️ {age}前被中断"),
            };
            format!("{number}. {standing}, {provider}\n    “{title}”")
        };
        match tasks {
            [] => tr!(
                self,
                "There are no background tasks; /bg and a message starts one.",
                "没有后台任务；发送 /bg 加消息即可开始。"
            ),
            _ => tasks.iter().map(line).collect::<Vec<_>>().join("\n"),
        }
    }

    pub(super) fn background_status(self, state: &State) -> Option<String> {
        let (tasks, schedules) =
            (state.tasks.iter().filter(|task| task.ending.is_none()).count(), state.schedules.len());
        let lines = [
            (tasks > 0).then(|| tr!(self, "🧩 In the background: {tasks}. /tasks", "🧩 后台任务：{tasks}。/tasks")),
            (schedules > 0)
                .then(|| tr!(self, "⏰ Scheduled: {schedules}. /schedule", "⏰ 定时消息：{schedules}。/schedule")),
        ];
        Some(join("\n", lines)).filter(|lines| !lines.is_empty())
    }

    pub fn mailbox_full(self) -> String {
        tr!(
            self,
            "⚠️ The mailbox is full, so the agent is not told of that; any message from you empties it.",
            "⚠️ 邮箱已满，智能体不会收到这条内容；你发送任意消息即可清空邮箱。"
        )
    }

    pub fn schedule_usage(self) -> String {
        tr!(
            self,
            "Write a time and then the message: /schedule in 20m …, /schedule daily 21:30 … (24-hour clock, no time zone), or /schedule cron 0 9 * * 1-5 … (five fields)",
            "请先写时间再写消息：/schedule in 20m …、/schedule daily 21:30 …（24 小时制，不写时区），或 /schedule cron 0 9 * * 1-5 …（五个字段）"
        )
    }

    pub fn too_many_schedules(self) -> String {
        tr!(
            self,
            "This chat has {MAX_SCHEDULES} schedules, which is the most; cancel one in /schedule.",
            "本聊天已有 {MAX_SCHEDULES} 条定时消息，达到上限；请在 /schedule 中取消一条。"
        )
    }

    pub fn schedule(self, number: ScheduleId, when: &When, next: &str, text: &str) -> String {
        let text = snippet(text, 80);
        match &when.repeats {
            Some((_, typed)) => {
                tr!(self, "{number}. “{text}”, {typed}; next at {next}", "{number}. “{text}”，{typed}；下次：{next}")
            }
            None => tr!(self, "{number}. “{text}”, once, at {next}", "{number}. “{text}”，仅一次：{next}"),
        }
    }

    pub fn scheduled(self, schedule: &str) -> String {
        tr!(self, "⏰ Scheduled as {schedule}", "⏰ 已设置定时消息 {schedule}")
    }

    pub fn schedule_listing(self, lines: &[String]) -> String {
        let usage = self.schedule_usage();
        if lines.is_empty() {
            tr!(self, "Nothing is scheduled. {usage}", "没有定时消息。{usage}")
        } else {
            lines.join("\n")
        }
    }

    pub fn cancel_label(self, number: ScheduleId) -> String {
        tr!(self, "Cancel {number}", "取消 {number}")
    }

    pub fn no_such_schedule(self) -> String {
        tr!(
            self,
            "This chat has no schedule of that number; /schedule lists them.",
            "本聊天没有该编号的定时消息；发送 /schedule 查看列表。"
        )
    }

    pub fn schedule_cancelled(self, number: ScheduleId, author_gone: bool) -> String {
        match author_gone {
            true => tr!(
                self,
                "Schedule {number} is cancelled, since its author is no longer allowed.",
                "定时消息 {number} 已取消，因为其创建者已无权使用。"
            ),
            false => tr!(self, "Schedule {number} is cancelled.", "定时消息 {number} 已取消。"),
        }
    }

    pub fn schedule_runs(self, number: ScheduleId, text: &str, late: Option<SignedDuration>) -> String {
        let text = snippet(text, 200);
        match late.map(|late| self.duration(late)) {
            Some(late) => tr!(
                self,
                "⏰ Schedule {number}, {late} late: “{text}”",
                "⏰ 定时消息 {number}（晚了 {late}）：“{text}”"
            ),
            None => tr!(self, "⏰ Schedule {number}: “{text}”", "⏰ 定时消息 {number}：“{text}”"),
        }
    }
}
