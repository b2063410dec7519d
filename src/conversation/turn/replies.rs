//! An agent's requests, from the moment it asks until it has its reply.

use super::questions::{Answer, Answered};
use super::slot::Turns;
use super::{questions, requests};
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::inbox::Inbox;
use crate::conversation::session::{Sessions, grants};
use crate::model::{
    Action, Actor, Addressed, Approval, Awaited, Call, Card, Closure, ConversationId, Extent, Notice, Order,
    Permissions, Reply, Request, RequestId, RequestNotice, Right, SideKind, Subject, project_name,
};
use crate::text::for_model;

const MAX_OPEN_REQUESTS: usize = 20;
/// In bytes.
pub const LONGEST_REQUEST: usize = 1 << 20;

/// A call of one of the gateway's own tools, which the other parts have to answer.
pub struct ToolCall {
    pub call: Call,
    /// The agent, on behalf of whomever its turn runs for.
    pub actor: Actor,
}

pub struct Asked {
    pub ticket: String,
    pub subject: Subject,
    pub actor: Actor,
    /// What the gateway itself does once this is allowed.
    pub call: Option<Call>,
    pub side_job: Option<String>,
}

/// Those methods that return a tool call do so once it has been allowed.
impl Turns {
    pub fn ask(&mut self, asked: Asked, inbox: &Inbox, sessions: &Sessions, cx: &mut Context) -> Option<ToolCall> {
        let Asked { ticket, subject, actor, call, side_job } = asked;
        let asker = side_job.as_ref().and_then(|id| self.side_job(id));
        let level = self.level_now(sessions, cx).min(asker.map_or(Permissions::All, |asker| asker.permissions));
        let sub_agent = asker.filter(|asker| asker.job.kind == SideKind::SubAgent).map(|asker| asker.job.name.clone());
        if let Some(reply) = self.reply_unasked(&subject, &actor, level, sessions, cx) {
            return self.pass_reply(reply, ticket, call, actor, cx);
        }
        let (card, waits_for) = match subject {
            // What cannot be read to its end cannot be allowed.
            Subject::Tool(tool) if tool.target.len() + tool.detail.len() > LONGEST_REQUEST => {
                cx.out.say(RequestNotice::TooLongToShow);
                return self.pass_reply(Reply::Deny(for_model::TOO_LONG_TO_SHOW.into()), ticket, call, actor, cx);
            }
            Subject::Tool(tool) => {
                let grants = grants::scopes(&tool);
                let project = project_name(&sessions.bound()?.identity.workspace);
                (requests::tool_card(tool, &grants, sub_agent, project), Awaited::Approval { grants })
            }
            Subject::Plan(plan) => {
                if !plan.trim().is_empty() {
                    self.live.show_answer(plan, Vec::new(), cx);
                }
                (Card::Plan, Awaited::Approval { grants: Vec::new() })
            }
            Subject::Questions(questions) => {
                // What the agent wrote before asking is what the person needs in order to answer.
                self.live.settle_text(true, cx);
                (
                    questions::card(&questions, 0)?,
                    Awaited::Answers { questions, answers: Vec::new(), picked: Vec::new() },
                )
            }
        };
        let request = Request {
            id: self.requests.issue_id(cx),
            ticket,
            actor,
            waits_for,
            card,
            messages: Vec::new(),
            lapses_at: cx.after(cx.policy.rules.approval_timeout),
            call,
            passed_on: None,
            side_job,
            message: self.running().map(|turn| inbox.drafts.labels(&turn.inputs).join(" ")).unwrap_or_default(),
            in_group: cx.policy.is_group
                || self
                    .running()
                    .is_some_and(|turn| inbox.drafts.each(&turn.inputs).any(|draft| draft.framing.speaker.is_some())),
        };
        self.present(request, cx);
        None
    }

    /// The reply that needs no person: by `level`, by an earlier grant, or because nobody can be asked.
    fn reply_unasked(
        &self,
        subject: &Subject,
        actor: &Actor,
        level: Permissions,
        sessions: &Sessions,
        cx: &Context,
    ) -> Option<Reply> {
        let deny = |reason: &str| Some(Reply::Deny(reason.to_owned()));
        let can_ask = self.requests.open().len() < MAX_OPEN_REQUESTS && cx.holds(actor, Right::Chat);
        let (Some(session), true) = (sessions.bound(), can_ask) else {
            return deny(for_model::NOBODY_TO_ASK);
        };
        let tool = match subject {
            Subject::Tool(tool) => tool,
            Subject::Questions(questions) if questions.is_empty() => return Some(Reply::Answers(Vec::new())),
            Subject::Questions(_) | Subject::Plan(_) => return None,
        };
        match (level, tool.action) {
            (Permissions::ReadOnly, Action::Edit { .. } | Action::Command | Action::Other) => {
                deny(for_model::READ_ONLY)
            }
            (Permissions::All, _) | (Permissions::Edits, Action::Edit { ordinary: true }) => {
                Some(Reply::Allow { always: false })
            }
            _ => grants::cover(&session.grants, tool).then_some(Reply::Allow { always: false }),
        }
    }

    /// A request in a group, or one that its own person may not answer, also goes to the admins' own chats.
    fn present(&mut self, request: Request, cx: &mut Context) {
        let pass_on = request.in_group || !cx.holds(&request.actor, Right::Approve);
        self.requests.present(request, pass_on, cx);
    }

