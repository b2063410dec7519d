//! What admins are told of a team. All of it is plain text, so that no name can pass for anything else.

use jiff::SignedDuration;

use super::words::{Words, join, name_of, speaker, tr};
use crate::model::{
    Actor, BudgetLeft, Colleague, ConversationId, Grouping, MessageFate, Overview, Rank, Running, TeamNotice, Trace,
    UsageRow, snippet,
};

/// Of one list.
const MOST_LINES: usize = 30;

fn list(title: String, lines: impl ExactSizeIterator<Item = String>) -> Option<String> {
    let (count, more) = (lines.len(), lines.len().saturating_sub(MOST_LINES));
    let lines = lines.take(MOST_LINES).chain((more > 0).then(|| format!("… +{more}")));
    (count > 0).then(|| lines.fold(title, |text, line| format!("{text}\n• {line}")))
}

impl Words {
    pub(super) fn team_notice(self, notice: &TeamNotice) -> String {
        match notice {
            TeamNotice::Usage { days, groups } => {
                let all = groups.iter().take(1).flat_map(|(_, rows)| rows);
                let (total, estimated) =
                    (self.totals(&all.clone().map(|row| row.totals).sum()), all.map(|row| row.estimated).sum::<u64>());
                let estimated = (estimated > 0).then(|| {
                    tr!(
                        self,
                        "Turns that were cut off, and whose tokens are estimated: {estimated}.",
                        "其中 {estimated} 轮被中断，词元数为估算值。"
                    )
                });
                let groups = groups
                    .iter()
                    .filter_map(|(by, rows)| list(self.grouping(*by), rows.iter().map(|row| self.usage_row(row))));
                let title = tr!(self, "📊 The last {days} days: {total}", "📊 最近 {days} 天：{total}");
                [title].into_iter().chain(groups).chain(estimated).collect::<Vec<_>>().join("\n\n")
            }
            TeamNotice::RunningLow { who, left } => {
                let (name, how) = (name_of(who), || tr!(self, "/usage shows what is left.", "/usage 可查看剩余额度。"));
                let left = left.as_ref().map_or_else(how, |left| self.budget_left(left));
                tr!(self, "⚠️ {name}, a budget is 80% used.\n{left}", "⚠️ {name}，额度已用掉 80%。\n{left}")
            }
            TeamNotice::RanOut { who, chat, budget } => {
                let whose = if budget.personal { speaker(who) } else { chat.to_string() };
                let (limit, reset) = (self.limit_for(budget.limit, budget.period), self.moment(&budget.resets));
                tr!(
                    self,
                    "💸 {whose} has used up a budget of {limit}. It resets at {reset}.",
                    "💸 {whose} 已用完{limit}的额度，将于 {reset}重置。"
                )
            }
            TeamNotice::ToppedUp { whose, limits, period } => {
                let limits = limits.iter().map(|limit| self.limit_for(*limit, *period)).collect::<Vec<_>>().join(", ");
                tr!(
                    self,
                    "✅ The budget of {whose} is {limits}, until it resets. /queue run sends messages that it has held.",
                    "✅ {whose} 的额度已增至{limits}，直到下次重置。被暂停的消息可用 /queue run 继续。"
                )
            }
            TeamNotice::MayGoOn { whose } => tr!(
                self,
                "✅ The budget of {whose} has been topped up. /queue run sends messages that it has held.",
                "✅ {whose} 的额度已追加。被暂停的消息可用 /queue run 继续。"
            ),
            TeamNotice::NoAccess { who } => {
                let who = speaker(who);
                tr!(self, "{who} has no access, so nothing was changed.", "{who} 没有使用权，未做任何更改。")
            }
            TeamNotice::NoBudget { whose } => {
                tr!(self, "{whose} has no budget to top up.", "{whose} 没有设置额度，无需追加。")
            }
            TeamNotice::Overview { overview } => self.overview(overview),
            TeamNotice::People { people, more } => {
                let line = |Colleague { id, name, rank, last_use }: &Colleague| {
                    let who = speaker(&Actor::Person { id: id.clone(), name: name.clone() });
                    let last = match last_use.map(|age| self.duration(age)) {
                        Some(age) => tr!(self, "last use {age} ago", "{age}前使用"),
                        None => tr!(self, "no use on record", "没有使用记录"),
                    };
                    format!("\n• {who}: {}, {last}", self.rank(*rank))
                };
                let more = (*more > 0).then(|| format!("\n… +{more}"));
                [tr!(self, "👥 With access:", "👥 有使用权的人：")]
                    .into_iter()
                    .chain(people.iter().map(line))
                    .chain(more)
                    .collect()
            }
            TeamNotice::ReallyRemove { who } => {
                let who = speaker(who);
                tr!(
                    self,
                    "Remove {who}? Their running turns and open requests end.",
                    "确定移除 {who}？其正在运行的任务和待处理的请求都会结束。"
                )
            }
            TeamNotice::Removed { who } => {
                let who = speaker(who);
                tr!(self, "✅ {who} no longer has access.", "✅ {who} 已没有使用权。")
            }
            TeamNotice::RemoveByHand { who, why } => {
                let who = speaker(who);
                tr!(
                    self,
                    "⚠️ {who} still has access ({why}). Take them out of allow by hand.",
                    "⚠️ {who} 仍有使用权（{why}）。请手动将其从 allow 中删除。"
                )
            }
            TeamNotice::NotYourself => {
                tr!(
                    self,
                    "You cannot remove yourself here; edit the config for that.",
                    "不能在这里移除自己，请修改配置文件。"
                )
            }
            TeamNotice::WhoIsThat { typed, candidates } => {
                let several =
                    tr!(self, "“{typed}” could be any of these, so give the id:", "“{typed}”对应多个人，请改用 ID：");
                list(several, candidates.iter().map(speaker)).unwrap_or_else(|| {
                    tr!(
                        self,
                        "Nobody is known as “{typed}”. If they have written, the platform has not passed it on, or it was in a group and not to the bot.",
                        "没有找到“{typed}”。如果对方确实发过消息，可能是平台没有转交，或消息发在群里且没有 @ 机器人。"
                    )
                })
            }
            TeamNotice::Why { who, rank, traces } => {
                let (who, rank) = (speaker(who), self.rank(*rank));
                let line = |(age, Trace { chat, fate, times, .. }): &(SignedDuration, Trace)| {
                    let (age, fate) = (self.duration(*age), self.message_fate(fate));
                    let times = if *times > 1 { format!(" (×{times})") } else { String::new() };
                    tr!(self, "{age} ago, in {chat}: {fate}{times}", "{age}前，{chat}：{fate}{times}")
                };
                let title = tr!(self, "🔎 {who} ({rank}), newest first:", "🔎 {who}（{rank}），从新到旧：");
                list(title, traces.iter().map(line)).unwrap_or_else(|| {
                    tr!(self, "🔎 No message of {who} ({rank}) is on record.", "🔎 没有 {who}（{rank}）的消息记录。")
                })
            }
            TeamNotice::RemovedPersonWrote { who, chat } => {
                let who = speaker(who);
                tr!(
                    self,
                    "🚪 {who} had been removed, and has written again, in {chat}.",
                    "🚪 {who} 此前已被移除，现在又在 {chat} 中发来消息。"
                )
            }
            TeamNotice::LoginLapsed { provider } => tr!(
                self,
                "🔑 The login or key of {provider} has lapsed, so its turns fail. Log in again on its machine, or fix the key.",
                "🔑 {provider} 的登录或密钥已失效，任务都会失败。请在其所在的机器上重新登录，或更正密钥。"
            ),
            TeamNotice::CannotDeliver { chat } => tr!(
                self,
                "📭 An answer could not be delivered to {chat}. /admin lists all such chats, and you are not told of more today.",
                "📭 有一条回答无法送达 {chat}。/admin 可查看全部，今天不再重复提醒。"
            ),
            TeamNotice::ChannelDown { channel, why } => {
                tr!(
                    self,
                    "📡 The channel {channel} has been down for minutes ({why}). Its answers wait.",
                    "📡 渠道 {channel} 已中断数分钟（{why}），其回答正在等待发送。"
                )
            }
            TeamNotice::Mentions { in_group: false, .. } => {
                tr!(
                    self,
                    "That is for a group or a topic. Here no message needs a mention.",
                    "该设置仅用于群或话题，这里的消息无需 @ 机器人。"
                )
            }
            TeamNotice::Mentions { needed: true, .. } => tr!(
                self,
                "Here I answer mentions, replies and commands. An admin changes that with /mentions off.",
                "在这里，我只回应 @ 我、回复我的消息和命令。管理员可用 /mentions off 修改。"
            ),
            TeamNotice::Mentions { needed: false, .. } => tr!(
                self,
                "Here I answer every message of an allowed person, if the platform passes it on, unless it begins with someone else's @name. /mentions on ends that. Each topic has its own setting.",
                "在这里，只要平台转交，我会回应有使用权的人发的每条消息（以 @ 其他人开头的除外）。发送 /mentions on 可恢复。每个话题需单独设置。"
            ),
            TeamNotice::WouldEndTurn { of } => {
                let name = name_of(of);
                tr!(
                    self,
                    "That would end the running turn of {name}. If you mean it, write --yes after /new.",
                    "这会结束 {name} 正在运行的任务。如确定，请在 /new 后加上 --yes。"
                )
            }
            TeamNotice::QueuedForRestart { place } => tr!(
                self,
                "⏳ Queued, number {place} in line: the gateway is about to restart, and runs it afterwards.",
                "⏳ 已排队，第 {place} 位：网关即将重启，之后会继续处理。"
            ),
        }
    }

