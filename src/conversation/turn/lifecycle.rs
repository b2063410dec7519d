//! A turn's way through the slot: idle → dispatching → running → finishing → idle.

use std::mem::take;

use jiff::SignedDuration;

use super::checkpoints::may_have_snapshots;
use super::live::Live;
use super::plans::is_plan;
use super::slot::{Turns, deadline};
use super::steering::send_steer;
use crate::conversation::budget;
use crate::conversation::context::Context;
use crate::conversation::inbox::Inbox;
use crate::conversation::session::{Sessions, grants};
use crate::model::{
    Abilities, Activity, Actor, Body, Button, Buttons, Command, Continuation, Continue, Draft, DraftId, Ending, Entry,
    Failure, Fate, FolderJob, Id, Job, Label, LastTurn, NoSnapshot, Notice, Opening, Order, OutsideText, Permissions,
    Prompt, QueueNotice, Right, RightsNotice, Role, Run, Snapshot, Stage, TaskNews, Turn, TurnFiles, TurnId, TurnKind,
    TurnNotice, Usage, clip, snippet,
};
use crate::text::for_model;

/// How long a runtime has to obey an interrupt before it is killed.
const STOP_GRACE: SignedDuration = SignedDuration::from_secs(5);
const BROKEN_OFF_KEPT: usize = 3;
/// How much of a task's result goes to its chat, in characters.
const LONGEST_RESULT: usize = 20_000;

impl Turns {
    /// Reserves the idle slot for `draft`, before anything asynchronous happens.
    pub fn start(
        &mut self,
        draft: DraftId,
        promised: Option<TurnId>,
        inbox: &mut Inbox,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) -> Option<TurnId> {
        let draft = inbox.drafts.get(draft)?;
        sessions.land_settings(draft, cx);
        let id = promised.unwrap_or_else(|| self.last_id.issue());
        self.reserve(
            Turn { kind: draft.kind, inputs: vec![draft.id], ..new_turn(id, Run::Turn(id), draft.actor.clone(), cx) },
            cx,
        );
        self.dispatch(inbox, sessions, cx);
        Some(id)
    }

    /// Gives the idle slot to a turn that the runtime has begun by itself.
    pub(super) fn adopt(&mut self, run: Run, actor: Actor, sessions: &Sessions, cx: &mut Context) {
        let Some(session) = sessions.bound() else { return };
        // The chat may have moved on to another provider, but this is still the bound session's turn.
        let permissions = sessions.effective(cx).permissions.min(session.permissions);
        let turn = new_turn(self.last_id.issue(), run, actor, cx);
        self.reserve(
            Turn {
                stage: Stage::Running,
                abilities: session.abilities,
                permissions,
                loosened_by: sessions.loosened_by(),
                ..turn
            },
            cx,
        );
        self.live = Live::starting(Activity::Thinking, cx.now);
        // It waits for no snapshot, but its model takes longer to answer than that takes.
        let Some(turn) = &self.slot else { return };
        let files = match may_have_snapshots(session, cx) {
            true => TurnFiles::Unchanged,
            false => TurnFiles::Unknown(NoSnapshot::NoRepository),
        };
        if files == TurnFiles::Unchanged && permissions != Permissions::ReadOnly {
            cx.out.start_job(Job::InOrder(session.folder(), FolderJob::Snapshot(turn.id)));
        }
        self.checkpoints.begin(turn, session.id, String::new(), files, cx);
    }

    fn reserve(&mut self, turn: Turn, cx: &mut Context) {
        cx.out.set_turn(Some(turn.id));
        self.slot = Some(turn);
    }

