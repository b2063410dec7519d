//! Receipts, and the queue.

use super::words::{Words, bullets, join, plural, tr};
use crate::model::{Draft, MAX_MESSAGE_CHARS, Refusal, TurnKind, snippet};

impl Words {
    /// A draft as its sender would recognise it.
    pub fn draft(self, draft: &Draft) -> String {
        let text = &draft.text;
        match (draft.task, &draft.mail) {
            (TurnKind::Review, _) => format!("/review {text}").trim_end().to_owned(),
            (TurnKind::Compact, _) => format!("/compact {text}").trim_end().to_owned(),
            (TurnKind::Regular | TurnKind::Native, Some(origin)) => format!("✉️ {}: {text}", origin.from),
            (TurnKind::Regular | TurnKind::Native, None) => {
                let files: String = draft.framing.attachments.iter().map(|file| format!(" 📎 {}", file.name)).collect();
                let shown = format!("{text}{files}");
                if shown.is_empty() { "📎".into() } else { shown.trim_start().into() }
            }
        }
    }

    pub fn steered(self) -> String {
        tr!(self, "↪️ Steered into the running turn.", "↪️ 已补充到当前任务。")
    }

    pub fn steering_explained(self) -> String {
        tr!(
            self,
            "↪️ Steered into the running turn. From now on, 👀 on your message means that.",
            "↪️ 已补充到当前任务。之后消息上的 👀 即表示此意。"
        )
    }

    pub fn queued(self, place: usize, cannot_steer: bool) -> String {
        match cannot_steer {
            true => tr!(
                self,
                "⏳ Queued, number {place} in line: this agent takes no messages mid-turn.",
                "⏳ 已排队，第 {place} 位：该智能体不支持中途补充消息。"
            ),
            false => tr!(self, "⏳ Queued, number {place} in line.", "⏳ 已排队，第 {place} 位。"),
        }
    }

    pub fn refused(self, refusal: Refusal) -> String {
        let why = match refusal {
            Refusal::NotIdle => {
                tr!(self, "a turn is running; wait for it, or /stop it", "有任务正在运行，请等待或发送 /stop")
            }
            Refusal::NoActiveTurn => {
                tr!(self, "no turn is running, so send it as an ordinary message", "当前没有任务，请作为普通消息发送")
            }
            Refusal::TurnMismatch => tr!(self, "the turn that it was meant for has ended", "它所针对的任务已经结束"),
            Refusal::ActiveTurnNotSteerable => {
                tr!(
                    self,
                    "a review or compaction takes no messages; queue it, or /stop",
                    "审查或压缩期间不能补充消息，可以排队或发送 /stop"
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
                    "the queue is full; send it again later, or make room with /queue",
                    "队列已满，请稍后重发，或用 /queue 清理"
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

    pub fn queue_it(self) -> String {
        tr!(self, "Queue it", "加入队列")
    }

    pub fn steer_item(self, place: usize) -> String {
        tr!(self, "Steer {place} now", "立即补充 {place}")
    }

    pub fn drop_item(self, place: usize) -> String {
        tr!(self, "Drop {place}", "丢弃 {place}")
    }

    pub fn run_or_drop(self) -> (String, String) {
        (tr!(self, "Run the queue", "运行队列"), tr!(self, "Drop the queue", "丢弃队列"))
    }

    pub fn queue_listing(self, items: &[(String, bool)], unread: &[String], mail: usize) -> String {
        let held = tr!(self, " (held)", "（已暂停）");
        let line = |(place, (text, is_held)): (usize, &(String, bool))| {
            format!("\n{place}. {}{}", snippet(text, 80), if *is_held { &held } else { "" })
        };
        let (lines, unread_lines) = ((1..).zip(items).map(line).collect::<String>(), bullets(unread));
        let queue = match items {
            [] => tr!(self, "Nothing is queued.", "队列为空。"),
            _ => tr!(self, "Queued:{lines}", "队列：{lines}"),
        };
        let unread = (!unread.is_empty())
            .then(|| tr!(self, "Steered, not yet read:{unread_lines}", "已补充，尚未读取：{unread_lines}"));
        join("\n", [Some(queue), unread, (mail > 0).then(|| tr!(self, "Mail waiting: {mail}", "待处理邮件：{mail}"))])
    }

    pub(super) fn held(self, count: usize) -> Option<String> {
        let s = plural(count);
        (count > 0).then(|| {
            tr!(
                self,
                "{count} queued message{s} held: /queue run, or /queue drop.",
                "{count} 条排队消息已暂停：/queue run 运行，/queue drop 丢弃。"
            )
        })
    }

    pub fn queue_released(self, count: usize) -> String {
        let s = plural(count);
        match count {
            0 => tr!(self, "Nothing is held.", "没有暂停的消息。"),
            _ => tr!(self, "▶️ Running {count} held message{s}.", "▶️ 开始运行 {count} 条暂停的消息。"),
        }
    }

    pub fn dropped(self, texts: &[String]) -> String {
        let list = bullets(texts);
        tr!(self, "Dropped:{list}", "已丢弃：{list}")
    }

    pub fn not_queued(self) -> String {
        tr!(self, "That is not in the queue. /queue lists what is.", "队列中没有这条消息。发送 /queue 查看队列。")
    }

    pub fn only_messages_steer(self) -> String {
        tr!(self, "That is a task of its own, so it stays queued.", "这是一个独立任务，将继续排队。")
    }

    pub fn steer_usage(self) -> String {
        tr!(self, "Write the message after it: /steer use YAML", "请在命令后写上消息，例如：/steer 改用 YAML")
    }

    pub fn unread_steers_held(self, texts: &[String]) -> String {
        let list = bullets(texts);
        tr!(
            self,
            "The agent had not read this yet, so it is held in the queue:{list}",
            "智能体尚未读到以下消息，已暂停在队列中：{list}"
        )
    }

    pub fn not_run(self, texts: &[String]) -> String {
        let list = bullets(texts);
        tr!(self, "\nThis has not run:{list}", "\n以下消息未运行：{list}")
    }

    pub fn steers_in_doubt(self, texts: &[String]) -> String {
        let list = bullets(texts);
        tr!(
            self,
            "⚠️ I cannot tell whether the agent read this. Send it again if it still matters:{list}",
            "⚠️ 无法确定智能体是否读到以下消息，如仍需要请重发：{list}"
        )
    }
}
