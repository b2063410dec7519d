//! Approvals and questions. Their cards are Markdown.

use super::words::{Words, escape_markdown, join, tr};
use crate::model::{Action, Question, RequestId, Sender, ToolUse, clip, snippet};

/// How much of a command, and of anything else, an approval shows, in characters.
const COMMAND_SHOWN: usize = 12_000;
const DETAIL_SHOWN: usize = 2400;

/// How a request ended.
pub enum Closure<'a> {
    Allowed { by: &'a Sender, always: bool },
    Denied(&'a Sender),
    Answered(&'a [String]),
    Lapsed,
}

/// A fence that nothing in `code` can close.
pub(super) fn fenced(language: &str, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}

impl Words {
    pub fn approval(self, tool: &ToolUse) -> String {
        let target = escape_markdown(&snippet(&tool.target, 300));
        let (question, language, room) = match tool.action {
            Action::Command => {
                (tr!(self, "**Run this command?** {target}", "**运行这条命令？** {target}"), "sh", COMMAND_SHOWN)
            }
            Action::Edit { .. } => {
                (tr!(self, "**Edit this file?** {target}", "**修改这个文件？** {target}"), "diff", DETAIL_SHOWN)
            }
            Action::Read => (tr!(self, "**Read this?** {target}", "**读取以下内容？** {target}"), "", DETAIL_SHOWN),
            Action::Other => {
                (tr!(self, "**Use this tool?** {target}", "**使用这个工具？** {target}"), "", DETAIL_SHOWN)
            }
        };
        let hidden = tool.detail.chars().count().saturating_sub(room);
        let rules = escape_markdown(&snippet(&tool.rules.join(", "), 300));
        let scope = match tool.action {
            Action::Edit { ordinary: true } => Some(tr!(self, "all edits in the workspace", "工作目录内的所有修改")),
            _ => (!rules.is_empty()).then_some(rules),
        };
        join(
            "\n\n",
            [
                Some(format!("🔐 {}", question.trim_end())),
                (!tool.detail.trim().is_empty()).then(|| fenced(language, &clip(&tool.detail, room))),
                (hidden > 0).then(|| {
                    tr!(self, "⚠️ {hidden} more characters are not shown.", "⚠️ 还有 {hidden} 个字符未显示。")
                }),
                scope.map(|scope| {
                    tr!(self, "“Always” covers {scope}, for this session.", "“始终允许”在本会话内适用于：{scope}")
                }),
            ],
        )
    }

    pub fn plan_approval(self) -> String {
        tr!(self, "📋 **Go ahead with this plan?**", "📋 **按此计划执行？**")
    }

    pub fn see_above(self) -> String {
        tr!(self, "🔐 **Your reply to the request above?**", "🔐 **如何回复上面的请求？**")
    }

    pub fn approval_labels(self) -> (String, String, String) {
        (tr!(self, "Allow", "允许"), tr!(self, "Always allow", "始终允许"), tr!(self, "Deny", "拒绝"))
    }

    pub fn done_label(self) -> String {
        tr!(self, "Done", "完成")
    }

    pub fn question(self, questions: &[Question], index: usize) -> String {
        let Some(question) = questions.get(index) else { return String::new() };
        let count = if questions.len() > 1 { format!("({}/{}) ", index + 1, questions.len()) } else { String::new() };
        let options = (1..).zip(&question.options).map(|(number, (label, about))| {
            let about = if about.is_empty() { String::new() } else { format!(" – {about}") };
            format!("{number}. {}\n", escape_markdown(&snippet(&format!("{label}{about}"), 400)))
        });
        let hint = match (question.options.is_empty(), question.multiple) {
            (true, _) => tr!(self, "Type your answer.", "请输入你的回答。"),
            (false, true) => {
                tr!(self, "Pick any, then Done. Or type your answer.", "可多选，选好后点“完成”；也可以直接输入回答。")
            }
            (false, false) => tr!(self, "Pick one, or type your answer.", "请选择一项，或直接输入回答。"),
        };
        format!("❓ {count}{}\n\n{}\n{hint}", clip(&question.text, COMMAND_SHOWN), options.collect::<String>())
    }

    pub fn closure(self, closure: &Closure<'_>) -> String {
        let name = |sender: &Sender| match sender {
            Sender::Api => "API".to_owned(),
            Sender::Person { name, .. } => snippet(name, 64),
        };
        match closure {
            Closure::Allowed { by, always } => match (name(by), always) {
                (by, true) => tr!(self, "✅ Allowed for this session by {by}.", "✅ {by} 已在本会话内始终允许。"),
                (by, false) => tr!(self, "✅ Allowed by {by}.", "✅ {by} 已允许。"),
            },
            Closure::Denied(by) => {
                let by = name(by);
                tr!(self, "❌ Denied by {by}.", "❌ {by} 已拒绝。")
            }
            Closure::Answered(answer) => {
                let answer = snippet(&answer.join(", "), 200);
                tr!(self, "✅ Answered: {answer}", "✅ 已回答：{answer}")
            }
            Closure::Lapsed => tr!(self, "⌛ This request has lapsed.", "⌛ 该请求已失效。"),
        }
    }

    pub fn request_timed_out(self) -> String {
        tr!(
            self,
            "⌛ Nobody replied, so the request has lapsed and the agent was told no.",
            "⌛ 无人回复，请求已失效，并已告知智能体不予批准。"
        )
    }

    pub fn request_closed(self) -> String {
        tr!(
            self,
            "That request was already answered or has lapsed, so nothing was done.",
            "该请求已被回复或已失效，未执行任何操作。"
        )
    }

    pub fn nothing_open(self) -> String {
        tr!(self, "Nothing is waiting for a reply.", "当前没有等待回复的请求。")
    }

    pub fn not_an_approver(self) -> String {
        tr!(
            self,
            "Only an admin can answer the agent's requests. This one is still open.",
            "只有管理员可以回复智能体的请求，该请求仍在等待。"
        )
    }

    pub fn which_request<'a>(self, open: impl Iterator<Item = (RequestId, &'a str)>) -> String {
        let bare = |card: &str| {
            card.lines().filter(|line| !line.starts_with("```")).collect::<Vec<_>>().join(" ").replace("**", "")
        };
        let list: String = open.map(|(id, card)| format!("\n#{id} {}", snippet(&bare(card), 100))).collect();
        tr!(
            self,
            "Several requests are open. Use a button, or put the #number after the command:{list}",
            "有多个请求在等待。请使用按钮，或在命令后加上 #编号：{list}"
        )
    }

    pub fn how_to_reply(self, approval: bool) -> String {
        match approval {
            true => tr!(
                self,
                "Still open. Reply with /approve, /approve always, or /deny and a reason.",
                "请求仍在等待。请回复 /approve、/approve always，或 /deny 加理由。"
            ),
            false => tr!(
                self,
                "Still open. Pick an option, type your answer, or /deny.",
                "问题仍在等待。请选择一项、输入回答，或发送 /deny。"
            ),
        }
    }
}
