//! The end of a session's transcript, as the messages of a request.

use std::path::Path;

use serde_json::{Value, json};
use tokio_stream::{Stream, StreamExt};

use super::inline_files::inline;
use super::server_fields::PROSE;
use crate::model::{Call, Ending, Entry, RefusedInputs, Role, UndoneTurns, Warning, clip};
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
    /// The server's own fields on its message.
    fields: Value,
    /// By the files' names.
    file_warnings: Vec<(String, Warning)>,
}

impl Said {
    fn new(by_model: bool, text: impl Into<String>) -> Self {
        Self {
            by_model,
            text: text.into(),
            images: Vec::new(),
            call: None,
            fields: Value::Null,
            file_warnings: Vec::new(),
        }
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
            let (text, warning) = inline(&file, room);
            said.text += &text;
            said.file_warnings.extend(warning.map(|warning| (file.name, warning)));
        }
        said.text += &for_model::framed(entry.body.text(), &entry.framing);
        said
    }

    fn tokens(&self) -> usize {
        tokens(&self.text)
            + self.images.len() * TOKENS_PER_IMAGE
            + self.call.as_ref().map_or(0, |call| tokens(&call.arguments.to_string()))
            + self.tokens_of_fields()
    }

    /// Only prose counts, since a signature takes no room in a context.
    fn tokens_of_fields(&self) -> usize {
        let fields = self.fields.as_object().into_iter().flatten();
        fields.filter_map(|(_, value)| value.as_str()).map(tokens).sum()
    }

    /// Whether the model made this call together with the one before.
    fn is_parallel_call(&self) -> bool {
        self.call.as_ref().is_some_and(|call| call.server_fields.is_some()) && self.fields.is_null()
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
        let (mut refused, mut undone) = (RefusedInputs::default(), UndoneTurns::default());
        let newest_first = newest_first.filter(move |entry| undone.keeps(entry));
        let said = newest_first.filter_map(move |entry| refused.without(entry)).filter_map(|entry| match entry.role {
            Role::User | Role::Mail | Role::Context => Some(Said::by_person(&entry, attachments, &mut images, budget)),
            Role::Assistant => Some(Said { fields: entry.server_fields, ..Said::new(true, entry.body.text()) }),
            // Or the model would take the stopped request up again with the next one.
            Role::Notice if entry.ending == Some(Ending::Stopped) => Some(Said::new(true, for_model::STOPPED)),
            Role::Tool => entry.exchange.map(|mut exchange| Said {
                fields: exchange.call.server_fields.as_mut().map(|fields| fields.of_message.take()).unwrap_or_default(),
                call: Some(exchange.call),
                ..Said::new(true, exchange.result)
            }),
            Role::Notice | Role::Command | Role::Commentary | Role::Unfinished => None,
        });
        let mut history = Self { messages: Vec::new(), tokens: 0, trimmed: false };
        let mut all = tokio_stream::iter(closing.map(|text| Said::new(false, text))).chain(said);
        let mut reasoning = 0;
        while let Some(mut said) = all.next().await {
            // Old reasoning must not push out what was said. A server may insist on the field, and that it is not empty.
            reasoning += said.tokens_of_fields();
            if reasoning > budget / 4 && history.messages.iter().any(|later| !later.by_model) {
                let fields = said.fields.as_object_mut().into_iter().flatten();
                fields
                    .filter(|(name, value)| PROSE.contains(&name.as_str()) && value.is_string())
                    .for_each(|(_, value)| *value = " ".into());
            }
            // A retry repeats its message.
            let same = |later: &Said| {
                !said.by_model && !later.by_model && later.text == said.text && later.images == said.images
            };
            if history.messages.last().is_some_and(same) {
                continue;
            }
            // One huge message must not push out all that came before it.
            if !history.messages.is_empty() && said.tokens() > budget / 2 && history.tokens + said.tokens() > budget {
                (said.text, said.images, history.trimmed) = (clip(&said.text, budget / 4), Vec::new(), true);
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

    pub fn file_warnings(&self) -> Vec<(String, Warning)> {
        let newest = self.messages.iter().take_while(|said| !said.by_model);
        newest.flat_map(|said| said.file_warnings.clone()).collect()
    }

    pub fn has_server_fields(&self) -> bool {
        self.messages.iter().any(|said| !said.fields.is_null())
    }

    /// Neighbours of one role are joined, since many chat templates insist that the roles alternate.
    pub fn into_messages(mut self, instructions: &str, with_server_fields: bool) -> Value {
        // Mistral refuses a person's message right after a tool's result.
        let gaps =
            (1..self.messages.len()).filter(|&at| self.messages[at].call.is_some() && !self.messages[at - 1].by_model);
        for at in gaps.rev().collect::<Vec<_>>() {
            self.messages.insert(at, Said::new(true, for_model::NO_WORDS));
        }
        self.messages.reverse();
        let system = (!instructions.is_empty()).then(|| json!({"role": "system", "content": instructions}));
        let extended = |mut plain: Value, fields: &Value| {
            let fields = fields.as_object().into_iter().flatten().filter(|_| with_server_fields);
            fields.for_each(|(name, value)| plain[name] = value.clone());
            plain
        };
        let runs = self.messages.chunk_by(|a, b| match (&a.call, &b.call) {
            (None, None) => a.by_model == b.by_model,
            (Some(_), _) => b.is_parallel_call(),
            (None, Some(_)) => false,
        });
        let turns = runs.flat_map(|run| match run[0].call {
            Some(_) => calls_and_results(run, extended),
            None => vec![extended(words(run), &run[run.len() - 1].fields)],
        });
        system.into_iter().chain(turns).collect()
    }
}

fn calls_and_results(run: &[Said], extended: impl Fn(Value, &Value) -> Value) -> Vec<Value> {
    let (mut calls, mut results) = (Vec::<Value>::new(), Vec::new());
    for (call, result) in run.iter().filter_map(|said| Some((said.call.as_ref()?, &said.text))) {
        let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
        let plain = json!({"id": call.ticket, "type": "function", "function": function});
        let mut made = extended(plain, call.server_fields.as_ref().map_or(&Value::Null, |fields| &fields.of_call));
        if calls.iter().any(|earlier| earlier["id"] == made["id"]) {
            made["id"] = json!(call.ticket);
        }
        results.push(json!({"role": "tool", "tool_call_id": made["id"], "content": result}));
        calls.push(made);
    }
    [vec![extended(json!({"role": "assistant", "content": "", "tool_calls": calls}), &run[0].fields)], results].concat()
}

fn words(run: &[Said]) -> Value {
    let text = run.iter().map(|said| said.text.as_str()).collect::<Vec<_>>().join("\n\n");
    let images =
        run.iter().flat_map(|said| &said.images).map(|url| json!({"type": "image_url", "image_url": {"url": url}}));
    let content = match images.collect::<Vec<_>>() {
        images if images.is_empty() => Value::from(text),
        images => images.into_iter().chain((!text.is_empty()).then(|| json!({"type": "text", "text": text}))).collect(),
    };
    json!({"role": if run[0].by_model { "assistant" } else { "user" }, "content": content})
}
