//! Help, the command menu, and commands that were misused.

use super::words::{Words, tr};
use crate::model::{CommandName, CommandNotice, Misuse};

impl Words {
    /// Each command's name and what it does.
    pub fn menu(self) -> Vec<(String, String)> {
        CommandName::ALL.iter().map(|&command| (command.spellings()[0].to_owned(), self.about(command))).collect()
    }

    fn about(self, command: CommandName) -> String {
        match command {
            CommandName::New => tr!(self, "start a fresh session", "开始新会话"),
            CommandName::Stop => tr!(self, "stop the running turn", "停止当前任务"),
            CommandName::Status => tr!(self, "session, turn and what waits", "查看会话、任务和队列"),
            CommandName::Queue => tr!(self, "list what waits, or queue a message", "查看队列，或将消息排队"),
            CommandName::Steer => tr!(self, "add a message to the running turn", "向当前任务补充消息"),
            CommandName::Retry => tr!(self, "send the last message again", "重发上一条消息"),
            CommandName::Continue => tr!(self, "finish a turn that was cut off", "继续被中断的任务"),
            CommandName::Approve => tr!(self, "allow a request (add: always)", "允许请求（可加 always）"),
            CommandName::Deny => tr!(self, "deny a request (add a reason)", "拒绝请求（可附理由）"),
            CommandName::Answer => tr!(self, "answer the agent's question", "回答智能体的提问"),
            CommandName::Review => tr!(self, "review the uncommitted changes", "审查未提交的改动"),
            CommandName::Compact => tr!(self, "shrink the session's context", "压缩会话上下文"),
            CommandName::Sessions => tr!(self, "list this chat's sessions", "列出本聊天的会话"),
            CommandName::Search => tr!(self, "find what was said in this chat", "搜索本聊天中说过的内容"),
            CommandName::Name => tr!(self, "give this session a name", "为当前会话命名"),
            CommandName::Project => tr!(self, "go to a project, and its last session", "切换项目并回到其上次的会话"),
            CommandName::Ls => tr!(self, "browse the folder", "浏览工作目录"),
            CommandName::Resume => tr!(self, "go back to session N", "回到第 N 个会话"),
            CommandName::Carry => tr!(self, "bring the earlier session's context along", "带上前一个会话的上下文"),
            CommandName::Exit => tr!(self, "release the agent, keep the session", "释放智能体进程，保留会话"),
            CommandName::Settings => tr!(self, "this chat's settings", "本聊天的设置"),
            CommandName::Provider => tr!(self, "choose the agent", "选择智能体"),
            CommandName::Model => tr!(self, "choose the model", "选择模型"),
            CommandName::Cd => tr!(self, "choose the folder", "选择工作目录"),
            CommandName::Permissions => tr!(self, "what the agent may do unasked", "智能体无需询问即可执行的操作"),
            CommandName::Get => tr!(self, "send a file from the folder", "发送工作目录中的文件"),
            CommandName::Diff => tr!(
                self,
                "show what is uncommitted (add: turn, a branch or a path)",
                "查看未提交的改动（可加 turn、分支或路径）"
            ),
            CommandName::Background => tr!(self, "run a task in the background", "在后台运行任务"),
            CommandName::Tasks => tr!(self, "list or stop background tasks", "查看或停止后台任务"),
            CommandName::Schedule => tr!(self, "send a message later, or every day", "定时或每天发送消息"),
            CommandName::Link => tr!(self, "move the session to another chat", "把会话移到另一个聊天"),
            CommandName::Pair => tr!(self, "let someone in, or revoke that", "批准或撤销他人的使用权"),
            CommandName::For => tr!(self, "reply to a request from elsewhere", "回复来自别处的请求"),
            CommandName::Redo => tr!(self, "take an undo back", "恢复刚撤销的一轮"),
            CommandName::Undo => tr!(self, "take back the last turn, and its changes", "撤销上一轮及其改动"),
            CommandName::Run => {
                tr!(self, "run a command in the folder, with no model", "在工作目录中直接运行命令，不经过模型")
            }
            CommandName::Commit => tr!(self, "commit all changes (add a message)", "提交全部改动（可附提交说明）"),
            CommandName::Effort => tr!(self, "choose how hard the model thinks", "选择模型的思考强度"),
            CommandName::Plan => {
                tr!(self, "have the agent plan, and write nothing", "让智能体先做计划，不改动任何内容")
            }
            CommandName::Back => tr!(self, "leave the terminals to the desk again", "回到电脑前，不再转发终端会话"),
            CommandName::Away => tr!(self, "answer your terminal sessions from here", "离开电脑，在这里回复终端会话"),
            CommandName::Mentions => {
                tr!(self, "whether a message in this group needs a mention", "本群消息是否需要 @ 机器人")
            }
            CommandName::Why => tr!(self, "what became of someone's messages", "查看某人最近消息的去向"),
            CommandName::People => tr!(self, "who has access; remove someone", "查看或移除有使用权的人"),
            CommandName::Admin => {
                tr!(self, "what waits, runs or fails in every chat", "查看所有聊天中等待、运行和出错的事项")
            }
            CommandName::Usage => {
                tr!(self, "tokens, cost and what is left (add: all)", "用量、费用和剩余额度（可加 all）")
            }
            CommandName::WhoAmI => tr!(self, "your id and rights", "你的 ID 和权限"),
            CommandName::Help => tr!(self, "this list", "显示本列表"),
        }
    }

