//! The records of format 1, frozen as they were released. Never change them.
//!
//! The kinds of record that are not here are the same in format 2.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use threadline_channels::{RemoteFile, Series};

pub type Buttons = Vec<Vec<Button>>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub issued: Issued,
    pub session: Option<Session>,
    pub turn: Option<Turn>,
    pub queue: Vec<Queued>,
    pub arriving: Vec<Arrival>,
    pub mailbox: Vec<Letter>,
    pub overrides: Overrides,
    pub asked: bool,
    pub last: Option<LastTurn>,
    pub broken_off: Vec<LastTurn>,
    pub refused: Vec<u64>,
    pub offered: Vec<String>,
    pub totals: Totals,
    pub steering_explained: bool,
    pub warned_of_shared_folder: Option<Timestamp>,
    pub updated_at: Timestamp,
    pub parcels: Vec<Parcel>,
    pub schedules: Vec<Schedule>,
    pub tasks: Vec<Background>,
    pub wakes: u32,
    pub assignment: Option<Assignment>,
    pub link: Option<(String, Timestamp)>,
    pub attached: bool,
    pub erased: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Issued {
    pub session: u64,
    pub turn: u64,
    pub draft: u64,
    pub request: u64,
    pub entry: u64,
    pub outgoing: u64,
    pub parcel: u64,
    pub task: u64,
    pub schedule: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub id: u64,
    pub provider: String,
    pub identity: Identity,
    pub cause: Cause,
    pub started_at: Timestamp,
    pub left_at: Option<Timestamp>,
    pub runtime_id: Option<String>,
    pub title: String,
    pub turns: u64,
    pub totals: Totals,
    pub history_from: u64,
    pub recap: Option<String>,
    pub predecessor: Option<u64>,
    pub grants: Grants,
    pub permissions: Permissions,
    pub abilities: Abilities,
    pub lost: bool,
    pub at_desk: bool,
    pub moved: bool,
    pub warned_of_trimming: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    #[default]
    First,
    New,
    Settings(Vec<Change>),
    Drift(Vec<Change>),
    Lost,
    Terminal,
    Linked,
    MovedAway,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub actions: Vec<String>,
    pub rules: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub turns: u64,
    pub millis: u64,
    pub usage: Usage,
}

#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub id: u64,
    pub run: Run,
    pub task: Task,
    pub stage: Stage,
    pub sender: Sender,
    pub started_at: Timestamp,
    pub inputs: Vec<u64>,
    pub recorded_in: Option<u64>,
    pub steers: Vec<u64>,
    pub requests: Vec<Request>,
    pub abilities: Abilities,
    pub permissions: Permissions,
    pub patience: SignedDuration,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Dispatching,
    Running,
    Finishing { kill_at: Timestamp, hold: bool },
}

