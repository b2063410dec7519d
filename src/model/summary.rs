//! What notices say about sessions, settings and schedules, as it stood when they were made.

use std::path::PathBuf;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::gauges::Gauges;
use super::ids::{ScheduleId, SessionId, TaskId};
use super::policy::OnBusy;
use super::provider::{Change, Permissions};
use super::report::{Activity, Ending};
use super::session::{Cause, Session};
use super::shell::GitStatus;
use super::side_work::JobLabel;
use super::usage::{Limit, Period};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionSummary {
    pub id: SessionId,
    pub provider: String,
    pub model: String,
    pub title: String,
    pub turns: u64,
    pub age: SignedDuration,
    pub in_terminal: bool,
    pub lost: bool,
    #[serde(default)]
    pub project: String,
    /// How long ago the chat left it.
    #[serde(default)]
    pub left: Option<SignedDuration>,
}

impl SessionSummary {
    pub fn of(session: &Session, now: Timestamp) -> Self {
        Self {
            id: session.id,
            provider: session.provider.clone(),
            model: session.identity.model.clone(),
            title: session.title.clone(),
            turns: session.turns,
            age: now.duration_since(session.started_at),
            in_terminal: session.in_terminal,
            lost: session.lost,
            project: super::path::project_name(&session.identity.workspace),
            left: session.left_at.map(|at| now.duration_since(at)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SettingsSummary {
    pub provider: String,
    pub model: String,
    pub folder: PathBuf,
    pub permissions: Permissions,
    pub on_busy: OnBusy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskSummary {
    pub number: TaskId,
    pub title: String,
    pub provider: String,
    /// How long it has run, or how long ago it ended.
    pub age: SignedDuration,
    pub ending: Option<Ending>,
    pub asking: bool,
    #[serde(default)]
    pub project: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduleSummary {
    pub number: ScheduleId,
    pub text: String,
    /// How it repeats, as that was typed.
    pub repeats: Option<String>,
    pub next: Moment,
    #[serde(default)]
    pub project: Option<String>,
}

/// A time to come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    /// As the chat's clock shows it.
    pub clock: String,
    pub wait: SignedDuration,
}

impl Moment {
    pub fn new(time: Timestamp, now: Timestamp, zone: &TimeZone) -> Self {
        let clock = time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M %Z").to_string();
        Self { clock, wait: time.duration_since(now) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverBudget {
    /// It is the person's own budget, and not the chat's.
    pub personal: bool,
    pub limit: Limit,
    pub resets: Moment,
    pub period: Period,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BudgetLeft {
    pub personal: bool,
    pub period: Period,
    /// Each limit, with what is left of it.
    pub limits: Vec<(Limit, Limit)>,
    pub resets: Moment,
}

/// What `/status` shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub session: Option<(SessionSummary, Cause)>,
    pub provider: String,
    /// `None` for a model that has no tools.
    pub folder: Option<(PathBuf, Permissions)>,
    /// What the turn is doing, and how long it has run.
    pub turn: Option<(Activity, SignedDuration)>,
    pub side_work: Vec<JobLabel>,
    pub attached: bool,
    pub waiting: Waiting,
    pub tasks: usize,
    pub schedules: usize,
    /// What will make the next message start a new session.
    pub changes: Vec<Change>,
    pub undelivered: usize,
    pub git: Option<GitStatus>,
    pub gauges: Gauges,
    pub away: bool,
    /// For an admin.
    pub requests_elsewhere: usize,
    pub drained: bool,
    pub effort: Option<String>,
    pub paused_until: Option<Moment>,
    /// What `/run` is running.
    pub command: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub unread_steers: usize,
    pub arriving: usize,
    pub queued: usize,
    pub held: usize,
    pub mail: usize,
}

/// A message that a search has found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    pub session: Option<SessionId>,
    pub age: SignedDuration,
    pub text: String,
}
