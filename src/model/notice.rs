//! All that the gateway itself says in a chat, as data. `text/` has a file that words each group.

use std::path::PathBuf;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::actor::{Actor, Rank, Right};
use super::attachment::FileProblem;
use super::checkpoint::{NoSnapshot, Restoration, Tally};
use super::command::{CommandName, Misuse};
use super::conversation_id::ConversationId;
use super::guest::Guest;
use super::ids::{RequestId, ScheduleId, SessionId, TaskId, TurnId};
use super::provider::Permissions;
use super::report::{Activity, Failure, Warning};
use super::request::{Card, Closure};
use super::session::{Cause, LastWords};
use super::shell::CommandEnd;
use super::side_work::JobLabel;
use super::store_trouble::StoreTrouble;
use super::summary::{
    BudgetLeft, Hit, Moment, OverBudget, ScheduleSummary, SessionSummary, SettingsSummary, Status, TaskSummary,
};
use super::team::{Colleague, Grouping, Overview, Trace, UsageRow};
use super::usage::{Limit, Period, Totals};
use super::verdict::Refusal;

/// The content of a message or of a transcript's entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Plain(String),
    Markdown(String),
    Notice(Notice),
}

impl Body {
    /// It comes by itself, and is the reply to no command that has just been sent.
    pub fn is_aside(&self) -> bool {
        match self {
            Self::Notice(Notice::FromTask { body, .. }) => body.is_aside(),
            Self::Notice(Notice::Change(ChangeNotice::TurnChanged { .. } | ChangeNotice::SnapshotFailed { .. }))
            | Self::Notice(Notice::Control(ControlNotice::ModelNotListed { .. }))
            | Self::Notice(Notice::Team(TeamNotice::RunningLow { .. }))
            | Self::Notice(Notice::Shell(ShellNotice::StillRunning { .. })) => true,
            _ => false,
        }
    }

    /// What a person or an agent wrote. A notice has no text until it is worded.
    pub fn text(&self) -> &str {
        match self {
            Self::Plain(text) | Self::Markdown(text) => text,
            Self::Notice(_) => "",
        }
    }
}

macro_rules! groups {
    ($($variant:ident($group:ident),)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Notice {
            $($variant($group),)*
            /// What a background task says, shown in its chat.
            FromTask { task: TaskId, body: Box<Body> },
        }

        $(impl From<$group> for Notice {
            fn from(notice: $group) -> Self {
                Self::$variant(notice)
            }
        }

        impl From<$group> for Body {
            fn from(notice: $group) -> Self {
                Self::Notice(notice.into())
            }
        })*
    };
}

