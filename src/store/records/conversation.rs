//! The records that a conversation's steps write.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use threadline_channels::Series;

use super::stored::{Stored, record};
use crate::model::*;

record! {
    struct StateRecord for State {
        issued: IssuedRecord,
        updated_at: Timestamp,
        ; optional
        session: Option<SessionRecord>,
        turn: Option<TurnRecord>,
        requests: Vec<RequestRecord>,
        side_work: Vec<RunningJob>,
        queue: Vec<QueuedRecord>,
        arriving: Vec<ArrivalRecord>,
        mailbox: Vec<WaitingMailRecord>,
        overrides: OverridesRecord,
        changed_by_chat: bool,
        last: Option<LastTurnRecord>,
        broken_off: Vec<LastTurnRecord>,
        checkpoints: Vec<Checkpoint>,
        limit: Option<ReachedLimit>,
        limit_warned_until: Option<Timestamp>,
        plan: Option<OpenPlan>,
        away: Option<Actor>,
        desk_requests: Vec<RequestRecord>,
        finished_at_desk: Vec<FinishedAtDesk>,
        command: Option<RunningCommand>,
        commit: Option<CommitOffer>,
        refused: Vec<DraftId>,
        offered: Vec<String>,
        totals: Totals,
        steering_explained: bool,
        hears_all: bool,
        warned_of_shared_folder: Option<Timestamp>,
        forwards: Vec<ForwardRecord>,
        schedules: Vec<ScheduleRecord>,
        tasks: Vec<TaskRecord>,
        wakes: u32,
        reports_to_agent: bool,
        link: Option<Link>,
        attached: bool,
        erased: bool,
        name: String,
    }
}

record! {
    struct IssuedRecord for Issued {
        ; optional
        session: SessionId,
        turn: TurnId,
        draft: DraftId,
        request: RequestId,
        entry: EntryId,
        outgoing: OutgoingId,
        forward: ForwardId,
        task: TaskId,
        schedule: ScheduleId,
    }
}

record! {
    struct SessionRecord for Session {
        id: SessionId,
        provider: String,
        identity: Identity,
        cause: Cause,
        started_at: Timestamp,
        title: String,
        turns: u64,
        history_from: EntryId,
        permissions: Permissions,
        abilities: Abilities,
        ; optional
        left_at: Option<Timestamp>,
        runtime_id: Option<String>,
        totals: Totals,
        recap: Option<String>,
        predecessor: Option<SessionId>,
        grants: Vec<Grant>,
        folder_chosen_by: Option<Actor>,
        from_terminal: bool,
        lost: bool,
        in_terminal: bool,
        moved: bool,
        warned_of_trimming: bool,
        folder_made: Option<Timestamp>,
        gauges: Gauges,
        tuned: bool,
    }
}

record! {
    #[derive(Default)]
    struct OverridesRecord for Overrides {
        ; optional
        provider: Option<Chosen<String>>,
        kind: String,
        model: Option<Chosen<String>>,
        effort: Option<Chosen<String>>,
        instructions: Option<Chosen<String>>,
        workspace: Option<ChosenFolder>,
        permissions: Option<Chosen<Level>>,
        loosenings: Vec<Loosening>,
        on_busy: Option<Chosen<OnBusy>>,
        worktrees_given: u32,
    }
}

record! {
    struct TurnRecord for Turn {
        id: TurnId,
        run: Run,
        kind: TurnKind,
        stage: Stage,
        actor: Actor,
        started_at: Timestamp,
        abilities: Abilities,
        permissions: Permissions,
        silence_timeout: SignedDuration,
        ; optional
        inputs: Vec<DraftId>,
        recorded_in: Option<SessionId>,
        loosened_by: Option<Actor>,
        steers: Vec<DraftId>,
        used: Usage,
    }
}