    /// Opens a session for the turn in the slot, under the config as it is now.
    pub(super) fn dispatch(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        let provider = sessions.effective(cx);
        self.live = Live::starting(Activity::Starting, cx.now);
        let Some(turn) = &mut self.slot else { return };
        let plans = is_plan(turn, &inbox.drafts);
        let permissions = if plans { Permissions::ReadOnly } else { provider.permissions };
        (turn.stage, turn.abilities, turn.permissions, self.plan) =
            (Stage::Dispatching, provider.abilities, permissions, None);
        turn.loosened_by = sessions.loosened_by();
        let output_schema = inbox.drafts.each(&turn.inputs).next().and_then(|draft| draft.output_schema.clone());
        let Ok(permit) = cx.permit(&turn.actor, turn.kind.right()) else {
            return self.fail(Failure::Revoked, inbox, sessions, cx);
        };
        if !provider.abilities.can_run(turn.kind) || output_schema.is_some() && !provider.abilities.output_schema {
            return self.fail(Failure::Unavailable, inbox, sessions, cx);
        }
        let run = turn.run;
        if let Err(notice) = budget::check(permit.actor(), Usage::default(), cx) {
            self.live.announce(Ending::Failed, notice, self.retry_button(), cx);
            return self.close(Ending::Failed, true, inbox, sessions, cx);
        }
        let effort = sessions.effort(cx);
        let Some(session) = sessions.open(&provider, cx) else { return };
        cx.out.order(Order::Open(Box::new(Opening {
            run,
            session: session.id,
            actor: permit.actor().clone(),
            provider: provider.name,
            identity: provider.identity,
            permissions,
            effort,
            tuned: session.tuned,
            resume: session.runtime_id.clone(),
            rules: grants::rules(session.grants.iter().filter(|_| !plans).map(|grant| &grant.scope)),
            output_schema,
            delegates: provider.delegates,
            rewind: self.checkpoints.to_rewind(session.id),
        })));
        if provider.abilities.own_loop {
            // Its history is the transcript, which says what stands undone.
            self.live.rewound = self.checkpoints.to_rewind(session.id).is_some();
            self.prompt(TurnFiles::Unchanged, inbox, sessions, cx);
        }
    }

    /// The agent is ready. Where it could change files, the prompt waits for a snapshot of them.
    pub(super) fn snapshot_then_prompt(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        let (Some(turn), Some(session)) = (&self.slot, sessions.bound()) else { return };
        // The job also makes the prompt wait for files that are being put back.
        if self.checkpoints.is_restoring() || may_have_snapshots(session, cx) {
            return cx.out.start_job(Job::InOrder(session.folder(), FolderJob::Snapshot(turn.id)));
        }
        let files = if turn.permissions == Permissions::ReadOnly {
            TurnFiles::Unchanged
        } else {
            TurnFiles::Unknown(NoSnapshot::NoRepository)
        };
        self.prompt(files, inbox, sessions, cx);
    }

    pub fn snapshot_taken(
        &mut self,
        id: TurnId,
        snapshot: Result<Snapshot, NoSnapshot>,
        inbox: &mut Inbox,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) {
        match self.running().filter(|turn| turn.id == id) {
            Some(Turn { run: Run::Unprompted(_), .. }) => {
                let files = snapshot.map_or_else(TurnFiles::Unknown, TurnFiles::Begun);
                self.checkpoints.get(id).into_iter().for_each(|checkpoint| checkpoint.files = files.clone());
            }
            Some(turn) if turn.stage != Stage::Dispatching => {}
            Some(_) if self.checkpoints.is_restoring() => self.snapshot_then_prompt(inbox, sessions, cx),
            // Under `read-only`, whatever changes meanwhile is someone else's work.
            Some(turn) if turn.permissions == Permissions::ReadOnly => {
                self.prompt(TurnFiles::Unchanged, inbox, sessions, cx)
            }
            Some(_) => self.prompt(snapshot.map_or_else(TurnFiles::Unknown, TurnFiles::Begun), inbox, sessions, cx),
            None => {}
        }
    }

    /// Hands the turn's inputs to the runtime, then its mail.
    fn prompt(&mut self, files: TurnFiles, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        let (Some(turn), Some(session)) = (&mut self.slot, sessions.bound()) else { return };
        turn.stage = Stage::Running;
        (self.live.activity, self.live.heard_at) = (Activity::Thinking, Some(cx.now));
        let recorded = turn.recorded_in.replace(session.id) == Some(session.id);
        let (session, undone) = (session.id, self.checkpoints.take_undone(session.id));
        if !undone.is_empty() && !self.live.rewound {
            sessions.add_context(for_model::undone(&undone));
        }
        match turn.kind {
            TurnKind::Compact => self.checkpoints.lose_places(session),
            _ => self.checkpoints.begin(turn, session, inbox.drafts.labels(&turn.inputs).join(" "), files, cx),
        }
        let recap = sessions.begin_prompt(recorded, turn.kind);
        self.live.carried_recap = recap.is_some();
        recap.iter().for_each(|recap| cx.out.note(Role::Context, Body::Plain(recap.clone())));
        if !recorded {
            turn.inputs = deliver(take(&mut turn.inputs), turn.kind == TurnKind::Regular, inbox, sessions, cx);
        }
        self.live.note_authors(&turn.actor, inbox.drafts.each(&turn.inputs));
        request(turn.kind, recap, &turn.inputs, inbox, sessions, cx);
        if !turn.abilities.own_loop {
            turn.steers.iter().for_each(|steer| send_steer(turn.run, *steer, inbox, cx));
        }
    }

