//! The open approvals and questions, and their cards. Each waits, by its own id, for its own reply.

use std::mem::take;

use super::questions;
use crate::conversation::context::Context;
use crate::conversation::session::grants;
use crate::model::{
    Action, Actor, Addressed, Approval, Awaited, Body, Button, Buttons, Card, CardId, Closure, Command, ConversationId,
    Entry, Extent, GrantScope, Id, Label, Notice, Outgoing, PassedOn, Payload, Post, Recipient, Request, RequestId,
    RequestNotice, Right, Role, State, Target, ToolUse, clip, number_for, snippet,
};
use crate::text::for_model;

/// A card must stay one message, since it is rewritten. With more of the agent's text, that is sent ahead of it.
const LONGEST_CARD: usize = 2800;
/// A longer target is shown whole at the start of the detail, in characters.
const TARGET_SHOWN: usize = 300;
/// How much of its start, and of its end, stands for a long card, in characters.
const ENDS_SHOWN: usize = 200;
/// A request is shown this often at most.
const MAX_SHOWINGS: usize = 5;
const MAX_OPTION_BUTTONS: usize = 12;

pub struct Requests {
    last_id: RequestId,
    open: Vec<Request>,
}

impl Requests {
    pub fn restore(state: &mut State) -> Self {
        Self { last_id: state.issued.request, open: take(&mut state.requests) }
    }

    pub fn save(self, state: &mut State) {
        (state.issued.request, state.requests) = (self.last_id, self.open);
    }

    /// A list of its own, whose ids are given by the turn's.
    pub fn apart(open: Vec<Request>) -> Self {
        Self { last_id: RequestId::default(), open }
    }

    pub fn into_open(self) -> Vec<Request> {
        self.open
    }

    pub fn open(&self) -> &[Request] {
        &self.open
    }

    pub fn ids(&self, which: impl Fn(&Request) -> bool) -> Vec<RequestId> {
        self.open.iter().filter(|request| which(request)).map(|request| request.id).collect()
    }

    pub fn issue_id(&mut self, cx: &Context) -> RequestId {
        self.last_id = self.last_id.max(cx.policy.request_floor);
        self.last_id.issue()
    }

    /// The request that a reply is meant for: the one it names, or else the only one open.
    pub fn addressed(&self, named: Option<RequestId>) -> Result<&Request, Notice> {
        choose(&self.open.iter().collect::<Vec<_>>(), named)
    }

    /// The same, among the requests that `actor` was shown in another chat. The operator can see every chat.
    pub fn shown_to(&self, actor: &Actor, named: Option<RequestId>) -> Result<RequestId, Notice> {
        let was_shown = |request: &&Request| {
            let shown_to = request.passed_on.iter().flat_map(|copy| &copy.shown_to);
            actor.person_id().is_none_or(|person| shown_to.into_iter().any(|admin| admin == person))
        };
        let (shown, hidden): (Vec<_>, Vec<_>) = self.open.iter().partition(was_shown);
        let meant = |request: &&Request| named.map_or(shown.is_empty(), |id| id == request.id);
        if hidden.iter().any(meant) {
            return Err(RequestNotice::NotShown.into());
        }
        choose(&shown, named).map(|request| request.id)
    }

    /// Shows a new request and keeps it open. With `pass_on`, the admins get a copy in their own chats.
    pub fn present(&mut self, mut request: Request, pass_on: bool, cx: &mut Context) {
        let content = request.card.content();
        if content.chars().nth(LONGEST_CARD).is_some() {
            if pass_on {
                let post = Post { silent: true, ..Post::notice(admins_copy(&request, None, cx)) };
                cx.out.forward(Recipient::Admins, Payload::Show { outgoing: Outgoing::Post(post).into() });
            }
            let card = std::mem::replace(&mut request.card, Card::SeeAbove { summary: ends_of(&content) });
            cx.out.say_quietly(None, RequestNotice::Open { card }, Vec::new());
        }
        if pass_on {
            let card = send_copy(&request, Recipient::Admins, cx);
            request.passed_on = Some(PassedOn { card, shown_to: cx.lookups.reachable_admins().to_vec() });
        }
        show(&mut request, cx);
        self.open.push(request);
    }

