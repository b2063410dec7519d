//! `/away` and `/back`, and what the hooks of sessions in a terminal bring in between.
//!
//! These belong to no turn of the chat's. Where the chat gives no reply, the terminal asks as it always does.

use std::mem::take;

use super::access::Permit;
use super::context::Context;
use super::turn::questions::{self, Answered};
use super::turn::requests::{Requests, tool_card};
use super::turn::{Answer, LONGEST_REQUEST, Turns};
use crate::model::{
    Actor, Addressed, Approval, Awaited, Button, Card, Closure, Command, DeskCall, DeskNeed, DeskNotice, Extent,
    FinishedAtDesk, Job, Label, Notice, Reply, Request, RequestId, RequestNotice, Right, State, Subject, clip,
    project_name,
};
use crate::text::for_model;

const MOST_WAITING: usize = 20;
/// Of a last message, in characters.
const LONGEST_MESSAGE: usize = 20_000;

pub struct Desk {
    away: Option<Actor>,
    requests: Requests,
    finished: Vec<FinishedAtDesk>,
}

fn answer(ticket: String, reply: Option<Reply>, cx: &mut Context) {
    cx.out.start_job(Job::AnswerHook { ticket, reply });
}

impl Desk {
    pub fn restore(state: &mut State) -> Self {
        Self {
            away: state.away.take(),
            requests: Requests::apart(take(&mut state.desk_requests)),
            finished: take(&mut state.finished_at_desk),
        }
    }

    pub fn save(self, state: &mut State) {
        (state.away, state.desk_requests, state.finished_at_desk) =
            (self.away, self.requests.into_open(), self.finished);
    }

    pub fn is_away(&self) -> bool {
        self.away.is_some()
    }

    pub fn leave(&mut self, permit: &Permit, cx: &mut Context) {
        self.away = Some(permit.actor().clone());
        cx.out.audit(permit.actor(), "went away", String::new());
        cx.out.say(DeskNotice::Away);
    }

    pub fn come_back(&mut self, cx: &mut Context) {
        self.release(|_, _| true, cx);
        cx.out.say(DeskNotice::Back { was_away: self.away.take().is_some() });
    }

    pub fn end_what_has_lapsed(&mut self, cx: &mut Context) {
        let (now, lost) = (cx.now, self.away.take_if(|by| !cx.holds(by, Right::TerminalSessions)).is_some());
        self.release(|_, lapses_at| lost || lapses_at <= now, cx);
        lost.then(|| cx.out.say(DeskNotice::AwayEnded));
    }

    /// Leaves these to their terminals. `which` is given each one's ticket and its time to lapse.
    pub fn release(&mut self, which: impl Fn(&str, jiff::Timestamp) -> bool, cx: &mut Context) {
        for id in self.requests.ids(|request| which(&request.ticket, request.lapses_at)) {
            self.resolve(id, Closure::Lapsed, None, cx);
        }
        self.finished
            .extract_if(.., |one| which(&one.ticket, one.lapses_at))
            .for_each(|one| answer(one.ticket, None, cx));
    }

    pub fn hear(
        &mut self,
        DeskCall { ticket, session, agent, folder, need }: DeskCall,
        turns: &mut Turns,
        cx: &mut Context,
    ) {
        // Claude Code does not tell a hook that its request was answered in the terminal.
        if matches!(need, DeskNeed::Finished(_)) {
            self.release(|earlier, _| earlier.starts_with(&format!("{session}/")), cx);
        }
        let has_room = self.requests.open().len() + self.finished.len() < MOST_WAITING;
        let Some(actor) = self.away.clone().filter(|_| has_room) else { return answer(ticket, None, cx) };
        let (id, project, lapses_at) =
            (turns.issue_request_id(cx), project_name(&folder), cx.after(cx.policy.rules.approval_timeout));
        let approval = Awaited::Approval { grants: Vec::new() };
        let (card, waits_for) = match need {
            DeskNeed::Finished(text) => {
                let done = Button::new(Label::Done, Command::Deny(Addressed { id: Some(id), text: String::new() }));
                cx.out.offer(
                    DeskNotice::Finished { id, agent, project, text: clip(&text, LONGEST_MESSAGE) },
                    done.alone(),
                );
                return self.finished.push(FinishedAtDesk { id, ticket, lapses_at });
            }
            DeskNeed::Asks(Subject::Tool(tool)) if tool.target.len() + tool.detail.len() > LONGEST_REQUEST => {
                cx.out.say(RequestNotice::TooLongToShow);
                return answer(ticket, Some(Reply::Deny(for_model::TOO_LONG_TO_SHOW.into())), cx);
            }
            DeskNeed::Asks(Subject::Tool(tool)) => (tool_card(tool, &[], None, String::new()), approval),
            DeskNeed::Asks(Subject::Plan(plan)) => (Card::Markdown(format!("📋 {plan}")), approval),
            DeskNeed::Asks(Subject::Questions(questions)) => match questions::card(&questions, 0) {
                Some(card) => (card, Awaited::Answers { questions, answers: Vec::new(), picked: Vec::new() }),
                None => return answer(ticket, None, cx),
            },
        };
        let card = Card::InTerminal { agent, project, card: Box::new(card) };
        let request = Request {
            id,
            ticket,
            actor,
            waits_for,
            card,
            messages: Vec::new(),
            lapses_at,
            call: None,
            passed_on: None,
            side_job: None,
            message: String::new(),
            in_group: false,
        };
        self.requests.present(request, false, cx);
    }