#[derive(Serialize, Deserialize)]
pub struct Queued {
    pub draft: u64,
    pub held: bool,
    pub turn: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Arrival {
    pub draft: u64,
    pub mode: Option<Mode>,
    pub wants: Wants,
    pub series: Option<Series>,
    pub open_until: Option<Timestamp>,
    pub overheard: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Letter {
    pub draft: u64,
    pub trigger_turn: bool,
}

#[derive(Serialize, Deserialize)]
pub struct LastTurn {
    pub id: u64,
    pub inputs: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub id: u64,
    pub ticket: String,
    pub waits_for: Wanted,
    pub text: String,
    pub cards: Vec<u64>,
    pub lapses_at: Timestamp,
    #[serde(default)]
    pub call: Option<Call>,
    #[serde(default)]
    pub passed_on: Option<(u64, Sender)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    Approval(Grants),
    Answers { questions: Vec<Question>, answers: Vec<Vec<String>>, picked: Vec<usize> },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub provider: Option<String>,
    pub kind: String,
    pub model: Option<String>,
    pub instructions: Option<String>,
    pub workspace: Option<PathBuf>,
    pub permissions: Option<(Permissions, Permissions)>,
    pub on_busy: Option<OnBusy>,
    pub worktrees_given: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub at: Timestamp,
    pub role: Role,
    pub text: String,
    #[serde(default)]
    pub session: Option<u64>,
    #[serde(default)]
    pub turn: Option<u64>,
    #[serde(default)]
    pub input: Option<u64>,
    #[serde(default)]
    pub sender: Option<Sender>,
    #[serde(default)]
    pub buttons: Buttons,
    #[serde(default)]
    pub ending: Option<Ending>,
    #[serde(default)]
    pub framing: Framing,
    #[serde(default)]
    pub fate: Option<Fate>,
    #[serde(default)]
    pub markdown: bool,
    #[serde(default)]
    pub exchange: Option<Box<Exchange>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Mail,
    Context,
    Assistant,
    Commentary,
    Tool,
    Command,
    Notice,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Stopped,
    Failed,
    CutOff,
}

#[derive(Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    pub command: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outgoing {
    Post(Post),
    File(Attachment),
    Revise {
        card: u64,
        markdown: String,
        buttons: Buttons,
        #[serde(default)]
        fallback: Option<String>,
    },
    RemoveButtons {
        message: String,
    },
    React {
        message: String,
        fallback: String,
    },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Post {
    pub text: String,
    pub markdown: bool,
    pub buttons: Buttons,
    pub reply_to: Option<String>,
    pub card: Option<u64>,
    pub silent: bool,
}

#[derive(Serialize, Deserialize)]
pub struct LedgerRow {
    pub ended_at: Timestamp,
    pub turn: u64,
    pub session: u64,
    pub provider: String,
    pub model: String,
    pub sender: Sender,
    pub ending: Ending,
    pub totals: Totals,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Framing {
    pub speaker: Option<String>,
    pub forwarded: bool,
    pub quote: Option<String>,
    pub attachments: Vec<Attachment>,
}

#[derive(Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub file: PathBuf,
    pub bytes: u64,
    pub image: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    #[default]
    Api,
    Person {
        id: String,
        name: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    StartOrSteer,
    StartIfIdle,
    Steer,
    Queue,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub workspace: Option<String>,
    pub permissions: Option<Permissions>,
    pub on_busy: Option<OnBusy>,
}

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub from: String,
    pub trigger_turn: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub id: u64,
    pub task: Task,
    pub text: String,
    pub sender: Sender,
    pub mail: Option<Envelope>,
    pub settings: Settings,
    pub output_schema: Option<Value>,
    pub captured_at: Timestamp,
    #[serde(default)]
    pub fate: Option<Fate>,
    #[serde(default)]
    pub message: Option<String>,
    #[serde(default)]
    pub joined: bool,
    #[serde(default)]
    pub framing: Framing,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Started,
    Steered,
    Queued,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    #[default]
    Regular,
    Native,
    Review,
    Compact,
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub verdict: Verdict,
    pub turn: Option<u64>,
    pub input: Option<u64>,
    pub reply: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Started,
    Steered,
    Queued(usize),
    NotSubmitted(Refusal),
    Invalid,
    Command,
    Ignored,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    NotIdle,
    NoActiveTurn,
    TurnMismatch,
    ActiveTurnNotSteerable,
    RuntimeCannotSteer,
    QueueFull,
    TooLong,
    OverBudget,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnBusy {
    Steer,
    Queue,
    Interrupt,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Permissions {
    ReadOnly,
    #[default]
    Ask,
    Edits,
    All,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Abilities {
    pub own_loop: bool,
    pub steer: bool,
    pub review: bool,
    pub compact: bool,
    pub output_schema: bool,
    pub switch_model: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub kind: String,
    pub model: String,
    pub base_url: String,
    pub command: Vec<String>,
    pub workspace: PathBuf,
    pub instructions: String,
    pub endpoints: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub field: String,
    pub values: Option<(String, String)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Run {
    Turn(u64),
    Unprompted(u64),
}

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub options: Vec<(String, String)>,
    pub multiple: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Background {
    pub number: u64,
    pub title: String,
    pub provider: String,
    pub since: Timestamp,
    pub ending: Option<Ending>,
    pub asking: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub sender: Sender,
    pub by_agent: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskNews {
    Running,
    Asking(bool),
    Ended { ending: Ending, result: String, assignment: Assignment },
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub assignment: Assignment,
}

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub number: u64,
    pub to: Recipient,
    pub cargo: Cargo,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipient {
    Conversation(String),
    Admins,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cargo {
    Show(Outgoing),
    Command { text: String, sender: Sender, pressed: bool },
    Work(Box<(Work, Overrides)>),
    Task(u64, TaskNews),
    Claim { code: String, by: String, sender: Sender },
    Session(Box<Moving>),
}

#[derive(Serialize, Deserialize)]
pub struct Moving {
    pub session: Session,
    pub entries: Vec<Entry>,
    pub from: String,
    pub sender: Sender,
}

#[derive(Serialize, Deserialize)]
pub struct Schedule {
    pub number: u64,
    pub when: When,
    pub draft: u64,
}

#[derive(Serialize, Deserialize)]
pub struct When {
    pub next: Timestamp,
    pub repeats: Option<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub ticket: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Serialize, Deserialize)]
pub struct Exchange {
    pub call: Call,
    pub result: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Wants {
    pub files: Vec<RemoteFile>,
    pub quoted_files: Vec<RemoteFile>,
    pub quote: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Seen {
    pub at: Timestamp,
    #[serde(default)]
    pub answered: Option<(u64, Receipt)>,
}

#[derive(Serialize, Deserialize)]
pub struct Undelivered {
    pub at: Timestamp,
    pub outgoing: Outgoing,
    pub reason: String,
}
