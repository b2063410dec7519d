//! How a turn ended, when it did not simply answer.

use super::words::{Words, bullets, join, tr};
use crate::model::{Failure, JobLabel, MAX_STEPS, SessionId, SideKind, TurnNotice, Warning};

impl Words {
    pub(super) fn turn_notice(self, notice: &TurnNotice) -> String {
        let prefix = self.command_prefix();
        match notice {
            TurnNotice::Failed { provider, failure, not_run, held, resets } => {
                let list = bullets(not_run);
                let not_run =
                    (!not_run.is_empty()).then(|| tr!(self, "This has not run:{list}", "以下消息未运行：{list}"));
                let held = (*held > 0).then(|| {
                    tr!(
                        self,
                        "Messages held in the queue: {held}. {prefix}/queue run sends them.",
                        "队列中有 {held} 条消息已暂停，发送 {prefix}/queue run 可继续。"
                    )
                });
                join(
                    "\n",
                    [Some(self.failure(provider, failure)), resets.as_ref().map(|at| self.resets(at)), not_run, held],
                )
            }
            TurnNotice::Fault => self.failure("", &Failure::Internal),
            TurnNotice::Warning { warning } => self.warning(warning),
            TurnNotice::Silent { silence_timeout, activity } => {
                let (time, activity) = (self.duration(*silence_timeout), self.activity(activity));
                tr!(
                    self,
                    "⚠️ The agent made no progress for {time} ({activity}), so I stopped the turn; the session is kept, so {prefix}/retry or write on.",
                    "⚠️ 智能体已有 {time}没有进展（{activity}），任务已停止；会话已保留，可发送 {prefix}/retry 或继续对话。"
                )
            }
            TurnNotice::Stopped { held } => join(
                "\n",
                [Some(tr!(self, "⏹ Stopped. The session is kept.", "⏹ 已停止，会话已保留。")), self.held(*held)],
            ),
            TurnNotice::Exited { stopped, held } => {
                let released = tr!(
                    self,
                    "The agent is released. Your next message resumes this session.",
                    "智能体已释放。下一条消息会继续本会话。"
                );
                join("\n", [stopped.then(|| tr!(self, "⏹ Stopped.", "⏹ 已停止。")), Some(released), self.held(*held)])
            }
            TurnNotice::SideWorkStopped { jobs } => {
                let jobs = self.side_jobs(jobs);
                tr!(self, "⏹ Stopped what the agent ran in the background:{jobs}", "⏹ 已停止智能体的后台工作：{jobs}")
            }
            TurnNotice::SideWorkLost { jobs } => {
                let jobs = self.side_jobs(jobs);
                tr!(
                    self,
                    "⚠️ The agent was closed, as it is for a restart or a new session, model or permissions, and what it ran in the background ended with it:{jobs}",
                    "⚠️ 智能体已关闭（重启、新会话、更换模型或权限时会如此），其后台工作也随之终止：{jobs}"
                )
            }
            TurnNotice::SideWorkRevoked { jobs } => {
                let jobs = self.side_jobs(jobs);
                tr!(
                    self,
                    "⏹ Stopped this background work, because the access or permissions that it began with have ended:{jobs}",
                    "⏹ 以下后台工作启动时所依据的访问权或权限已失效，因此已停止：{jobs}"
                )
            }
            TurnNotice::SubAgentDone { name } => tr!(
                self,
                "🔧 The sub-agent “{name}” has finished. Ask the agent for its result.",
                "🔧 子智能体“{name}”已完成，可向智能体询问结果。"
            ),
            TurnNotice::BrokeReadOnly { what } => tr!(
                self,
                "⛔ This chat is read-only, but the agent did this without asking: {what}\nIt has been stopped. Files may have changed; /diff shows what. Only sandbox = true can hold this agent to read-only.",
                "⛔ 本聊天为只读，但智能体未经询问就执行了：{what}\n已将其停止。文件可能已被修改，发送 /diff 可查看。只有设置 sandbox = true 才能强制该智能体只读。"
            ),
            TurnNotice::Interrupted => {
                tr!(self, "⏹ Stopped the running turn for your message.", "⏹ 已停止当前任务，转而处理你的消息。")
            }
            TurnNotice::StoppedByAgent => {
                tr!(self, "⏹ The agent stopped the turn. The session is kept.", "⏹ 智能体停止了任务，会话已保留。")
            }
            TurnNotice::OutOfSteps => {
                tr!(
                    self,
                    "⚠️ The model went on calling tools after {MAX_STEPS} steps, so I stopped the turn; the session is kept.",
                    "⚠️ 模型在 {MAX_STEPS} 步之后仍在调用工具，任务已停止；会话已保留。"
                )
            }
            TurnNotice::NothingToStop { tasks_run } => {
                if *tasks_run {
                    return tr!(
                        self,
                        "No turn is running here. /tasks stops what runs in the background.",
                        "当前没有前台任务。发送 /tasks 可停止后台任务。"
                    );
                }
                tr!(self, "Nothing is running.", "当前没有任务在运行。")
            }
            TurnNotice::StopFirst => {
                tr!(
                    self,
                    "A turn is running. Wait for it, or {prefix}/stop it first.",
                    "有任务正在运行。请等待，或先发送 {prefix}/stop。"
                )
            }
            TurnNotice::NoAnswer => {
                tr!(self, "The turn ended with no answer in words.", "任务已结束，但没有文字回答。")
            }
            TurnNotice::Compacted => {
                tr!(self, "🗜 Compacted. The same session goes on from a summary.", "🗜 已压缩。本会话将基于摘要继续。")
            }
            TurnNotice::NothingToCompact => {
                tr!(self, "There is nothing to compact yet.", "还没有可压缩的内容。")
            }
            TurnNotice::NothingToRetry { pick_up } => match pick_up {
                true => tr!(self, "No turn of this session was cut off.", "本会话没有被中断的任务。"),
                false => tr!(self, "This session has no message to run again.", "本会话没有可重新运行的消息。"),
            },
            TurnNotice::CutOff { request, continuing } => {
                let request = request.as_ref().map(|request| format!(" (“{request}”)")).unwrap_or_default();
                let next = match continuing {
                    true => tr!(self, "Continuing in the same session.", "正在同一会话中继续。"),
                    false => tr!(
                        self,
                        "The session is kept: {prefix}/continue picks it up.",
                        "会话已保留：发送 {prefix}/continue 继续。"
                    ),
                };
                tr!(
                    self,
                    "⚠️ The gateway restarted, and a turn was cut off{request}. {next}",
                    "⚠️ 网关已重启，一个任务被中断{request}。{next}"
                )
            }
        }
    }

