//! A chat's settings.

use std::path::{Path, PathBuf};

use super::words::{Words, join, tr};
use crate::model::{Choice, Command, OnBusy, Provider, SessionId, snippet};

impl Words {
    fn setting_lines(self, provider: &Provider, on_busy: OnBusy) -> String {
        let (name, folder) = (&provider.name, provider.identity.workspace.display());
        let (permissions, on_busy) = (provider.permissions.name(), on_busy.name());
        let model = Some(provider.identity.model.clone()).filter(|model| !model.is_empty());
        let model = model.unwrap_or_else(|| tr!(self, "default", "默认"));
        tr!(
            self,
            "Provider: {name}\nModel: {model}\nFolder: {folder}\nPermissions: {permissions}\nA message mid-turn: {on_busy}",
            "提供方：{name}\n模型：{model}\n目录：{folder}\n权限：{permissions}\n任务中途的消息：{on_busy}"
        )
    }

    pub fn settings(self, command: Command, provider: &Provider, on_busy: OnBusy) -> String {
        let roots = list(&provider.roots);
        let hint = match command {
            Command::Provider => tr!(self, "Another provider starts a new session.", "更换提供方会开始新会话。"),
            Command::Model => {
                tr!(self, "Send /model and a name, or /model default.", "发送 /model 加模型名称，或 /model default。")
            }
            Command::Cd => tr!(
                self,
                "Send /cd and a folder inside {roots}. That starts a new session.",
                "发送 /cd 加上 {roots} 内的目录，这会开始新会话。"
            ),
            Command::Permissions => tr!(
                self,
                "Without asking, the agent may:\nread-only – read; the rest is denied\nask – read\nedits – read, and edit in the folder\nall – do anything",
                "无需询问，智能体可以：\nread-only – 读取，其余一律拒绝\nask – 读取\nedits – 读取并修改目录内的文件\nall – 执行任何操作"
            ),
            _ => self.settings_usage(),
        };
        format!("{}\n\n{hint}", self.setting_lines(provider, on_busy))
    }

    pub fn settings_usage(self) -> String {
        tr!(
            self,
            "Change them with /provider, /model, /cd, /permissions and /settings on_busy steer, queue or interrupt. /settings reset goes back to the config.",
            "可用 /provider、/model、/cd、/permissions 以及 /settings on_busy steer、queue 或 interrupt 修改。/settings reset 恢复为配置文件中的设置。"
        )
    }

    pub fn settings_saved(self, provider: &Provider, on_busy: OnBusy, busy: bool, new_session: bool) -> String {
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
        join("\n", [Some(saved), Some(self.setting_lines(provider, on_busy))])
    }

    pub fn model_switched(self, model: &str, session: SessionId) -> String {
        tr!(
            self,
            "⚙️ The model is now “{model}”, in the same session ({session}).",
            "⚙️ 模型已切换为“{model}”，仍在同一会话（{session}）中。"
        )
    }

    pub fn not_one_of(self, typed: &str, names: &[&str]) -> String {
        let (typed, names) = (snippet(typed, 60), names.join(", "));
        tr!(self, "“{typed}” is not one of: {names}.", "“{typed}”不是可选项之一：{names}。")
    }

    pub fn bad_model_name(self) -> String {
        tr!(self, "A model's name is one word, as its provider spells it.", "模型名称应为一个词，与提供方的写法一致。")
    }

    pub fn bad_folder(self, typed: &str, base: &Path, roots: &[PathBuf]) -> String {
        let (typed, base, roots) = (snippet(typed, 200), base.display(), list(roots));
        tr!(
            self,
            "There is no folder “{typed}”, seen from {base}, inside {roots}. An admin allows more with roots in the config.",
            "从 {base} 出发，{roots} 内没有目录“{typed}”。管理员可通过配置中的 roots 放开更多目录。"
        )
    }

    pub fn only_admins_loosen(self) -> String {
        tr!(self, "Only an admin can loosen permissions.", "只有管理员可以放宽权限。")
    }

    pub fn no_output_schema(self) -> String {
        tr!(self, "This provider does not support output_schema.", "该提供方不支持 output_schema。")
    }
}

fn list(roots: &[PathBuf]) -> String {
    roots.iter().map(|root| root.to_string_lossy()).collect::<Vec<_>>().join(", ")
}
