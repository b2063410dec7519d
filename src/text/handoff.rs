//! Sessions that come from a terminal or another chat, or go there.

use super::words::{Words, tr};
use crate::model::HandoffNotice;

impl Words {
    pub(super) fn handoff_notice(self, notice: &HandoffNotice) -> String {
        match notice {
            HandoffNotice::TakenByAnotherChat { id } => {
                tr!(
                    self,
                    "Refused: another chat has taken up session {id}; /link there moves it here.",
                    "已拒绝：会话 {id} 已被另一个聊天接续；在那里发送 /link 可移过来。"
                )
            }
            HandoffNotice::InATerminal => {
                tr!(self, "💻 The session is open in a terminal.", "💻 会话正在终端中打开。")
            }
            HandoffNotice::Attached => {
                tr!(
                    self,
                    "💻 The session is now open in a terminal. Messages here wait until that closes.",
                    "💻 会话已在终端中打开。终端关闭前，这里的消息将等待。"
                )
            }
            HandoffNotice::Detached => {
                tr!(
                    self,
                    "📱 The terminal has closed, and the session is back here.",
                    "📱 终端已关闭，会话已回到这里。"
                )
            }
            HandoffNotice::LinkOffer { code } => {
                tr!(
                    self,
                    "To move this session, send this line in the other chat. It works once, within 10 minutes.\n\n/link {code}",
                    "要移动本会话，请在另一个聊天中发送下面这一行。仅可使用一次，10 分钟内有效。\n\n/link {code}"
                )
            }
            HandoffNotice::BadLink => {
                tr!(
                    self,
                    "That code is unknown, used or expired; /link in the session's own chat gives a new one.",
                    "该代码不存在、已使用或已过期；在会话所在的聊天中发送 /link 可获取新代码。"
                )
            }
            HandoffNotice::LinkIsForElsewhere => {
                tr!(
                    self,
                    "That code is this chat's own; send it in the other chat.",
                    "这是本聊天自己的代码，请在另一个聊天中发送。"
                )
            }
            HandoffNotice::LinkIsBusy => {
                tr!(
                    self,
                    "That session is busy in a turn or a terminal; send the code again once it is free.",
                    "该会话正在运行任务或在终端中打开；请等它空闲后再次发送代码。"
                )
            }
            HandoffNotice::MovedAway { id, to } => {
                tr!(
                    self,
                    "🔗 Session {id} has moved to {to}. The next message here starts with no memory.",
                    "🔗 会话 {id} 已移到 {to}。这里的下一条消息将不带任何记忆。"
                )
            }
            HandoffNotice::MovedHere { id, title, from, bound, earlier } => {
                let next = match (bound, earlier) {
                    (false, _) => tr!(
                        self,
                        "\nOnce this chat is free, /resume {id} takes it up.",
                        "\n本聊天空闲后，发送 /resume {id} 即可接续。"
                    ),
                    (true, Some(earlier)) => format!("\n{}", self.kept(*earlier)),
                    (true, None) => String::new(),
                };
                tr!(
                    self,
                    "🔗 “{title}” has moved here from {from}, as session {id}.{next}",
                    "🔗 “{title}”已从 {from} 移到这里，编号为会话 {id}。{next}"
                )
            }
        }
    }
}
