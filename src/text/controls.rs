//! Models, effort, plans, the context and usage limits.

use super::words::{Words, join, tr};
use crate::model::{ControlNotice, Moment};

impl Words {
    pub(super) fn control_notice(self, notice: &ControlNotice) -> String {
        let prefix = self.command_prefix();
        match notice {
            ControlNotice::Models { provider, more: 0 } => {
                tr!(self, "The models of {provider}:", "{provider} 提供的模型：")
            }
            ControlNotice::Models { provider, more } => tr!(
                self,
                "The first models of {provider}. It has {more} more, which /model takes by name.",
                "{provider} 提供的部分模型。另有 {more} 个，可用 /model 加名称选择。"
            ),
            ControlNotice::NoCatalogue { provider, why } => {
                tr!(
                    self,
                    "⚠️ {provider} could not be asked what it offers ({why}).",
                    "⚠️ 无法获取 {provider} 的可选项（{why}）。"
                )
            }
            ControlNotice::ModelNotListed { provider, model, nearest } => {
                let hint = match nearest {
                    Some(nearest) => tr!(self, "Did you mean {nearest}?", "你是想用 {nearest} 吗？"),
                    None => tr!(self, "/model lists them.", "发送 /model 查看列表。"),
                };
                tr!(
                    self,
                    "⚠️ “{model}” is not among the models that {provider} lists, so the next turn may fail. {hint}",
                    "⚠️ {provider} 列出的模型中没有“{model}”，下一轮任务可能失败。{hint}"
                )
            }
            ControlNotice::Effort { level, changed } => {
                let level = level.clone().unwrap_or_else(|| tr!(self, "default", "默认"));
                match changed {
                    true => tr!(
                        self,
                        "⚙️ Effort: {level}, from the next turn on.",
                        "⚙️ 思考强度：{level}，从下一轮任务起生效。"
                    ),
                    false => tr!(
                        self,
                        "Effort: {level}. More takes longer and costs more.",
                        "思考强度：{level}。强度越高，耗时和费用越多。"
                    ),
                }
            }
            ControlNotice::NoEfforts { provider } => {
                tr!(
                    self,
                    "{provider} has no levels of effort for this model.",
                    "{provider} 的当前模型不支持设置思考强度。"
                )
            }
            ControlNotice::ContextNearlyFull { percent, can_compact } => {
                let advice = match can_compact {
                    true => {
                        tr!(self, "/compact shrinks it, and /new starts afresh.", "/compact 可压缩，/new 可重新开始。")
                    }
                    false => tr!(self, "/new starts afresh.", "/new 可重新开始。"),
                };
                tr!(self, "⚠️ The context is {percent}% full. {advice}", "⚠️ 上下文已用 {percent}%。{advice}")
            }
            ControlNotice::LimitIsNear { provider, percent, resets } => {
                let near = tr!(
                    self,
                    "⚠️ {provider} has used {percent}% of its usage limit.",
                    "⚠️ {provider} 已用掉用量上限的 {percent}%。"
                );
                join("\n", [Some(near), resets.as_ref().map(|at| self.resets(at))])
            }
            ControlNotice::Paused { until, is_guess } => {
                let until = self.moment(until);
                let when = match is_guess {
                    true => tr!(
                        self,
                        "⏸ It is not known when the limit resets, so the work is tried again at {until}.",
                        "⏸ 无法得知用量何时重置，将在 {until} 再试一次。"
                    ),
                    false => tr!(self, "⏸ The work goes on at {until}.", "⏸ 任务将在 {until} 继续。"),
                };
                tr!(
                    self,
                    "{when} New messages wait behind it. {prefix}/queue run tries now, and {prefix}/stop calls it off.",
                    "{when}新消息会排在其后。发送 {prefix}/queue run 立即尝试，{prefix}/stop 取消等待。"
                )
            }
            ControlNotice::PauseOver { provider } => {
                tr!(self, "▶️ The wait for {provider} is over.", "▶️ 对 {provider} 的等待已结束。")
            }
            ControlNotice::QueuedForLimit { place, until } => {
                let until = self.moment(until);
                tr!(
                    self,
                    "⏳ Queued, number {place} in line: the chat waits for the usage limit until {until}.",
                    "⏳ 已排队，第 {place} 位：正在等待用量重置，直到 {until}。"
                )
            }
            ControlNotice::NoLimitReached => {
                tr!(
                    self,
                    "No turn waits at a usage limit, so nothing was done.",
                    "没有因用量上限而中断的任务，未执行任何操作。"
                )
            }
            ControlNotice::CannotSwitch { provider, folder } => {
                let folder = folder.display();
                tr!(
                    self,
                    "{provider} cannot take over, since {folder} is outside its roots.",
                    "{provider} 无法接手，因为 {folder} 不在它的 roots 之内。"
                )
            }
            ControlNotice::Switched { provider, project, earlier } => tr!(
                self,
                "🔀 {provider} takes over in {project}, in a new session, with a recap and the message that failed. /resume {earlier} goes back.",
                "🔀 {provider} 已在 {project} 中以新会话接手，并带上了摘要和失败的那条消息。发送 /resume {earlier} 可返回。"
            ),
            ControlNotice::PlanReady => {
                tr!(self, "📋 That is the plan. Nothing has been changed yet.", "📋 以上是计划，目前没有改动任何内容。")
            }
            ControlNotice::NoOpenPlan => tr!(
                self,
                "No plan is waiting, so nothing was done. A plan waits until the next turn begins.",
                "没有待确认的计划，未执行任何操作。计划只保留到下一轮任务开始。"
            ),
            ControlNotice::HowToRevise => tr!(
                self,
                "What should change? Your next message revises the plan, and still nothing is written.",
                "需要怎样修改？你的下一条消息将用于修改计划，仍不会改动任何内容。"
            ),
        }
    }

    pub(super) fn resets(self, at: &Moment) -> String {
        let at = self.moment(at);
        tr!(self, "It resets at {at}.", "将在 {at} 重置。")
    }
}
