//! A chat's settings.

use std::path::PathBuf;

use super::words::{Words, join, tr};
use crate::model::{Choice, CommandName, SettingsNotice, SettingsSummary};

impl Words {
    pub(super) fn settings_notice(self, notice: &SettingsNotice) -> String {
        match notice {
            SettingsNotice::Shown { command, settings, roots } => {
                let roots = list(roots);
                let hint = match command {
                    CommandName::Provider => {
                        tr!(self, "Another provider starts a new session.", "更换提供方会开始新会话。")
                    }
                    CommandName::Model => {
                        tr!(
                            self,
                            "Send /model and a name, or /model default.",
                            "发送 /model 加模型名称，或 /model default。"
                        )
                    }
                    CommandName::Cd => tr!(
                        self,
                        "Send /cd and a folder inside {roots}. That starts a new session.",
                        "发送 /cd 加上 {roots} 内的目录，这会开始新会话。"
                    ),
                    CommandName::Permissions => tr!(
                        self,
                        "Without asking, the agent may:\nread-only – read; the rest is denied\nask – read\nedits – read, and edit in the folder\nall – do anything\n\nUnder ask and edits, whatever the agent's own allow rules permit also runs unasked. read-only overrides them.",
                        "无需询问，智能体可以：\nread-only – 读取，其余一律拒绝\nask – 读取\nedits – 读取并修改目录内的文件\nall – 执行任何操作\n\n在 ask 和 edits 下，智能体自身的允许规则依然有效，符合规则的操作不会询问；read-only 则不受这些规则影响。"
                    ),
                    _ => self.usage_of(CommandName::Settings),
                };
                format!("{}\n\n{hint}", self.setting_lines(settings))
            }
            SettingsNotice::SettingsSaved { settings, busy, new_session } => {
                let saved = match (busy, new_session) {
                    (true, true) => tr!(
                        self,
                        "⚙️ Saved. The next turn starts a new session with these.",
                        "⚙️ 已保存。下一轮任务将以这些设置开始新会话。"
                    ),
                    (true, false) => {
                        tr!(
                            self,
                            "⚙️ Saved. The running turn keeps the model and permissions that it began with; /stop ends it.",
                            "⚙️ 已保存。当前任务仍沿用开始时的模型和权限，发送 /stop 可结束它。"
                        )
                    }
                    (false, _) => tr!(self, "⚙️ Saved.", "⚙️ 已保存。"),
                };
                join("\n", [Some(saved), Some(self.setting_lines(settings))])
            }
            SettingsNotice::ModelSwitched { model, session } => {
                let model = if model.is_empty() { "default" } else { model };
                tr!(
                    self,
                    "⚙️ The model is now “{model}”, in the same session ({session}).",
                    "⚙️ 模型已切换为“{model}”，仍在同一会话（{session}）中。"
                )
            }
            SettingsNotice::Projects { now, names, more } => {
                let names = names.join(", ") + &if *more > 0 { format!(" … +{more}") } else { String::new() };
                tr!(
                    self,
                    "📁 This chat works in {now}. Send /project and one of: {names}. An admin adds more with roots in the config.",
                    "📁 本聊天当前位于 {now}。发送 /project 加上以下名称之一：{names}。管理员可通过配置中的 roots 添加更多项目。"
                )
            }
            SettingsNotice::OutsideRoots { folder, roots } => {
                let (folder, roots) = (folder.display(), list(roots));
                tr!(
                    self,
                    "{folder} is outside {roots}. An admin allows more with roots in the config.",
                    "{folder} 不在 {roots} 之内。管理员可通过配置中的 roots 放开更多目录。"
                )
            }
            SettingsNotice::FolderLeft { provider, folder } => {
                let folder = folder.display();
                tr!(
                    self,
                    "📁 This chat's folder is outside the roots of {provider}, so it works in {folder}.",
                    "📁 本聊天的目录不在 {provider} 的 roots 之内，因此改在 {folder} 中工作。"
                )
            }
            SettingsNotice::InProject { project, after_turn: false } => {
                tr!(self, "📁 Now in {project}.", "📁 当前项目：{project}。")
            }
            SettingsNotice::InProject { project, after_turn: true } => tr!(
                self,
                "📁 The next turn starts a new session in {project}. The running turn finishes where it is.",
                "📁 下一轮任务将在 {project} 中开始新会话。当前任务仍在原目录中完成。"
            ),
            SettingsNotice::StillLoose { project, level } => {
                let level = level.name();
                tr!(
                    self,
                    "⚠️ Permissions are “{level}” in {project} too; /permissions changes that.",
                    "⚠️ 在 {project} 中权限仍为“{level}”，可用 /permissions 修改。"
                )
            }
            SettingsNotice::BadModelName => {
                tr!(
                    self,
                    "A model's name is one word, as its provider spells it.",
                    "模型名称应为一个词，与提供方的写法一致。"
                )
            }
            SettingsNotice::BadFolder { typed, base, roots } => {
                let (base, roots) = (base.display(), list(roots));
                tr!(
                    self,
                    "There is no folder “{typed}”, seen from {base}, inside {roots}. An admin allows more with roots in the config.",
                    "从 {base} 出发，{roots} 内没有目录“{typed}”。管理员可通过配置中的 roots 放开更多目录。"
                )
            }
            SettingsNotice::NoOutputSchema => {
                tr!(self, "This provider does not support output_schema.", "该提供方不支持 output_schema。")
            }
        }
    }

    fn setting_lines(self, settings: &SettingsSummary) -> String {
        let (name, folder) = (&settings.provider, settings.folder.display());
        let (permissions, on_busy) = (settings.permissions.name(), settings.on_busy.name());
        let model = if settings.model.is_empty() { tr!(self, "default", "默认") } else { settings.model.clone() };
        tr!(
            self,
            "Provider: {name}\nModel: {model}\nFolder: {folder}\nPermissions: {permissions}\nA message mid-turn: {on_busy}",
            "提供方：{name}\n模型：{model}\n目录：{folder}\n权限：{permissions}\n任务中途的消息：{on_busy}"
        )
    }
}

fn list(roots: &[PathBuf]) -> String {
    roots.iter().map(|root| root.to_string_lossy()).collect::<Vec<_>>().join(", ")
}
