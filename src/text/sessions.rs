//! Why a session started, and moving between sessions.

use super::words::{Words, join, plural, tr};
use crate::model::{
    Cause, Change, CommandName, Hit, MOST_MATCHES, QueueNotice, SessionId, SessionNotice, SessionSummary, snippet,
};

impl Words {
    pub(super) fn session_notice(self, notice: &SessionNotice) -> String {
        match notice {
            SessionNotice::SessionChanged { id, cause, earlier, carried } => {
                let (cause, kept) = (self.cause(cause), self.kept(*earlier));
                let memory = match carried {
                    true => tr!(self, "A recap of the earlier one goes along.", "已带上之前会话的摘要。"),
                    false => tr!(self, "It does not remember the earlier one.", "它不记得之前会话的内容。"),
                };
                let changed = tr!(
                    self,
                    "🆕 New session {id}, because {cause}. {memory}",
                    "🆕 新会话 {id}，原因：{cause}。{memory}"
                );
                // No command takes a task back to an earlier session.
                join("\n", [Some(changed), self.task.is_none().then_some(kept)])
            }
            SessionNotice::SessionLost { id, earlier } => {
                tr!(
                    self,
                    "🆕 New session {id}, because the agent no longer has session {earlier}. It gets a recap of what we said.",
                    "🆕 新会话 {id}，原因：智能体已没有会话 {earlier}。已为它提供之前对话的摘要。"
                )
            }
            SessionNotice::NewSession { id, earlier, stopped, dropped } => join(
                "\n",
                [
                    Some(tr!(
                        self,
                        "🆕 New session {id}, as you asked. It starts with no memory.",
                        "🆕 已按你的要求开始新会话 {id}，不带任何记忆。"
                    )),
                    stopped.then(|| tr!(self, "The running turn was stopped.", "当前任务已停止。")),
                    earlier.map(|earlier| self.kept(earlier)),
                    (!dropped.is_empty()).then(|| self.queue_notice(&QueueNotice::Dropped { texts: dropped.clone() })),
                ],
            ),
            SessionNotice::WillCarry => {
                tr!(
                    self,
                    "📎 A recap of the earlier session goes along with your next message.",
                    "📎 之前会话的摘要将随你的下一条消息一起发送。"
                )
            }
            SessionNotice::NothingToCarry => {
                tr!(
                    self,
                    "There is no context left to bring along. /sessions lists the earlier sessions.",
                    "没有可带上的上下文。发送 /sessions 查看之前的会话。"
                )
            }
            SessionNotice::SessionListing { bound, past, next } => {
                let older = next.map(|next| tr!(self, "Older ones: /sessions {next}", "更早的会话：/sessions {next}"));
                join("\n", [Some(self.session_listing(bound.as_ref(), past)), older])
            }
            SessionNotice::Found { words, hits } => self.hits(words, hits),
            SessionNotice::Renamed { id, title } => {
                tr!(self, "Session {id} is now “{title}”.", "会话 {id} 已命名为“{title}”。")
            }
            SessionNotice::WorkedHereBefore { id } => tr!(
                self,
                "Session {id} was the last in this folder: /resume {id}",
                "此目录上次使用的是会话 {id}：/resume {id}"
            ),
            SessionNotice::NoSessionYet => self.no_session_yet(),
            SessionNotice::Resumed { session, last_words } => {
                let SessionSummary { id, title, provider, model, project, .. } = session;
                let on = provider_and_model(provider, model);
                let titled =
                    if title.is_empty() { String::new() } else { tr!(self, ": “{title}”", "：“{title}”") };
                join(
                    "\n\n",
                    [
                        Some(tr!(
                            self,
                            "↩️ Back in session {id}, on {on}{titled} · 📁 {project}",
                            "↩️ 已回到会话 {id}，使用 {on}{titled} · 📁 {project}"
                        )),
                        last_words.prompt.as_ref().map(|text| tr!(self, "Last asked: {text}", "最后的提问：{text}")),
                        last_words.answer.as_ref().map(|text| tr!(self, "Last answer: {text}", "最后的回答：{text}")),
                    ],
                )
            }
            SessionNotice::NoSuchSession { id } => {
                tr!(
                    self,
                    "This chat has no session {id}. /sessions lists the ones it has.",
                    "本聊天没有会话 {id}。发送 /sessions 查看列表。"
                )
            }
            SessionNotice::CannotResume { id } => {
                tr!(
                    self,
                    "Session {id} cannot be resumed: the config no longer has its provider, endpoint or folder. An admin can put that back.",
                    "无法回到会话 {id}：配置中已没有它的提供方、接口地址或目录。管理员可以恢复这些配置。"
                )
            }
            SessionNotice::CannotResumeGone { id, moved } => {
                if *moved {
                    return tr!(
                        self,
                        "Session {id} has moved to another chat; /link there brings it back.",
                        "会话 {id} 已移到另一个聊天；在那里发送 /link 可移回。"
                    );
                }
                tr!(
                    self,
                    "Session {id} cannot be resumed: the agent no longer has it.",
                    "无法回到会话 {id}：智能体已没有该会话。"
                )
            }
        }
    }

