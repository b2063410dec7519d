//! Help, the command menu, and who is who.

use super::words::{Words, tr};
use crate::model::{Command, Rank, Sender, snippet};

impl Words {
    /// Each command's name and what it does.
    pub fn menu(self) -> Vec<(String, String)> {
        Command::all().map(|(command, name)| (name.to_owned(), self.about(command))).collect()
    }

    fn about(self, command: Command) -> String {
        match command {
            Command::New => tr!(self, "start a fresh session", "开始新会话"),
            Command::Stop => tr!(self, "stop the running turn", "停止当前任务"),
            Command::Status => tr!(self, "session, turn and what waits", "查看会话、任务和队列"),
            Command::Queue => tr!(self, "list what waits, or queue a message", "查看队列，或将消息排队"),
            Command::Steer => tr!(self, "add a message to the running turn", "向当前任务补充消息"),
            Command::Retry => tr!(self, "send the last message again", "重发上一条消息"),
            Command::Continue => tr!(self, "finish a turn that was cut off", "继续被中断的任务"),
            Command::Approve => tr!(self, "allow a request (add: always)", "允许请求（可加 always）"),
            Command::Deny => tr!(self, "deny a request (add a reason)", "拒绝请求（可附理由）"),
            Command::Answer => tr!(self, "answer the agent's question", "回答智能体的提问"),
            Command::Review => tr!(self, "review the uncommitted changes", "审查未提交的改动"),
            Command::Compact => tr!(self, "shrink the session's context", "压缩会话上下文"),
            Command::Sessions => tr!(self, "list this chat's sessions", "列出本聊天的会话"),
            Command::Resume => tr!(self, "go back to session N", "回到第 N 个会话"),
            Command::Carry => tr!(self, "bring the earlier session's context along", "带上前一个会话的上下文"),
            Command::Exit => tr!(self, "release the agent, keep the session", "释放智能体进程，保留会话"),
            Command::Settings => tr!(self, "this chat's settings", "本聊天的设置"),
            Command::Provider => tr!(self, "choose the agent", "选择智能体"),
            Command::Model => tr!(self, "choose the model", "选择模型"),
            Command::Cd => tr!(self, "choose the folder", "选择工作目录"),
            Command::Permissions => tr!(self, "what the agent may do unasked", "智能体无需询问即可执行的操作"),
            Command::Get => tr!(self, "send a file from the folder", "发送工作目录中的文件"),
            Command::Diff => tr!(self, "show the uncommitted changes", "查看未提交的改动"),
            Command::Background => tr!(self, "run a task in the background", "在后台运行任务"),
            Command::Tasks => tr!(self, "list or stop background tasks", "查看或停止后台任务"),
            Command::Schedule => tr!(self, "send a message later, or every day", "定时或每天发送消息"),
            Command::Link => tr!(self, "move the session to another chat", "把会话移到另一个聊天"),
            Command::Pair => tr!(self, "let someone in, or revoke that", "批准或撤销他人的使用权"),
            Command::For => tr!(self, "reply to a request from elsewhere", "回复来自别处的请求"),
            Command::Usage => tr!(self, "tokens, cost and time", "用量、费用和耗时"),
            Command::WhoAmI => tr!(self, "your id and rights", "你的 ID 和权限"),
            Command::Help => tr!(self, "this list", "显示本列表"),
        }
    }

    pub fn help(self, provider: &str) -> String {
        let list: String = self.menu().iter().map(|(name, about)| format!("\n/{name} – {about}")).collect();
        tr!(
            self,
            "Write to me, and {provider} answers. It remembers this chat until you send /new.\n{list}\n\nStart with // to send a slash as text.",
            "直接发消息，{provider} 会回答。在你发送 /new 之前，它会一直记得本聊天的内容。\n{list}\n\n以 // 开头可把斜杠当作普通文字发送。"
        )
    }

    pub fn unknown_command(self, name: &str, nearest: Option<&str>) -> String {
        let hint = match nearest {
            Some(nearest) => tr!(self, "Did you mean /{nearest}?", "你是想用 /{nearest} 吗？"),
            None => tr!(self, "/help lists them.", "发送 /help 查看全部命令。"),
        };
        tr!(
            self,
            "Unknown command /{name}. {hint} To send it as text, write //{name}.",
            "未知命令 /{name}。{hint}如需作为文字发送，请写 //{name}。"
        )
    }

    pub fn who(self, sender: &Sender, rank: Rank) -> String {
        let rights = match rank {
            Rank::Admin => tr!(
                self,
                "an admin: you may approve tools, loosen permissions, change folders and let people in",
                "管理员，可以批准工具调用、放宽权限、更改目录和批准新成员"
            ),
            Rank::Approver => tr!(self, "a member who may approve tools", "成员，可以批准工具调用"),
            Rank::Member | Rank::Stranger => {
                tr!(self, "a member: an admin approves tools", "成员，工具调用需由管理员批准")
            }
        };
        match sender {
            Sender::Api => {
                tr!(self, "You hold the API token, so you are {rights}.", "你持有 API 令牌，因此是{rights}。")
            }
            Sender::Person { id, name } => {
                let name = snippet(name, 64);
                tr!(self, "{name}, your id is {id}. You are {rights}.", "{name}，你的 ID 是 {id}。你是{rights}。")
            }
        }
    }

    pub fn stranger(self, id: &str, channel: &str) -> String {
        tr!(
            self,
            "This bot is private. Your id is {id}; to let you in, its admin adds that to allow under [channels.{channel}].",
            "这是私有机器人。你的 ID 是 {id}；管理员把它加入 [channels.{channel}] 的 allow 后你就可以使用了。"
        )
    }

    pub fn unlisted_group(self, id: &str, channel: &str) -> String {
        tr!(
            self,
            "I do not answer in this group yet. Its id is {id}; an admin adds that to groups under [channels.{channel}].",
            "我还不能在本群回答。本群的 ID 是 {id}；管理员把它加入 [channels.{channel}] 的 groups 后即可使用。"
        )
    }

    pub fn stale_button(self) -> String {
        tr!(
            self,
            "That button is out of date, so nothing was done. /status shows where things stand.",
            "该按钮已过期，未执行任何操作。发送 /status 查看现状。"
        )
    }
}
