//! What a runtime's reports do to the turn.
//!
//! A late report of an earlier turn or session changes nothing.

use std::mem::take;

use jiff::SignedDuration;

use super::lifecycle::{record_input, shortened};
use super::live::{LONGEST_RUNTIME_ID, Live};
use super::replies::{Asked, ToolCall};
use super::slot::Turns;
use crate::conversation::context::{Context, after};
use crate::conversation::inbox::Inbox;
use crate::conversation::session::Sessions;
use crate::model::{
    Activity, Actor, Body, Call, DraftId, Ending, Entry, Exchange, Failure, MAX_STEPS, Order, Outcome, Reply, Report,
    Role, Run, SessionId, SideKind, Stage, TurnKind, TurnNotice, Warning, clip, snippet,
};
use crate::text::for_model;

const SHARED_FOLDER_REMINDER: SignedDuration = SignedDuration::from_hours(1);
/// How much of a tool call the transcript and the preview show, in characters.
const TOOL_SHOWN: usize = 200;
const WARNINGS_PER_TURN: usize = 5;

impl Turns {
    pub fn report(
        &mut self,
        session: SessionId,
        run: Run,
        report: Report,
        inbox: &mut Inbox,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) -> Option<ToolCall> {
        let bound = sessions.bound().is_some_and(|bound| bound.id == session);
        let stage = self.running().filter(|turn| bound && turn.run == run).map(|turn| turn.stage);
        // Retries can go on for ever, so they are no sign of life.
        if stage.is_some() && !matches!(report, Report::Doing(Activity::Retrying(_))) {
            self.live.heard_at = Some(cx.now);
        }
        let heard = stage.is_some() || bound && matches!(run, Run::Unprompted(_));
        match (report, stage) {
            (Report::Calls(call), _) => match self.agent_in(run).filter(|_| heard) {
                Some(agent) => {
                    self.keep_usage();
                    return Some(ToolCall { call, actor: self.least_entitled(&agent, cx) });
                }
                None => cx
                    .out
                    .order(Order::Reply { ticket: call.ticket, reply: Reply::Result(Err(for_model::NO_TURN.into())) }),
            },
            (Report::SideWork(jobs), _) if bound => self.follow_side_work(jobs, sessions, cx),
            (Report::SideWorkLost, _) if bound => self.lose_side_work(cx),
            (Report::SideUsed(owner, usage), _) => self.record_side_usage(&owner, usage, sessions, cx),
            _ if !heard => {}
            (Report::Asks { ticket, subject, side_job }, _) => {
                let asker = match &side_job {
                    Some(id) => self.side_job(id).filter(|job| !job.stopping).map(|running| running.job.owner.agent()),
                    None => self.agent_in(run),
                };
                let Some(actor) = asker else {
                    cx.out.order(Order::Reply { ticket, reply: Reply::Deny(for_model::NOBODY_TO_ASK.into()) });
                    return None;
                };
                return self.ask(Asked { ticket, subject, actor, call: None, side_job }, inbox, sessions, cx);
            }
            (Report::SubAgentDone(name), _) => {
                cx.out.say(TurnNotice::SubAgentDone { name: snippet(&name, TOOL_SHOWN) })
            }
            (Report::BrokeReadOnly(what), _) => {
                let notice = TurnNotice::BrokeReadOnly { what: snippet(&what, TOOL_SHOWN) };
                cx.out.order(Order::Release { exit: true });
                self.abandon(notice.into(), Vec::new(), inbox, sessions, cx);
            }
            (Report::Withdrawn(ticket), _) => self.withdraw_request(&ticket, cx),
            (Report::Warning(warning), _) => self.warn(warning, sessions, cx),
            (report, Some(stage)) => self.report_in_turn(stage, report, inbox, sessions, cx),
            // A turn of the runtime's own takes the slot if that is free, and is heard even if it is not.
            (Report::Began(led_by), None) if self.slot.is_none() => self.adopt(run, led_by.agent(), sessions, cx),
            (Report::Began(led_by), None) => self.live.own_turn = Some((run, led_by.agent())),
            (Report::Said(text, _), None) if !text.trim().is_empty() => {
                // It belongs to no turn of ours, least of all to the one that has just started.
                let turn = cx.out.set_turn(None);
                self.live.show_answer(text, Vec::new(), cx);
                cx.out.set_turn(turn);
            }
            (Report::Used(usage), None) if let Some((_, actor)) = self.live.own_turn.clone() => {
                self.record_side_usage(&actor, usage, sessions, cx)
            }
            (_, None) => {}
        }
        None
    }

    /// The agent that works in `run`. `None` if no turn is running, or it is being stopped.
    fn agent_in(&self, run: Run) -> Option<Actor> {
        let turn = self.running().filter(|turn| !turn.is_stopping())?;
        let own = self.live.own_turn.as_ref().filter(|(own, _)| *own == run);
        Some(own.map_or(&turn.actor, |(_, actor)| actor).agent())
    }

