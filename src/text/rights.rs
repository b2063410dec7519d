//! Who may do what, budgets, and what ends when a right does.

use super::words::{Words, bullets, join, name_of, plural, tr};
use crate::model::{Actor, Choice, Limit, OverBudget, Period, Rank, Right, RightsNotice, snippet};

impl Words {
    pub(super) fn rights_notice(self, notice: &RightsNotice) -> String {
        match notice {
            RightsNotice::Who { actor, rank } => {
                let rights = match rank {
                    Rank::Admin => tr!(
                        self,
                        "an admin: you may approve tools, loosen permissions, change folders and let people in",
                        "管理员，可以批准工具调用、放宽权限、更改目录和批准新成员"
                    ),
                    Rank::Approver => tr!(self, "a member who may approve tools", "成员，可以批准工具调用"),
                    Rank::Member | Rank::Stranger => {
                        tr!(self, "a member: an admin approves tools", "成员，工具调用需由管理员批准")
                    }
                };
                match actor.principal() {
                    Actor::Person { id, name } => {
                        let name = snippet(name, 64);
                        tr!(
                            self,
                            "{name}, your id is {id}. You are {rights}.",
                            "{name}，你的 ID 是 {id}。你是{rights}。"
                        )
                    }
                    _ => tr!(self, "You hold the API token, so you are {rights}.", "你持有 API 令牌，因此是{rights}。"),
                }
            }
            RightsNotice::NotPermitted { right } => match right {
                Right::Chat => tr!(self, "You no longer have access here.", "你已没有这里的使用权。"),
                Right::Approve => {
                    tr!(
                        self,
                        "Only an admin can answer the agent's requests. This one is still open.",
                        "只有管理员可以回复智能体的请求，该请求仍在等待。"
                    )
                }
                Right::Loosen => {
                    tr!(self, "Only an admin can loosen permissions.", "只有管理员可以放宽权限。")
                }
                Right::ChangeFolder => {
                    tr!(self, "Only an admin can change the folder.", "只有管理员可以更改工作目录。")
                }
                Right::ReplyElsewhere
                | Right::AgentCommands
                | Right::TerminalSessions
                | Right::CancelOthers
                | Right::ChangeFiles
                | Right::ManageTeam
                | Right::Pair => {
                    tr!(self, "Only an admin can do that.", "只有管理员可以执行此操作。")
                }
            },
            RightsNotice::LinkNotPermitted => {
                tr!(
                    self,
                    "Only an admin can move this session, since it is in a folder that an admin chose or came from a terminal.",
                    "该会话位于管理员选择的目录中，或来自终端，因此只有管理员可以移动它。"
                )
            }
            RightsNotice::OverBudget { budget, kept } => {
                let list = bullets(kept);
                join(
                    "\n",
                    [
                        Some(self.over_budget(budget)),
                        (!kept.is_empty()).then(|| tr!(self, "Kept for later:{list}", "已保留，稍后可继续：{list}")),
                    ],
                )
            }
            RightsNotice::DraftsDropped { texts } => {
                let list = bullets(texts);
                tr!(
                    self,
                    "⚠️ Dropped, since its sender is no longer allowed to run it:{list}",
                    "⚠️ 发送者已没有相应的权限，以下内容已丢弃：{list}"
                )
            }
            RightsNotice::TurnStopped { actor } => {
                let who = name_of(actor);
                tr!(
                    self,
                    "⏹ Stopped, since this turn ran for {who}, who no longer has access. The session is kept.",
                    "⏹ 该任务是为 {who} 运行的，而对方已没有使用权，因此已停止。会话已保留。"
                )
            }
            RightsNotice::SteerLapsed { actor } => {
                let (who, prefix) = (name_of(actor), self.command_prefix());
                tr!(
                    self,
                    "⏹ Stopped, since the agent was about to read a message from {who}, who no longer has access. {prefix}/continue picks the turn up without it.",
                    "⏹ 智能体即将读取 {who} 的消息，而对方已没有使用权，因此已停止。发送 {prefix}/continue 可跳过该消息继续。"
                )
            }
            RightsNotice::TurnTooLoose => {
                let prefix = self.command_prefix();
                tr!(
                    self,
                    "⏹ Stopped, since the agent would have gone on under permissions that have ended. {prefix}/continue picks it up under the new ones.",
                    "⏹ 智能体会继续沿用已失效的权限，因此任务已停止。发送 {prefix}/continue 可按新的权限继续。"
                )
            }
            RightsNotice::LooseningEnded { by, level } => {
                let (who, level) = (name_of(by), level.name());
                tr!(
                    self,
                    "🔒 Permissions here are back to {level}, since {who} loosened them and is no longer an admin.",
                    "🔒 {who} 曾放宽这里的权限，现已不是管理员，权限已恢复为 {level}。"
                )
            }
            RightsNotice::FolderEnded { by, folder } => {
                let (who, folder) = (name_of(by), folder.display());
                tr!(
                    self,
                    "🔒 This chat is back in {folder}, since {who} chose its folder and is no longer an admin. The next turn starts a new session, unless an admin chooses the old folder again with /cd.",
                    "🔒 本聊天的目录由 {who} 选择，而对方已不是管理员，目录已恢复为 {folder}。除非管理员用 /cd 重新选择原目录，否则下一轮任务将开始新会话。"
                )
            }
            RightsNotice::GrantsEnded { by } => {
                let who = name_of(by);
                tr!(
                    self,
                    "🔒 What {who} always allowed will be asked for again, since they may no longer approve.",
                    "🔒 {who} 已不能批准请求，其“始终允许”的操作将重新询问。"
                )
            }
        }
    }

    fn over_budget(self, budget: &OverBudget) -> String {
        let whose = if budget.personal { tr!(self, "your", "你") } else { tr!(self, "this chat's", "本聊天") };
        let (limit, reset) = (self.limit_for(budget.limit, budget.period), self.moment(&budget.resets));
        tr!(
            self,
            "🚫 Not sent: {whose} budget of {limit} is used up. It resets at {reset}.",
            "🚫 未发送：{whose}{limit}的额度已用完，将于 {reset}重置。"
        )
    }

    pub(super) fn limit_for(self, limit: Limit, period: Period) -> String {
        let limit = self.limit(limit);
        match period {
            Period::Day => tr!(self, "{limit} a day", "每天 {limit}"),
            Period::Month => tr!(self, "{limit} a month", "每月 {limit}"),
        }
    }

    pub(super) fn limit(self, limit: Limit) -> String {
        match limit {
            Limit::Turns(turns) => {
                let s = plural(turns);
                tr!(self, "{turns} turn{s}", "{turns} 轮")
            }
            Limit::Tokens(tokens) => tr!(self, "{tokens} tokens", "{tokens} 词元"),
            Limit::Cost(dollars) => format!("${}", (dollars * 1e4).round() / 1e4),
        }
    }
}
