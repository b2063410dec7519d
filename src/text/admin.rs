//! Pairing, and what admins are told of edits to the config.

use super::words::{Words, bullets, tr};
use crate::model::{AdminNotice, Guest, snippet};

impl Words {
    pub(super) fn admin_notice(self, notice: &AdminNotice) -> String {
        match notice {
            AdminNotice::Stranger { id, channel } => {
                tr!(
                    self,
                    "This bot is private. Your id is {id}; to let you in, its admin adds that to allow under [channels.{channel}].",
                    "这是私有机器人。你的 ID 是 {id}；管理员把它加入 [channels.{channel}] 的 allow 后你就可以使用了。"
                )
            }
            AdminNotice::UnlistedGroup { id, channel } => {
                tr!(
                    self,
                    "I do not answer in this group yet. Its id is {id}; an admin adds that to groups under [channels.{channel}].",
                    "我还不能在本群回答。本群的 ID 是 {id}；管理员把它加入 [channels.{channel}] 的 groups 后即可使用。"
                )
            }
            AdminNotice::PairingOffer { id, code } => {
                tr!(
                    self,
                    "This bot is private. Your id is {id}, and your pairing code is {code}. Its admin can let you in with that code, within an hour.",
                    "这是私有机器人。你的 ID 是 {id}，配对码是 {code}。管理员可在一小时内凭此码批准你使用。"
                )
            }
            AdminNotice::PairingRequest { guest } => {
                let (who, code) = (named(guest), &guest.code);
                tr!(
                    self,
                    "👋 {who} asks to use this bot, with the code {code}. Anyone can pick any name, so check the code with them. They could have the agent read its workspace.",
                    "👋 {who} 申请使用本机器人，配对码 {code}。名字可以随意填写，请与本人核对配对码。批准后对方可让智能体读取工作目录。"
                )
            }
            AdminNotice::PairingListing { waiting, paired } => {
                let list =
                    |lines: Vec<String>| if lines.is_empty() { tr!(self, " nobody", "无") } else { lines.concat() };
                let waiting =
                    list(waiting.iter().map(|guest| format!("\n• {} {}", guest.code, named(guest))).collect());
                let paired = list(paired.iter().map(|guest| format!("\n• {}", named(guest))).collect());
                tr!(
                    self,
                    "Waiting:{waiting}\nPaired:{paired}\n\n/pair CODE lets someone in, /pair deny CODE refuses, and /pair revoke ID shuts them out again.",
                    "等待批准：{waiting}\n已配对：{paired}\n\n/pair 配对码 批准，/pair deny 配对码 拒绝，/pair revoke ID 撤销。"
                )
            }
            AdminNotice::Paired { guest } => {
                let who = named(guest);
                tr!(self, "✅ {who} is now a member.", "✅ {who} 已成为成员。")
            }
            AdminNotice::ShutOut { guest } => {
                let who = named(guest);
                tr!(self, "{who} has no access.", "{who} 没有使用权。")
            }
            AdminNotice::StillAllowed { guest } => {
                let who = named(guest);
                tr!(
                    self,
                    "{who} still has access, by the config's allow list; take them out there.",
                    "{who} 仍在配置的 allow 中，依然可以使用；请在配置中移除。"
                )
            }
            AdminNotice::LetIn => {
                tr!(
                    self,
                    "✅ An admin has let you in. What you wrote before was not kept, so send it again.",
                    "✅ 管理员已批准你使用。之前的消息没有保存，请重新发送。"
                )
            }
            AdminNotice::NoSuchCode => {
                tr!(
                    self,
                    "That pairing code is unknown, used or over an hour old; the person gets a new one by writing again.",
                    "该配对码不存在、已使用或已超过一小时；对方再次发消息即可获得新的配对码。"
                )
            }
            AdminNotice::NotPaired { matches } => {
                if *matches > 1 {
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
            AdminNotice::EditAddsAdmins { ids } => {
                let ids = bullets(ids);
                tr!(
                    self,
                    "ℹ️ An edit of the config has made these admins here:{ids}",
                    "ℹ️ 配置修改后，以下成员成为这里的管理员：{ids}"
                )
            }
            AdminNotice::EditRefused { why } => {
                tr!(
                    self,
                    "⚠️ An edit of the config was refused, and the last good one keeps serving.\n{why}",
                    "⚠️ 配置修改被拒绝，仍在使用上一份有效配置。\n{why}"
                )
            }
            AdminNotice::EditNeedsRestart => {
                tr!(
                    self,
                    "⚠️ The change of data_dir, listen or the database needs a restart, and moves no data. The rest of the edit applies now.",
                    "⚠️ data_dir、listen 或数据库的修改需要重启才能生效，且不会迁移数据；其余修改已生效。"
                )
            }
            AdminNotice::EditShutsOut { channel } => {
                tr!(
                    self,
                    "⚠️ After an edit of the config you are no longer an admin here. If that is a mistake, look at allow and admins under [channels.{channel}].",
                    "⚠️ 配置修改后，你不再是这里的管理员。如果是误操作，请检查 [channels.{channel}] 的 allow 和 admins。"
                )
            }
        }
    }
}

fn named(Guest { name, id, channel, .. }: &Guest) -> String {
    format!("{} ({channel} {id})", snippet(name, 64))
}
