//! The labels of buttons.

use super::words::{Words, tr};
use crate::model::Label;

impl Words {
    pub fn label(self, label: &Label) -> String {
        match label {
            Label::Text(text) => text.clone(),
            Label::Allow => tr!(self, "Allow", "允许"),
            Label::AlwaysAllow => tr!(self, "Always allow", "始终允许"),
            Label::Deny => tr!(self, "Deny", "拒绝"),
            Label::RunQueue => tr!(self, "Run the queue", "运行队列"),
            Label::DropQueue => tr!(self, "Drop the queue", "丢弃队列"),
            Label::LetIn => tr!(self, "Let in", "批准"),
            Label::Refuse => tr!(self, "Refuse", "拒绝"),
            Label::Done => tr!(self, "Done", "完成"),
            Label::Stop => tr!(self, "Stop", "停止"),
            Label::Retry => tr!(self, "Retry", "重试"),
            Label::Continue => tr!(self, "Continue", "继续"),
            Label::QueueIt => tr!(self, "Queue it", "加入队列"),
            Label::SteerItem { place } => tr!(self, "Steer {place} now", "立即补充 {place}"),
            Label::DropItem { place } => tr!(self, "Drop {place}", "丢弃 {place}"),
            Label::Diff => tr!(self, "Diff", "查看改动"),
            Label::Undo => tr!(self, "Undo", "撤销"),
            Label::Redo => tr!(self, "Redo", "恢复"),
            Label::PreviousPage => tr!(self, "◀ Back", "◀ 上一页"),
            Label::NextPage => tr!(self, "Next ▶", "下一页 ▶"),
            Label::Commit => tr!(self, "Commit", "提交"),
            Label::Cancel => tr!(self, "Cancel", "取消"),
            Label::Accept => tr!(self, "Accept", "接受"),
            Label::Revise => tr!(self, "Revise", "修改"),
            Label::ContinueThen => tr!(self, "Continue then", "届时继续"),
            Label::ContinueLater => tr!(self, "Continue later", "稍后继续"),
            Label::ContinueOn { provider } => tr!(self, "Continue on {provider}", "改用 {provider} 继续"),
            Label::Compact => tr!(self, "Compact", "压缩上下文"),
            Label::TopUp => tr!(self, "Top up by half", "追加一半额度"),
            Label::Remove { who } => tr!(self, "Remove {who}", "移除 {who}"),
            Label::EndTheirTurn => tr!(self, "End it and start afresh", "结束并开始新会话"),
            Label::Older => tr!(self, "Older", "更早的"),
            Label::Carry => tr!(self, "Bring the context along", "带上之前的上下文"),
            Label::Resume { session: id, title } => tr!(self, "Resume {id}: {title}", "回到 {id}：{title}"),
            Label::StopTask { number } => tr!(self, "Stop task {number}", "停止任务 {number}"),
            Label::CancelSchedule { number } => tr!(self, "Cancel {number}", "取消 {number}"),
        }
    }
}