    fn commands_by_topic(self) -> String {
        let topics = [
            String::new(),
            tr!(self, "\n\nDuring a turn", "\n\n任务进行中"),
            tr!(self, "\n\nSessions", "\n\n会话"),
            tr!(self, "\n\nFiles and other work", "\n\n文件与其他工作"),
            tr!(self, "\n\nSettings and people", "\n\n设置与成员"),
        ];
        let topic_of = |command| {
            use CommandName::*;
            match command {
                New | Stop | Status | Project | Diff | Sessions | Model | Undo => 0,
                Queue | Steer | Retry | Continue | Approve | Deny | Answer | For => 1,
                Search | Name | Resume | Carry | Compact | Exit | Link | Back | Away => 2,
                Ls | Get | Review | Background | Tasks | Schedule | Redo | Run | Commit | Plan => 3,
                Settings | Permissions | Provider | Cd | Pair | Usage | WhoAmI | Help | Effort | Mentions | Why
                | People | Admin => 4,
            }
        };
        let lines = |topic| {
            let commands = CommandName::ALL.iter().filter(move |command| topic_of(**command) == topic);
            commands.map(|&command| format!("\n{}{} – {}", self.prefix, command.spellings()[0], self.about(command)))
        };
        topics.into_iter().enumerate().flat_map(|(topic, title)| [title].into_iter().chain(lines(topic))).collect()
    }

