//! Approvals and questions. Their cards are Markdown.

use super::words::{Words, escape_markdown, fenced, join, name_of, plural, speaker, tr};
use crate::model::{Action, Actor, Card, Closure, Effect, Question, RequestNotice, ToolUse, snippet};

impl Words {
    pub(super) fn request_notice(self, notice: &RequestNotice) -> String {
        match notice {
            RequestNotice::Open { card } => self.card(card),
            RequestNotice::StillOpen { card, approval } => {
                format!("{}\n\n{}", self.card(card), self.how_to_reply(*approval))
            }
            RequestNotice::Closed { card, closure } => self.card_with(card, Some(closure)),
            RequestNotice::PassedOn { actor, card, closure, about: (message, group) } => {
                let (who, request) =
                    (escape_markdown(&speaker(actor.principal())), self.card_with(card, closure.as_ref()));
                let place = match group.as_ref().map(|group| escape_markdown(group.as_str())) {
                    Some(group) => tr!(self, "In the group {group}, for {who}:", "来自群 {group}，发起人 {who}："),
                    None => tr!(self, "In the chat of {who}:", "来自 {who} 的聊天："),
                };
                let message =
                    if message.is_empty() { String::new() } else { format!(" “{}”", escape_markdown(message)) };
                format!("{place}{message}\n\n{request}")
            }
            RequestNotice::Outcome { closure } => self.closure(closure),
            RequestNotice::AdminsAsked { reached } => match reached {
                true => {
                    tr!(self, "That needs an admin, so they have been asked.", "该请求需要管理员批准，已通知管理员。")
                }
                false => tr!(
                    self,
                    "That needs an admin, and none has a chat with this bot. One can answer on the web page.",
                    "该请求需要管理员批准，但还没有管理员与本机器人聊过。管理员可在网页上处理。"
                ),
            },
            RequestNotice::RequestTimedOut => {
                tr!(
                    self,
                    "⌛ Nobody replied, so the request has lapsed and the agent was told no.",
                    "⌛ 无人回复，请求已失效，并已告知智能体不予批准。"
                )
            }
            RequestNotice::TooLongToShow => tr!(
                self,
                "⚠️ The agent asked to do something that is over 1 MB long. That cannot be shown whole, so it was denied.",
                "⚠️ 智能体请求的操作内容超过 1 MB，无法完整显示，因此已拒绝。"
            ),
            RequestNotice::RequestClosed => {
                tr!(
                    self,
                    "That request was already answered or has lapsed, so nothing was done.",
                    "该请求已被回复或已失效，未执行任何操作。"
                )
            }
            RequestNotice::NothingOpen => {
                tr!(self, "Nothing is waiting for a reply.", "当前没有等待回复的请求。")
            }
            RequestNotice::NotShown => {
                tr!(
                    self,
                    "That request was not shown to you, so nothing was done. Reply to it in its own chat, or on the web page.",
                    "该请求没有展示给你，未执行任何操作。请在它所在的聊天或网页上回复。"
                )
            }
            RequestNotice::WhichRequest { open } => {
                let list: String = open.iter().map(|(id, summary)| format!("\n#{id} {summary}")).collect();
                tr!(
                    self,
                    "Several requests are open. Use a button, or put the #number after the command:{list}",
                    "有多个请求在等待。请使用按钮，或在命令后加上 #编号：{list}"
                )
            }
            RequestNotice::HowToReply { approval } => self.how_to_reply(*approval),
        }
    }

    pub fn card(self, card: &Card) -> String {
        match card {
            Card::Tool { tool, sub_agent, project } => self.approval(tool, sub_agent.as_deref(), project),
            Card::InTerminal { agent, project, card } => {
                let (project, card) = (escape_markdown(project), self.card(card));
                tr!(
                    self,
                    "💻 {agent} asks in a terminal, in {project}:\n\n{card}",
                    "💻 终端中的 {agent}（{project}）请求：\n\n{card}"
                )
            }
            Card::Plan => tr!(self, "📋 **Go ahead with this plan?**", "📋 **按此计划执行？**"),
            Card::Question { question, number, count } => self.question(question, *number, *count),
            Card::SeeAbove { summary } => format!(
                "{}\n\n{}",
                tr!(self, "🔐 **Your reply to the request above?**", "🔐 **如何回复上面的请求？**"),
                escape_markdown(summary)
            ),
            Card::Markdown(text) => text.clone(),
        }
    }

    fn card_with(self, card: &Card, closure: Option<&Closure>) -> String {
        join("\n\n", [Some(self.card(card)), closure.map(|closure| escape_markdown(&self.closure(closure)))])
    }

