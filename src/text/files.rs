//! Files, voice notes, edits, and messages that cannot be used.

use threadline_channels::LARGEST_FILE;

use super::words::{Words, escape_markdown, fenced, join, tr};
use crate::model::{FileNotice, FileProblem, MAX_FILES, snippet};

impl Words {
    pub(super) fn file_notice(self, notice: &FileNotice) -> String {
        match notice {
            FileNotice::Unusable { withheld } => match withheld {
                true => tr!(
                    self,
                    "🚫 Not sent: the platform kept this message back, because the organisation's monthly quota is spent.",
                    "🚫 未发送：组织本月的消息额度已用完，平台没有转交这条消息。"
                ),
                false => tr!(
                    self,
                    "🚫 Not sent: I can read text, pictures, files and voice notes, but not this.",
                    "🚫 未发送：我能读取文字、图片、文件和语音，但无法读取这类消息。"
                ),
            },
            FileNotice::Encrypted => tr!(
                self,
                "🔒 Not sent: this room is encrypted, and I cannot read it. Write to me in a room without encryption, or ask the admin to switch encryption on for me: `threadline doctor` says how.",
                "🔒 未发送：此房间已加密，我无法读取。请在未加密的房间给我发消息，或请管理员为我启用加密（方法见 `threadline doctor`）。"
            ),
            FileNotice::KeyMissing => tr!(
                self,
                "🔒 Not sent: your app did not give me the key to this message. Send it again. If that fails too, let your app send to unverified devices in this room.",
                "🔒 未发送：你的应用没有把这条消息的密钥发给我，请重发。若仍失败，请在应用中允许向此房间里未验证的设备发送消息。"
            ),
            FileNotice::OverPlatformLimit { name, megabytes } => tr!(
                self,
                "{name} is too large for this platform, whose limit is {megabytes} MB. An admin can download it from the web page.",
                "{name} 超过了本平台 {megabytes} MB 的上限。管理员可以从网页下载。"
            ),
            FileNotice::Problem { problem } => self.file_problem(problem),
            FileNotice::FilesLeftOut { problems, nothing_sent } => {
                let problems = problems.iter().map(|problem| self.file_problem(problem)).collect::<Vec<_>>().join(" ");
                match nothing_sent {
                    true => tr!(self, "🚫 Not sent: {problems}", "🚫 未发送：{problems}"),
                    false => tr!(self, "⚠️ {problems} The rest was sent.", "⚠️ {problems}其余内容已发送。"),
                }
            }
            FileNotice::Heard { words } => {
                format!("🎤 “{words}”")
            }
            FileNotice::Edited { applied } => match applied {
                true => {
                    tr!(self, "✏️ The waiting message now reads as you edited it.", "✏️ 等待中的消息已按你的修改更新。")
                }
                false => tr!(
                    self,
                    "✏️ Edit not applied: the agent gets the earlier text. To change it, send a new message.",
                    "✏️ 修改未生效：智能体收到的是修改前的内容。如需更改，请发送新消息。"
                ),
            },
            FileNotice::Sent { name } => {
                format!("📎 {name}")
            }
            FileNotice::Changes { files, more, totals, too_large, base, of_turn, .. } => {
                let lines: Vec<_> =
                    files.iter().map(String::as_str).chain(more.then_some(" …")).chain([totals.as_str()]).collect();
                let title = match escape_markdown(base) {
                    _ if *of_turn => tr!(self, "What the turn changed:", "这一轮的改动："),
                    base if base.is_empty() => tr!(self, "Uncommitted changes:", "未提交的改动："),
                    base => {
                        tr!(self, "Changes since {base}, committed or not:", "自 {base} 以来的改动（含未提交的）：")
                    }
                };
                join(
                    "\n\n",
                    [
                        Some(title),
                        Some(fenced("", &lines.join("\n"))),
                        too_large.as_ref().map(|problem| self.file_problem(problem)),
                    ],
                )
            }
            FileNotice::Hunks { path, hunks, page: (page, pages), .. } => {
                let place = if *pages > 1 { format!(" ({page}/{pages})") } else { String::new() };
                format!("{}{place}\n\n{}", escape_markdown(path), fenced("diff", hunks.trim_end()))
            }
            FileNotice::NothingDiffers { what } => {
                tr!(self, "There are no changes for “{what}”.", "“{what}”没有改动。")
            }
            FileNotice::NoSuchRevision { what } => tr!(
                self,
                "“{what}” is no branch, commit or path in this chat's folder.",
                "“{what}”不是本聊天工作目录中的分支、提交或路径。"
            ),
            FileNotice::Listing { folder, names, more } => {
                let rest = match (more, names.is_empty()) {
                    (_, true) => Some(tr!(self, "It is empty.", "目录为空。")),
                    (0, _) => None,
                    _ => Some(format!("… +{more}")),
                };
                [format!("📁 ./{folder}")]
                    .into_iter()
                    .chain(names.iter().cloned())
                    .chain(rest)
                    .collect::<Vec<_>>()
                    .join("\n")
            }
            FileNotice::NoSuchFolder { typed } => tr!(
                self,
                "“{typed}” is no folder that can be shown inside this chat's folder. /get sends a file.",
                "“{typed}”不是本聊天工作目录内可显示的目录。如需文件，请用 /get。"
            ),
            FileNotice::NoChanges { repository } => match repository {
                true => tr!(self, "There are no uncommitted changes.", "没有未提交的改动。"),
                false => tr!(
                    self,
                    "This chat's folder is no git repository, so there is nothing to compare.",
                    "本聊天的工作目录不是 git 仓库，无法比较改动。"
                ),
            },
        }
    }