    pub(super) fn drained(self) -> String {
        tr!(self, "🚧 The gateway is about to restart, so no new turn starts.", "🚧 网关即将重启，暂不开始新任务。")
    }

    pub(super) fn budget_left(self, BudgetLeft { personal, period, limits, resets }: &BudgetLeft) -> String {
        let amounts = limits.iter().map(|(limit, left)| {
            let (limit, left) = (self.limit_for(*limit, *period), self.limit(*left));
            tr!(self, "{left} of {limit}", "{left}（{limit}）")
        });
        let (amounts, resets) = (amounts.collect::<Vec<_>>().join(", "), self.resets(resets));
        match personal {
            true => tr!(self, "Left for you: {amounts}. {resets}", "你的剩余额度：{amounts}。{resets}"),
            false => tr!(self, "Left for this chat: {amounts}. {resets}", "本聊天的剩余额度：{amounts}。{resets}"),
        }
    }

    fn grouping(self, by: Grouping) -> String {
        match by {
            Grouping::Person => tr!(self, "By person", "按成员"),
            Grouping::Project => tr!(self, "By project", "按项目"),
            Grouping::Model => tr!(self, "By model", "按模型"),
        }
    }

    fn usage_row(self, UsageRow { key, name, totals, .. }: &UsageRow) -> String {
        let what = match (snippet(key, 100), snippet(name, 64)) {
            (key, _) if key.is_empty() => tr!(self, "not recorded", "未记录"),
            (key, name) if name.is_empty() => key,
            (key, name) => format!("{name} ({key})"),
        };
        format!("{what}: {}", self.totals(totals))
    }

