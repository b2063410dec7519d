//! Pairing, budgets, and what admins are told.

use super::words::{Words, bullets, escape_markdown, plural, tr};
use crate::model::{Limit, Sender, snippet};
use crate::store::Guest;
use crate::text::for_model;

fn named(Guest { name, id, channel, .. }: &Guest) -> String {
    format!("{} ({channel} {id})", snippet(name, 64))
}

impl Words {
    pub fn pairing_offer(self, id: &str, code: &str) -> String {
        tr!(
            self,
            "This bot is private. Your id is {id}, and your pairing code is {code}. Its admin can let you in with that code, within an hour.",
            "这是私有机器人。你的 ID 是 {id}，配对码是 {code}。管理员可在一小时内凭此码批准你使用。"
        )
    }

    pub fn pairing_request(self, guest: &Guest) -> String {
        let (who, code) = (named(guest), &guest.code);
        tr!(
            self,
            "👋 {who} asks to use this bot, with the code {code}. Anyone can pick any name, so check the code with them. They could have the agent read its workspace.",
            "👋 {who} 申请使用本机器人，配对码 {code}。名字可以随意填写，请与本人核对配对码。批准后对方可让智能体读取工作目录。"
        )
    }

    pub fn pairing_labels(self) -> (String, String) {
        (tr!(self, "Let in", "批准"), tr!(self, "Refuse", "拒绝"))
    }

    pub fn pairing_listing(self, waiting: &[Guest], paired: &[Guest]) -> String {
        let list = |lines: Vec<String>| if lines.is_empty() { tr!(self, " nobody", "无") } else { lines.concat() };
        let waiting = list(waiting.iter().map(|guest| format!("\n• {} {}", guest.code, named(guest))).collect());
        let paired = list(paired.iter().map(|guest| format!("\n• {}", named(guest))).collect());
        tr!(
            self,
            "Waiting:{waiting}\nPaired:{paired}\n\n/pair CODE lets someone in, /pair deny CODE refuses, and /pair revoke ID shuts them out again.",
            "等待批准：{waiting}\n已配对：{paired}\n\n/pair 配对码 批准，/pair deny 配对码 拒绝，/pair revoke ID 撤销。"
        )
    }

    pub fn paired(self, guest: &Guest) -> String {
        let who = named(guest);
        tr!(self, "✅ {who} is now a member.", "✅ {who} 已成为成员。")
    }

    pub fn shut_out(self, guest: &Guest) -> String {
        let who = named(guest);
        tr!(self, "{who} has no access.", "{who} 没有使用权。")
    }

    pub fn still_allowed(self, guest: &Guest) -> String {
        let who = named(guest);
        tr!(
            self,
            "{who} still has access, by the config's allow list; take them out there.",
            "{who} 仍在配置的 allow 中，依然可以使用；请在配置中移除。"
        )
    }

    pub fn edit_adds_admins(self, ids: &[String]) -> String {
        let ids = bullets(ids);
        tr!(
            self,
            "ℹ️ An edit of the config has made these admins here:{ids}",
            "ℹ️ 配置修改后，以下成员成为这里的管理员：{ids}"
        )
    }

    pub fn let_in(self) -> String {
        tr!(
            self,
            "✅ An admin has let you in. What you wrote before was not kept, so send it again.",
            "✅ 管理员已批准你使用。之前的消息没有保存，请重新发送。"
        )
    }

    pub fn no_such_code(self) -> String {
        tr!(
            self,
            "That pairing code is unknown, used or over an hour old; the person gets a new one by writing again.",
            "该配对码不存在、已使用或已超过一小时；对方再次发消息即可获得新的配对码。"
        )
    }

    pub fn not_paired(self, matches: usize) -> String {
        if matches > 1 {
            return tr!(
                self,
                "That id is paired on several channels; write it as CHANNEL:ID.",
                "该 ID 在多个渠道配对过，请写成 渠道:ID。"
            );
        }
        tr!(
            self,
            "Nobody is paired under that id. Someone in the config's allow list is taken out there.",
            "没有以该 ID 配对的成员。配置文件 allow 中的成员需在配置中移除。"
        )
    }

    pub fn only_admins(self) -> String {
        tr!(self, "Only an admin can do that.", "只有管理员可以执行此操作。")
    }

    pub fn only_admins_change_folders(self) -> String {
        tr!(self, "Only an admin can change the folder.", "只有管理员可以更改工作目录。")
    }

    /// Markdown, as `request` is.
    pub fn on_behalf_of(self, sender: &Sender, request: &str) -> String {
        let who = escape_markdown(&for_model::speaker(sender));
        tr!(self, "In the chat of {who}:\n\n{request}", "来自 {who} 的聊天：\n\n{request}")
    }

    pub fn admins_asked(self, reached: bool) -> String {
        match reached {
            true => tr!(self, "That needs an admin, so they have been asked.", "该请求需要管理员批准，已通知管理员。"),
            false => tr!(
                self,
                "That needs an admin, and none has a chat with this bot. One can answer on the web page.",
                "该请求需要管理员批准，但还没有管理员与本机器人聊过。管理员可在网页上处理。"
            ),
        }
    }

    pub fn for_usage(self) -> String {
        tr!(
            self,
            "Write /for, the chat or #task that the request came from, then /approve, /deny or /answer.",
            "请写 /for，加上请求来源的聊天或 #任务编号，再加 /approve、/deny 或 /answer。"
        )
    }

    pub fn no_such_chat(self) -> String {
        tr!(self, "There is no such chat here.", "没有这个聊天。")
    }

    pub fn over_budget(self, personal: bool, limit: Limit, reset: &str) -> String {
        let whose = if personal { tr!(self, "your", "你") } else { tr!(self, "this chat's", "本聊天") };
        let limit = match limit {
            Limit::Turns(turns) => {
                let s = plural(turns);
                tr!(self, "{turns} turn{s}", "{turns} 轮")
            }
            Limit::Tokens(tokens) => tr!(self, "{tokens} tokens", "{tokens} 词元"),
            Limit::Cost(dollars) => format!("${dollars}"),
        };
        tr!(
            self,
            "🚫 Not sent: {whose} budget of {limit} a day is used up. It resets at {reset}.",
            "🚫 未发送：{whose}每天 {limit}的额度已用完，将于 {reset}重置。"
        )
    }

    pub fn kept_for_later(self, texts: &[String]) -> String {
        let list = bullets(texts);
        tr!(self, "Kept for later:{list}", "已保留，稍后可继续：{list}")
    }

    pub fn edit_refused(self, why: &str) -> String {
        tr!(
            self,
            "⚠️ An edit of the config was refused, and the last good one keeps serving.\n{why}",
            "⚠️ 配置修改被拒绝，仍在使用上一份有效配置。\n{why}"
        )
    }

    pub fn edit_needs_restart(self) -> String {
        tr!(
            self,
            "⚠️ The change of data_dir or listen needs a restart, and moves no data. The rest of the edit applies now.",
            "⚠️ data_dir 或 listen 的修改需要重启才能生效，且不会迁移数据；其余修改已生效。"
        )
    }

    pub fn edit_shuts_out(self, channel: &str) -> String {
        tr!(
            self,
            "⚠️ After an edit of the config you are no longer an admin here. If that is a slip, look at allow and admins under [channels.{channel}].",
            "⚠️ 配置修改后，你不再是这里的管理员。如果是误操作，请检查 [channels.{channel}] 的 allow 和 admins。"
        )
    }
}