    pub fn show_again(&mut self, cx: &mut Context) {
        self.open
            .iter_mut()
            .filter(|request| request.messages.len() < MAX_SHOWINGS)
            .for_each(|request| show(request, cx));
    }

    /// Sends a copy of each to `chat`, from where `admin` may then reply.
    pub fn show_to(&mut self, admin: &Actor, chat: ConversationId, cx: &mut Context) {
        if chat == cx.policy.id.root() {
            return self.show_again(cx);
        }
        for request in &mut self.open {
            // A chat keeps one message for a card, so the earlier copy could never be closed.
            if let Some(PassedOn { card, .. }) = request.passed_on {
                let body = admins_copy(request, None, cx).into();
                let outgoing = Outgoing::Revise { card, body, buttons: Vec::new(), fallback: None };
                cx.out.forward(Recipient::Conversation(chat.clone()), Payload::Show { outgoing: outgoing.into() });
            }
            let card = send_copy(request, Recipient::Conversation(chat.clone()), cx);
            let shown_to = &mut request.passed_on.get_or_insert(PassedOn { card, shown_to: Vec::new() }).shown_to;
            shown_to.extend(admin.person_id().map(String::from).filter(|id| !shown_to.contains(id)));
        }
    }

    /// Replaces the request of that id, and rewrites the buttons of its cards.
    pub fn update(&mut self, request: Request, cx: &mut Context) {
        for &card in &request.messages {
            let body = RequestNotice::Open { card: request.card.clone() }.into();
            cx.out.send(Outgoing::Revise { card, body, buttons: buttons(&request), fallback: None });
        }
        if let Some(open) = self.open.iter_mut().find(|open| open.id == request.id) {
            *open = request;
        }
    }

    /// Takes a request out, and rewrites its cards so that they stay readable and can no longer be pressed.
    pub fn close(&mut self, id: RequestId, closure: Closure, cx: &mut Context) -> Option<Request> {
        let request = self.open.remove(self.open.iter().position(|request| request.id == id)?);
        let asked = || for_model::notice(&RequestNotice::Open { card: request.card.clone() }.into());
        match &closure {
            Closure::Allowed { by, always } => {
                cx.out.audit(by, if *always { "allowed always" } else { "allowed" }, asked())
            }
            Closure::Denied { by } => cx.out.audit(by, "denied", asked()),
            Closure::Answered { .. } | Closure::Lapsed => {}
        }
        let outcome = Body::from(RequestNotice::Outcome { closure: closure.clone() });
        for &card in &request.messages {
            let body = RequestNotice::Closed { card: request.card.clone(), closure: closure.clone() }.into();
            let fallback = (request.messages.last() == Some(&card)).then(|| outcome.clone());
            cx.out.send(Outgoing::Revise { card, body, buttons: Vec::new(), fallback });
        }
        if let Some(PassedOn { card, .. }) = request.passed_on {
            let body = admins_copy(&request, Some(closure), cx).into();
            let outgoing = Outgoing::Revise { card, body, buttons: Vec::new(), fallback: None };
            cx.out.forward(Recipient::Admins, Payload::Show { outgoing: outgoing.into() });
        }
        cx.out.note_outcome(request.messages.last().copied(), outcome);
        Some(request)
    }
}

pub fn tool_card(mut tool: ToolUse, scopes: &[GrantScope], sub_agent: Option<String>, project: String) -> Card {
    if tool.target.chars().nth(TARGET_SHOWN).is_some() && tool.action != Action::Command {
        tool.detail = format!("{}\n\n{}", tool.target, tool.detail);
    }
    let (target, rules) = (snippet(&tool.target, TARGET_SHOWN), grants::rules(scopes));
    Card::Tool { tool: Box::new(ToolUse { target, rules, ..tool }), sub_agent, project }
}

/// The end of a long command says as much as its start.
fn ends_of(content: &str) -> String {
    let words = content.split_whitespace().collect::<Vec<_>>().join(" ");
    let start = clip(&words, ENDS_SHOWN);
    match words.char_indices().nth_back(ENDS_SHOWN).filter(|(at, _)| *at >= start.len()) {
        Some((at, _)) => format!("{start} {}", &words[at..]),
        None => words,
    }
}

