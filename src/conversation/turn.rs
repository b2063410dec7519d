//! The turn slot: idle → dispatching → running → finishing → idle.

use super::*;
use crate::model::{
    Activity, Attachment, Button, Buttons, DraftId, Ending, Entry, Failure, Fate, Grants, Id, LastTurn, LedgerRow,
    MailPhase, Opening, Order, Prompt, Rank, Role, Run, Sender, Stage, Totals, Turn, TurnId, TurnKind, Write, snippet,
};
use crate::text::for_model;

/// How long a runtime has to obey an interrupt before it is killed.
const STOP_GRACE: SignedDuration = SignedDuration::from_secs(5);
const BROKEN_OFF_KEPT: usize = 3;

impl Handler<'_> {
    pub(super) fn is_free(&self) -> bool {
        self.state.turn.is_none() && !self.policy.draining && !self.state.attached
    }

    /// Fills an idle slot. People go before mail.
    pub(super) fn advance(&mut self) {
        while self.is_free() {
            self.hold_over_budget();
            if let Some(place) = self.state.queue.iter().position(|queued| !queued.held) {
                let queued = self.state.queue.remove(place);
                self.start(queued.draft, queued.turn);
            } else if let Some(place) = self.state.mailbox.iter().position(|letter| letter.trigger_turn) {
                let letter = self.state.mailbox.remove(place);
                self.start(letter.draft, None);
            } else {
                break;
            }
        }
    }

    /// Reserves the idle slot for `draft`, before anything asynchronous happens.
    pub(super) fn start(&mut self, draft: DraftId, promised: Option<TurnId>) -> TurnId {
        let id = promised.unwrap_or_else(|| self.state.issued.turn.issue());
        self.land_settings(draft);
        let (task, sender) = self.inbox.get(&draft).map(|draft| (draft.task, draft.sender.clone())).unwrap_or_default();
        self.state.turn = Some(Turn { task, sender, inputs: vec![draft], ..self.empty_turn(id, Run::Turn(id)) });
        self.dispatch();
        id
    }

    pub(super) fn empty_turn(&self, id: TurnId, run: Run) -> Turn {
        let provider = self.effective();
        Turn {
            id,
            run,
            task: TurnKind::Regular,
            stage: Stage::Dispatching,
            sender: Sender::Api,
            started_at: self.now,
            inputs: Vec::new(),
            recorded_in: None,
            steers: Vec::new(),
            requests: Vec::new(),
            abilities: provider.abilities,
            permissions: provider.permissions,
            silence_timeout: self.policy.rules.silence_timeout,
        }
    }

    /// Opens a session for the turn in the slot, under the config as it is now.
    pub(super) fn dispatch(&mut self) {
        let provider = self.effective();
        *self.live = Live { heard_at: Some(self.now), ..Live::default() };
        let Some(turn) = &mut self.state.turn else { return };
        (turn.stage, turn.abilities, turn.permissions) = (Stage::Dispatching, provider.abilities, provider.permissions);
        let first = turn.inputs.first().and_then(|id| self.inbox.get(id));
        let (run, output_schema) = (turn.run, first.and_then(|draft| draft.output_schema.clone()));
        if self.world.rank(&turn.sender) == Rank::Stranger {
            return self.fail(Failure::Revoked);
        }
        if !provider.abilities.can_run(turn.task) || output_schema.is_some() && !provider.abilities.output_schema {
            return self.fail(Failure::Unavailable);
        }

        let sender = turn.sender.clone();
        if let Some(notice) = self.over_budget(&sender) {
            self.announce(Ending::Failed, notice, self.retry_button());
            return self.close(Ending::Failed, true);
        }
        self.bind(&provider);
        let Some(session) = &mut self.state.session else { return };
        if provider.permissions < std::mem::replace(&mut session.permissions, provider.permissions) {
            session.grants = Grants::default();
        }
        session.abilities = provider.abilities;
        let opening = Opening {
            run,
            session: session.id,
            provider: provider.name,
            identity: provider.identity,
            permissions: provider.permissions,
            resume: session.runtime_id.clone(),
            rules: session.grants.rules.clone(),
            output_schema,
            delegates: provider.delegates,
        };
        self.order(Order::Open(Box::new(opening)));
        if provider.abilities.own_loop {
            self.prompt();
        }
    }

    /// Hands the turn's inputs to the runtime, then its mail.
    pub(super) fn prompt(&mut self) {
        let (Some(turn), Some(session)) = (&mut self.state.turn, &mut self.state.session) else { return };
        turn.stage = Stage::Running;
        (self.live.activity, self.live.heard_at) = (Activity::Thinking, Some(self.now));
        let (task, run) = (turn.task, turn.run);
        let unrecorded = turn.recorded_in.replace(session.id) != Some(session.id);
        let recap = session.recap.take_if(|_| task == TurnKind::Regular);
        let early_steers = if turn.abilities.own_loop { Vec::new() } else { turn.steers.clone() };
        let mut inputs = turn.inputs.clone();
        session.turns += u64::from(unrecorded);

        if let Some(recap) = &recap {
            let entry = self.entry(Role::Context, recap.clone());
            self.record(entry);
        }
        if unrecorded {
            inputs = self.deliver(inputs, task == TurnKind::Regular);
        }
        self.request(task, recap, inputs);
        for input in early_steers {
            self.offer_steer(run, input);
        }
    }

    /// The gateway's own loop goes round again, with the steers that came during the last model request.
    pub(super) fn prompt_again(&mut self) {
        let Some(turn) = &mut self.state.turn else { return };
        let steers = std::mem::take(&mut turn.steers);
        (self.live.activity, self.live.mail_phase) = (Activity::Thinking, MailPhase::CurrentTurn);
        self.live.answered = false;
        let inputs = self.deliver(steers, true);
        self.request(TurnKind::Regular, None, inputs);
    }

    /// Makes `inputs` and the waiting mail the turn's own, and records them.
    fn deliver(&mut self, mut inputs: Vec<DraftId>, with_mail: bool) -> Vec<DraftId> {
        if with_mail {
            inputs.extend(self.state.mailbox.drain(..).map(|letter| letter.draft));
            inputs.sort_by_key(|id| (self.is_mail(*id), *id));
        }
        for input in &inputs {
            self.record_input(*input);
        }
        if let Some(turn) = self.state.turn.as_mut().filter(|_| !inputs.is_empty()) {
            turn.inputs.clone_from(&inputs);
        }
        inputs
    }

    fn request(&mut self, task: TurnKind, recap: Option<String>, inputs: Vec<DraftId>) {
        let Some(session) = &self.state.session else { return };
        let texts = inputs.iter().filter_map(|id| self.inbox.get(id)).map(for_model::draft);
        let text = recap.into_iter().chain(texts).collect::<Vec<_>>().join("\n\n");
        let attachments = self.attachments(&inputs);
        self.order(Order::Prompt(Prompt {
            task,
            text,
            attachments,
            number: session.turns,
            history_from: session.history_from,
        }));
    }

    pub(super) fn attachments(&self, drafts: &[DraftId]) -> Vec<Attachment> {
        drafts.iter().filter_map(|id| self.inbox.get(id)).flat_map(|draft| draft.framing.attachments.clone()).collect()
    }

    pub(super) fn record_input(&mut self, id: DraftId) {
        let Some(draft) = self.inbox.get(&id) else { return };
        let (role, text) = match draft.task {
            TurnKind::Regular if draft.mail.is_some() => (Role::Mail, for_model::draft(draft)),
            TurnKind::Regular => (Role::User, draft.text.clone()),
            TurnKind::Review => (Role::Context, for_model::review(&draft.text)),
            TurnKind::Native | TurnKind::Compact => (Role::Command, self.words.draft(draft)),
        };
        if let Some(session) = self.state.session.as_mut().filter(|session| session.title.is_empty()) {
            session.title = snippet(&self.words.draft(draft), 60);
        }
        let (sender, framing, fate) = (Some(draft.sender.clone()), draft.framing.clone(), draft.fate);
        let entry = Entry { input: Some(id), sender, framing, fate, ..self.entry(role, text) };
        self.record(entry);
    }

    pub(super) fn steer(&mut self, draft: DraftId) -> Option<TurnId> {
        self.land_settings(draft);
        let turn = self.state.turn.as_mut()?;
        turn.steers.push(draft);
        self.live.mail_phase = MailPhase::CurrentTurn;
        let (id, run) = (turn.id, turn.run);
        if turn.has_sent_steers() {
            self.offer_steer(run, draft);
            self.offer_mail();
        }
        Some(id)
    }

    pub(super) fn offer_steer(&mut self, run: Run, input: DraftId) {
        if let Some(text) = self.inbox.get(&input).map(for_model::draft) {
            self.order(Order::Steer { run, input, text, attachments: self.attachments(&[input]) });
        }
    }

    /// Stops the turn in the slot. The caller has told the chat.
    pub(super) fn interrupt(&mut self, hold: bool) {
        let Some(turn) = &mut self.state.turn else { return };
        let reached = turn.stage != Stage::Dispatching;
        let kill_at = match turn.stage {
            Stage::Finishing { kill_at, .. } => kill_at,
            Stage::Dispatching | Stage::Running => after(self.now, STOP_GRACE),
        };
        turn.stage = Stage::Finishing { kill_at, hold };
        if reached {
            self.order(Order::Interrupt);
            self.lapse_requests();
        } else {
            // The process may be hanging in its start-up, and the next message should not meet it there.
            self.order(Order::Release { exit: false });
            self.close(Ending::Stopped, true);
        }
    }

    pub(super) fn tick(&mut self) {
        let Some(turn) = &self.state.turn else { return };
        if deadline(turn, self.live).is_none_or(|deadline| deadline > self.now) {
            return;
        }
        if turn.is_stopping() {
            self.order(Order::Kill);
            self.close(Ending::Stopped, false);
        } else if turn.requests.is_empty() {
            let notice = self.words.silent(turn.silence_timeout, &self.live.activity);
            self.announce(Ending::Failed, notice, self.retry_button());
            self.interrupt(false);
        } else {
            self.time_out_requests();
        }
    }

    pub(super) fn fail(&mut self, failure: Failure) {
        self.settle_text(false);
        let provider =
            self.state.session.as_ref().map_or(self.policy.provider.name.as_str(), |session| &session.provider);
        let mut notice = self.words.failure(provider, &failure);
        // Among several messages, nothing else would say which one has not run.
        if let Some(turn) = self.state.turn.as_ref().filter(|turn| turn.recorded_in.is_none()) {
            let waited =
                turn.inputs.iter().any(|id| self.inbox.get(id).is_some_and(|draft| draft.fate == Some(Fate::Queued)));
            if waited || !turn.steers.is_empty() || !self.state.queue.is_empty() {
                notice += &self.words.not_run(&self.texts(&turn.inputs));
            }
        }
        let hopeless =
            matches!(failure, Failure::Revoked | Failure::Unavailable | Failure::NothingToReview | Failure::OverBudget);
        // A warm process would not know what is said there meanwhile.
        if failure == Failure::OpenElsewhere {
            self.order(Order::Release { exit: false });
        }
        self.announce(Ending::Failed, notice, if hopeless { Vec::new() } else { self.retry_button() });
        self.close(Ending::Failed, !matches!(failure, Failure::Died(_) | Failure::Internal));
    }

    fn retry_button(&self) -> Buttons {
        let turn = self.state.turn.iter().filter(|turn| !turn.inputs.is_empty());
        turn.map(|turn| vec![Button::new(self.words.retry(), format!("/retry #{}", turn.id))]).collect()
    }

    /// Empties the slot. `accounted` is whether the runtime has told us of every steer that it read.
    pub(super) fn close(&mut self, ending: Ending, accounted: bool) {
        self.settle_text(false);
        self.lapse_requests();
        self.order(Order::Finish);
        let Some(turn) = self.state.turn.take() else { return };
        self.record_usage(&turn, ending);
        self.report_ending(ending);

        if !accounted && turn.has_sent_steers() && !turn.steers.is_empty() {
            self.say(self.words.steers_in_doubt(&self.texts(&turn.steers)));
        } else {
            self.return_steers(turn.steers, matches!(turn.stage, Stage::Finishing { hold: true, .. }));
        }
        if !turn.inputs.is_empty() || ending == Ending::CutOff {
            let last = self.state.last.insert(LastTurn { id: turn.id, inputs: turn.inputs });
            self.state.broken_off.extend((ending != Ending::Completed).then(|| last.clone()));
            self.state.broken_off.drain(..self.state.broken_off.len().saturating_sub(BROKEN_OFF_KEPT));
        }
        *self.live = Live::default();
    }

    fn record_usage(&mut self, turn: &Turn, ending: Ending) {
        let Some(session) = &mut self.state.session else { return };
        // After a crash nobody knows when the turn ended, and the downtime is no part of it.
        let lasted = self.live.heard_at.map_or(0, |_| self.now.duration_since(turn.started_at).as_millis());
        let totals = Totals { turns: 1, millis: lasted.try_into().unwrap_or(0), usage: self.live.usage };
        session.totals += totals;
        self.state.totals += totals;
        self.step.writes.push(Write::Ledger(LedgerRow {
            ended_at: self.now,
            turn: turn.id,
            session: session.id,
            provider: session.provider.clone(),
            model: session.identity.model.clone(),
            sender: turn.sender.clone(),
            ending,
            totals,
        }));
        if turn.recorded_in.is_some() || turn.inputs.is_empty() {
            self.spend(&turn.sender, totals);
        }
    }
}