    /// The gateway's own loop goes round again, with the steers that came during the last model request.
    pub(super) fn prompt_again(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        let Some(turn) = &mut self.slot else { return };
        (self.live.activity, self.live.mail_waits) = (Activity::Thinking, false);
        self.live.take_answered();
        let inputs = deliver(take(&mut turn.steers), true, inbox, sessions, cx);
        self.live.note_authors(&turn.actor, inbox.drafts.each(&inputs));
        request(TurnKind::Regular, None, &inputs, inbox, sessions, cx);
        if !inputs.is_empty() {
            turn.inputs = inputs;
        }
    }

    /// Tells the chat, and interrupts the turn. With `hold`, steers that were never read join the held queue.
    pub fn stop(
        &mut self,
        notice: TurnNotice,
        hold: bool,
        inbox: &mut Inbox,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) {
        self.live.announce(Ending::Stopped, notice, if hold { inbox.queue.held_buttons() } else { Vec::new() }, cx);
        self.interrupt(hold, inbox, sessions, cx);
    }

    fn interrupt(&mut self, hold: bool, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        let Some(turn) = &mut self.slot else { return };
        let reached_agent = turn.stage != Stage::Dispatching;
        let kill_at = match turn.stage {
            Stage::Finishing { kill_at, .. } => kill_at,
            Stage::Dispatching | Stage::Running => cx.after(STOP_GRACE),
        };
        turn.stage = Stage::Finishing { kill_at, hold };
        if reached_agent {
            cx.out.order(Order::Interrupt);
            self.lapse_requests(cx);
        } else {
            // The process may be hanging in its start-up, and the next message should not meet it there.
            cx.out.order(Order::Release { exit: false });
            self.close(Ending::Stopped, true, inbox, sessions, cx);
        }
    }

    /// Frees the slot at once, with no wait for the runtime. The caller has released the process.
    pub fn abandon(
        &mut self,
        notice: Notice,
        buttons: Buttons,
        inbox: &mut Inbox,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) {
        if self.slot.is_none() {
            return cx.out.offer(notice, buttons);
        }
        self.live.announce(Ending::Stopped, notice, buttons, cx);
        self.close(Ending::Stopped, false, inbox, sessions, cx);
    }

    /// Drops the unsent steers of people who have lost their access. It ends a turn that runs for one of them, or whose
    /// agent holds an unread steer of theirs, since that cannot be taken back.
    pub fn drop_lapsed(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        let Some(turn) = &mut self.slot else { return };
        if !turn.has_sent_steers() {
            let dropped: Vec<_> = turn.steers.extract_if(.., |steer| inbox.drafts.has_lapsed(*steer, cx)).collect();
            inbox.drafts.report_lapsed(&dropped, cx);
        }
        let removed =
            inbox.drafts.each(&turn.steers).map(|steer| &steer.actor).find(|by| !cx.holds(by, Right::Chat)).cloned();
        if turn.stage == Stage::Dispatching && !cx.holds(&turn.actor, turn.kind.right()) {
            cx.out.order(Order::Release { exit: false });
            self.fail(Failure::Revoked, inbox, sessions, cx);
        } else if !turn.is_stopping() && !cx.holds(&turn.actor, Right::Chat) {
            let notice = RightsNotice::TurnStopped { actor: turn.actor.clone() };
            cx.out.order(Order::Release { exit: false });
            self.abandon(notice.into(), Vec::new(), inbox, sessions, cx);
        } else if let Some(actor) = removed {
            // An agent that has only been asked to stop can still read it.
            let notice = RightsNotice::SteerLapsed { actor };
            cx.out.order(Order::Release { exit: false });
            self.abandon(notice.into(), self.continue_button(), inbox, sessions, cx);
        }
    }

    /// Whether the running turn's level rested on a right that has gone. The chat may have tightened since it began.
    pub fn take_lapsed_level(&mut self, cx: &Context) -> bool {
        self.slot.as_mut().is_some_and(|turn| turn.loosened_by.take_if(|by| !cx.holds(by, Right::Loosen)).is_some())
    }

    /// Holds the agent to what the conversation may do now. A process that would not ask the gateway is released.
    pub fn tighten(&mut self, must_release: bool, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        let level = sessions.effective(cx).permissions;
        let was_all = sessions
            .bound()
            .is_some_and(|session| session.abilities.unchecked_under_all && session.permissions == Permissions::All);
        let revoked = sessions.lower_level(level);
        if let Some(turn) = &mut self.slot {
            (turn.permissions, turn.loosened_by) = (turn.permissions.min(level), sessions.loosened_by());
        }
        // Only a process that was started for `read-only` holds out against the agent's own allow rules.
        let unbound =
            level == Permissions::ReadOnly && sessions.bound().is_some_and(|session| !session.abilities.own_loop);
        if must_release || revoked.rules || revoked.level && (was_all || unbound) {
            cx.out.order(Order::Release { exit: false });
            if self.is_busy() {
                self.abandon(RightsNotice::TurnTooLoose.into(), self.continue_button(), inbox, sessions, cx);
            }
        }
    }