    /// For `/admin`.
    pub fn show_requests_to(&mut self, permit: &Permit, chat: ConversationId, cx: &mut Context) {
        self.requests.show_to(permit.actor(), chat, cx);
    }

    pub fn issue_request_id(&mut self, cx: &Context) -> RequestId {
        self.requests.issue_id(cx)
    }

    pub fn show_requests_again(&mut self, cx: &mut Context) {
        self.requests.show_again(cx);
    }

    /// The request that a reply from another chat is for. Nobody can reply to one that they were not shown.
    pub fn request_shown_to(&self, permit: &Permit, named: Option<RequestId>) -> Result<RequestId, Notice> {
        self.requests.shown_to(permit.actor(), named)
    }

    /// `/approve`
    pub fn approve(
        &mut self,
        permit: &Permit,
        Approval { id, extent }: Approval,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) -> Result<Option<ToolCall>, Notice> {
        let request = self.requests.addressed(id)?;
        let (Awaited::Approval { grants }, Extent::Once | Extent::Always) = (&request.waits_for, extent) else {
            return Err(RequestNotice::HowToReply { approval: request.is_approval() }.into());
        };
        let always = extent == Extent::Always && !grants.is_empty();
        if always {
            sessions.grant(permit, grants.clone());
        }
        let closure = Closure::Allowed { by: permit.actor().clone(), always };
        Ok(self.resolve(request.id, closure, Reply::Allow { always }, cx))
    }

    /// `/deny`
    pub fn deny(
        &mut self,
        permit: &Permit,
        Addressed { id, text }: Addressed<RequestId>,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let id = self.requests.addressed(id)?.id;
        self.resolve(id, Closure::Denied { by: permit.actor().clone() }, Reply::Deny(for_model::denied(&text)), cx);
        Ok(())
    }

    /// The oldest open request that is a question.
    pub fn open_question(&self) -> Option<RequestId> {
        self.requests.open().iter().find(|request| !request.is_approval()).map(|request| request.id)
    }

    /// `/answer`, or plain text while a question is open.
    pub fn answer(
        &mut self,
        _: &Permit,
        id: Option<RequestId>,
        answer: Answer,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let mut request = self.requests.addressed(id)?.clone();
        match questions::take_answer(&mut request.waits_for, answer) {
            None => return Err(RequestNotice::HowToReply { approval: request.is_approval() }.into()),
            Some(Answered::Ticked) => self.requests.update(request, cx),
            Some(Answered::All { answer, answers }) => {
                drop(self.resolve(request.id, Closure::Answered { answer }, Reply::Answers(answers), cx))
            }
            Some(Answered::One { answer, next }) => {
                self.close_request(request.id, Closure::Answered { answer }, cx);
                // The next question gets an id of its own, so that a second tap on this one cannot answer it.
                let id = self.requests.issue_id(cx);
                self.present(Request { id, card: next, messages: Vec::new(), passed_on: None, ..request }, cx);
            }
        }
        Ok(())
    }

    /// The time spent waiting for a person does not count as the agent's silence.
    fn close_request(&mut self, id: RequestId, closure: Closure, cx: &mut Context) -> Option<Request> {
        self.live.heard_at = self.live.heard_at.map(|_| cx.now);
        self.requests.close(id, closure, cx)
    }

    fn resolve(&mut self, id: RequestId, closure: Closure, reply: Reply, cx: &mut Context) -> Option<ToolCall> {
        let Request { ticket, call, actor, .. } = self.close_request(id, closure, cx)?;
        self.pass_reply(reply, ticket, call, actor, cx)
    }

    fn pass_reply(
        &mut self,
        reply: Reply,
        ticket: String,
        call: Option<Call>,
        actor: Actor,
        cx: &mut Context,
    ) -> Option<ToolCall> {
        match (call, reply) {
            (None, reply) => cx.out.order(Order::Reply { ticket, reply }),
            (Some(call), Reply::Deny(why)) => self.finish_call(call, Err(why), cx),
            (Some(call), _) => return Some(ToolCall { call, actor }),
        }
        None
    }

    /// Those of the turn itself.
    pub(super) fn lapse_requests(&mut self, cx: &mut Context) {
        for id in self.requests.ids(|request| request.side_job.is_none()) {
            if let Some(call) = self.close_request(id, Closure::Lapsed, cx).and_then(|request| request.call) {
                self.finish_call(call, Err(for_model::NO_REPLY.into()), cx);
            }
        }
    }

    /// The agent is told no, in case it still waits.
    pub(super) fn lapse(&mut self, id: RequestId, cx: &mut Context) {
        self.resolve(id, Closure::Lapsed, Reply::Deny(for_model::NO_REPLY.into()), cx);
    }

    pub(super) fn withdraw_request(&mut self, ticket: &str, cx: &mut Context) {
        for id in self.requests.ids(|request| request.ticket == ticket) {
            self.close_request(id, Closure::Lapsed, cx);
        }
    }

    pub(super) fn time_out_requests(&mut self, cx: &mut Context) {
        for id in self.requests.ids(|request| request.lapses_at <= cx.now) {
            self.lapse(id, cx);
            cx.out.say(RequestNotice::RequestTimedOut);
        }
    }
}