    pub fn failure(self, provider: &str, failure: &Failure) -> String {
        let prefix = self.command_prefix();
        let sentence = match failure {
            Failure::Missing(program) => tr!(
                self,
                "{program} is not installed on the gateway's machine; have an admin install it or set command in the config, then {prefix}/retry.",
                "网关所在机器上没有安装 {program}；请管理员安装，或在配置中设置 command，然后发送 {prefix}/retry。"
            ),
            Failure::LoggedOut(why) => {
                let why = detail(why);
                tr!(
                    self,
                    "{provider} is not logged in, or its key was refused ({why}); have an admin log it in on the gateway's machine or set its key, then {prefix}/retry.",
                    "{provider} 未登录或密钥被拒绝（{why}）；请管理员在网关所在机器上登录或设置密钥，然后发送 {prefix}/retry。"
                )
            }
            Failure::CannotStart(why) => {
                let why = detail(why);
                tr!(
                    self,
                    "{provider} could not start ({why}); have an admin look at it, then {prefix}/retry.",
                    "{provider} 无法启动（{why}）；请管理员检查后发送 {prefix}/retry。"
                )
            }
            Failure::Model(why) => {
                let why = detail(why);
                tr!(
                    self,
                    "The model failed ({why}); the session is kept, so {prefix}/retry or write on.",
                    "模型出错（{why}）；会话已保留，可发送 {prefix}/retry 或继续对话。"
                )
            }
            Failure::InputRefused { why, by_filter } => {
                let why = detail(why);
                match by_filter {
                    true => tr!(
                        self,
                        "The model's content filter refused that ({why}). What it had not yet answered has left the history, and the rest is kept, so say it in other words. If all is refused, {prefix}/new starts afresh.",
                        "模型的内容审核拒绝了该消息（{why}）。尚未得到回答的消息已从上下文中移除，其余内容保留，请换一种说法。若所有消息都被拒绝，可发送 {prefix}/new 重新开始。"
                    ),
                    false => tr!(
                        self,
                        "The model failed ({why}). What it had not yet answered has left the history, and the rest is kept, so write on, or {prefix}/retry.",
                        "模型出错（{why}）。尚未得到回答的消息已从上下文中移除，其余内容保留，可继续对话或发送 {prefix}/retry。"
                    ),
                }
            }
            Failure::LimitReached(why) => {
                let why = detail(why);
                tr!(
                    self,
                    "{provider} has run out of credit or reached its usage limit ({why}). The session is kept: {prefix}/retry once that is over, or choose another with {prefix}/provider.",
                    "{provider} 的余额不足或已达到用量上限（{why}）。会话已保留：恢复后可发送 {prefix}/retry，或用 {prefix}/provider 换一个提供方。"
                )
            }
            Failure::Died(why) => {
                let why = detail(why);
                tr!(
                    self,
                    "{provider} ended in mid-turn ({why}); the session is kept, so {prefix}/retry or write on.",
                    "{provider} 在任务中途退出（{why}）；会话已保留，可发送 {prefix}/retry 或继续对话。"
                )
            }
            Failure::OpenElsewhere => tr!(
                self,
                "Refused: that session is open in a terminal, and two writers would tear it apart; close it there (Codex lets go a minute later), then try again.",
                "已拒绝：该会话正在终端中打开，同时写入会破坏会话；请先在终端关闭（Codex 需再等一分钟），然后重试。"
            ),
            Failure::OverBudget => tr!(
                self,
                "That is more than the model's context holds; send less, or have an admin raise context_tokens.",
                "内容超出了模型的上下文容量；请减少内容，或请管理员调高 context_tokens。"
            ),
            Failure::NothingToReview => tr!(
                self,
                "There is nothing to review: the folder has no uncommitted git changes.",
                "没有可审查的内容：该目录中没有未提交的 git 改动。"
            ),
            Failure::FolderGone(folder) => {
                let folder = folder.display();
                tr!(
                    self,
                    "This session's folder, {folder}, has been moved or deleted, so nothing was run. Put it back and retry, choose another with /cd, or send /new to start in an empty one.",
                    "本会话的目录 {folder} 已被移动或删除，因此没有执行。请恢复该目录后重试，或用 /cd 选择其他目录，或发送 /new 在空目录中重新开始。"
                )
            }
            Failure::Unavailable => tr!(
                self,
                "That is not available on {provider}; /provider lists the others.",
                "{provider} 不支持该功能；发送 /provider 查看其他提供方。"
            ),
            Failure::Revoked => tr!(
                self,
                "A waiting message was dropped, since its sender is no longer allowed.",
                "一条等待中的消息已被丢弃，因为其发送者已无权使用。"
            ),
            Failure::Internal => tr!(
                self,
                "The gateway hit a fault of its own; the session is kept, so please send that again.",
                "网关内部出错；会话已保留，请重新发送。"
            ),
        };
        format!("⚠️ {sentence}")
    }