    pub fn tick(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        if deadline(self.running(), self.requests.open(), &self.live).is_none_or(|deadline| deadline > cx.now) {
            return;
        }
        let Some(turn) = &self.slot else { return self.time_out_requests(cx) };
        if turn.is_stopping() {
            cx.out.order(Order::Kill);
            self.close(Ending::Stopped, false, inbox, sessions, cx);
        } else if self.is_asking() {
            self.time_out_requests(cx);
        } else {
            let notice =
                TurnNotice::Silent { silence_timeout: turn.silence_timeout, activity: self.live.activity.clone() };
            self.live.announce(Ending::Failed, notice, self.retry_button(), cx);
            self.interrupt(false, inbox, sessions, cx);
        }
    }

    pub(super) fn fail(&mut self, failure: Failure, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        self.live.settle_text(false, cx);
        let provider = sessions.bound().map_or(&cx.policy.provider.name, |session| &session.provider).clone();
        // Among several messages, nothing else would say which one has not run.
        let among_several = |turn: &&Turn| {
            let waited = inbox.drafts.each(&turn.inputs).any(|draft| draft.fate == Some(Fate::Queued));
            turn.recorded_in.is_none() && (waited || !turn.steers.is_empty() || inbox.queue.count() > 0)
        };
        let not_run =
            self.running().filter(among_several).map(|turn| inbox.drafts.labels(&turn.inputs)).unwrap_or_default();
        // A warm process would not know what is said in the terminal meanwhile.
        if failure == Failure::OpenElsewhere {
            cx.out.order(Order::Release { exit: false });
        }
        let hopeless = matches!(
            failure,
            Failure::Revoked
                | Failure::Unavailable
                | Failure::NothingToReview
                | Failure::OverBudget
                | Failure::InputRefused { by_filter: true, .. }
        );
        let steers_known = !matches!(failure, Failure::Died(_) | Failure::Internal);
        let (mut buttons, mut held, mut resets) = (if hopeless { Vec::new() } else { self.retry_button() }, 0, None);
        if matches!(failure, Failure::LimitReached(_)) {
            let offers = self.reach_limit(inbox, sessions, cx);
            held = inbox.queue.hold_where(|_| true);
            resets = self.limit.as_ref().and_then(|limit| limit.resets).map(|at| cx.moment(at));
            (buttons, held) = match self.to_continue {
                Some(_) => (Vec::new(), 0),
                None => ([offers, buttons, inbox.queue.held_buttons()].concat(), held),
            };
        }
        self.live.announce(
            Ending::Failed,
            TurnNotice::Failed { provider, failure: shortened(failure), not_run, held, resets },
            buttons,
            cx,
        );
        self.close(Ending::Failed, steers_known, inbox, sessions, cx);
    }

    fn retry_button(&self) -> Buttons {
        let turn = self.running().filter(|turn| !turn.inputs.is_empty());
        turn.map(|turn| Button::new(Label::Retry, Command::Retry(Some(turn.id))).alone()).unwrap_or_default()
    }

    pub(super) fn continue_button(&self) -> Buttons {
        self.running()
            .map(|turn| {
                Button::new(
                    Label::Continue,
                    Command::Continue(Continuation { turn: Some(turn.id), how: Continue::Now }),
                )
                .alone()
            })
            .unwrap_or_default()
    }

