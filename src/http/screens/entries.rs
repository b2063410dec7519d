//! Entries, requests and buttons, with what the page must know of them as fields and never as wording.

use serde_json::{Value, json};

use crate::http::offers::Offer;
use crate::http::views;
use crate::model::{
    Addressed, Awaited, Body, Button, CardId, Closure, Command, ConversationId, Entry, Label, Notice, Redirect,
    Request, RequestNotice, Role, State, Target, Typed,
};
use crate::text::Words;

/// The conversation that a button of `id` acts in, and what it does there.
fn addressed<'a>(id: &ConversationId, typed: &'a Typed) -> (ConversationId, Option<&'a Command>) {
    match typed {
        Typed::Command(Command::For(Redirect { target: Target::Task(task), typed })) => {
            addressed(&id.of_task(*task), typed)
        }
        Typed::Command(Command::For(Redirect { target: Target::Chat(chat), typed })) => {
            addressed(&ConversationId::stored(&format!("{}:{chat}", id.channel())), typed)
        }
        Typed::Command(command) => (id.clone(), Some(command)),
        Typed::Text(_) => (id.clone(), None),
    }
}

/// These show something or pick a setting, so their buttons are never spent.
fn can_be_repeated(command: &Command) -> bool {
    use Command::{Cd, Diff, Effort, Get, Ls, Model, Permissions, Project, Provider, Resume, Sessions, Settings};
    matches!(
        command,
        Ls(_)
            | Get(_)
            | Diff(_)
            | Sessions(_)
            | Resume(_)
            | Settings(_)
            | Provider(_)
            | Model(_)
            | Effort(_)
            | Project(_)
            | Cd(_)
            | Permissions(_)
    )
}

pub fn button(id: &ConversationId, button: &Button, words: Words) -> Value {
    let (target, command) = addressed(id, &button.sends);
    let offer = command.and_then(Offer::of);
    let mut view = json!({
        "label": words.label(&button.label),
        "command": button.sends.to_string(),
        "offer": offer.map(|offer| offer.token(&target)),
        "once": offer.map_or(!command.is_some_and(can_be_repeated), Offer::comes_back),
        "primary": matches!(button.label, Label::Allow | Label::Accept | Label::Commit | Label::Done),
    });
    match command {
        Some(Command::Diff(request)) => view["review"] = json!({"conversation": target, "what": request.what}),
        Some(Command::Answer(Addressed { text, .. })) => view["option"] = text.parse::<usize>().ok().into(),
        _ => {}
    }
    view
}

/// The button that stops what runs in `id` just now, and nothing that starts later.
pub fn stop_button(id: &ConversationId, state: &State, words: Words) -> Option<Value> {
    let (offer, turn) = (Offer::to_stop(state)?, state.turn.as_ref().map(|turn| turn.id));
    let mut view = button(id, &Button::new(Label::Stop, Command::Stop(turn)), words);
    (view["offer"], view["once"]) = (offer.token(id).into(), false.into());
    Some(view)
}

fn request_notice(body: &Body) -> Option<&RequestNotice> {
    match body {
        Body::Notice(Notice::Request(notice)) => Some(notice),
        Body::Notice(Notice::FromTask { body, .. }) => request_notice(body),
        _ => None,
    }
}

/// Rendering can take a while, so call it off the workers.
pub fn entry(id: &ConversationId, entry: &Entry, words: Words) -> Value {
    let mut view = json!(views::entry(entry, true, words));
    view["buttons"] = entry.buttons.iter().flatten().map(|one| button(id, one, words)).collect();
    view["pressed"] = entry.pressed.into();
    // The page sends a typed answer as a command that names its question.
    if entry.role == Role::Command
        && let Typed::Command(Command::Answer(Addressed { id: Some(_), text })) = entry.body.text().to_owned().into()
    {
        view["text"] = text.into();
    }
    match (request_notice(&entry.body), entry.card) {
        (Some(RequestNotice::Outcome { closure }), Some(card)) => {
            view["closes"] = card.to_string().into();
            view["outcome"] = match closure {
                Closure::Allowed { .. } => "allowed",
                Closure::Denied { .. } => "denied",
                Closure::Answered { .. } => "answered",
                Closure::Lapsed => "lapsed",
            }
            .into();
        }
        (Some(_), Some(card)) => view["card"] = card.to_string().into(),
        _ => {}
    }
    view
}

/// An open request of `owner`, which is `shown_in` or one of its tasks.
pub fn request(shown_in: &ConversationId, owner: &ConversationId, request: &Request) -> Value {
    let task = owner.task().filter(|_| owner != shown_in);
    let card = |card: &CardId| task.map_or(*card, |task| card.in_the_chat_of(task)).to_string();
    let (picked, multiple) = match &request.waits_for {
        Awaited::Answers { picked, questions, answers } => {
            (&picked[..], questions.get(answers.len()).is_some_and(|next| next.multiple))
        }
        Awaited::Approval { .. } => (&[][..], false),
    };
    let answer = Command::Answer(Addressed { id: Some(request.id), text: String::new() });
    json!({
        "conversation": owner,
        "task": owner.task(),
        "offer": Offer::Reply(request.id).token(owner),
        "cards": request.messages.iter().map(card).collect::<Value>(),
        "answer_with": (!request.is_approval()).then(|| answer.to_string()),
        "multiple": multiple,
        "picked": picked.iter().map(|index| index + 1).collect::<Value>(),
    })
}
