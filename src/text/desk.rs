//! Sessions in a terminal, while their owner is away.

use super::words::{Words, escape_markdown, fenced, tr};
use crate::model::DeskNotice;

impl Words {
    pub(super) fn desk_notice(self, notice: &DeskNotice) -> String {
        match notice {
            DeskNotice::Away => tr!(
                self,
                "📱 Until /back, Claude Code and Codex in a terminal ask here, and say when they have finished. That takes “threadline hooks install”, once, on the gateway's machine.",
                "📱 在发送 /back 之前，终端中的 Claude Code 和 Codex 会在这里请求批准，并在完成时通知你。需要先在网关所在的机器上运行一次 “threadline hooks install”。"
            ),
            DeskNotice::Back { was_away: true } => {
                tr!(
                    self,
                    "💻 Welcome back. The terminals ask at the desk again.",
                    "💻 欢迎回来，终端会话将恢复在电脑上询问。"
                )
            }
            DeskNotice::Back { was_away: false } => {
                tr!(
                    self,
                    "No terminal asks in this chat; /away brings them here.",
                    "终端会话没有转发到本聊天；发送 /away 可开启。"
                )
            }
            DeskNotice::AwayEnded => tr!(
                self,
                "💻 The terminals ask at the desk again, since whoever sent /away is no longer an admin.",
                "💻 发送 /away 的人已不再是管理员，终端会话恢复在电脑上询问。"
            ),
            DeskNotice::Finished { id, agent, project, text } => {
                let project = escape_markdown(project);
                tr!(
                    self,
                    "🏁 **#{id}: {agent} has finished in a terminal, in {project}.** To have it go on, reply to this, or send /answer #{id} and a message.\n\n{text}",
                    "🏁 **#{id}：终端中的 {agent}（{project}）已完成。** 如需让它继续，请回复本消息，或发送 /answer #{id} 加消息。\n\n{text}"
                )
            }
            DeskNotice::Replied { goes_on: true } => tr!(self, "💻 Sent to the terminal.", "💻 已发送到终端。"),
            DeskNotice::Replied { goes_on: false } => {
                tr!(self, "💻 The terminal no longer waits.", "💻 终端已不再等待。")
            }
            DeskNotice::NoLongerWaits => tr!(
                self,
                "That terminal no longer waits, so nothing was sent. Once it is closed, /sessions takes its session up here.",
                "该终端已不再等待，消息未发送。终端关闭后，可通过 /sessions 在这里接续其会话。"
            ),
            DeskNotice::ContinueThere { command } => {
                let command = fenced("sh", command);
                tr!(self, "💻 To go on at the desk:\n\n{command}", "💻 在电脑上继续：\n\n{command}")
            }
        }
    }
}
