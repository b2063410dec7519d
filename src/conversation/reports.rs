//! What a runtime's reports do to the conversation. A late report of an earlier turn or session changes nothing.

use super::command::{self, Parsed};
use super::*;
use crate::model::{
    Activity, Button, Buttons, Call, DraftId, Ending, Failure, Id, MAX_ANSWER_BYTES, MAX_BUTTON_BYTES, MAX_STEPS,
    MailPhase, Order, Outcome, Phase, Reply, Report, Role, Run, SessionId, Stage, Turn, TurnKind, Warning, Write,
    snippet,
};
use crate::text::for_model;

const SHARED_FOLDER_REMINDER: SignedDuration = SignedDuration::from_hours(1);
const MAX_OFFERED: usize = 300;

impl Handler<'_> {
    pub(super) fn report(&mut self, session: SessionId, run: Run, report: Report) {
        if self.state.session.as_ref().is_none_or(|bound| bound.id != session) {
            if let Report::Calls(Call { ticket, .. }) = report {
                self.order(Order::Reply { ticket, reply: Reply::Result(Err(for_model::NO_TURN.into())) });
            }
            return;
        }
        match &self.state.turn {
            Some(turn) if turn.run == run => {
                // Retries can go on for ever, so they are no sign of life.
                if !matches!(report, Report::Doing(Activity::Retrying(_))) {
                    self.live.heard_at = Some(self.now);
                }
                self.report_in_turn(turn.stage, report);
            }
            _ => self.report_outside_turn(run, report),
        }
    }

    fn report_in_turn(&mut self, stage: Stage, report: Report) {
        match report {
            Report::Ready if stage == Stage::Dispatching => self.prompt(),
            Report::Lost if stage == Stage::Dispatching => {
                self.replace_lost_session();
                self.dispatch();
            }
            Report::Ready | Report::Lost | Report::Began | Report::Alive => {}
            Report::Bound(id) => {
                if self
                    .state
                    .session
                    .as_mut()
                    .is_some_and(|session| session.runtime_id.replace(id.clone()).as_ref() != Some(&id))
                {
                    self.step.writes.push(Write::Claim(id));
                }
            }
            Report::Calls(call) => self.call(call),
            Report::Offers(names) => self.state.offered = names.into_iter().take(MAX_OFFERED).collect(),
            Report::Doing(Activity::Tool(what)) => {
                self.settle_text(false);
                let what = snippet(&what, 200);
                let entry = self.entry(Role::Tool, what.clone());
                self.record(entry);
                self.live.activity = Activity::Tool(what);
                self.live.mail_phase = MailPhase::CurrentTurn;
                self.offer_mail();
            }
            Report::Doing(Activity::Retrying(why)) => {
                self.live.activity = Activity::Retrying(snippet(&why, 200));
            }
            Report::Doing(activity) => self.live.activity = activity,
            Report::Delta(text) => self.stream(&text),
            Report::Said(text, phase) => self.hear(text, phase),
            Report::Answered => self.settle_text(true),
            Report::Suggests(replies) => self.suggest(replies),
            Report::Consumed(input) => self.consume(input),
            Report::Asks { ticket, subject } => self.ask(ticket, subject, None),
            Report::Withdrawn(ticket) => self.withdraw(&ticket),
            Report::Used(usage) => self.live.usage += usage,
            Report::Warning(warning) => self.warn(warning),
            Report::Ended(outcome) => self.end(stage, outcome),
        }
    }

    /// A turn of the runtime's own takes the slot if it is free, and is heard even if it is not.
    fn report_outside_turn(&mut self, run: Run, report: Report) {
        match (run, report) {
            (Run::Unprompted(_), Report::Began) if self.state.turn.is_none() => {
                let id = self.state.issued.turn.issue();
                let mut turn = Turn { stage: Stage::Running, ..self.empty_turn(id, run) };
                // The chat may have moved on to another provider, but this is still the bound session's turn.
                if let Some(session) = &self.state.session {
                    (turn.abilities, turn.permissions) = (session.abilities, turn.permissions.min(session.permissions));
                }
                self.state.turn = Some(turn);
                *self.live = Live { heard_at: Some(self.now), activity: Activity::Thinking, ..Live::default() };
            }
            (Run::Unprompted(_), Report::Said(text, _)) if !text.trim().is_empty() => {
                // It belongs to no turn of ours, least of all to the one that has just started.
                let turn = self.state.turn.take();
                self.answer(text, Vec::new());
                self.state.turn = turn;
            }
            (Run::Unprompted(_), Report::Asks { ticket, subject }) => self.ask(ticket, subject, None),
            (Run::Unprompted(_), Report::Calls(call)) => self.call(call),
            (Run::Unprompted(_), Report::Withdrawn(ticket)) => self.withdraw(&ticket),
            (Run::Unprompted(_), Report::Warning(warning)) => self.warn(warning),
            _ => {}
        }
    }

    fn stream(&mut self, text: &str) {
        let streamed = &mut self.live.streamed;
        if std::mem::replace(&mut self.live.activity, Activity::Writing) != Activity::Writing {
            streamed.clear();
        }
        streamed.push_str(text);
        if streamed.len() > PREVIEW_BYTES {
            streamed.drain(..streamed.ceil_char_boundary(streamed.len() - PREVIEW_BYTES / 2));
        }
    }

    fn hear(&mut self, text: String, phase: Phase) {
        if text.trim().is_empty() {
            return;
        }
        self.live.activity = Activity::Thinking;
        if phase != Phase::Commentary {
            self.live.mail_phase = MailPhase::NextTurn;
        }
        match &mut self.live.held {
            Some((held, Phase::Unknown)) if phase == Phase::Unknown && held.len() < MAX_ANSWER_BYTES => {
                *held += &format!("\n\n{text}");
            }
            _ => {
                self.settle_text(false);
                self.live.held = Some((text, phase));
            }
        }
    }

    /// Lets go of the held text: as an answer if it was called one or nothing follows it, else as commentary.
    pub(super) fn settle_text(&mut self, last_word: bool) {
        match self.live.held.take() {
            Some((text, phase)) if phase == Phase::Final || last_word => self.give_answer(text, Vec::new()),
            Some((text, _)) => self.comment(text),
            None => {}
        }
    }

    fn give_answer(&mut self, text: String, buttons: Buttons) {
        self.live.answered = true;
        self.live.streamed.clear();
        self.answer(text, buttons);
    }

    /// A button sends its label as a prompt, so a label that would be read as a command gets none.
    fn suggest(&mut self, replies: Vec<String>) {
        let harmless = |reply: &String| {
            (1..=MAX_BUTTON_BYTES).contains(&reply.len())
                && command::parse(reply) == Parsed::Prompt(reply)
                && !command::is_stop_word(reply)
        };
        if let Some((text, _)) = self.live.held.take() {
            let rows = replies.into_iter().filter(harmless).take(10).map(|reply| vec![Button::new(&reply, &reply)]);
            self.give_answer(text, rows.collect());
        }
    }

    fn consume(&mut self, input: DraftId) {
        let Some(turn) = self.state.turn.as_mut().filter(|turn| turn.steers.contains(&input)) else { return };
        turn.steers.retain(|steer| *steer != input);
        self.settle_text(true);
        self.record_input(input);
    }

    fn warn(&mut self, warning: Warning) {
        let repeated = match (&warning, &mut self.state.session) {
            (Warning::HistoryTrimmed | Warning::HistoryExpired, Some(session)) => {
                std::mem::replace(&mut session.warned_of_trimming, true)
            }
            (Warning::SharedFolder, _) => {
                let last = &mut self.state.warned_of_shared_folder;
                last.take_if(|at| after(*at, SHARED_FOLDER_REMINDER) <= self.now);
                last.replace(last.unwrap_or(self.now)).is_some()
            }
            (Warning::CutShort, _) => {
                self.settle_text(true);
                false
            }
            _ => false,
        };
        if !repeated {
            self.reply(None, self.words.warning(&warning), Vec::new());
        }
    }

    fn end(&mut self, stage: Stage, outcome: Outcome) {
        match (stage, outcome) {
            (Stage::Finishing { .. }, outcome) => {
                // An answer that beat the interrupt is work done.
                self.settle_text(outcome == Outcome::Completed);
                self.close(Ending::Stopped, !matches!(outcome, Outcome::Failed(Failure::Died(_))));
            }
            (_, Outcome::Completed) => self.complete(),
            (_, Outcome::Stopped) => {
                self.announce(Ending::Stopped, self.words.stopped_by_agent(), Vec::new());
                self.close(Ending::Stopped, true);
            }
            (_, Outcome::Failed(failure)) => self.fail(failure),
        }
    }

    fn complete(&mut self) {
        let Some(turn) = &self.state.turn else { return };
        let (own_loop, steered, prompted) = (turn.abilities.own_loop, !turn.steers.is_empty(), !turn.inputs.is_empty());
        if std::mem::take(&mut self.live.called) {
            return self.next_step();
        }
        if turn.task == TurnKind::Compact {
            self.compacted(own_loop);
        } else {
            self.conclude_text();
            if !self.live.answered && prompted {
                self.say(self.words.no_answer());
            }
        }
        if own_loop && steered { self.prompt_again() } else { self.close(Ending::Completed, true) }
    }

    fn next_step(&mut self) {
        self.live.steps += 1;
        if self.live.steps <= MAX_STEPS {
            return self.prompt_again();
        }
        self.announce(Ending::Failed, self.words.out_of_steps(), Vec::new());
        self.close(Ending::Failed, true);
    }

    fn compacted(&mut self, own_loop: bool) {
        match self.live.held.take() {
            Some((summary, _)) if own_loop => {
                let entry = self.entry(Role::Context, for_model::summary(&summary));
                if let Some(session) = &mut self.state.session {
                    (session.history_from, session.warned_of_trimming) = (entry.seq, false);
                }
                self.record(entry);
                self.say(self.words.compacted());
            }
            None if own_loop => self.say(self.words.no_answer()),
            // An outside agent speaks up only when it did not compact.
            Some((remark, _)) => self.answer(remark, Vec::new()),
            None => self.say(self.words.compacted()),
        }
    }
}
