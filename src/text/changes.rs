//! What a turn has changed, and taking that back.

use super::words::{Words, bullets, join, plural, tr};
use crate::model::{ChangeNotice, NoSnapshot, Restoration, Tally};

impl Words {
    pub(super) fn change_notice(self, notice: &ChangeNotice) -> String {
        let prefix = self.command_prefix();
        match notice {
            ChangeNotice::TurnChanged { tally } => format!("📝 {}", self.tally(*tally)),
            ChangeNotice::SnapshotFailed { why } => tr!(
                self,
                "⚠️ The folder could not be saved ({why}), so {prefix}/undo cannot put its files back.",
                "⚠️ 无法为工作目录保存快照（{why}），因此 {prefix}/undo 无法还原文件。"
            ),
            ChangeNotice::Undone { turns, redone, label, files, forgets } => {
                let (later, s) = (turns.len().saturating_sub(1), plural(turns.len().saturating_sub(1)));
                let label = if label.is_empty() {
                    &tr!(self, "the agent's own turn", "智能体自行开始的一轮")
                } else {
                    label
                };
                let title = match redone {
                    true => tr!(self, "↪️ Redone: “{label}”", "↪️ 已恢复：“{label}”"),
                    false => tr!(self, "↩️ Undone: “{label}”", "↩️ 已撤销：“{label}”"),
                };
                let later = (later > 0).then(|| tr!(self, ", and {later} later turn{s}", "，以及其后的 {later} 轮"));
                let files = match files {
                    None => tr!(self, "It had changed no files.", "这一轮没有改动文件。"),
                    Some(Ok(restoration)) => self.restoration(restoration, *redone),
                    Some(Err(why)) => {
                        let why = self.no_snapshot(why);
                        tr!(self, "⚠️ The files stay as they are: {why}", "⚠️ 文件保持不变：{why}")
                    }
                };
                let memory = match (redone, forgets) {
                    (true, _) => tr!(self, "The agent remembers it.", "智能体会记得这一轮。"),
                    (false, true) => tr!(self, "The agent forgets it.", "智能体会忘记这一轮。"),
                    (false, false) => tr!(
                        self,
                        "The agent cannot forget it, and is told with your next message.",
                        "智能体无法忘记这一轮，会在你的下一条消息中得知它已撤销。"
                    ),
                };
                format!("{title}{}\n{files}\n{memory}", later.unwrap_or_default())
            }
            ChangeNotice::NothingToUndo => {
                tr!(self, "This session has no turn that can be undone.", "本会话没有可以撤销的任务。")
            }
            ChangeNotice::NothingToRedo => tr!(
                self,
                "There is nothing to redo. An undo can be taken back until the next turn.",
                "没有可以恢复的内容。撤销只能在下一轮任务开始前恢复。"
            ),
            ChangeNotice::NotYoursToUndo => tr!(
                self,
                "Only an admin can undo that. You can undo your own last turn, if nobody else wrote in it.",
                "只有管理员可以撤销。你只能撤销自己的上一轮任务，且其中没有他人的消息。"
            ),
            ChangeNotice::ReadOnly => tr!(
                self,
                "This chat is read-only, so nothing was done. An admin changes that with /permissions.",
                "本聊天为只读，未执行任何操作。管理员可用 /permissions 修改。"
            ),
            ChangeNotice::UndoLaterFirst => tr!(
                self,
                "A later turn may have changed files too, so nothing was done. {prefix}/undo takes back one turn at a time.",
                "之后的任务也可能改动过文件，未执行任何操作。{prefix}/undo 每次撤销最近的一轮。"
            ),
            ChangeNotice::InAnotherSession { id } => tr!(
                self,
                "That turn was in session {id}, so nothing was done. Send /resume {id} first.",
                "这一轮属于会话 {id}，未执行任何操作。请先发送 /resume {id}。"
            ),
            ChangeNotice::StillRestoring => tr!(
                self,
                "Files are still being put back, so nothing was done. Send that again in a moment.",
                "文件仍在还原中，未执行任何操作。请稍后再发一次。"
            ),
            ChangeNotice::NoChangesOfTurn { why: None } => {
                tr!(self, "No turn of late has changed a file in this session.", "本会话最近的任务没有改动文件。")
            }
            ChangeNotice::NoChangesOfTurn { why: Some(why) } => {
                let why = self.no_snapshot(why);
                tr!(self, "What that turn changed is not known: {why}", "无法得知这一轮的改动：{why}")
            }
        }
    }

    fn tally(self, Tally { files, added, removed }: Tally) -> String {
        let s = plural(files);
        tr!(self, "{files} file{s}, +{added} −{removed}", "{files} 个文件，+{added} −{removed}")
    }

    fn restoration(
        self,
        Restoration { restored, kept, out_of_reach, head_moved }: &Restoration,
        redone: bool,
    ) -> String {
        let (s, kept_list, missed) = (plural(*restored), bullets(kept), bullets(out_of_reach));
        let count = match redone {
            true => tr!(self, "{restored} file{s} changed again.", "已重新改动 {restored} 个文件。"),
            false => tr!(
                self,
                "{restored} file{s} put back. What git ignores, and all outside the folder, stays as it is.",
                "已还原 {restored} 个文件。git 忽略的文件和工作目录之外的内容保持不变。"
            ),
        };
        join(
            "\n",
            [
                Some(count),
                (!kept.is_empty()).then(|| {
                    tr!(
                        self,
                        "⚠️ Changed since, and so left alone:{kept_list}",
                        "⚠️ 以下文件之后又被改动，未作处理：{kept_list}"
                    )
                }),
                (!out_of_reach.is_empty()).then(|| {
                    tr!(
                        self,
                        "⚠️ Left as they are, since they cannot be restored safely:{missed}",
                        "⚠️ 以下文件无法安全还原，保持现状：{missed}"
                    )
                }),
                (*head_moved && !redone).then(|| {
                    tr!(
                        self,
                        "⚠️ The turn made a commit or changed the branch, and that stays.",
                        "⚠️ 这一轮产生过提交或切换过分支，这些不会撤销。"
                    )
                }),
            ],
        )
    }

    fn no_snapshot(self, why: &NoSnapshot) -> String {
        match why {
            NoSnapshot::NoRepository => tr!(self, "the folder is no git repository.", "工作目录不是 git 仓库。"),
            NoSnapshot::CutOff => tr!(
                self,
                "the gateway was down when the turn ended. /diff shows what is uncommitted.",
                "这一轮结束时网关未在运行。可用 /diff 查看未提交的改动。"
            ),
            NoSnapshot::Pruned => tr!(self, "snapshots are kept for a week.", "快照只保留一周。"),
            NoSnapshot::Failed(why) => tr!(self, "git failed ({why}).", "git 出错（{why}）。"),
        }
    }
}