    /// Empties the slot. `steers_known` is whether the runtime has told us of every steer that it read.
    pub(super) fn close(
        &mut self,
        ending: Ending,
        steers_known: bool,
        inbox: &mut Inbox,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) {
        self.live.settle_text(false, cx);
        self.lapse_requests(cx);
        cx.out.order(Order::Finish);
        cx.out.set_turn(None);
        let Some(turn) = self.slot.take() else { return };
        self.record_usage(&turn, ending, &inbox.drafts, sessions, cx);
        self.checkpoints.end(&turn, &self.live, sessions.bound(), cx);
        if ending == Ending::Completed {
            self.limit.take_if(|limit| limit.paused_until.is_none());
            is_plan(&turn, &inbox.drafts).then(|| self.offer_plan(turn.id, cx));
        }
        self.keep_readings(&turn, sessions, cx);
        if self.to_continue.is_none() {
            self.report_result(ending, &turn.actor, cx);
        }

        if !steers_known && turn.has_sent_steers() && !turn.steers.is_empty() {
            cx.out.say(QueueNotice::SteersInDoubt { texts: inbox.drafts.labels(&turn.steers) });
        } else {
            let hold = matches!(turn.stage, Stage::Finishing { hold: true, .. }) || sessions.is_leaving_folder(cx);
            inbox.return_steers(turn.steers, hold, cx);
        }
        self.follow_session(sessions.bound());
        if !turn.inputs.is_empty() || ending == Ending::CutOff {
            let last = self.last.insert(LastTurn { id: turn.id, inputs: turn.inputs });
            self.broken_off.extend((ending != Ending::Completed || self.live.cut_short).then(|| last.clone()));
            self.broken_off.drain(..self.broken_off.len().saturating_sub(BROKEN_OFF_KEPT));
        }
        self.live = Live::default();
    }

    /// In a task: tells the chat that the work it sent was not accepted.
    pub fn refuse_work(&mut self, why: Notice, actor: &Actor, cx: &mut Context) {
        self.live.announce(Ending::Failed, why, Vec::new(), cx);
        if !self.is_busy() {
            self.report_result(Ending::Failed, actor, cx);
        }
    }

    pub(super) fn report_result(&self, ending: Ending, actor: &Actor, cx: &mut Context) {
        let actor = if self.reports_to_agent { actor.agent() } else { actor.principal().clone() };
        cx.out.send_news(TaskNews::Ended { ending, result: clip(self.live.result(), LONGEST_RESULT), actor });
    }
}

/// A turn with the tightest settings, for the caller to complete.
fn new_turn(id: TurnId, run: Run, actor: Actor, cx: &Context) -> Turn {
    Turn {
        id,
        run,
        kind: TurnKind::Regular,
        stage: Stage::Dispatching,
        actor,
        started_at: cx.now,
        inputs: Vec::new(),
        recorded_in: None,
        steers: Vec::new(),
        abilities: Abilities::default(),
        permissions: Permissions::ReadOnly,
        loosened_by: None,
        silence_timeout: cx.policy.rules.silence_timeout,
        used: Usage::default(),
    }
}

/// An agent's own account of a fault can be of any length, and a notice is stored.
pub(super) fn shortened<T: OutsideText>(mut value: T) -> T {
    value.visit(&|text| *text = snippet(text, 400));
    value
}

/// Records `inputs` and, `with_mail`, the waiting mail after them. Returns all of those.
fn deliver(
    mut inputs: Vec<DraftId>,
    with_mail: bool,
    inbox: &mut Inbox,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Vec<DraftId> {
    if with_mail {
        inputs.extend(sessions.bound().into_iter().flat_map(|session| inbox.take_mail(&session.identity.workspace)));
        inputs.sort_by_key(|id| (inbox.drafts.is_mail(*id), *id));
    }
    inbox.drafts.each(&inputs).for_each(|draft| record_input(draft, sessions, cx));
    inputs
}

pub(super) fn record_input(draft: &Draft, sessions: &mut Sessions, cx: &mut Context) {
    let (role, text) = match draft.kind {
        TurnKind::Regular if draft.mail.is_some() => (Role::Mail, for_model::draft(draft)),
        TurnKind::Regular if draft.continues => (Role::User, for_model::continuation(&draft.text)),
        TurnKind::Regular => (Role::User, draft.text.clone()),
        TurnKind::Review => (Role::Context, for_model::review(&draft.text)),
        TurnKind::Native | TurnKind::Compact => (Role::Command, draft.label()),
    };
    sessions.name_if_untitled(draft);
    let (actor, framing) = (Some(draft.actor.clone()), draft.framing.clone());
    let entry =
        Entry { input: Some(draft.id), actor, framing, fate: draft.fate, ..cx.out.entry(role, Body::Plain(text)) };
    cx.out.record(entry);
}

fn request(
    kind: TurnKind,
    recap: Option<String>,
    inputs: &[DraftId],
    inbox: &Inbox,
    sessions: &Sessions,
    cx: &mut Context,
) {
    let Some(session) = sessions.bound() else { return };
    let texts: Vec<_> = recap.into_iter().chain(inbox.drafts.each(inputs).map(for_model::draft)).collect();
    cx.out.order(Order::Prompt(Prompt {
        kind,
        text: texts.join("\n\n"),
        attachments: inbox.drafts.attachments(inputs),
        number: session.turns,
        history_from: session.history_from,
    }));
}