fn choose<'a>(requests: &[&'a Request], named: Option<RequestId>) -> Result<&'a Request, Notice> {
    let problem = match (named, requests) {
        (Some(id), _) => {
            return requests
                .iter()
                .copied()
                .find(|request| request.id == id)
                .ok_or(RequestNotice::RequestClosed.into());
        }
        (None, [only]) => return Ok(only),
        (None, []) => RequestNotice::NothingOpen,
        (None, several) => RequestNotice::WhichRequest {
            open: several.iter().map(|request| (request.id, snippet(&request.card.content(), 100))).collect(),
        },
    };
    Err(problem.into())
}

fn show(request: &mut Request, cx: &mut Context) {
    let (id, card) = (CardId(cx.out.next_entry().0), request.card.clone());
    let notice = match request.messages.is_empty() {
        true => RequestNotice::Open { card },
        false => RequestNotice::StillOpen { card, approval: request.is_approval() },
    };
    request.messages.push(id);
    let post = Post { buttons: buttons(request), card: Some(id), ..Post::notice(notice) };
    // The page has the buttons in any case, since whoever reads it there is an admin.
    let entry =
        Entry { buttons: post.buttons.clone(), card: post.card, ..cx.out.entry(Role::Notice, post.body.clone()) };
    cx.out.record(entry);
    let can_be_pressed = request.in_group || cx.holds(&request.actor, Right::Approve);
    cx.out.send(Outgoing::Post(if can_be_pressed { post } else { Post { buttons: Vec::new(), ..post } }));
}

fn admins_copy(request: &Request, closure: Option<Closure>, cx: &Context) -> RequestNotice {
    let about = (request.message.clone(), request.in_group.then(|| cx.policy.id.clone()));
    RequestNotice::PassedOn { actor: request.actor.clone(), card: request.card.clone(), closure, about }
}

fn send_copy(request: &Request, to: Recipient, cx: &mut Context) -> CardId {
    let (id, target) = (cx.policy.id, Target::Chat(cx.policy.id.chat().into()));
    let redirect = |row: Vec<Button>| row.into_iter().map(|button| button.meant_for(&target)).collect();
    // The top bit keeps it apart from the numbers of an admin's own cards.
    let card = CardId(number_for(&[id.as_str(), &request.id.to_string()]) | 1 << 63);
    let buttons = buttons(request).into_iter().map(redirect).collect();
    // Nobody need be woken for what its sender can answer.
    let silent = cx.holds(&request.actor, Right::Approve);
    let post = Post { buttons, card: Some(card), silent, ..Post::notice(admins_copy(request, None, cx)) };
    cx.out.forward(to, Payload::Show { outgoing: Outgoing::Post(post).into() });
    card
}

fn buttons(request: &Request) -> Buttons {
    let id = Some(request.id);
    match &request.waits_for {
        Awaited::Approval { grants } => {
            let approve = |label, extent| Button::new(label, Command::Approve(Approval { id, extent }));
            let always = (!grants.is_empty()).then(|| approve(Label::AlwaysAllow, Extent::Always));
            let deny = Button::new(Label::Deny, Command::Deny(Addressed { id, text: String::new() }));
            vec![[approve(Label::Allow, Extent::Once)].into_iter().chain(always).chain([deny]).collect()]
        }
        Awaited::Answers { questions, answers, picked } => {
            let Some(question) = questions.get(answers.len()) else { return Vec::new() };
            let answer = |label, text| vec![Button::new(label, Command::Answer(Addressed { id, text }))];
            let option = |(index, (label, _)): (usize, &(String, String))| {
                let tick = if picked.contains(&index) { "✓ " } else { "" };
                answer(Label::Text(format!("{tick}{}", snippet(label, 60))), (index + 1).to_string())
            };
            let done = question.multiple.then(|| answer(Label::Done, questions::DONE.into()));
            question.options.iter().take(MAX_OPTION_BUTTONS).enumerate().map(option).chain(done).collect()
        }
    }
}
