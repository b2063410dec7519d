//! A full disk, a database that is away, and damage to the store.

use super::words::{Words, tr};
use crate::model::{StoreNotice, StoreTrouble, megabytes};

impl Words {
    pub(super) fn store_notice(self, notice: &StoreNotice) -> String {
        match notice {
            StoreNotice::Paused { trouble: StoreTrouble::LowOnRoom { free, needed } } => {
                let (free, needed) = (megabytes(*free), megabytes(*needed));
                tr!(
                    self,
                    "⚠️ The gateway's disk is nearly full ({free} free), so it takes no new messages. It goes on by itself once {needed} are free.",
                    "⚠️ 网关的磁盘快满了（剩余 {free}），已暂停接收新消息。剩余空间达到 {needed} 后会自动恢复。"
                )
            }
            StoreNotice::Paused { trouble: StoreTrouble::CannotWrite { why } } => tr!(
                self,
                "⚠️ The gateway cannot write to its disk, so it takes no new messages. It goes on by itself once it can. The system says: {why}",
                "⚠️ 网关无法写入磁盘，已暂停接收新消息。可以写入后会自动恢复。系统提示：{why}"
            ),
            StoreNotice::Paused { trouble: StoreTrouble::NoDatabase { why } } => tr!(
                self,
                "⚠️ The gateway cannot use its database, so it takes no new messages. It goes on by itself once it can. The cause: {why}",
                "⚠️ 网关无法使用数据库，已暂停接收新消息。数据库恢复后会自动继续。原因：{why}"
            ),
            StoreNotice::TookOver { from } => tr!(
                self,
                "✅ Messages are taken again. The gateway on {from} had stopped, or lost its database.",
                "✅ 已恢复接收消息。{from} 上的网关曾停止运行或与数据库断开。"
            ),
            StoreNotice::Resumed => tr!(self, "✅ The gateway takes messages again.", "✅ 网关已恢复接收消息。"),
            StoreNotice::SendAgain { in_doubt: true } => tr!(
                self,
                "⚠️ Your message may not have been saved, because the gateway's storage is full or failing. If no answer comes, please send it again later.",
                "⚠️ 网关的存储已满或出现故障，你的消息可能没有保存。如果没有收到回答，请稍后重新发送。"
            ),
            StoreNotice::SendAgain { in_doubt: false } => tr!(
                self,
                "⚠️ Your message was not saved, because the gateway's storage is full or failing. Please send it again later.",
                "⚠️ 网关的存储已满或出现故障，你的消息没有保存。请稍后重新发送。"
            ),
            StoreNotice::Repaired { lost: 0, report, .. } => tr!(
                self,
                "⚠️ The gateway's store was damaged, and has been repaired. Nothing was lost, but check the drive. Details: {report}",
                "⚠️ 网关的存储曾损坏，现已修复。没有丢失数据，但请检查磁盘。详情：{report}"
            ),
            StoreNotice::Repaired { conversations, report, .. } => {
                let list: String = conversations.iter().map(|id| format!("\n• {id}")).collect();
                let among = if list.is_empty() {
                    list
                } else {
                    tr!(self, "\nAmong the chats affected:{list}", "\n受影响的对话包括：{list}")
                };
                tr!(
                    self,
                    "⚠️ The gateway's store was damaged, and some records are lost. The rest works. {report} lists what was lost.{among}",
                    "⚠️ 网关的存储损坏，部分记录已丢失，其余正常。丢失的内容见 {report}。{among}"
                )
            }
            StoreNotice::RecordsLost => tr!(
                self,
                "⚠️ Some stored records of this chat were damaged, and are lost. If you are missing an answer, ask again.",
                "⚠️ 本对话的部分记录已损坏并丢失。如果缺少某个回答，请重新提问。"
            ),
            StoreNotice::StateLost { session_kept: true } => tr!(
                self,
                "⚠️ Damage to the gateway's store took this chat's queue, schedules and list of tasks. The session is kept. Send again whatever was waiting.",
                "⚠️ 网关的存储损坏，本对话的队列、定时消息和后台任务列表已丢失。会话仍保留。请重新发送之前在等待的内容。"
            ),
            StoreNotice::StateLost { session_kept: false } => tr!(
                self,
                "⚠️ Damage to the gateway's store took this chat's session, settings, queue and schedules. Your next message starts a new session.",
                "⚠️ 网关的存储损坏，本对话的会话、设置、队列和定时消息已丢失。下一条消息将开始新会话。"
            ),
        }
    }
}