    fn approval(self, tool: &ToolUse, sub_agent: Option<&str>, project: &str) -> String {
        let target = escape_markdown(&tool.target);
        let (question, language) = match tool.action {
            Action::Command => (tr!(self, "**Run this command?** {target}", "**运行这条命令？** {target}"), "sh"),
            Action::Edit { .. } => (tr!(self, "**Edit this file?** {target}", "**修改这个文件？** {target}"), "diff"),
            Action::Read => (tr!(self, "**Read this?** {target}", "**读取以下内容？** {target}"), ""),
            Action::Other => (tr!(self, "**Use this tool?** {target}", "**使用这个工具？** {target}"), ""),
        };
        let rules = escape_markdown(&snippet(&tool.rules.join(", "), 300));
        let scope = match tool.action {
            Action::Edit { ordinary: true } => Some(tr!(self, "all edits in the workspace", "工作目录内的所有修改")),
            _ => (!rules.is_empty()).then_some(rules),
        };
        join(
            "\n\n",
            [
                Some(
                    format!("🔐 {}", question.trim_end())
                        + &if project.is_empty() {
                            String::new()
                        } else {
                            format!(" · 📁 {}", escape_markdown(project))
                        },
                ),
                sub_agent
                    .map(escape_markdown)
                    .map(|name| tr!(self, "The sub-agent “{name}” asks.", "请求来自子智能体“{name}”。")),
                tool.effects.iter().map(|effect| self.effect(*effect)).reduce(|all, next| format!("{all}\n{next}")),
                (!tool.detail.trim().is_empty()).then(|| fenced(language, &tool.detail)),
                scope.map(|scope| {
                    tr!(self, "“Always” covers {scope}, for this session.", "“始终允许”在本会话内适用于：{scope}")
                }),
            ],
        )
    }

    fn effect(self, effect: Effect) -> String {
        match effect {
            Effect::Creates => tr!(self, "It creates a new file.", "将新建一个文件。"),
            Effect::Replaces(lines) => {
                let s = plural(lines as u64);
                tr!(
                    self,
                    "⚠️ It overwrites an existing file of {lines} line{s}.",
                    "⚠️ 将覆盖一个已有的文件（{lines} 行）。"
                )
            }
            Effect::ReplacesUnseen => tr!(
                self,
                "⚠️ It overwrites an existing file, whose contents cannot be shown here.",
                "⚠️ 将覆盖一个已有的文件，其原有内容无法在此显示。"
            ),
            Effect::MayReplace => tr!(
                self,
                "⚠️ If the file exists on the agent's machine, all that is in it is lost.",
                "⚠️ 如果智能体所在的机器上已有该文件，其内容将全部丢失。"
            ),
            Effect::Deletes => tr!(self, "⚠️ It deletes a file.", "⚠️ 将删除一个文件。"),
            Effect::ChangesAll(Some(places)) => {
                let s = plural(places as u64);
                tr!(self, "It changes {places} place{s}.", "将修改 {places} 处。")
            }
            Effect::ChangesAll(None) => {
                tr!(self, "It changes every place that has this text.", "将修改所有包含该文本的位置。")
            }
        }
    }

    fn question(self, question: &Question, number: usize, count: usize) -> String {
        let count = if count > 1 { format!("({number}/{count}) ") } else { String::new() };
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
        format!("❓ {count}{}\n\n{}\n{hint}", question.text, options.collect::<String>())
    }

    fn closure(self, closure: &Closure) -> String {
        match closure {
            Closure::Allowed { by: Actor::Page, always: true } => {
                tr!(self, "✅ Allowed for this session, on the web page.", "✅ 已在网页上允许，本会话内始终有效。")
            }
            Closure::Allowed { by: Actor::Page, .. } => tr!(self, "✅ Allowed on the web page.", "✅ 已在网页上允许。"),
            Closure::Denied { by: Actor::Page } => tr!(self, "❌ Denied on the web page.", "❌ 已在网页上拒绝。"),
            Closure::Allowed { by, always } => match (name_of(by), always) {
                (by, true) => tr!(self, "✅ Allowed for this session by {by}.", "✅ {by} 已在本会话内始终允许。"),
                (by, false) => tr!(self, "✅ Allowed by {by}.", "✅ {by} 已允许。"),
            },
            Closure::Denied { by } => {
                let by = name_of(by);
                tr!(self, "❌ Denied by {by}.", "❌ {by} 已拒绝。")
            }
            Closure::Answered { answer } => {
                let answer = snippet(&answer.join(", "), 200);
                tr!(self, "✅ Answered: {answer}", "✅ 已回答：{answer}")
            }
            Closure::Lapsed => tr!(self, "⌛ This request has lapsed.", "⌛ 该请求已失效。"),
        }
    }

    fn how_to_reply(self, approval: bool) -> String {
        let prefix = self.command_prefix();
        match approval {
            true => tr!(
                self,
                "Still open. Reply with {prefix}/approve, {prefix}/approve always, or {prefix}/deny and a reason.",
                "请求仍在等待。请回复 {prefix}/approve、{prefix}/approve always，或 {prefix}/deny 加理由。"
            ),
            false => tr!(
                self,
                "Still open. Pick an option, type your answer, or {prefix}/deny.",
                "问题仍在等待。请选择一项、输入回答，或发送 {prefix}/deny。"
            ),
        }
    }
}