    /// Nobody can tell whose words led to a tool call. So it acts for the lowest rank that has spoken in the turn or has
    /// a sub-agent at work, and
    /// among equals for the latest speaker. The operator counts above admins, since that rank never ends.
    fn least_entitled(&self, agent: &Actor, cx: &Context) -> Actor {
        let sub_agents =
            self.side_jobs.iter().filter(|running| running.job.kind == SideKind::SubAgent && !running.stopping);
        let speakers =
            self.live.authors.iter().rev().chain([agent]).chain(sub_agents.map(|running| &running.job.owner));
        speakers
            .min_by_key(|actor| (cx.policy.roster.rank(actor), actor.person_id().is_none()))
            .unwrap_or(agent)
            .agent()
    }

    fn report_in_turn(
        &mut self,
        stage: Stage,
        report: Report,
        inbox: &mut Inbox,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) {
        match report {
            Report::Ready if stage == Stage::Dispatching => self.snapshot_then_prompt(inbox, sessions, cx),
            Report::Rewound => self.live.rewound = true,
            Report::Lost if stage == Stage::Dispatching => {
                sessions.replace_lost(cx);
                self.dispatch(inbox, sessions, cx);
            }
            Report::Bound(id) if id.len() > LONGEST_RUNTIME_ID || id.contains('\0') => {}
            Report::Bound(id) => sessions.set_runtime_id(id, cx),
            Report::FolderMade(made) => {
                if sessions.set_folder_made(made) {
                    self.warn(Warning::FolderReplaced, sessions, cx);
                }
            }
            Report::Offers(names) => sessions.set_offered(names),
            Report::ToolStarted { id, what } => {
                self.live.settle_text(false, cx);
                let what = snippet(&what, TOOL_SHOWN);
                self.live.tools.started(id, what.clone(), cx);
                (self.live.activity, self.live.mail_waits) = (Activity::Tool(what), false);
                self.offer_mail(inbox, sessions, cx);
            }
            Report::ToolEnded { id, output } => self.live.tools.ended(&id, &output, cx),
            Report::Doing(Activity::Retrying(why)) => {
                self.live.activity = Activity::Retrying(snippet(&why, TOOL_SHOWN))
            }
            Report::Doing(activity) => self.live.activity = activity,
            Report::Said(text, phase) => self.live.hear(text, phase, cx),
            Report::ServerFields(fields) => self.live.server_fields = fields,
            Report::Answered => self.live.settle_text(true, cx),
            Report::Suggests(replies) => self.live.suggest(replies, cx),
            Report::Consumed(input) => self.consume(input, inbox, sessions, cx),
            Report::Used(usage) => {
                self.live.usage += usage;
                // An interrupted turn's last figure can leave out calls that had begun.
                let using = &mut self.live.using;
                using.input_tokens = using.input_tokens.saturating_sub(usage.input_tokens);
                using.output_tokens = using.output_tokens.saturating_sub(usage.output_tokens);
                self.note_usage();
            }
            Report::Using(usage) => {
                self.live.using = usage;
                self.note_usage();
            }
            Report::Ended(outcome) => self.end(stage, outcome, inbox, sessions, cx),
            Report::Ready | Report::Lost | Report::Began(_) => {}
            // These have been handled before the report gets here.
            Report::Alive
            | Report::Delta(_)
            | Report::Marked(_)
            | Report::Measured(_)
            | Report::Calls(_)
            | Report::Asks { .. }
            | Report::Withdrawn(_)
            | Report::SideWork(_)
            | Report::SideWorkLost
            | Report::SideUsed(..)
            | Report::BrokeReadOnly(_)
            | Report::SubAgentDone(_)
            | Report::Warning(_) => {}
        }
    }

    fn consume(&mut self, input: DraftId, inbox: &Inbox, sessions: &mut Sessions, cx: &mut Context) {
        let Some(turn) = self.slot.as_mut().filter(|turn| turn.steers.contains(&input)) else { return };
        turn.steers.retain(|steer| *steer != input);
        self.live.settle_text(true, cx);
        self.live.note_authors(&turn.actor, inbox.drafts.each(&[input]));
        inbox.drafts.each(&[input]).for_each(|draft| record_input(draft, sessions, cx));
    }