    fn file_problem(self, problem: &FileProblem) -> String {
        let megabytes = LARGEST_FILE >> 20;
        match problem {
            FileProblem::TooLarge { name } => {
                tr!(self, "{name} is too large; the limit is {megabytes} MB.", "{name} 太大，上限为 {megabytes} MB。")
            }
            FileProblem::Failed { name, why } => {
                let why = snippet(why, 200);
                tr!(self, "{name} could not be read ({why}); please try again.", "无法读取 {name}（{why}），请重试。")
            }
            FileProblem::NotInWorkspace { name } => {
                tr!(
                    self,
                    "There is no file “{name}” inside this chat's folder.",
                    "本聊天的工作目录内没有文件“{name}”。"
                )
            }
            FileProblem::Private { name } => tr!(
                self,
                "{name} belongs to the gateway or holds one of its secrets, so it is never sent.",
                "{name} 属于网关自身或含有其密钥，因此不会发送。"
            ),
            FileProblem::IsFolder { name } => {
                tr!(self, "{name} is a folder; /ls shows what is in it.", "{name} 是目录，可用 /ls 查看其内容。")
            }
            FileProblem::Empty { name } => tr!(self, "{name} is empty.", "{name} 是空文件。"),
            FileProblem::TooMany => {
                tr!(self, "Only the first {MAX_FILES} files were taken.", "只接收了前 {MAX_FILES} 个文件。")
            }
            FileProblem::NoTranscription => tr!(
                self,
                "Voice notes need a [transcription] table in the config, so please type it.",
                "语音需要在配置中设置 [transcription]，请改用文字发送。"
            ),
            FileProblem::NothingHeard => {
                tr!(self, "No words were heard in the voice note.", "没有从语音中识别出文字。")
            }
            FileProblem::PartUnread => tr!(
                self,
                "A part of this message, or of the one that it quotes, is of a kind that I cannot read.",
                "这条消息或被引用的消息中，有一部分内容的类型无法读取。"
            ),
            FileProblem::QuoteUnread => tr!(self, "The quoted message could not be read.", "无法读取被引用的消息。"),
        }
    }
}
