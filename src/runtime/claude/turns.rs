//! Where Claude's turns begin and end.
//!
//! Its messages and results are not one to one: a steer may join the running turn or get a result of its own. So one
//! turn of ours lasts until every message that we wrote has been started and answered, or cancelled.

use serde_json::json;

use super::background::Cause;
use super::lines::{control, new_uuid};
use super::requests::respond;
use super::state::{Claude, Turn};
use super::wire::{Lifecycle, TurnResult};
use crate::model::{Actor, Failure, Fill, Outcome, Phase, Reading, Reply, Report, Run, Usage, Warning};
use crate::runtime::codec::{Out, unprompted_run};
use crate::text::for_model;

impl Claude {
    fn begin(&mut self, run: Run, uuid: String, led_by: Option<Actor>, out: &mut Out) {
        self.end(Outcome::Completed, out);
        // The next turn of ours may be opened while this one runs.
        let led_by = led_by.or_else(|| self.actor());
        self.turn = Some(Turn { run, led_by, uuid, paused: None, said: false, unwanted: false });
    }

    fn end(&mut self, outcome: Outcome, out: &mut Out) {
        // Their cards lapse with the turn, and whatever asked would wait for ever.
        for (ticket, asked) in self.asked.extract_if(|_, asked| asked.side_job().is_none()) {
            respond(out, &ticket, &asked, Reply::Deny(for_model::NOBODY_TO_ASK.into()));
        }
        self.report(out, Report::Ended(outcome));
        self.turn = None;
    }

    fn has_unread(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| self.unread.values().any(|(run, _)| *run == turn.run))
    }

    /// It comes at the start of every turn, and is the only sign of one that Claude begins by itself.
    pub(super) fn init(&mut self, session_id: String, out: &mut Out) {
        match &mut self.turn {
            Some(turn) => turn.paused = None,
            None => self.begin_its_own(out),
        }
        if !session_id.is_empty() && std::mem::replace(&mut self.session_id, session_id.clone()) != session_id {
            self.report(out, Report::Bound(session_id));
        }
    }

    fn begin_its_own(&mut self, out: &mut Out) {
        let (led_by, unwanted) = match self.background.take_cause() {
            Some(Cause::EndOf(owner)) => (Some(owner), false),
            // The interrupt could come too late, and hit a prompt that waits.
            Some(Cause::StopOf(owner)) => (Some(owner), self.prompt.is_none()),
            None => (None, false),
        };
        self.begin(unprompted_run(), String::new(), led_by, out);
        if unwanted {
            self.turn.iter_mut().for_each(|turn| turn.unwanted = true);
            control(out, &new_uuid(), json!({"subtype": "interrupt"}));
        }
        self.actor().into_iter().for_each(|actor| self.report(out, Report::Began(actor)));
    }

    pub(super) fn lifecycle(&mut self, Lifecycle { command_uuid: uuid, state }: Lifecycle, out: &mut Out) {
        if state == "queued" {
            return;
        }
        if let Some((uuid, run)) = self.prompt.take_if(|(waiting, _)| *waiting == uuid) {
            match &self.opened {
                _ if state == "started" => {
                    self.background.forget_stops();
                    self.begin(run, uuid.clone(), None, out);
                    self.report(out, Report::Marked(uuid));
                }
                Some((key, _)) => out.report(key, run, Report::Ended(Outcome::Stopped)),
                None => {}
            }
        } else if let Some((_, input)) = self.unread.remove(&uuid) {
            let all_read = !self.has_unread();
            let Some(turn) = &mut self.turn else { return };
            if state == "started" {
                if let Some(Outcome::Failed(
                    Failure::Model(why) | Failure::LoggedOut(why) | Failure::LimitReached(why),
                )) = turn.paused.take()
                {
                    self.report(out, Report::Warning(Warning::Error(why)));
                }
                self.report(out, Report::Consumed(input));
                self.report(out, Report::Marked(uuid));
                self.turn.iter_mut().for_each(|turn| turn.uuid.clear());
            } else if let Some(outcome) = turn.paused.take_if(|_| all_read) {
                self.end(outcome, out);
            }
        } else if self.turn.as_ref().is_some_and(|turn| turn.uuid == uuid && turn.paused.is_none())
            && state == "completed"
        {
            // Its result was too large to read.
            self.conclude(Outcome::Completed, out);
        }
    }

    pub(super) fn result(&mut self, result: TurnResult, out: &mut Out) {
        self.using = Usage::default();
        let errors = result.errors.join("; ");
        if let Some((key, opening)) = self.opened.as_ref().filter(|_| !self.ready) {
            return match errors.contains("No conversation found") {
                true => out.report(key, opening.run, Report::Lost),
                false => out.fail(key, opening.run, Failure::CannotStart(errors)),
            };
        }
        match self.actor().filter(|_| self.turn.as_ref().is_none_or(|turn| turn.unwanted)) {
            Some(owner) => self.report_aside(out, Report::SideUsed(owner, usage(&result))),
            None => self.report(out, Report::Used(usage(&result))),
        }
        let (model, used) = &self.context;
        let fill = result
            .models
            .get(model)
            .filter(|_| *used > 0)
            .map(|model| Fill { used: *used, size: model.context_window });
        for reading in fill.map(Reading::Context).into_iter().chain(self.allowance.map(Reading::Allowance)) {
            self.report(out, Report::Measured(reading));
        }
        let why = if result.result.is_empty() { errors } else { result.result.clone() };
        // `subtype` misleads both ways: an API failure says "success", and an interrupt says "error".
        let outcome = match result.is_error {
            _ if result.terminal_reason.starts_with("aborted") => Outcome::Stopped,
            true if result.api_error == "no_credential" => Outcome::Failed(Failure::LoggedOut("no credential".into())),
            true if result.api_error_status == 401 => Outcome::Failed(Failure::LoggedOut(why)),
            true if result.api_error == "usage_limit_reached" => Outcome::Failed(Failure::LimitReached(why)),
            true => Outcome::Failed(crate::runtime::model_errors::failure(why)),
            false => Outcome::Completed,
        };
        // A review's text, and a structured output, are in the result alone.
        if outcome == Outcome::Completed && self.turn.as_ref().is_some_and(|turn| !turn.said) {
            self.report(out, Report::Said(result.result, Phase::Unknown));
        }
        if result.stop_reason == "max_tokens" {
            self.report(out, Report::Warning(Warning::CutShort));
        }
        self.conclude(outcome, out);
    }

    fn conclude(&mut self, outcome: Outcome, out: &mut Out) {
        if !self.has_unread() {
            return self.end(outcome, out);
        }
        self.report(out, Report::Answered);
        self.turn.iter_mut().for_each(|turn| (turn.paused, turn.said) = (Some(outcome.clone()), false));
    }
}

/// The running totals restart after a kill, so only the figures since the last result are read.
fn usage(TurnResult { usage: main, model_usage_since_last_result: models, .. }: &TurnResult) -> Usage {
    let of = |inputs: [u64; 3], output_tokens, cost_usd| Usage {
        input_tokens: inputs.into_iter().fold(0, u64::saturating_add),
        output_tokens,
        cost_usd,
    };
    let mut sum = Usage::default();
    for used in models.values() {
        sum += of(
            [used.input_tokens, used.cache_creation_input_tokens, used.cache_read_input_tokens],
            used.output_tokens,
            used.cost_usd,
        );
    }
    if sum.input_tokens > 0 {
        return sum;
    }
    of(
        [main.input_tokens, main.cache_creation_input_tokens, main.cache_read_input_tokens],
        main.output_tokens,
        sum.cost_usd,
    )
}