    fn warn(&mut self, warning: Warning, sessions: &mut Sessions, cx: &mut Context) {
        let warning = shortened(warning);
        // The line may have been a request, so the agent may now be waiting in vain.
        if warning == Warning::LineSkipped && self.live.activity == Activity::Waiting {
            self.live.activity = Activity::Thinking;
        }
        let repeated = match warning {
            Warning::HistoryTrimmed | Warning::HistoryExpired => sessions.warn_of_trimming(),
            Warning::SharedFolder => {
                let last = &mut self.warned_of_shared_folder;
                last.take_if(|at| after(*at, SHARED_FOLDER_REMINDER) <= cx.now);
                last.replace(last.unwrap_or(cx.now)).is_some()
            }
            Warning::CutShort | Warning::EndedEarly(_) => {
                self.live.cut_short = true;
                self.live.settle_text(true, cx);
                false
            }
            Warning::Error(_) | Warning::FolderReplaced => false,
            Warning::LineSkipped
            | Warning::Refused(_)
            | Warning::NotShown(_)
            | Warning::FromAgent(_)
            | Warning::FileUnread(_)
            | Warning::FileCut(_) => {
                let about_a_file = matches!(warning, Warning::FileUnread(_) | Warning::FileCut(_));
                let repeated =
                    self.live.warned.contains(&warning) || self.live.warned.len() >= WARNINGS_PER_TURN && !about_a_file;
                self.live.warned.extend((!repeated).then(|| warning.clone()));
                repeated
            }
        };
        if !repeated {
            cx.out.say_quietly(None, TurnNotice::Warning { warning }, Vec::new());
        }
    }

    fn end(&mut self, stage: Stage, outcome: Outcome, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        match (stage, outcome) {
            (Stage::Finishing { .. }, outcome) => {
                // An answer that beat the interrupt is work done.
                self.live.settle_text(outcome == Outcome::Completed, cx);
                self.close(Ending::Stopped, !matches!(outcome, Outcome::Failed(Failure::Died(_))), inbox, sessions, cx);
            }
            (_, Outcome::Completed) if take(&mut self.live.called) => self.next_step(inbox, sessions, cx),
            (_, Outcome::Completed) => self.complete(inbox, sessions, cx),
            (_, Outcome::Stopped) => {
                self.live.announce(Ending::Stopped, TurnNotice::StoppedByAgent, Vec::new(), cx);
                self.close(Ending::Stopped, true, inbox, sessions, cx);
            }
            (_, Outcome::Failed(failure)) => self.fail(failure, inbox, sessions, cx),
        }
    }

    fn complete(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        let Some(turn) = &self.slot else { return };
        if turn.kind == TurnKind::Compact {
            compacted(self.live.take_held(), turn.abilities.own_loop, &mut self.live, sessions, cx);
        } else {
            if self.reports_to_agent {
                self.live.keep_answer_for_agent(cx);
            }
            self.live.settle_text(true, cx);
            if !self.live.take_answered() && !turn.inputs.is_empty() {
                cx.out.say(TurnNotice::NoAnswer);
            }
        }
        match turn.abilities.own_loop && !turn.steers.is_empty() {
            true => self.prompt_again(inbox, sessions, cx),
            false => self.close(Ending::Completed, true, inbox, sessions, cx),
        }
    }

    fn next_step(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        self.live.steps += 1;
        if self.live.steps <= MAX_STEPS {
            return self.prompt_again(inbox, sessions, cx);
        }
        self.live.announce(Ending::Failed, TurnNotice::OutOfSteps, Vec::new(), cx);
        self.close(Ending::Failed, true, inbox, sessions, cx);
    }

    /// Gives a tool's result to the agent, and records it if the gateway keeps that agent's history.
    pub fn finish_call(&mut self, call: Call, result: Result<String, String>, cx: &mut Context) {
        let ticket = call.ticket.clone();
        if self.running().is_some_and(|turn| turn.abilities.own_loop) {
            self.live.settle_text(false, cx);
            let entry =
                cx.out.entry(Role::Tool, Body::Plain(clip(&format!("{}: {}", call.name, call.arguments), TOOL_SHOWN)));
            let result = result.clone().unwrap_or_else(|problem| format!("Error: {problem}"));
            cx.out.record(Entry { exchange: Some(Box::new(Exchange { call, result })), ..entry });
            self.live.called = true;
        }
        cx.out.order(Order::Reply { ticket, reply: Reply::Result(result) });
    }
}

fn compacted(said: Option<String>, own_loop: bool, live: &mut Live, sessions: &mut Sessions, cx: &mut Context) {
    match said {
        Some(summary) if own_loop => {
            sessions.restart_history(cx.out.next_entry());
            cx.out.note(Role::Context, Body::Plain(for_model::summary(&summary)));
            cx.out.say(TurnNotice::Compacted);
        }
        None if own_loop => cx.out.say(TurnNotice::NoAnswer),
        // An outside agent speaks up only when it did not compact.
        Some(remark) => live.show_answer(remark, Vec::new(), cx),
        None => cx.out.say(TurnNotice::Compacted),
    }
}