groups! {
    Admin(AdminNotice),
    Command(CommandNotice),
    Change(ChangeNotice),
    Shell(ShellNotice),
    Control(ControlNotice),
    Desk(DeskNotice),
    Team(TeamNotice),
    File(FileNotice),
    Handoff(HandoffNotice),
    Queue(QueueNotice),
    Request(RequestNotice),
    Rights(RightsNotice),
    Schedule(ScheduleNotice),
    Session(SessionNotice),
    Settings(SettingsNotice),
    Status(StatusNotice),
    Store(StoreNotice),
    Task(TaskNotice),
    Turn(TurnNotice),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdminNotice {
    Stranger { id: String, channel: String },
    UnlistedGroup { id: String, channel: String },
    PairingOffer { id: String, code: String },
    PairingRequest { guest: Box<Guest> },
    PairingListing { waiting: Vec<Guest>, paired: Vec<Guest> },
    Paired { guest: Box<Guest> },
    ShutOut { guest: Box<Guest> },
    StillAllowed { guest: Box<Guest> },
    LetIn,
    NoSuchCode,
    NotPaired { matches: usize },
    EditAddsAdmins { ids: Vec<String> },
    EditRefused { why: String },
    EditNeedsRestart,
    EditShutsOut { channel: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeNotice {
    TurnChanged {
        tally: Tally,
    },
    SnapshotFailed {
        why: String,
    },
    /// `label` is that of the first turn. `files` is `None` if they changed none. With `forgets`, the agent can rewind.
    Undone {
        turns: Vec<TurnId>,
        redone: bool,
        label: String,
        files: Option<Result<Restoration, NoSnapshot>>,
        forgets: bool,
    },
    NothingToUndo,
    NothingToRedo,
    NotYoursToUndo,
    ReadOnly,
    UndoLaterFirst,
    InAnotherSession {
        id: SessionId,
    },
    StillRestoring,
    /// With no reason, it changed nothing.
    NoChangesOfTurn {
        why: Option<NoSnapshot>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandNotice {
    Help {
        provider: String,
    },
    UnknownCommand {
        name: String,
        nearest: Option<String>,
    },
    Misused {
        command: CommandName,
        misuse: Misuse,
    },
    /// The command has run without these words.
    Unused {
        command: CommandName,
        words: String,
    },
    /// The files that came with the command have not reached the agent.
    FilesUnused {
        command: CommandName,
    },
    NoFilesHere,
    NoSuchChat,
    StaleButton,
}

impl CommandNotice {
    pub fn usage(command: CommandName) -> Self {
        Self::Misused { command, misuse: Misuse::Usage }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ControlNotice {
    /// `more` are those that have no button.
    Models {
        provider: String,
        more: usize,
    },
    NoCatalogue {
        provider: String,
        why: String,
    },
    ModelNotListed {
        provider: String,
        model: String,
        nearest: Option<String>,
    },
    Effort {
        level: Option<String>,
        changed: bool,
    },
    NoEfforts {
        provider: String,
    },
    ContextNearlyFull {
        percent: u64,
        can_compact: bool,
    },
    LimitIsNear {
        provider: String,
        percent: u64,
        resets: Option<Moment>,
    },
    Paused {
        until: Moment,
        is_guess: bool,
    },
    PauseOver {
        provider: String,
    },
    QueuedForLimit {
        place: usize,
        until: Moment,
    },
    NoLimitReached,
    CannotSwitch {
        provider: String,
        folder: PathBuf,
    },
    Switched {
        provider: String,
        project: String,
        earlier: SessionId,
    },
    PlanReady,
    NoOpenPlan,
    HowToRevise,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeskNotice {
    Away,
    Back { was_away: bool },
    AwayEnded,
    Finished { id: RequestId, agent: String, project: String, text: String },
    Replied { goes_on: bool },
    NoLongerWaits,
    ContinueThere { command: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileNotice {
    Unusable {
        withheld: bool,
    },
    Encrypted,
    KeyMissing,
    OverPlatformLimit {
        name: String,
        megabytes: usize,
    },
    Problem {
        problem: FileProblem,
    },
    FilesLeftOut {
        problems: Vec<FileProblem>,
        nothing_sent: bool,
    },
    Heard {
        words: String,
    },
    Edited {
        applied: bool,
    },
    Sent {
        name: String,
    },
    /// The lines of `git diff --stat`. `too_large` says why no patch follows.
    Changes {
        files: Vec<String>,
        more: bool,
        totals: String,
        too_large: Option<FileProblem>,
        /// The branch or commit that they are against, unless that is the last commit.
        #[serde(default)]
        base: String,
        #[serde(default)]
        paths: Vec<String>,
        /// What `/diff` was given.
        #[serde(default)]
        what: String,
        #[serde(default)]
        of_turn: bool,
    },
    /// A page of one file's changes.
    Hunks {
        path: String,
        hunks: String,
        what: String,
        /// Which page this is, of how many.
        page: (u32, u32),
        /// Each is a file's place and a page of it.
        previous: Option<(u32, u32)>,
        next: Option<(u32, u32)>,
    },
    NothingDiffers {
        what: String,
    },
    NoSuchRevision {
        what: String,
    },
    /// `folder` is empty or ends in a slash, and so do the names of folders.
    Listing {
        folder: String,
        names: Vec<String>,
        more: usize,
    },
    NoSuchFolder {
        typed: String,
    },
    NoChanges {
        repository: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HandoffNotice {
    TakenByAnotherChat { id: SessionId },
    InATerminal,
    Attached,
    Detached,
    LinkOffer { code: String },
    BadLink,
    LinkIsForElsewhere,
    LinkIsBusy,
    MovedAway { id: SessionId, to: ConversationId },
    MovedHere { id: SessionId, title: String, from: ConversationId, bound: bool, earlier: Option<SessionId> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueueNotice {
    Steered,
    SteeringExplained,
    Queued {
        place: usize,
        cannot_steer: bool,
    },
    QueuedForTerminal {
        place: usize,
    },
    Refused {
        refusal: Refusal,
    },
    /// Each item comes with whether it is held.
    QueueListing {
        items: Vec<(String, bool)>,
        unread: Vec<String>,
        mail: usize,
    },
    QueueReleased {
        count: usize,
    },
    Dropped {
        texts: Vec<String>,
    },
    HeldForProject {
        project: String,
        texts: Vec<String>,
    },
    NotQueued,
    OnlyMessagesSteer,
    UnreadSteersHeld {
        texts: Vec<String>,
    },
    SteersInDoubt {
        texts: Vec<String>,
    },
    MailboxFull,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestNotice {
    Open {
        card: Card,
    },
    /// The card once more, with how to reply to it.
    StillOpen {
        card: Card,
        approval: bool,
    },
    Closed {
        card: Card,
        closure: Closure,
    },
    /// The admins' copy of a request in someone else's chat.
    PassedOn {
        actor: Actor,
        card: Card,
        closure: Option<Closure>,
        /// The start of the message that the turn is for, and its group, if it is in one.
        #[serde(default)]
        about: (String, Option<ConversationId>),
    },
    Outcome {
        closure: Closure,
    },
    AdminsAsked {
        reached: bool,
    },
    RequestTimedOut,
    TooLongToShow,
    RequestClosed,
    NothingOpen,
    NotShown,
    WhichRequest {
        open: Vec<(RequestId, String)>,
    },
    HowToReply {
        approval: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RightsNotice {
    Who {
        actor: Actor,
        rank: Rank,
    },
    NotPermitted {
        right: Right,
    },
    LinkNotPermitted,
    /// `kept` are the waiting messages that the budget holds back.
    OverBudget {
        budget: OverBudget,
        kept: Vec<String>,
    },
    DraftsDropped {
        texts: Vec<String>,
    },
    TurnStopped {
        actor: Actor,
    },
    SteerLapsed {
        actor: Actor,
    },
    TurnTooLoose,
    LooseningEnded {
        by: Actor,
        level: Permissions,
    },
    FolderEnded {
        by: Actor,
        folder: PathBuf,
    },
    GrantsEnded {
        by: Actor,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleNotice {
    TooManySchedules,
    Scheduled { schedule: ScheduleSummary },
    ScheduleListing { schedules: Vec<ScheduleSummary> },
    NoSuchSchedule,
    Elsewhere { number: ScheduleId, text: String, folder: PathBuf },
    ScheduleCancelled { number: ScheduleId, author_gone: bool },
    ScheduleRuns { number: ScheduleId, text: String, late: Option<SignedDuration> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionNotice {
    SessionChanged {
        id: SessionId,
        cause: Cause,
        earlier: SessionId,
        carried: bool,
    },
    SessionLost {
        id: SessionId,
        earlier: SessionId,
    },
    NewSession {
        id: SessionId,
        earlier: Option<SessionId>,
        stopped: bool,
        dropped: Vec<String>,
    },
    WillCarry,
    NothingToCarry,
    SessionListing {
        bound: Option<SessionSummary>,
        past: Vec<SessionSummary>,
        /// The next page.
        #[serde(default)]
        next: Option<u32>,
    },
    Found {
        words: String,
        hits: Vec<Hit>,
    },
    Renamed {
        id: SessionId,
        title: String,
    },
    WorkedHereBefore {
        id: SessionId,
    },
    NoSessionYet,
    Resumed {
        session: SessionSummary,
        last_words: LastWords,
    },
    NoSuchSession {
        id: SessionId,
    },
    CannotResume {
        id: SessionId,
    },
    CannotResumeGone {
        id: SessionId,
        moved: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingsNotice {
    /// What `command` shows when it is given no argument.
    Shown {
        command: CommandName,
        settings: SettingsSummary,
        roots: Vec<PathBuf>,
    },
    SettingsSaved {
        settings: SettingsSummary,
        busy: bool,
        new_session: bool,
    },
    ModelSwitched {
        model: String,
        session: SessionId,
    },
    BadModelName,
    Projects {
        now: String,
        names: Vec<String>,
        more: usize,
    },
    OutsideRoots {
        folder: PathBuf,
        roots: Vec<PathBuf>,
    },
    /// The new provider may not work in the chat's folder, and works in this one.
    FolderLeft {
        provider: String,
        folder: PathBuf,
    },
    InProject {
        project: String,
        after_turn: bool,
    },
    StillLoose {
        project: String,
        level: Permissions,
    },
    BadFolder {
        typed: String,
        base: PathBuf,
        roots: Vec<PathBuf>,
    },
    NoOutputSchema,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShellNotice {
    /// `stat` has the lines of `git diff --stat`.
    WouldCommit {
        project: String,
        branch: String,
        message: String,
        stat: Vec<String>,
    },
    ChangedSinceShown,
    NotCommitted,
    StillRunning {
        line: String,
    },
    AlreadyRunning {
        line: String,
    },
    Ended {
        line: String,
        project: String,
        end: CommandEnd,
        output: String,
        cut: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatusNotice {
    Status {
        status: Box<Status>,
    },
    Usage {
        session: Option<(SessionId, Totals)>,
        all: Totals,
        #[serde(default)]
        left: Vec<BudgetLeft>,
    },
    /// No attempt at a message has had a clear answer.
    InDoubt {
        why: String,
    },
    /// The platform refuses the words, so they have come in a file.
    SentAsFile {
        why: String,
    },
    Undeliverable {
        why: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskNotice {
    TaskStarted { number: TaskId, provider: String, text: String, follow_up: bool },
    NoSuchTask { number: TaskId },
    TooManyTasks,
    NoWorktree { typed: String },
    TaskListing { tasks: Vec<TaskSummary> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TeamNotice {
    Usage {
        days: u16,
        groups: Vec<(Grouping, Vec<UsageRow>)>,
    },
    RunningLow {
        who: Actor,
        left: Option<BudgetLeft>,
    },
    RanOut {
        who: Actor,
        chat: ConversationId,
        budget: OverBudget,
    },
    ToppedUp {
        whose: String,
        limits: Vec<Limit>,
        period: Period,
    },
    NoBudget {
        whose: String,
    },
    Overview {
        overview: Box<Overview>,
    },
    People {
        people: Vec<Colleague>,
        more: usize,
    },
    ReallyRemove {
        who: Actor,
    },
    Removed {
        who: Actor,
    },
    RemoveByHand {
        who: Actor,
        why: String,
    },
    NotYourself,
    NoAccess {
        who: Actor,
    },
    MayGoOn {
        whose: String,
    },
    /// With those whom it could mean.
    WhoIsThat {
        typed: String,
        candidates: Vec<Actor>,
    },
    /// Each trace comes with its age.
    Why {
        who: Actor,
        rank: Rank,
        traces: Vec<(SignedDuration, Trace)>,
    },
    RemovedPersonWrote {
        who: Actor,
        chat: ConversationId,
    },
    LoginLapsed {
        provider: String,
    },
    CannotDeliver {
        chat: ConversationId,
    },
    ChannelDown {
        channel: String,
        why: String,
    },
    Mentions {
        needed: bool,
        in_group: bool,
    },
    WouldEndTurn {
        of: Actor,
    },
    QueuedForRestart {
        place: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnNotice {
    /// `not_run` names the turn's messages, where nothing else would say which ones have not run.
    Failed {
        provider: String,
        failure: Failure,
        not_run: Vec<String>,
        /// How many waiting messages are held because of it.
        #[serde(default)]
        held: usize,
        /// When the usage limit resets.
        #[serde(default)]
        resets: Option<Moment>,
    },
    /// The gateway's own fault, outside any turn.
    Fault,
    Warning {
        warning: Warning,
    },
    Silent {
        silence_timeout: SignedDuration,
        activity: Activity,
    },
    Stopped {
        held: usize,
    },
    Exited {
        stopped: bool,
        held: usize,
    },
    SideWorkStopped {
        jobs: Vec<JobLabel>,
    },
    /// It ended with the agent's process, or when its session was left.
    SideWorkLost {
        jobs: Vec<JobLabel>,
    },
    /// Whoever started it has lost access, or the chat's permissions have been tightened.
    SideWorkRevoked {
        jobs: Vec<JobLabel>,
    },
    SubAgentDone {
        name: String,
    },
    BrokeReadOnly {
        what: String,
    },
    Interrupted,
    StoppedByAgent,
    OutOfSteps,
    NothingToStop {
        tasks_run: bool,
    },
    StopFirst,
    NoAnswer,
    Compacted,
    NothingToCompact,
    NothingToRetry {
        pick_up: bool,
    },
    CutOff {
        request: Option<String>,
        continuing: bool,
    },
}

impl TurnNotice {
    pub fn failed(provider: &str, failure: Failure) -> Self {
        Self::Failed { provider: provider.into(), failure, not_run: Vec::new(), held: 0, resets: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoreNotice {
    /// From a leader that did not hand over.
    TookOver {
        from: String,
    },
    Paused {
        trouble: StoreTrouble,
    },
    Resumed,
    /// With `in_doubt`, the message was on its way into the store, and gets there if the gateway lives on.
    SendAgain {
        in_doubt: bool,
    },
    /// For the admins. `conversations` are the first few that lost something.
    Repaired {
        lost: usize,
        conversations: Vec<ConversationId>,
        report: String,
    },
    RecordsLost,
    StateLost {
        session_kept: bool,
    },
}