    fn overview(self, overview: &Overview) -> String {
        let Overview { version, drained, running, queued, over_budget, channels, providers, undelivered } = overview;
        let counted = |(chat, count): &(ConversationId, usize)| format!("{chat}: {count}");
        let work = |Running { chat, actor, project, seconds, .. }: &Running| {
            format!(
                "{} · {chat} · 📁 {project} · {}",
                speaker(actor.principal()),
                self.duration(SignedDuration::from_secs(*seconds))
            )
        };
        let trouble = |(name, why): &(String, String)| format!("{name}: {}", snippet(why, 200));
        let (asking, working): (Vec<_>, Vec<_>) = running.iter().partition(|one| one.requests > 0);
        let lists = [
            list(tr!(self, "🔐 Waiting for a reply:", "🔐 等待回复："), asking.into_iter().map(work)),
            list(tr!(self, "⏳ Running:", "⏳ 正在运行："), working.into_iter().map(work)),
            list(tr!(self, "📥 Messages that wait for a turn:", "📥 等待处理的消息："), queued.iter().map(counted)),
            list(
                tr!(self, "💸 Last message refused, over budget:", "💸 最近一条消息因额度用完被拒："),
                over_budget.iter().map(speaker),
            ),
            list(tr!(self, "📡 Channels in trouble:", "📡 异常的渠道："), channels.iter().map(trouble)),
            list(tr!(self, "🔑 Providers in trouble:", "🔑 异常的提供方："), providers.iter().map(trouble)),
            list(
                tr!(
                    self,
                    "📭 Undelivered answers, which the web page can send again:",
                    "📭 未送达的回答（可在网页上重新发送）："
                ),
                undelivered.iter().map(counted),
            ),
        ];
        let lists = Some(join("\n\n", lists)).filter(|text| !text.is_empty());
        let calm = || tr!(self, "Nothing waits, runs or fails.", "没有等待、运行中或出错的事项。");
        join(
            "\n\n",
            [Some(format!("🛠 threadline {version}")), drained.then(|| self.drained()), lists.or_else(|| Some(calm()))],
        )
    }

