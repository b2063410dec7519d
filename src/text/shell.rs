//! `/run` and `/commit`.

use super::words::{Words, escape_markdown, fenced, join, tr};
use crate::model::{CommandEnd, MAX_COMMAND_MINUTES, ShellNotice, snippet};

impl Words {
    pub(super) fn shell_notice(self, notice: &ShellNotice) -> String {
        let prefix = self.command_prefix();
        match notice {
            ShellNotice::WouldCommit { project, branch, message, stat } => {
                let (project, branch) = (escape_markdown(project), escape_markdown(branch));
                let (message, stat) = (fenced("", message), fenced("", &stat.join("\n")));
                tr!(
                    self,
                    "**Commit this to {branch}, in {project}?**\n\n{stat}\n\nWith the message:\n\n{message}",
                    "**将以下改动提交到 {project} 的 {branch}？**\n\n{stat}\n\n提交说明：\n\n{message}"
                )
            }
            ShellNotice::ChangedSinceShown => tr!(
                self,
                "⚠️ The files or the branch have changed since you were shown them, so nothing was committed.",
                "⚠️ 文件或分支在展示之后又有变化，因此没有提交。"
            ),
            ShellNotice::NotCommitted => tr!(self, "Nothing was committed.", "没有提交任何内容。"),
            ShellNotice::StillRunning { line } => {
                tr!(
                    self,
                    "⏳ Still running: {line}\n{prefix}/stop ends it.",
                    "⏳ 仍在运行：{line}\n发送 {prefix}/stop 可结束。"
                )
            }
            ShellNotice::AlreadyRunning { line } => tr!(
                self,
                "“{line}” is still running, so nothing was done. Wait for it, or send {prefix}/stop.",
                "“{line}”仍在运行，未执行任何操作。请等待，或发送 {prefix}/stop。"
            ),
            ShellNotice::Ended { line, project, end, output, cut } => {
                let title = format!("{} · 📁 {project} · {}", snippet(line, 200), self.command_end(end));
                let failed = matches!(end, CommandEnd::Exited(code) if *code != 0);
                join(
                    "\n\n",
                    [
                        Some(format!("⌨️ {}", escape_markdown(&title))),
                        cut.then(|| tr!(self, "The end of its output:", "输出的末尾部分：")),
                        (!output.trim().is_empty()).then(|| fenced("", output)),
                        (failed && line.contains(['“', '”', '‘', '’', '—'])).then(|| {
                            tr!(
                                self,
                                "It has a curly quote or a long dash, which phones put in for straight quotes and two hyphens.",
                                "命令中有弯引号或长破折号，手机常会把直引号和两个连字符自动替换成它们。"
                            )
                        }),
                    ],
                )
            }
        }
    }

    pub(super) fn command_end(self, end: &CommandEnd) -> String {
        match end {
            CommandEnd::Exited(0) => tr!(self, "✅ done", "✅ 完成"),
            CommandEnd::Exited(code) => tr!(self, "❌ failed with exit code {code}", "❌ 失败，退出码 {code}"),
            CommandEnd::Stopped => tr!(self, "⏹ stopped", "⏹ 已停止"),
            CommandEnd::TimedOut => {
                tr!(self, "⏹ stopped after {MAX_COMMAND_MINUTES} minutes", "⏹ 运行 {MAX_COMMAND_MINUTES} 分钟后被停止")
            }
            CommandEnd::CutOff => {
                tr!(
                    self,
                    "⚠️ cut off by a restart of the gateway, and may have run in part",
                    "⚠️ 因网关重启而中断，可能已执行了一部分"
                )
            }
            CommandEnd::ReadOnly => tr!(
                self,
                "🚫 not run: this chat is read-only, and the command is not known only to read. /permissions changes that",
                "🚫 未运行：本聊天为只读，而该命令无法确定为只读。可用 /permissions 修改"
            ),
            CommandEnd::Failed(why) => tr!(self, "⚠️ could not be run ({why})", "⚠️ 无法运行（{why}）"),
        }
    }
}
