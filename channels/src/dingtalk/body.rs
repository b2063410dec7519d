//! Reads what a message, or a quoted one, says.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::inbound::{FileKind, Reading, RemoteFile};
use crate::json::{Loose, typed};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Kind {
    #[serde(alias = "markdown")]
    Text,
    RichText,
    Picture,
    Audio,
    Video,
    File,
    InteractiveCard,
    /// Merged forwards, a sticker, or a kind that is newer than this code.
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    text: Option<String>,
    content: Option<String>,
    download_code: Option<String>,
    file_name: Option<String>,
    recognition: Option<String>,
    rich_text: Vec<Value>,
    card_content: Value,
}

impl Fields {
    /// For a quote or a part that names no kind.
    fn kind(&self) -> Kind {
        match self {
            Self { recognition: Some(_), .. } => Kind::Audio,
            Self { file_name: Some(_), .. } => Kind::File,
            Self { download_code: Some(_), .. } => Kind::Picture,
            _ if !self.rich_text.is_empty() => Kind::RichText,
            _ if !self.card_content.is_null() => Kind::InteractiveCard,
            Self { text: None, content: None, .. } => Kind::Unknown,
            _ => Kind::Text,
        }
    }
}

/// `content` is an object, one as JSON in a string, or the text itself.
pub(super) fn read(kind: &Value, content: &Value, robot: &str, in_group: bool) -> Reading {
    let unwrapped =
        content.as_str().map(|text| Some(content.inner()).filter(Value::is_object).unwrap_or(json!({"text": text})));
    let mut reading = Reading::default();
    add(&mut reading, kind, typed(unwrapped.as_ref().unwrap_or(content)), robot, in_group);
    reading
}

fn add(reading: &mut Reading, kind: &Value, fields: Fields, robot: &str, in_group: bool) {
    let kind = if kind.text().is_empty() { fields.kind() } else { typed(kind) };
    let text = fields.text.iter().chain(&fields.content).find(|text| !text.is_empty()).map_or("", String::as_str);
    let kind = match kind {
        Kind::Text => return reading.text += text,
        Kind::RichText => {
            // The robot's own mention can stay as the first part, and its name is not known.
            let is_mention = |text: &str| text.starts_with('@') && !text.trim_end().contains(char::is_whitespace);
            let own = fields.rich_text.first().is_some_and(|part| in_group && is_mention(part["text"].text()));
            reading.text += if fields.rich_text.is_empty() { text } else { "" };
            for part in fields.rich_text.iter().skip(own.into()) {
                add(reading, part.get("msgType").unwrap_or(&part["type"]), typed(part), robot, false);
            }
            return;
        }
        Kind::InteractiveCard => {
            reading.text += text;
            return add_card(reading, &fields.card_content);
        }
        Kind::Unknown => {
            reading.unread = true;
            return reading.text += text;
        }
        Kind::Picture => FileKind::Image,
        Kind::Audio => FileKind::Voice,
        Kind::Video => FileKind::Video,
        Kind::File => FileKind::File,
    };
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    match (given(fields.download_code), given(fields.recognition)) {
        (None, None) => reading.unread = true,
        (code, transcript) => {
            let file = RemoteFile::new(kind, format!("{robot} {}", code.unwrap_or_default()), given(fields.file_name));
            reading.files.push(RemoteFile { transcript, ..file });
        }
    }
}

fn add_card(reading: &mut Reading, node: &Value) {
    match node["elementType"].text() {
        "TEXT" | "LINK" => reading.text += &format!("{}\n", node["value"].text()),
        kind => reading.unread |= kind == "IMAGE",
    }
    node.items().iter().chain(node["children"].items()).for_each(|child| add_card(reading, child));
}
