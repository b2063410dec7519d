//! `/status`, `/usage` and the live preview.

use jiff::SignedDuration;

use super::sessions::provider_and_model;
use super::words::{Words, join, plural, tr};
use crate::model::{
    Activity, Cause, Choice, Gauges, GitStatus, HandoffNotice, SessionSummary, Status, StatusNotice, Totals, Waiting,
    snippet,
};

impl Words {
    pub(super) fn status_notice(self, notice: &StatusNotice) -> String {
        match notice {
            StatusNotice::Status { status } => self.status(status),
            StatusNotice::Usage { session, all, left } => {
                let session = session.map(|(id, totals)| {
                    let totals = self.totals(&totals);
                    tr!(self, "Session {id}: {totals}", "会话 {id}：{totals}")
                });
                let all = self.totals(all);
                join(
                    "\n",
                    [
                        session,
                        Some(tr!(self, "This chat in all: {all}", "本聊天累计：{all}")),
                        left.iter().map(|left| self.budget_left(left)).reduce(|all, next| format!("{all}\n{next}")),
                    ],
                )
            }
            StatusNotice::InDoubt { why } => {
                let why = snippet(why, 200);
                tr!(
                    self,
                    "⚠️ A message may not have been delivered here ({why}). The transcript has it: an admin can read it on the gateway's web page, and send it again from there.",
                    "⚠️ 有一条消息可能未能送达（{why}）。对话记录中有完整内容，管理员可在网关的网页上查看并重新发送。"
                )
            }
            StatusNotice::SentAsFile { why } => {
                let why = snippet(why, 200);
                tr!(
                    self,
                    "📎 The platform refuses this text as a message ({why}), so the whole of it is in the file.",
                    "📎 平台拒绝以消息形式发送这段内容（{why}），完整内容见文件。"
                )
            }
            StatusNotice::Undeliverable { why } => {
                let why = snippet(why, 200);
                tr!(
                    self,
                    "⚠️ A message could not be delivered here ({why}). The transcript has it: an admin can read it on the gateway's web page, and send it again from there.",
                    "⚠️ 有一条消息未能送达（{why}）。对话记录中有完整内容，管理员可在网关的网页上查看并重新发送。"
                )
            }
        }
    }

    fn status(self, status: &Status) -> String {
        let Status { provider, tasks, schedules, undelivered, .. } = status;
        let session = match &status.session {
            Some((session, cause)) => self.session_status(session, cause),
            None => format!("🧵 {} ({provider})", self.no_session_yet()),
        };
        let folder = status.folder.as_ref().map(|(folder, permissions)| {
            let (folder, permissions) = (folder.display(), permissions.name());
            tr!(self, "📁 {folder}, permissions: {permissions}", "📁 {folder}，权限：{permissions}")
        });
        let turn = match &status.turn {
            Some((activity, elapsed)) => self.progress(activity, *elapsed),
            None if status.attached => self.handoff_notice(&HandoffNotice::InATerminal),
            None if let Some(until) = status.paused_until.as_ref().map(|until| self.moment(until)) => {
                tr!(self, "⏸ Waiting for the usage limit until {until}.", "⏸ 正在等待用量重置，直到 {until}。")
            }
            None => tr!(self, "💤 Idle.", "💤 空闲。"),
        };
        let changes = self.changes(&status.changes);
        join(
            "\n",
            [
                Some(session),
                self.gauges(&status.gauges, status.effort.as_deref()),
                folder,
                status.git.as_ref().map(|GitStatus { branch, uncommitted }| {
                    match (uncommitted, plural(*uncommitted)) {
                        (0, _) => tr!(self, "🌿 {branch}, nothing uncommitted", "🌿 {branch}，没有未提交的改动"),
                        (_, s) => tr!(
                            self,
                            "🌿 {branch}, {uncommitted} file{s} uncommitted. /diff",
                            "🌿 {branch}，{uncommitted} 个文件未提交。/diff"
                        ),
                    }
                }),
                status.command.as_ref().map(|line| tr!(self, "⌨️ Running: {line}", "⌨️ 正在运行：{line}")),
                Some(turn),
                (!status.side_work.is_empty()).then(|| {
                    let (jobs, prefix) = (self.side_jobs(&status.side_work), self.command_prefix());
                    tr!(
                        self,
                        "🔧 The agent runs these in the background, until {prefix}/stop:{jobs}",
                        "🔧 智能体正在后台运行以下工作，发送 {prefix}/stop 可停止：{jobs}"
                    )
                }),
                status.away.then(|| {
                    tr!(
                        self,
                        "📱 Terminal sessions ask here, until /back.",
                        "📱 终端会话会在这里询问，直到发送 /back。"
                    )
                }),
                Some(self.waiting(&status.waiting))
                    .filter(|_| status.requests_elsewhere == 0 || status.waiting != Waiting::default()),
                Some(status.requests_elsewhere).filter(|count| *count > 0).map(|count| {
                    tr!(
                        self,
                        "🔐 Requests that wait in other chats: {count}. /admin",
                        "🔐 其他聊天中有 {count} 个请求在等待。/admin"
                    )
                }),
                status.drained.then(|| self.drained()),
                (*tasks > 0)
                    .then(|| tr!(self, "🧩 In the background: {tasks}. /tasks", "🧩 后台任务：{tasks}。/tasks")),
                (*schedules > 0)
                    .then(|| tr!(self, "⏰ Scheduled: {schedules}. /schedule", "⏰ 定时消息：{schedules}。/schedule")),
                (!changes.is_empty()).then(|| {
                    tr!(
                        self,
                        "⚠️ The next turn starts a new session ({changes}).",
                        "⚠️ 下一轮任务将开始新会话（{changes}）。"
                    )
                }),
                (*undelivered > 0).then(|| {
                    tr!(
                        self,
                        "⚠️ Messages that could not be delivered here: {undelivered}. The transcript has them.",
                        "⚠️ 有 {undelivered} 条消息未能送达，可在对话记录中查看。"
                    )
                }),
            ],
        )
    }