record! {
    struct RequestRecord for Request {
        id: RequestId,
        ticket: String,
        actor: Actor,
        waits_for: Awaited,
        card: Card,
        lapses_at: Timestamp,
        ; optional
        messages: Vec<CardId>,
        call: Option<Call>,
        passed_on: Option<PassedOn>,
        side_job: Option<String>,
        message: String,
        in_group: bool,
    }
}

record! {
    struct QueuedRecord for Queued {
        draft: DraftId,
        ; optional
        held: bool,
        turn: Option<TurnId>,
    }
}

record! {
    struct ArrivalRecord for Arrival {
        draft: DraftId,
        ; optional
        mode: Option<Mode>,
        downloads: PendingDownloads,
        series: Option<Series>,
        open_until: Option<Timestamp>,
        overheard: bool,
        is_command: bool,
    }
}

record! {
    struct WaitingMailRecord for WaitingMail {
        draft: DraftId,
        ; optional
        trigger_turn: bool,
    }
}

record! {
    struct LastTurnRecord for LastTurn {
        id: TurnId,
        ; optional
        inputs: Vec<DraftId>,
    }
}

record! {
    struct ScheduleRecord for Schedule {
        number: ScheduleId,
        when: When,
        draft: DraftId,
        ; optional
        folder: Option<std::path::PathBuf>,
    }
}

record! {
    struct TaskRecord for Task {
        number: TaskId,
        actor: Actor,
        title: String,
        provider: String,
        since: Timestamp,
        ; optional
        ending: Option<Ending>,
        asking: bool,
        folder: Option<std::path::PathBuf>,
        project: String,
    }
}

record! {
    struct ForwardRecord for Forward {
        number: ForwardId,
        to: Recipient,
        payload: PayloadRecord,
    }
}

record! {
    struct WorkRecord for Work {
        text: String,
        actor: Actor,
        ; optional
        attachments: Vec<Attachment>,
    }
}

record! {
    struct MovingSessionRecord for MovingSession {
        session: SessionRecord,
        from: ConversationId,
        actor: Actor,
        ; optional
        entries: Vec<EntryRecord>,
    }
}

record! {
    struct DraftRecord for Draft {
        id: DraftId,
        kind: TurnKind,
        text: String,
        actor: Actor,
        captured_at: Timestamp,
        ; optional
        mail: Option<MailOrigin>,
        settings: Settings,
        output_schema: Option<Value>,
        fate: Option<Fate>,
        message: Option<String>,
        joined: bool,
        continues: bool,
        framing: Framing,
    }
}

record! {
    struct EntryRecord for Entry {
        seq: EntryId,
        at: Timestamp,
        role: Role,
        body: Body,
        ; optional
        session: Option<SessionId>,
        turn: Option<TurnId>,
        input: Option<DraftId>,
        actor: Option<Actor>,
        buttons: Vec<Vec<Button>>,
        ending: Option<Ending>,
        framing: Framing,
        fate: Option<Fate>,
        exchange: Option<Box<Exchange>>,
        server_fields: Value,
        card: Option<CardId>,
        pressed: bool,
    }
}

record! {
    struct PostRecord for Post {
        body: Body,
        ; optional
        buttons: Vec<Vec<Button>>,
        reply_to: Option<String>,
        card: Option<CardId>,
        silent: bool,
        arrived: Vec<String>,
    }
}

record! {
    struct LedgerRowRecord for LedgerRow {
        ended_at: Timestamp,
        turn: TurnId,
        session: SessionId,
        provider: String,
        model: String,
        actor: Actor,
        ending: Ending,
        ; optional
        totals: Totals,
        project: String,
        estimated: bool,
    }
}

record! {
    struct ReceiptRecord for Receipt {
        verdict: Verdict,
        ; optional
        turn: Option<TurnId>,
        input: Option<DraftId>,
        reply: Vec<Body>,
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PayloadRecord {
    Show { outgoing: Box<OutgoingRecord> },
    Input { typed: Typed, actor: Actor, pressed: bool, from: ConversationId },
    Work { work: WorkRecord, overrides: Box<OverridesRecord> },
    Tightened,
    News { task: TaskId, news: TaskNews },
    Claim { code: String, from: ConversationId, actor: Actor },
    Session { moving: Box<MovingSessionRecord> },
}

impl Stored for Payload {
    type Record = PayloadRecord;

