//! The titles of the page's notifications.

use super::words::{Words, tr};

impl Words {
    pub fn needs_you(self, chat: &str) -> String {
        tr!(self, "Needs you: {chat}", "需要你处理：{chat}")
    }

    pub fn turn_ended(self, chat: &str, completed: bool) -> String {
        match completed {
            true => tr!(self, "Finished: {chat}", "已完成：{chat}"),
            false => tr!(self, "Did not finish: {chat}", "未完成：{chat}"),
        }
    }

    pub fn notifications_work(self) -> String {
        tr!(self, "Notifications work on this device.", "这台设备可以收到通知。")
    }
}
