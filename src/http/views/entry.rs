//! A line of a transcript, as the API shows it.

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::model::{self, Actor, Ending, Fate, Role};
use crate::text::{Words, is_markdown};

#[derive(Serialize, ToSchema)]
pub struct Entry {
    /// Its place in the transcript, from 1.
    pub seq: u64,
    at: Timestamp,
    role: Role,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sender: Option<Sender>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ending: Option<Ending>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fate: Option<Fate>,
    /// It is a notice that replies to no command.
    #[serde(skip_serializing_if = "Option::is_none")]
    aside: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub html: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quote: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attachments: Option<Vec<Attachment>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    buttons: Option<Vec<Button>>,
}

#[derive(Serialize, ToSchema)]
pub struct Sender {
    id: String,
    name: String,
}

#[derive(Serialize, ToSchema)]
pub struct Button {
    label: String,
    /// What a press sends.
    command: String,
}

#[derive(Serialize, ToSchema)]
pub struct Attachment {
    id: String,
    name: String,
    bytes: u64,
    image: bool,
}

pub fn entry(entry: &model::Entry, html: bool, words: Words) -> Entry {
    let sender = entry.actor.as_ref().map(|actor| match actor.principal() {
        Actor::Person { id, name } => Sender { id: id.clone(), name: name.clone() },
        Actor::Page => Sender { id: "web".into(), name: "web page".into() },
        _ => Sender { id: "api".into(), name: "API".into() },
    });
    let (text, files) = (words.body(&entry.body), &entry.framing.attachments);
    let button =
        |button: &model::Button| Button { label: words.label(&button.label), command: button.sends.to_string() };
    Entry {
        seq: entry.seq.0,
        at: entry.at,
        role: entry.role,
        session: entry.session.map(|session| session.0),
        turn: entry.turn.map(|turn| turn.0),
        input: entry.input.map(|input| input.0),
        sender,
        ending: entry.ending,
        fate: entry.fate,
        aside: entry.body.is_aside().then_some(true),
        html: (html && is_markdown(&entry.body)).then(|| threadline_channels::to_html(&text)),
        text: text.into(),
        quote: entry.framing.quote.clone(),
        attachments: (!files.is_empty()).then(|| files.iter().map(attachment).collect()),
        buttons: (!entry.buttons.is_empty()).then(|| entry.buttons.iter().flatten().map(button).collect()),
    }
}

pub fn attachment(file: &model::Attachment) -> Attachment {
    let id = file.file.file_name().unwrap_or_default().to_string_lossy().into();
    Attachment { id, name: file.name.clone(), bytes: file.bytes, image: file.image.is_some() }
}