    fn warning(self, warning: &Warning) -> String {
        let sentence = match warning {
            Warning::HistoryExpired => tr!(
                self,
                "The start of this session is older than transcripts are kept here, or was damaged, so the model no longer sees it.",
                "本会话的开头已超过对话记录的保留期限或已损坏，模型不再能看到。"
            ),
            Warning::HistoryTrimmed => tr!(
                self,
                "This session has outgrown the model's context, so the model no longer sees its oldest messages. /compact or /new makes room.",
                "本会话已超出模型的上下文容量，模型看不到最早的消息了。发送 /compact 或 /new 可腾出空间。"
            ),
            Warning::FolderReplaced => tr!(
                self,
                "This session's folder was moved or deleted since its last turn. It goes on in a new one of the same name, where its files may be missing.",
                "本会话的目录在上次任务之后被移动或删除过。会话将在同名的新目录中继续，原有文件可能不在其中。"
            ),
            Warning::SharedFolder => tr!(
                self,
                "Another chat is running a turn in this folder too, so edits may collide.",
                "另一个聊天也在此目录中运行任务，修改可能互相冲突。"
            ),
            Warning::LineSkipped => tr!(
                self,
                "The agent sent a piece of output too large to read, or malformed, which was skipped.",
                "智能体的一段输出过大或格式有误，已跳过。"
            ),
            Warning::Refused(what) => tr!(
                self,
                "The agent asked for something that the gateway does not support ({what}), and was refused.",
                "智能体发出了网关不支持的请求（{what}），已被拒绝。"
            ),
            Warning::NotShown(what) => tr!(
                self,
                "The agent's answer held something that cannot be shown here ({what}).",
                "智能体的回答中有无法在此显示的内容（{what}）。"
            ),
            Warning::FromAgent(text) => tr!(self, "The agent warns: {text}", "智能体提示：{text}"),
            Warning::CutShort => tr!(self, "The answer was cut short at a length limit.", "回答因长度限制被截断。"),
            Warning::EndedEarly(why) => tr!(
                self,
                "The answer was cut short by the model's server ({why}).",
                "回答被模型服务中途截断（{why}）。"
            ),
            Warning::FileUnread(name) => tr!(
                self,
                "The model cannot read {name}. If it is text, save it as UTF-8 and send it again.",
                "模型无法读取 {name}。如果是文本文件，请另存为 UTF-8 编码后重新发送。"
            ),
            Warning::FileCut(name) => tr!(
                self,
                "Only the start of {name} fits the model's context.",
                "模型的上下文只能容纳 {name} 的开头部分。"
            ),
            Warning::Error(why) => {
                let why = detail(why);
                tr!(
                    self,
                    "The model failed ({why}); the agent goes on with your next message.",
                    "模型出错（{why}）；智能体将继续处理你的下一条消息。"
                )
            }
        };
        format!("⚠️ {sentence}")
    }

    pub(super) fn side_jobs(self, jobs: &[JobLabel]) -> String {
        let line = |(kind, name): &JobLabel| match kind {
            SideKind::SubAgent => tr!(self, "sub-agent: {name}", "子智能体：{name}"),
            SideKind::Command => tr!(self, "command: {name}", "命令：{name}"),
        };
        bullets(&jobs.iter().map(line).collect::<Vec<_>>())
    }

    pub fn echo(self, session: SessionId, turn: u64, text: &str) -> String {
        tr!(
            self,
            "Echo, a wiring check with no model behind it (session {session}, turn {turn}):\n\n{text}",
            "Echo 连通性检查，背后没有模型（会话 {session}，第 {turn} 轮）：\n\n{text}"
        )
    }
}

fn detail(text: &str) -> String {
    text.trim_end_matches('.').to_owned()
}
