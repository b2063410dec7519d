//! Schedules.

use super::words::{Words, tr};
use crate::model::{CommandName, MAX_SCHEDULES, ScheduleNotice, ScheduleSummary};

impl Words {
    pub(super) fn schedule_notice(self, notice: &ScheduleNotice) -> String {
        match notice {
            ScheduleNotice::TooManySchedules => {
                tr!(
                    self,
                    "This chat has {MAX_SCHEDULES} schedules, which is the most; cancel one in /schedule.",
                    "本聊天已有 {MAX_SCHEDULES} 条定时消息，达到上限；请在 /schedule 中取消一条。"
                )
            }
            ScheduleNotice::Scheduled { schedule } => {
                let schedule = self.schedule(schedule);
                tr!(self, "⏰ Scheduled as {schedule}", "⏰ 已设置定时消息 {schedule}")
            }
            ScheduleNotice::ScheduleListing { schedules } => {
                let lines: Vec<_> = schedules.iter().map(|schedule| self.schedule(schedule)).collect();
                let usage = self.usage_of(CommandName::Schedule);
                if lines.is_empty() {
                    tr!(self, "Nothing is scheduled. {usage}", "没有定时消息。{usage}")
                } else {
                    lines.join("\n")
                }
            }
            ScheduleNotice::Elsewhere { number, text, folder } => {
                let folder = folder.display();
                tr!(
                    self,
                    "⏰ Schedule {number} did not run (“{text}”): it belongs to {folder}, and this chat now works in another folder.",
                    "⏰ 定时消息 {number}（“{text}”）未运行：它属于 {folder}，而本聊天现在位于另一个目录。"
                )
            }
            ScheduleNotice::NoSuchSchedule => {
                tr!(
                    self,
                    "This chat has no schedule of that number; /schedule lists them.",
                    "本聊天没有该编号的定时消息；发送 /schedule 查看列表。"
                )
            }
            ScheduleNotice::ScheduleCancelled { number, author_gone } => match author_gone {
                true => tr!(
                    self,
                    "Schedule {number} is cancelled, since its author is no longer allowed.",
                    "定时消息 {number} 已取消，因为其创建者已无权使用。"
                ),
                false => tr!(self, "Schedule {number} is cancelled.", "定时消息 {number} 已取消。"),
            },
            ScheduleNotice::ScheduleRuns { number, text, late } => match late.map(|late| self.duration(late)) {
                Some(late) => tr!(
                    self,
                    "⏰ Schedule {number}, {late} late: “{text}”",
                    "⏰ 定时消息 {number}（晚了 {late}）：“{text}”"
                ),
                None => tr!(self, "⏰ Schedule {number}: “{text}”", "⏰ 定时消息 {number}：“{text}”"),
            },
        }
    }

    fn schedule(self, ScheduleSummary { number, text, repeats, next, project }: &ScheduleSummary) -> String {
        let next = self.moment(next) + &project.as_ref().map(|project| format!(" · 📁 {project}")).unwrap_or_default();
        match repeats {
            Some(typed) => {
                tr!(self, "{number}. “{text}”, {typed}; next at {next}", "{number}. “{text}”，{typed}；下次：{next}")
            }
            None => tr!(self, "{number}. “{text}”, once, at {next}", "{number}. “{text}”，仅一次：{next}"),
        }
    }
}
