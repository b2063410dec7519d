//! Approvals and questions. Each waits, by its own id, for its own reply.

use super::command::reference;
use super::grants::grants_for;
use super::*;
use crate::model::{
    Action, Button, Buttons, Call, CardId, Command, Grants, Id, Input, Order, Outgoing, Payload, Permissions, Post,
    Rank, Recipient, Reply, Request, RequestId, Role, Sender, Source, Subject, ToolUse, Wanted, snippet,
};
use crate::text::{Closure, for_model};

const MAX_OPEN_REQUESTS: usize = 20;
/// A card must stay one message, since it is rewritten. A longer text is sent ahead of it.
const LONGEST_CARD: usize = 3000;
/// A request is shown again this often at most.
const MAX_CARDS: usize = 5;
const MAX_OPTION_BUTTONS: usize = 12;

impl Handler<'_> {
    pub(super) fn ask(&mut self, ticket: String, subject: Subject, call: Option<Call>) {
        if let Some(reply) = self.reply_unasked(&subject) {
            return self.act_on(reply, ticket, call);
        }
        let (text, waits_for) = match subject {
            Subject::Tool(tool) => {
                let grants = grants_for(&tool);
                (self.words.approval(&ToolUse { rules: grants.rules.clone(), ..tool }), Wanted::Approval(grants))
            }
            Subject::Plan(plan) => {
                if !plan.trim().is_empty() {
                    self.answer(plan, Vec::new());
                }
                (self.words.plan_approval(), Wanted::Approval(Grants::default()))
            }
            Subject::Questions(questions) => {
                // What the agent wrote before asking is what the person needs in order to answer.
                self.settle_text(true);
                let text = self.words.question(&questions, 0);
                (text, Wanted::Answers { questions, answers: Vec::new(), picked: Vec::new() })
            }
        };
        let request = Request {
            id: self.next_request(),
            ticket,
            waits_for,
            text,
            cards: Vec::new(),
            lapses_at: after(self.now, self.policy.rules.approval_timeout),
            call,
            passed_on: None,
        };
        self.present(request);
    }

    pub(super) fn next_request(&mut self) -> RequestId {
        self.state.issued.request = self.state.issued.request.max(self.world.request_floor());
        self.state.issued.request.issue()
    }

    /// The reply that needs no person: by the turn's permissions, an earlier grant, or for want of a turn.
    fn reply_unasked(&self, subject: &Subject) -> Option<Reply> {
        let deny = |reason: &str| Some(Reply::Deny(reason.to_owned()));
        let turn =
            self.state.turn.as_ref().filter(|turn| !turn.is_stopping() && turn.requests.len() < MAX_OPEN_REQUESTS);
        let (Some(turn), Some(session)) = (turn, &self.state.session) else { return deny(for_model::NOBODY_TO_ASK) };
        let tool = match subject {
            Subject::Tool(tool) => tool,
            Subject::Questions(questions) if questions.is_empty() => return Some(Reply::Answers(Vec::new())),
            Subject::Questions(_) | Subject::Plan(_) => return None,
        };
        let granted = grants_for(tool).actions.iter().any(|action| session.grants.actions.contains(action));
        match (turn.permissions, tool.action) {
            (Permissions::ReadOnly, Action::Edit { .. } | Action::Command | Action::Other) => {
                deny(for_model::READ_ONLY)
            }
            (Permissions::All, _) | (Permissions::Edits, Action::Edit { ordinary: true }) => {
                Some(Reply::Allow { always: false })
            }
            _ => granted.then_some(Reply::Allow { always: false }),
        }
    }

    /// Shows a request that has no card yet, and keeps it open.
    pub(super) fn present(&mut self, mut request: Request) {
        self.ask_admins(&mut request);
        if request.text.chars().count() > LONGEST_CARD {
            let short =
                format!("{}\n\n{}", self.words.see_above(), crate::text::escape_markdown(&snippet(&request.text, 300)));
            let text = std::mem::replace(&mut request.text, short);
            self.publish(Role::Notice, Post { text, markdown: true, silent: true, ..Post::default() }, None);
        }
        self.show(&mut request);
        self.reopen(request);
    }

    pub(super) fn reopen(&mut self, request: Request) {
        if let Some(turn) = &mut self.state.turn {
            turn.requests.push(request);
            turn.requests.sort_by_key(|request| request.id);
        }
    }

    fn show(&mut self, request: &mut Request) {
        let (card, mut text, buttons) =
            (CardId(self.state.issued.entry.next().0), request.text.clone(), self.buttons(request));
        if !request.cards.is_empty() {
            text += &format!("\n\n{}", self.words.how_to_reply(matches!(request.waits_for, Wanted::Approval(_))));
        }
        request.cards.push(card);
        self.publish(Role::Notice, Post { text, markdown: true, buttons, card: Some(card), ..Post::default() }, None);
    }

    pub(super) fn show_requests_again(&mut self) {
        for mut request in self.take_requests(|request| request.cards.len() < MAX_CARDS) {
            self.show(&mut request);
            self.reopen(request);
        }
    }

    pub(super) fn buttons(&self, Request { id, waits_for, .. }: &Request) -> Buttons {
        match waits_for {
            Wanted::Approval(grants) => {
                let (allow, always, deny) = self.words.approval_labels();
                let always =
                    (*grants != Grants::default()).then(|| Button::new(always, format!("/approve #{id} always")));
                let row = [
                    Some(Button::new(allow, format!("/approve #{id}"))),
                    always,
                    Some(Button::new(deny, format!("/deny #{id}"))),
                ];
                vec![row.into_iter().flatten().collect()]
            }
            Wanted::Answers { questions, answers, picked } => {
                let Some(question) = questions.get(answers.len()) else { return Vec::new() };
                let options =
                    question.options.iter().take(MAX_OPTION_BUTTONS).enumerate().map(|(index, (label, _))| {
                        let tick = if picked.contains(&index) { "✓ " } else { "" };
                        vec![Button::new(
                            format!("{tick}{}", snippet(label, 60)),
                            format!("/answer #{id} {}", index + 1),
                        )]
                    });
                let done = question
                    .multiple
                    .then(|| vec![Button::new(self.words.done_label(), format!("/answer #{id} done"))]);
                options.chain(done).collect()
            }
        }
    }

    pub(super) fn take_requests(&mut self, which: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.state.turn.iter_mut().flat_map(|turn| turn.requests.extract_if(.., |request| which(request))).collect()
    }

    /// Rewrites a request's cards, so that they stay readable and can no longer be pressed.
    pub(super) fn close_cards(&mut self, request: &Request, closure: &Closure<'_>) {
        let verdict = self.words.closure(closure);
        for &card in &request.cards {
            let markdown = format!("{}\n\n{}", request.text, crate::text::escape_markdown(&verdict));
            let fallback = (request.cards.last() == Some(&card)).then(|| verdict.clone());
            self.send(Outgoing::Revise { card, markdown, buttons: Vec::new(), fallback });
        }
        if let Some((card, sender)) = &request.passed_on {
            let markdown = format!(
                "{}\n\n{}",
                self.words.on_behalf_of(sender, &request.text),
                crate::text::escape_markdown(&verdict)
            );
            self.forward(
                Recipient::Admins,
                Payload::Show(Outgoing::Revise { card: *card, markdown, buttons: Vec::new(), fallback: None }),
            );
        }
        let entry = self.entry(Role::Notice, verdict);
        self.record(entry);
        self.live.heard_at = self.live.heard_at.map(|_| self.now);
    }

    pub(super) fn resolve(&mut self, request: Request, closure: &Closure<'_>, reply: Reply) {
        match closure {
            Closure::Allowed { by, always } => {
                self.audit(by, if *always { "allowed always" } else { "allowed" }, request.text.clone())
            }
            Closure::Denied(by) => self.audit(by, "denied", request.text.clone()),
            Closure::Answered(_) | Closure::Lapsed => {}
        }
        self.close_cards(&request, closure);
        self.act_on(reply, request.ticket, request.call);
    }

    fn act_on(&mut self, reply: Reply, ticket: String, call: Option<Call>) {
        match (call, reply) {
            (None, reply) => self.order(Order::Reply { ticket, reply }),
            (Some(call), Reply::Deny(why)) => self.finish_call(call, Err(why)),
            (Some(call), _) => self.perform(call),
        }
    }

    pub(super) fn lapse_requests(&mut self) {
        for request in self.take_requests(|_| true) {
            self.close_cards(&request, &Closure::Lapsed);
            request.call.into_iter().for_each(|call| self.finish_call(call, Err(for_model::NO_REPLY.into())));
        }
    }

    pub(super) fn withdraw(&mut self, ticket: &str) {
        for request in self.take_requests(|request| request.ticket == ticket) {
            self.close_cards(&request, &Closure::Lapsed);
        }
    }

    pub(super) fn time_out_requests(&mut self) {
        let now = self.now;
        for request in self.take_requests(|request| request.lapses_at <= now) {
            self.resolve(request, &Closure::Lapsed, Reply::Deny(for_model::NO_REPLY.into()));
            self.say(self.words.request_timed_out());
        }
    }

    /// Takes out the request that a reply is meant for: the one it names, else the only one open.
    fn addressed(&mut self, id: Option<RequestId>, sender: &Sender) -> Result<Request, String> {
        if self.world.rank(sender) < Rank::Approver {
            return Err(self.words.not_an_approver());
        }
        let open: Vec<_> = self.state.turn.iter().flat_map(|turn| &turn.requests).map(|request| request.id).collect();
        let id = match (id, open.as_slice()) {
            (Some(id), _) | (None, &[id]) => id,
            (None, []) => return Err(self.words.nothing_open()),
            (None, _) => {
                let requests = self.state.turn.iter().flat_map(|turn| &turn.requests);
                return Err(self.words.which_request(requests.map(|request| (request.id, request.text.as_str()))));
            }
        };
        self.take_requests(|request| request.id == id).pop().ok_or_else(|| self.words.request_closed())
    }

    /// `/approve`, `/deny` and `/answer`.
    pub(super) fn reply_command(&mut self, command: Command, arguments: &str, input: &Input) {
        let (id, rest) = reference(arguments);
        let asking: Vec<_> = self.state.tasks.iter().filter(|task| task.asking).map(|task| task.number).collect();
        if id.is_none() && !asking.is_empty() && self.state.turn.as_ref().is_none_or(|turn| turn.requests.is_empty()) {
            let passed = if let [task] = asking[..] {
                self.command_task(task, &input.text, input)
            } else {
                Err(self.words.for_usage())
            };
            return passed.unwrap_or_else(|problem| self.say(problem));
        }
        let mut request = match self.addressed(id, &input.sender) {
            Ok(request) => request,
            Err(problem) => return self.say(problem),
        };
        let always = ["always", "all", "session"].contains(&rest.to_lowercase().as_str());
        match (command, &mut request.waits_for) {
            (Command::Deny, _) => {
                self.resolve(request, &Closure::Denied(&input.sender), Reply::Deny(for_model::denied(rest)));
            }
            // "/approve 3" or "/approve but not the second part" is not a plain yes.
            (Command::Approve, Wanted::Approval(grants)) if always || rest.is_empty() => {
                let always = always && *grants != Grants::default();
                if let Some(session) = self.state.session.as_mut().filter(|_| always) {
                    session.grants.add(std::mem::take(grants));
                }
                self.resolve(request, &Closure::Allowed { by: &input.sender, always }, Reply::Allow { always });
            }
            (Command::Answer, Wanted::Answers { .. }) if !rest.is_empty() => {
                self.answer_question(request, rest, id.is_some(), matches!(input.source, Source::Button(_)));
            }
            (_, waits_for) => {
                self.say(self.words.how_to_reply(matches!(waits_for, Wanted::Approval(_))));
                self.reopen(request);
            }
        }
    }
}
