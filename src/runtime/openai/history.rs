//! The end of a session's transcript, as the messages of a request.

use std::path::Path;

use serde_json::{Value, json};
use tokio_stream::{Stream, StreamExt};

use crate::descriptors;
use crate::model::{Call, Ending, Entry, Role, clip};
use crate::text::for_model;

const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_MESSAGE: usize = 4;
const TOKENS_PER_IMAGE: usize = 800;
/// Only the newest are sent again with each request.
pub const MAX_IMAGES: usize = 10;

/// An estimate on the safe side for code, English and Chinese alike. A server that disagrees says so.
pub fn tokens(text: &str) -> usize {
    text.len() / BYTES_PER_TOKEN + TOKENS_PER_MESSAGE
}

struct Said {
    by_model: bool,
    text: String,
    /// As data URLs.
    images: Vec<String>,
    /// With this, `text` is its result.
    call: Option<Call>,
}

impl Said {
    fn new(by_model: bool, text: impl Into<String>) -> Self {
        Self { by_model, text: text.into(), images: Vec::new(), call: None }
    }

    /// With its text files inline, within half of `budget`, and up to `images` pictures.
    fn by_person(entry: &Entry, root: &Path, images: &mut usize, budget: usize) -> Self {
        let (mut said, files) = (Self::new(false, ""), &entry.framing.attachments);
        let room = budget * BYTES_PER_TOKEN / 2 / files.len().max(1);
        for file in files.iter().map(|file| file.under(root)) {
            if let Some((media_type, data)) = (*images > 0).then(|| file.as_image()).flatten() {
                *images -= 1;
                said.images.push(format!("data:{media_type};base64,{data}"));
                continue;
            }
            let text = descriptors::read(&file.file).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let text = text.filter(|text| !text.contains('\0'));
            let text =
                text.as_deref().map(|text| text.trim_start_matches('\u{feff}')).map(|text| match text.len() > room {
                    true => format!("{}\n[The rest does not fit]", &text[..text.floor_char_boundary(room)]),
                    false => text.into(),
                });
            said.text += &for_model::inline_file(&file.name, text.as_deref());
        }
        said.text += &for_model::framed(entry.body.text(), &entry.framing);
        said
    }

    fn tokens(&self) -> usize {
        tokens(&self.text)
            + self.images.len() * TOKENS_PER_IMAGE
            + self.call.as_ref().map_or(0, |call| tokens(&call.arguments.to_string()))
    }
}

pub struct History {
    /// Newest first.
    messages: Vec<Said>,
    pub tokens: usize,
    /// Something of the session is left out.
    pub trimmed: bool,
}

impl History {
    /// As much as fits `budget`, ending in `closing`. `None` if the newest message alone does not fit.
    pub async fn fit(
        newest_first: impl Stream<Item = Entry> + Unpin,
        closing: Option<&str>,
        budget: usize,
        (attachments, mut images): (&Path, usize),
    ) -> Option<Self> {
        let said = newest_first.filter_map(|entry| match entry.role {
            Role::User | Role::Mail | Role::Context => Some(Said::by_person(&entry, attachments, &mut images, budget)),
            Role::Assistant => Some(Said::new(true, entry.body.text())),
            // Or the model would take the stopped request up again with the next one.
            Role::Notice if entry.ending == Some(Ending::Stopped) => Some(Said::new(true, for_model::STOPPED)),
            Role::Tool => {
                entry.exchange.map(|exchange| Said { call: Some(exchange.call), ..Said::new(true, exchange.result) })
            }
            Role::Notice | Role::Command | Role::Commentary => None,
        });
        let mut history = Self { messages: Vec::new(), tokens: 0, trimmed: false };
        let mut all = tokio_stream::iter(closing.map(|text| Said::new(false, text))).chain(said);
        while let Some(mut said) = all.next().await {
            // A retry repeats its message.
            let same = |later: &Said| {
                !said.by_model && !later.by_model && later.text == said.text && later.images == said.images
            };
            if history.messages.last().is_some_and(same) {
                continue;
            }
            // One huge message must not push out all that came before it.
            if !history.messages.is_empty() && said.tokens() > budget / 2 && history.tokens + said.tokens() > budget {
                (said, history.trimmed) = (Said::new(said.by_model, clip(&said.text, budget / 4)), true);
            }
            if history.tokens + said.tokens() > budget {
                history.trimmed = true;
                break;
            }
            history.tokens += said.tokens();
            history.messages.push(said);
        }
        // Many chat templates insist that the person speaks first.
        while history.messages.pop_if(|said| said.by_model).is_some() {}
        (!history.messages.is_empty()).then_some(history)
    }

    pub fn has_images(&self) -> bool {
        self.messages.iter().any(|said| !said.images.is_empty())
    }

    /// Neighbours of one role are joined, since many chat templates insist that the roles alternate.
    pub fn into_messages(mut self, instructions: &str) -> Value {
        self.messages.reverse();
        let system = (!instructions.is_empty()).then(|| json!({"role": "system", "content": instructions}));
        let turns = self
            .messages
            .chunk_by(|a, b| a.by_model == b.by_model && a.call.is_none() && b.call.is_none())
            .flat_map(|run| {
                if let [Said { call: Some(Call { ticket, name, arguments }), text, .. }] = run {
                    let call = json!({
                        "id": ticket,
                        "type": "function",
                        "function": {"name": name, "arguments": arguments.to_string()},
                    });
                    return vec![
                        json!({
                            "role": "assistant",
                            "content": "",
                            "tool_calls": [call],
                        }),
                        json!({"role": "tool", "tool_call_id": ticket, "content": text}),
                    ];
                }
                let text = run.iter().map(|said| said.text.as_str()).collect::<Vec<_>>().join("\n\n");
                let images = run
                    .iter()
                    .flat_map(|said| &said.images)
                    .map(|url| json!({"type": "image_url", "image_url": {"url": url}}));
                let content = match images.collect::<Vec<_>>() {
                    images if images.is_empty() => Value::from(text),
                    images => images
                        .into_iter()
                        .chain((!text.is_empty()).then(|| json!({"type": "text", "text": text})))
                        .collect(),
                };
                vec![json!({"role": if run[0].by_model { "assistant" } else { "user" }, "content": content})]
            });
        system.into_iter().chain(turns).collect()
    }
}
