//! Verdicts, and the queue.

use super::words::{Words, bullets, join, plural, tr};
use crate::model::{MAX_MESSAGE_CHARS, QueueNotice, Refusal, snippet};

impl Words {
    pub(super) fn queue_notice(self, notice: &QueueNotice) -> String {
        let prefix = self.command_prefix();
        match notice {
            QueueNotice::Steered => {
                tr!(self, "↪️ Steered into the running turn.", "↪️ 已补充到当前任务。")
            }
            QueueNotice::SteeringExplained => {
                tr!(
                    self,
                    "↪️ Steered into the running turn. From now on, 👀 on your message means that.",
                    "↪️ 已补充到当前任务。之后消息上的 👀 即表示此意。"
                )
            }
            QueueNotice::Queued { place, cannot_steer } => match cannot_steer {
                true => tr!(
                    self,
                    "⏳ Queued, number {place} in line: this agent takes no messages mid-turn.",
                    "⏳ 已排队，第 {place} 位：该智能体不支持中途补充消息。"
                ),
                false => tr!(self, "⏳ Queued, number {place} in line.", "⏳ 已排队，第 {place} 位。"),
            },
            QueueNotice::QueuedForTerminal { place } => {
                tr!(
                    self,
                    "⏳ Queued, number {place} in line: the session is open in a terminal.",
                    "⏳ 已排队，第 {place} 位：会话正在终端中打开。"
                )
            }
            QueueNotice::Refused { refusal } => self.refused(*refusal),
            QueueNotice::QueueListing { items, unread, mail } => {
                let held = tr!(self, " (held)", "（已暂停）");
                let line = |(place, (text, is_held)): (usize, &(String, bool))| {
                    format!("\n{place}. {}{}", snippet(text, 80), if *is_held { &held } else { "" })
                };
                let (lines, unread_lines) = ((1..).zip(items).map(line).collect::<String>(), bullets(unread));
                let queue = match &items[..] {
                    [] => tr!(self, "Nothing is queued.", "队列为空。"),
                    _ => tr!(self, "Queued:{lines}", "队列：{lines}"),
                };
                let unread = (!unread.is_empty())
                    .then(|| tr!(self, "Steered, not yet read:{unread_lines}", "已补充，尚未读取：{unread_lines}"));
                join(
                    "\n",
                    [Some(queue), unread, (*mail > 0).then(|| tr!(self, "Mail waiting: {mail}", "待处理邮件：{mail}"))],
                )
            }
            QueueNotice::QueueReleased { count } => {
                let s = plural(*count);
                match count {
                    0 => tr!(self, "Nothing is held.", "没有暂停的消息。"),
                    _ => tr!(self, "▶️ Running {count} held message{s}.", "▶️ 开始运行 {count} 条暂停的消息。"),
                }
            }
            QueueNotice::Dropped { texts } => {
                let list = bullets(texts);
                tr!(self, "Dropped:{list}", "已丢弃：{list}")
            }
            QueueNotice::HeldForProject { project, texts } => {
                let list = bullets(texts);
                tr!(
                    self,
                    "⏸ These were written for {project}, so they are held:{list}\n/queue run runs them wherever the chat then works.",
                    "⏸ 以下消息是为 {project} 写的，因此已暂停：{list}\n发送 /queue run 会在本聊天届时所在的目录中运行它们。"
                )
            }
            QueueNotice::NotQueued => {
                tr!(
                    self,
                    "That is not in the queue. {prefix}/queue lists what is.",
                    "队列中没有这条消息。发送 {prefix}/queue 查看队列。"
                )
            }
            QueueNotice::OnlyMessagesSteer => {
                tr!(self, "That is a task of its own, so it stays queued.", "这是一个独立任务，将继续排队。")
            }
            QueueNotice::UnreadSteersHeld { texts } => {
                let list = bullets(texts);
                tr!(
                    self,
                    "The agent had not read this yet, so it is held in the queue:{list}",
                    "智能体尚未读到以下消息，已暂停在队列中：{list}"
                )
            }
            QueueNotice::SteersInDoubt { texts } => {
                let list = bullets(texts);
                tr!(
                    self,
                    "⚠️ I cannot tell whether the agent read this. Send it again if it still matters:{list}",
                    "⚠️ 无法确定智能体是否读到以下消息，如仍需要请重发：{list}"
                )
            }
            QueueNotice::MailboxFull => {
                tr!(
                    self,
                    "⚠️ The mailbox is full, so the agent is not told of that; any message from you empties it.",
                    "⚠️ 邮箱已满，智能体不会收到这条内容；你发送任意消息即可清空邮箱。"
                )
            }
        }
    }

    fn refused(self, refusal: Refusal) -> String {
        let prefix = self.command_prefix();
        let why = match refusal {
            Refusal::NotIdle => {
                tr!(
                    self,
                    "a turn is running; wait for it, or {prefix}/stop it",
                    "有任务正在运行，请等待或发送 {prefix}/stop"
                )
            }
            Refusal::NoActiveTurn => {
                tr!(self, "no turn is running, so send it as an ordinary message", "当前没有任务，请作为普通消息发送")
            }
            Refusal::TurnMismatch => tr!(self, "the turn that it was meant for has ended", "它所针对的任务已经结束"),
            Refusal::ActiveTurnNotSteerable => {
                tr!(
                    self,
                    "a review or compaction takes no messages; queue it, or {prefix}/stop",
                    "审查或压缩期间不能补充消息，可以排队或发送 {prefix}/stop"
                )
            }
            Refusal::RuntimeCannotSteer => tr!(
                self,
                "this agent takes no messages mid-turn; queue it instead",
                "该智能体不支持中途补充消息，请改为排队"
            ),
            Refusal::QueueFull => {
                tr!(
                    self,
                    "the queue is full; send it again later, or make room with {prefix}/queue",
                    "队列已满，请稍后重发，或用 {prefix}/queue 清理"
                )
            }
            Refusal::OverBudget => tr!(self, "today's budget is used up", "今日额度已用完"),
            Refusal::TooLong => tr!(
                self,
                "the message is over {MAX_MESSAGE_CHARS} characters; shorten it, or put it in a file in the workspace",
                "消息超过 {MAX_MESSAGE_CHARS} 个字符，请缩短，或放入工作目录的文件中"
            ),
        };
        tr!(self, "🚫 Not sent: {why}.", "🚫 未发送：{why}。")
    }

    pub(super) fn held(self, count: usize) -> Option<String> {
        let prefix = self.command_prefix();
        let s = plural(count);
        (count > 0).then(|| {
            tr!(
                self,
                "{count} queued message{s} held: {prefix}/queue run, or {prefix}/queue drop.",
                "{count} 条排队消息已暂停：{prefix}/queue run 运行，{prefix}/queue drop 丢弃。"
            )
        })
    }
}