    fn rank(self, rank: Rank) -> String {
        match rank {
            Rank::Stranger => tr!(self, "no access", "无使用权"),
            Rank::Member => tr!(self, "member", "成员"),
            Rank::Approver => tr!(self, "approver", "审批人"),
            Rank::Admin => tr!(self, "admin", "管理员"),
        }
    }

    fn message_fate(self, fate: &MessageFate) -> String {
        match fate {
            MessageFate::NotAllowed => tr!(self, "not allowed; they are not in allow", "无使用权，不在 allow 中"),
            MessageFate::GroupNotListed => tr!(self, "group not listed in groups", "该群不在 groups 中"),
            MessageFate::NoMention => tr!(self, "no mention of the bot", "没有 @ 机器人"),
            MessageFate::OverBudget => tr!(self, "over budget", "额度已用完"),
            MessageFate::Refused => tr!(self, "refused, and they were told why", "被拒绝，已告知原因"),
            MessageFate::Unusable => tr!(self, "empty, or of a kind that cannot be read", "内容为空或类型无法读取"),
            MessageFate::Command => tr!(self, "a command", "命令"),
            MessageFate::Queued => tr!(self, "queued", "排队中"),
            MessageFate::Held => tr!(self, "queued, and held until /queue run", "排队中，已暂停，需 /queue run"),
            MessageFate::Running => tr!(self, "running", "正在运行"),
            MessageFate::WaitingForApproval => tr!(self, "waiting for approval", "等待批准"),
            MessageFate::Stopped => tr!(self, "stopped", "已停止"),
            MessageFate::Failed => tr!(self, "failed", "失败"),
            MessageFate::CutOff => tr!(self, "cut off by a restart", "因重启而中断"),
            MessageFate::NotRun => {
                tr!(self, "dropped, or passed on to a task or a question", "已丢弃，或已转给任务或提问")
            }
            MessageFate::Sending => tr!(self, "answered, and not delivered yet", "已回答，尚未送达"),
            MessageFate::Undelivered => {
                tr!(self, "undelivered; the platform refused the answer", "未送达，平台拒绝了回答")
            }
            MessageFate::Answered => tr!(self, "answered", "已回答"),
        }
    }
}
