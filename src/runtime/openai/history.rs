//! The end of a session's transcript, as the messages of a request.

use serde_json::{Value, json};

use crate::conversation::{Ending, Entry, Role, SessionId};
use crate::text::{clip, for_model};

const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_MESSAGE: usize = 4;

/// An estimate on the safe side for code, English and Chinese alike. A server that disagrees says so.
pub fn tokens(text: &str) -> usize {
    text.len() / BYTES_PER_TOKEN + TOKENS_PER_MESSAGE
}

pub struct History {
    /// Newest first; `true` for the model's own.
    messages: Vec<(bool, String)>,
    pub tokens: usize,
    /// Something of the session is left out.
    pub trimmed: bool,
}

impl History {
    /// As much as fits `budget`, ending in `closing`. `None` if the newest message alone does not fit.
    pub fn fit(
        newest_first: impl Iterator<Item = Entry>,
        session: SessionId,
        closing: Option<&str>,
        budget: usize,
    ) -> Option<Self> {
        let said = newest_first.filter(|entry| entry.session == Some(session)).filter_map(|entry| match entry.role {
            Role::User | Role::Mail | Role::Context => Some((false, entry.text)),
            Role::Assistant => Some((true, entry.text)),
            // Or the model would take the stopped request up again with the next one.
            Role::Notice if entry.ending == Some(Ending::Stopped) => Some((true, for_model::STOPPED.into())),
            Role::Notice | Role::Command | Role::Commentary => None,
        });
        let mut history = Self { messages: Vec::new(), tokens: 0, trimmed: false };
        for (own, mut text) in closing.map(|text| (false, text.to_owned())).into_iter().chain(said) {
            // A retry repeats its message.
            if history.messages.last().is_some_and(|(later_own, later)| !own && !later_own && *later == text) {
                continue;
            }
            // One huge message must not push out all that came before it.
            if !history.messages.is_empty() && tokens(&text) > budget / 2 && history.tokens + tokens(&text) > budget {
                (text, history.trimmed) = (clip(&text, budget / 4), true);
            }
            if history.tokens + tokens(&text) > budget {
                history.trimmed = true;
                break;
            }
            history.tokens += tokens(&text);
            history.messages.push((own, text));
        }
        // Many chat templates insist that the person speaks first.
        while history.messages.pop_if(|(own, _)| *own).is_some() {}
        (!history.messages.is_empty()).then_some(history)
    }

    /// Neighbours of one role are joined, since many chat templates insist that the roles alternate.
    pub fn into_messages(mut self, instructions: &str) -> Value {
        self.messages.reverse();
        let system = (!instructions.is_empty()).then(|| json!({"role": "system", "content": instructions}));
        let turns = self.messages.chunk_by(|a, b| a.0 == b.0).map(|run| {
            let content = run.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n\n");
            json!({"role": if run[0].0 { "assistant" } else { "user" }, "content": content})
        });
        system.into_iter().chain(turns).collect()
    }
}
