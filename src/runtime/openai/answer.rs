//! Puts a server's answer together from its chunks.

use serde_json::{Map, Value, json};
use threadline_channels::Loose;

use super::reasoning::Reply;
use super::refusal::{Refusal, error_text, failed, refusal};
use super::server_fields;
use crate::model::{Call, Failure, MAX_ANSWER_BYTES, Phase, Report, ServerFields, Usage, Warning, clip};

const MAX_CALLS: usize = 10;
/// Any other `finish_reason` means that the answer is not whole.
const GOOD_ENDINGS: &str = "stop tool_calls tool_call tool_use function_call end_turn stop_sequence eos eos_token end complete completed normal";

#[derive(Default)]
pub struct Answer {
    reply: Reply,
    usage: Usage,
    /// An empty one stands for a good end with no reason given.
    ending: Option<String>,
    fields: Map<String, Value>,
    calls: Vec<PartialCall>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    name: String,
    arguments: String,
    fields: Map<String, Value>,
}

fn is_good(ending: &str) -> bool {
    ending.is_empty() || GOOD_ENDINGS.split(' ').any(|good| good == ending)
}

fn is_error(chunk: &Value) -> bool {
    let error = &chunk["error"];
    error.as_object().is_some_and(|error| !error.is_empty())
        || !error.text().is_empty()
        || !error.items().is_empty()
        || [&chunk["object"], &chunk["type"]].iter().any(|kind| *kind == "error")
        || chunk["base_resp"]["status_code"].count() != 0
}

impl Answer {
    /// The server says that there is no more.
    pub fn end(&mut self) {
        self.ending.get_or_insert_default();
    }

    pub fn is_too_long(&self) -> bool {
        self.reply.text().len() > 2 * MAX_ANSWER_BYTES
    }

    /// Once the answer has begun, an error says nothing about the input.
    pub fn error(&self, body: &Value) -> Refusal {
        if self.reply.text().is_empty() && self.calls.is_empty() {
            refusal(None, body, None)
        } else {
            failed(error_text(body))
        }
    }

    /// One chunk, or a whole completion from a server that does not stream.
    pub fn take(&mut self, json: &[u8], report: &impl Fn(Report)) -> Result<(), Refusal> {
        let chunk: Value = serde_json::from_slice(json).map_err(|_| failed("its reply is not a chat completion"))?;
        let (chunk, choice, usage) = (chunk.get(0).unwrap_or(&chunk), &chunk["choices"][0], &chunk["usage"]);
        let is_whole = choice["delta"].is_null() && choice["message"].is_object();
        let message = &choice[if is_whole { "message" } else { "delta" }];
        let text = self.reply.push(&(text_of(&message["content"], report) + message["refusal"].text()));
        report(if text.is_empty() { Report::Alive } else { Report::Delta(text.into()) });
        if let Some(error) = [chunk, choice].into_iter().find(|part| is_error(part)) {
            return Err(self.error(error));
        }
        if !message["images"].items().is_empty() || message["audio"].is_object() {
            report(Report::Warning(Warning::NotShown("image, audio".into())));
        }
        server_fields::merge(&mut self.fields, message);
        message["tool_calls"].items().iter().try_for_each(|piece| self.take_call(piece))?;
        if usage.is_object() {
            self.usage = Usage {
                input_tokens: usage["prompt_tokens"].count(),
                output_tokens: usage["completion_tokens"].count(),
                cost_usd: usage["cost"].as_f64(),
            };
        }
        // Some servers give an empty reason in every chunk, and some a good one after a bad one.
        let reason =
            choice["finish_reason"].given().map(|reason| reason.to_lowercase()).filter(|reason| reason != "null");
        if self.ending.as_deref().is_none_or(is_good) && (reason.is_some() || is_whole) {
            self.ending = Some(reason.unwrap_or_default());
        }
        Ok(())
    }

    /// A name begins a call. Its index is trusted only after that, since some servers give every call the same one.
    fn take_call(&mut self, piece: &Value) -> Result<(), Refusal> {
        let (function, index) = (&piece["function"], piece["index"].as_u64());
        if let Some(name) = function["name"].given() {
            if self.calls.len() == MAX_CALLS {
                return Err(failed(format!("it calls over {MAX_CALLS} tools at once")));
            }
            self.calls.push(PartialCall { index, name: clip(&name, 64), ..PartialCall::default() });
        }
        let at = self.calls.iter().rposition(|call| call.index == index).or(self.calls.len().checked_sub(1));
        if let Some(call) = at.map(|at| &mut self.calls[at]) {
            let arguments = &function["arguments"];
            call.arguments += &arguments.as_object().map_or(arguments.text().into(), |_| arguments.to_string());
            server_fields::merge(&mut call.fields, piece);
        }
        Ok(())
    }

    /// Reports the whole answer, and returns the tools that it calls. `read` is how the reading ended.
    pub fn conclude(mut self, read: Result<(), Refusal>, report: &impl Fn(Report)) -> Result<Vec<Call>, Refusal> {
        report(Report::Used(self.usage));
        let is_whole = self.ending.as_deref().is_some_and(is_good);
        let text = self.reply.answer(is_whole).to_owned();
        let Some(ending) = self.ending.take().filter(|ending| ending != "error") else {
            // What did arrive is kept, but is not passed off as the answer.
            report(Report::Said(text, Phase::Commentary));
            return Err(read.err().unwrap_or_else(|| failed("its answer broke off")));
        };
        if text.is_empty() && ["content_filter", "sensitive"].contains(&ending.as_str()) {
            return Err(Refusal::Final(Failure::InputRefused { why: ending, by_filter: true }));
        }
        if !is_whole {
            // The arguments of a call may be cut too, so none is made.
            report(Report::Said(text, Phase::Final));
            let at_a_limit = ["length", "max_tokens"].contains(&ending.as_str());
            report(Report::Warning(if at_a_limit { Warning::CutShort } else { Warning::EndedEarly(ending) }));
            return Ok(Vec::new());
        }
        if self.calls.is_empty() {
            if !self.fields.is_empty() {
                report(Report::ServerFields(self.fields.into()));
            }
            report(Report::Said(text, Phase::Final));
            return Ok(Vec::new());
        }
        report(Report::Said(text, Phase::Commentary));
        self.fields.insert("content".into(), self.reply.text().into());
        let mut of_message = Value::from(self.fields);
        let call = |PartialCall { name, arguments, mut fields, .. }| {
            fields.retain(|_, value| *value != "");
            Call {
                // It is also the id, for a server that gives none. One insists on nine letters and digits.
                ticket: std::iter::repeat_with(fastrand::alphanumeric).take(9).collect(),
                name,
                arguments: serde_json::from_str(&arguments).ok().filter(Value::is_object).unwrap_or_else(|| json!({})),
                server_fields: Some(Box::new(ServerFields { of_message: of_message.take(), of_call: fields.into() })),
            }
        };
        Ok(self.calls.into_iter().map(call).collect())
    }
}

/// `content` is a string, or a list of parts.
fn text_of(content: &Value, report: &impl Fn(Report)) -> String {
    let parts = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    let text = |part: &Value| match part["type"].text() {
        "" | "text" | "output_text" => part.as_str().unwrap_or(part["text"].text()).to_owned(),
        "refusal" => part["refusal"].text().to_owned(),
        "thinking" | "reasoning" | "redacted_thinking" | "reference" => String::new(),
        other => {
            report(Report::Warning(Warning::NotShown(other.into())));
            String::new()
        }
    };
    parts.iter().map(text).collect()
}