    /// Whether a reply that names this request, or none, can be for a terminal.
    pub fn has(&self, named: Option<RequestId>) -> bool {
        let is_asked = self.requests.open().iter().any(|request| named.is_none_or(|id| id == request.id));
        is_asked || self.finished.iter().any(|finished| named == Some(finished.id))
    }

    pub fn open_question(&self) -> Option<RequestId> {
        self.requests.open().iter().find(|request| !request.is_approval()).map(|request| request.id)
    }

    /// `/approve`, `/deny` or `/answer`
    pub fn reply(
        &mut self,
        permit: &Permit,
        mut command: Command,
        pressed: bool,
        turns: &mut Turns,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let (named, by) = (command.request_mut().and_then(|id| *id), permit.actor().clone());
        if let Some(id) = named.filter(|id| self.finished.iter().any(|finished| finished.id == *id)) {
            let text =
                if let Command::Answer(reply) | Command::Deny(reply) = &command { Some(&*reply.text) } else { None };
            return self.go_on(permit, id, text.filter(|text| !text.is_empty()), cx);
        }
        let mut request = self.requests.addressed(named)?.clone();
        let (id, unclear) = (request.id, RequestNotice::HowToReply { approval: request.is_approval() });
        match command {
            Command::Approve(Approval { extent: Extent::Once | Extent::Always, .. }) if request.is_approval() => {
                self.resolve(id, Closure::Allowed { by, always: false }, Some(Reply::Allow { always: false }), cx)
            }
            Command::Deny(reply) => {
                self.resolve(id, Closure::Denied { by }, Some(Reply::Deny(for_model::denied(&reply.text))), cx)
            }
            Command::Answer(Addressed { text, .. }) => {
                match questions::take_answer(
                    &mut request.waits_for,
                    Answer { text: &text, as_button: pressed, pressed },
                )
                .ok_or(unclear)?
                {
                    Answered::Ticked => self.requests.update(request, cx),
                    Answered::All { answer, answers } => {
                        self.resolve(id, Closure::Answered { answer }, Some(Reply::Answers(answers)), cx)
                    }
                    Answered::One { answer, next } => {
                        self.requests.close(id, Closure::Answered { answer }, cx);
                        let id = turns.issue_request_id(cx);
                        self.requests.present(Request { id, card: next, messages: Vec::new(), ..request }, false, cx);
                    }
                }
            }
            _ => return Err(unclear.into()),
        }
        Ok(())
    }

    /// With no `text`, the session stays finished.
    pub fn go_on(
        &mut self,
        permit: &Permit,
        id: RequestId,
        text: Option<&str>,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let place = self.finished.iter().position(|finished| finished.id == id).ok_or(DeskNotice::NoLongerWaits)?;
        text.iter().for_each(|text| cx.out.audit(permit.actor(), "wrote to a terminal", clip(text, 200)));
        answer(self.finished.remove(place).ticket, text.map(|text| Reply::Deny(text.into())), cx);
        cx.out.say_quietly(None, DeskNotice::Replied { goes_on: text.is_some() }, Vec::new());
        Ok(())
    }

    fn resolve(&mut self, id: RequestId, closure: Closure, reply: Option<Reply>, cx: &mut Context) {
        self.requests.close(id, closure, cx).into_iter().for_each(|request| answer(request.ticket, reply.clone(), cx));
    }
}