    fn gauges(self, Gauges { model, context }: &Gauges, effort: Option<&str>) -> Option<String> {
        let context = context.map(|fill| {
            let (percent, size) = (fill.percent(), fill.size / 1000);
            tr!(self, "context {percent}% of {size}k", "上下文已用 {percent}%（共 {size}k）")
        });
        let effort = effort.map(|level| tr!(self, "effort {level}", "思考强度 {level}"));
        Some(join(", ", [model.clone(), effort, context]))
            .filter(|line| !line.is_empty())
            .map(|line| format!("🧠 {line}"))
    }

    fn session_status(self, session: &SessionSummary, cause: &Cause) -> String {
        let SessionSummary { id, turns, provider, model, age, .. } = session;
        let (on, s) = (provider_and_model(provider, model), plural(*turns));
        let (age, cause) = (self.duration(*age), self.cause(cause));
        tr!(
            self,
            "🧵 Session {id} on {on}, {turns} turn{s}.\nStarted {age} ago, because {cause}.",
            "🧵 会话 {id}，使用 {on}，共 {turns} 轮。\n{age}前开始，原因：{cause}。"
        )
    }

    fn waiting(self, &Waiting { unread_steers: unread, arriving, queued, held, mail }: &Waiting) -> String {
        let prefix = self.command_prefix();
        let waiting = join(
            ", ",
            [
                (unread > 0).then(|| tr!(self, "{unread} steered and not yet read", "{unread} 条已补充未读取")),
                (arriving > 0).then(|| tr!(self, "{arriving} still arriving", "{arriving} 条接收中")),
                (queued > 0).then(|| tr!(self, "{queued} queued", "{queued} 条排队")),
                (held > 0).then(|| tr!(self, "{held} held", "{held} 条暂停")),
                (mail > 0).then(|| tr!(self, "{mail} mail", "{mail} 封邮件")),
            ],
        );
        match waiting.is_empty() {
            true => tr!(self, "Nothing waits.", "没有等待中的消息。"),
            false => tr!(self, "Waiting: {waiting}. {prefix}/queue", "等待中：{waiting}。{prefix}/queue"),
        }
    }

    pub fn activity(self, activity: &Activity) -> String {
        match activity {
            Activity::Starting => tr!(self, "Starting the agent", "正在启动智能体"),
            Activity::WaitingForProcess => tr!(self, "Waiting for a free agent process", "正在等待空闲的智能体进程"),
            Activity::Thinking => tr!(self, "Thinking", "思考中"),
            Activity::Writing => tr!(self, "Writing", "正在回答"),
            Activity::Tool(what) => tr!(self, "Running {what}", "正在执行 {what}"),
            Activity::Waiting => tr!(self, "Waiting for a sub-agent or a timer", "正在等待子智能体或定时器"),
            Activity::Compacting => tr!(self, "Compacting the context", "正在压缩上下文"),
            Activity::Retrying(why) => tr!(self, "Retrying the model: {why}", "正在重试模型：{why}"),
            Activity::WaitingForPerson => tr!(self, "Waiting for a reply to its request", "正在等待对请求的回复"),
            Activity::Stopping => tr!(self, "Stopping", "正在停止"),
        }
    }

    pub fn progress(self, activity: &Activity, elapsed: SignedDuration) -> String {
        format!("⏳ {} · {}", self.duration(elapsed), self.activity(activity))
    }

    pub fn still_working(self) -> String {
        tr!(
            self,
            "⏳ Working on it. /status shows how far it is, and /stop stops it.",
            "⏳ 正在处理。发送 /status 查看进度，/stop 停止。"
        )
    }

    pub fn turn_over(self) -> String {
        tr!(self, "This turn has ended.", "本轮任务已结束。")
    }

    pub(super) fn totals(self, totals: &Totals) -> String {
        let (turns, input, output, s) =
            (totals.turns, totals.usage.input_tokens, totals.usage.output_tokens, plural(totals.turns));
        let time = self.duration(SignedDuration::from_millis(totals.millis.try_into().unwrap_or(i64::MAX)));
        let cost = totals.usage.cost_usd.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
        tr!(
            self,
            "{turns} turn{s}, {input} tokens in, {output} out{cost}, {time}",
            "{turns} 轮，输入 {input} 词元，输出 {output} 词元{cost}，耗时 {time}"
        )
    }
}