    fn into_record(self) -> PayloadRecord {
        match self {
            Self::Show { outgoing } => PayloadRecord::Show { outgoing: outgoing.into_record() },
            Self::Input { typed, actor, pressed, from } => PayloadRecord::Input {
                typed: typed.into_record(),
                actor: actor.into_record(),
                pressed: pressed.into_record(),
                from: from.into_record(),
            },
            Self::Work { work, overrides } => {
                PayloadRecord::Work { work: work.into_record(), overrides: overrides.into_record() }
            }
            Self::Tightened => PayloadRecord::Tightened,
            Self::News { task, news } => PayloadRecord::News { task: task.into_record(), news: news.into_record() },
            Self::Claim { code, from, actor } => {
                PayloadRecord::Claim { code: code.into_record(), from: from.into_record(), actor: actor.into_record() }
            }
            Self::Session { moving } => PayloadRecord::Session { moving: moving.into_record() },
        }
    }

    fn from_record(record: PayloadRecord) -> Self {
        match record {
            PayloadRecord::Show { outgoing } => Self::Show { outgoing: Stored::from_record(outgoing) },
            PayloadRecord::Input { typed, actor, pressed, from } => Self::Input {
                typed: Stored::from_record(typed),
                actor: Stored::from_record(actor),
                pressed: Stored::from_record(pressed),
                from: Stored::from_record(from),
            },
            PayloadRecord::Work { work, overrides } => {
                Self::Work { work: Stored::from_record(work), overrides: Stored::from_record(overrides) }
            }
            PayloadRecord::Tightened => Self::Tightened,
            PayloadRecord::News { task, news } => {
                Self::News { task: Stored::from_record(task), news: Stored::from_record(news) }
            }
            PayloadRecord::Claim { code, from, actor } => Self::Claim {
                code: Stored::from_record(code),
                from: Stored::from_record(from),
                actor: Stored::from_record(actor),
            },
            PayloadRecord::Session { moving } => Self::Session { moving: Stored::from_record(moving) },
        }
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutgoingRecord {
    Post { post: PostRecord },
    File { file: Attachment },
    Revise { card: CardId, body: Body, buttons: Vec<Vec<Button>>, fallback: Option<Body> },
    RemoveButtons { message: String },
    React { message: String },
}

impl Stored for Outgoing {
    type Record = OutgoingRecord;

    fn into_record(self) -> OutgoingRecord {
        match self {
            Self::Post(post) => OutgoingRecord::Post { post: post.into_record() },
            Self::File(file) => OutgoingRecord::File { file: file.into_record() },
            Self::Revise { card, body, buttons, fallback } => OutgoingRecord::Revise {
                card: card.into_record(),
                body: body.into_record(),
                buttons: buttons.into_record(),
                fallback: fallback.into_record(),
            },
            Self::RemoveButtons { message } => OutgoingRecord::RemoveButtons { message: message.into_record() },
            Self::React { message } => OutgoingRecord::React { message: message.into_record() },
        }
    }

    fn from_record(record: OutgoingRecord) -> Self {
        match record {
            OutgoingRecord::Post { post } => Self::Post(Stored::from_record(post)),
            OutgoingRecord::File { file } => Self::File(Stored::from_record(file)),
            OutgoingRecord::Revise { card, body, buttons, fallback } => Self::Revise {
                card: Stored::from_record(card),
                body: Stored::from_record(body),
                buttons: Stored::from_record(buttons),
                fallback: Stored::from_record(fallback),
            },
            OutgoingRecord::RemoveButtons { message } => Self::RemoveButtons { message: Stored::from_record(message) },
            OutgoingRecord::React { message } => Self::React { message: Stored::from_record(message) },
        }
    }
}