    pub(super) fn command_notice(self, notice: &CommandNotice) -> String {
        let prefix = self.command_prefix();
        match notice {
            CommandNotice::Help { provider } => {
                let list = self.commands_by_topic();
                tr!(
                    self,
                    "Write to me, and {provider} answers. It remembers this chat until you send /new.\n{list}\n\nTo send a command as plain text, double its first sign: //new",
                    "直接发消息，{provider} 会回答。在你发送 /new 之前，它会一直记得本聊天的内容。\n{list}\n\n如需把命令当作普通文字发送，请重复开头的符号，例如 //new"
                )
            }
            CommandNotice::UnknownCommand { name, nearest } => {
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
            CommandNotice::Misused { command, misuse } => match misuse {
                Misuse::Usage => self.usage_of(*command),
                Misuse::NotOneOf { typed, names } => {
                    let names = names.join(", ");
                    tr!(self, "“{typed}” is not one of: {names}.", "“{typed}”不是可选项之一：{names}。")
                }
            },
            CommandNotice::Unused { command, words } => {
                let name = command.spellings()[0];
                tr!(self, "/{name} made no use of “{words}”.", "/{name} 没有用到“{words}”。")
            }
            CommandNotice::FilesUnused { command } => {
                let name = command.spellings()[0];
                tr!(
                    self,
                    "/{name} made no use of the attached files. Send them with a message.",
                    "/{name} 没有用到附带的文件，请随消息发送。"
                )
            }
            CommandNotice::NoFilesHere => {
                tr!(self, "That command takes no files, so nothing was done.", "该命令不能附带文件，未执行任何操作。")
            }
            CommandNotice::NoSuchChat => {
                tr!(self, "There is no such chat here.", "没有这个聊天。")
            }
            CommandNotice::StaleButton => {
                tr!(
                    self,
                    "That button is out of date, so nothing was done. {prefix}/status shows where things stand.",
                    "该按钮已过期，未执行任何操作。发送 {prefix}/status 查看现状。"
                )
            }
        }
    }

    /// How to write `command`. One that has no sentence of its own gets its line of the help.
    pub(super) fn usage_of(self, command: CommandName) -> String {
        match command {
            CommandName::Steer => {
                tr!(self, "Write the message after it: /steer use YAML", "请在命令后写上消息，例如：/steer 改用 YAML")
            }
            CommandName::Resume => {
                tr!(
                    self,
                    "To go back to a session, send /resume and its number from /sessions.",
                    "要回到某个会话，请发送 /resume 加上 /sessions 中的编号。"
                )
            }
            CommandName::Settings => {
                tr!(
                    self,
                    "Change them with /provider, /model, /cd, /permissions and /settings on_busy steer, queue or interrupt. /settings reset goes back to the config.",
                    "可用 /provider、/model、/cd、/permissions 以及 /settings on_busy steer、queue 或 interrupt 修改。/settings reset 恢复为配置文件中的设置。"
                )
            }
            CommandName::Search => tr!(
                self,
                "Write the words after it: /search login bug",
                "请在命令后写上关键词，例如：/search 登录 报错"
            ),
            CommandName::Name => {
                tr!(self, "Write the name after it: /name login bug", "请在命令后写上名称，例如：/name 登录报错")
            }
            CommandName::Get => {
                tr!(
                    self,
                    "Send /get and the path of a file in this chat's folder.",
                    "发送 /get 加上工作目录内的文件路径。"
                )
            }
            CommandName::Background => {
                tr!(
                    self,
                    "Write the task after it, as /bg run the tests; /bg #2 and a message follows up on task 2. /bg --worktree gives a new task a checkout of its own.",
                    "请在命令后写上任务，例如：/bg 运行测试；/bg #2 加消息可追问任务 2。/bg --worktree 可让新任务使用独立的工作树。"
                )
            }
            CommandName::Schedule => {
                tr!(
                    self,
                    "Write a time and then the message: /schedule in 20m …, at 15:00 …, tomorrow 08:00 …, daily 21:30 …, weekdays 8am … (no time zone), or /schedule cron 0 9 * * 1-5 … (five fields)",
                    "请先写时间再写消息：/schedule in 20m …、at 15:00 …、tomorrow 08:00 …、daily 21:30 …、weekdays 8am …（不写时区），或 /schedule cron 0 9 * * 1-5 …（五个字段）"
                )
            }
            CommandName::For => {
                tr!(
                    self,
                    "Write /for, the chat or #task that the request came from, then /approve, /deny or /answer.",
                    "请写 /for，加上请求来源的聊天或 #任务编号，再加 /approve、/deny 或 /answer。"
                )
            }
            CommandName::Undo | CommandName::Redo | CommandName::Away | CommandName::Back | CommandName::Admin => {
                let name = command.spellings()[0];
                tr!(
                    self,
                    "/{name} takes nothing after it, so nothing was done.",
                    "/{name} 后面不能加其他内容，未执行任何操作。"
                )
            }
            CommandName::Run => tr!(
                self,
                "Write the command after it: /run git log -3",
                "请在后面写上要运行的命令，例如：/run git log -3"
            ),
            CommandName::Commit => tr!(
                self,
                "Write only the message after it: /commit Fix the login",
                "后面只写提交说明，例如：/commit 修复登录问题"
            ),
            CommandName::Plan => tr!(
                self,
                "Write what to plan after it: /plan move the login to OAuth",
                "请在后面写上要计划的内容，例如：/plan 把登录改为 OAuth"
            ),
            CommandName::Why => tr!(
                self,
                "Write a name, a username or an id after it: /why @ada",
                "请在后面写上姓名、用户名或 ID，例如：/why @ada"
            ),
            CommandName::People => tr!(
                self,
                "Send /people, /people remove ID, or /people top-up ID.",
                "请发送 /people、/people remove ID 或 /people top-up ID。"
            ),
            _ => format!("{}{} – {}", self.prefix, command.spellings()[0], self.about(command)),
        }
    }
}