    pub fn changes(self, changes: &[Change]) -> String {
        let value = |value: &str| if value.is_empty() { tr!(self, "default", "默认") } else { snippet(value, 120) };
        let change = |Change { field, values }: &Change| match values {
            Some((old, new)) => format!("{field}: {} → {}", value(old), value(new)),
            None => tr!(self, "{field} edited", "{field} 已修改"),
        };
        changes.iter().map(change).collect::<Vec<_>>().join("; ")
    }

    pub fn cause(self, cause: &Cause) -> String {
        match cause {
            Cause::First => tr!(self, "it was this chat's first message", "这是本聊天的第一条消息"),
            Cause::New => tr!(self, "/new asked for it", "收到了 /new"),
            Cause::Settings(changes)
                if let [Change { field, values: Some((old, new)) }] = &changes[..]
                    && field == "workspace" =>
            {
                let (old, new) = (snippet(old, 120), snippet(new, 120));
                tr!(self, "this chat moved from {old} to {new}", "本聊天已从 {old} 切换到 {new}")
            }
            Cause::Settings(changes) => {
                let changes = self.changes(changes);
                tr!(self, "this chat's settings changed ({changes})", "本聊天的设置已更改（{changes}）")
            }
            Cause::Drift(changes) => {
                let changes = self.changes(changes);
                tr!(self, "the config changed ({changes})", "配置已更改（{changes}）")
            }
            Cause::Terminal => tr!(self, "it was taken up from a terminal", "从终端接续而来"),
            Cause::Linked => tr!(self, "/link moved it here", "由 /link 移入"),
            Cause::MovedAway => tr!(self, "/link moved the one before to another chat", "之前的会话已由 /link 移走"),
            Cause::Lost => tr!(self, "the agent had lost the one before", "智能体丢失了之前的会话"),
        }
    }

    pub(super) fn kept(self, earlier: SessionId) -> String {
        tr!(self, "Session {earlier} is kept: /resume {earlier}", "会话 {earlier} 已保留：/resume {earlier}")
    }

    pub(super) fn no_session_yet(self) -> String {
        tr!(self, "No session yet; your first message starts one.", "还没有会话，发送第一条消息即可开始。")
    }

    fn hits(self, words: &str, hits: &[Hit]) -> String {
        if hits.is_empty() {
            return tr!(self, "Nothing in this chat has “{words}”.", "本聊天中没有找到“{words}”。");
        }
        let hit = |Hit { session, age, text }: &Hit| {
            let (id, age) = (session.map(|id| id.to_string()).unwrap_or_default(), self.duration(*age));
            tr!(self, "Session {id}, {age} ago:\n{text}", "会话 {id}，{age}前：\n{text}")
        };
        let more = (hits.len() == MOST_MATCHES).then(|| {
            tr!(self, "These are the newest. More words narrow it down.", "以上是最新的结果，增加关键词可缩小范围。")
        });
        hits.iter().map(hit).chain(more).collect::<Vec<_>>().join("\n\n")
    }

    fn session_listing(self, bound: Option<&SessionSummary>, past: &[SessionSummary]) -> String {
        let describe = |session: &SessionSummary, mark: String| {
            let SessionSummary { id, turns, title, .. } = session;
            let (on, s) = (provider_and_model(&session.provider, &session.model), plural(*turns));
            let age = self.duration(session.age);
            let line = match session.in_terminal {
                true => tr!(self, "{id}. {on}, in a terminal {age} ago", "{id}. {on}，{age}前在终端中使用"),
                false => tr!(
                    self,
                    "{id}. {on}, {turns} turn{s}, from {age} ago{mark}",
                    "{id}. {on}，{turns} 轮，{age}前开始{mark}"
                ),
            };
            let left = session.left.filter(|_| !session.in_terminal).map(|left| self.duration(left));
            let left = left.map(|left| tr!(self, ", last used {left} ago", "，{left}前最后使用")).unwrap_or_default();
            let line = format!("{line}{left} · 📁 {}", session.project);
            if title.is_empty() { line } else { format!("{line}\n    “{title}”") }
        };

        let lost = |session: &SessionSummary| {
            if session.lost { tr!(self, " (lost)", "（已丢失）") } else { String::new() }
        };
        let mut lines =
            vec![bound.map_or_else(|| self.no_session_yet(), |bound| describe(bound, tr!(self, " ← now", " ← 当前")))];
        lines.extend(past.iter().map(|session| describe(session, lost(session))));
        lines.extend((!past.is_empty()).then(|| format!("\n{}", self.usage_of(CommandName::Resume))));
        lines.join("\n")
    }
}

/// As in `claude (sonnet)`.
pub(super) fn provider_and_model(provider: &str, model: &str) -> String {
    if model.is_empty() { provider.to_owned() } else { format!("{provider} ({model})") }
}
