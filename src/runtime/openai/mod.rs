//! Any OpenAI-compatible server. The conversation owns the turn loop; each `Prompt` is one model request.

mod answer;
mod history;
mod inline_files;
mod models;
mod reasoning;
mod refusal;
mod request;
mod server_fields;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;
use tokio_stream::StreamExt;

use self::history::History;
pub use self::models::{catalogue, list_models};
use self::refusal::Refusal;
pub use self::refusal::error_text;
use self::request::{Slot, complete};
pub use self::request::{client_for, endpoint, start_of};
use super::interface::{Reporter, Runtime, SessionKey};
use crate::config::{Backend, Config};
use crate::descriptors;
use crate::model::{
    Activity, ConversationId, Failure, Fill, Opening, Order, Outcome, Prompt, Reading, Report, TOOLS, Tool, TurnKind,
    Warning,
};
use crate::store::{Direction, Store};
use crate::sync::lock;
use crate::text::for_model;
use crate::workspace::Machine;

const ATTEMPTS: u32 = 3;

pub struct OpenAi {
    shared: Arc<Shared>,
    turns: Mutex<HashMap<ConversationId, OpenTurn>>,
}

/// With the request that it is making.
type OpenTurn = (Arc<Turn>, Option<AbortHandle>);

struct Shared {
    store: Store,
    reporter: Reporter,
}

/// Fixed when the turn opens, so that no config edit touches it.
struct Turn {
    shared: Arc<Shared>,
    key: SessionKey,
    opening: Box<Opening>,
    backend: Arc<Backend>,
    config: Arc<Config>,
    /// Counts the results of its calls.
    results: Semaphore,
}

impl OpenAi {
    pub fn new(store: Store, reporter: Reporter) -> Self {
        Self { shared: Arc::new(Shared { store, reporter }), turns: Mutex::default() }
    }
}

impl Runtime for OpenAi {
    fn order(&self, conversation: &ConversationId, order: Order, config: &Arc<Config>) {
        let mut turns = lock(&self.turns);
        match (order, turns.get_mut(conversation)) {
            (Order::Open(opening), _) => {
                let Some(backend) = config.providers.backend(&opening.provider).cloned() else { return };
                let key = SessionKey { conversation: conversation.clone(), session: opening.session };
                turns.insert(
                    conversation.clone(),
                    (
                        Arc::new(Turn {
                            shared: Arc::clone(&self.shared),
                            key,
                            opening,
                            backend,
                            config: Arc::clone(config),
                            results: Semaphore::new(0),
                        }),
                        None,
                    ),
                );
            }
            (Order::Prompt(prompt), Some((turn, request))) => {
                let turn = Arc::clone(turn);
                let running = tokio::spawn(async move {
                    // A turn that waits holds no history and no request, so a crowd takes little memory.
                    let slot = Slot::wait().await;
                    let outcome =
                        Box::pin(turn.run(prompt, slot)).await.map_or_else(Outcome::Failed, |()| Outcome::Completed);
                    turn.report(Report::Ended(outcome));
                });
                *request = Some(running.abort_handle());
            }
            (Order::Reply { .. }, Some((turn, _))) => turn.results.add_permits(1),
            (Order::Interrupt, Some((turn, request))) => {
                request.take().inspect(AbortHandle::abort);
                turn.report(Report::Ended(Outcome::Stopped));
            }
            (Order::Finish, _) => {
                drop(turns.remove(conversation).and_then(|(_, request)| request).inspect(AbortHandle::abort))
            }
            _ => {}
        }
    }
}

impl Turn {
    fn report(&self, report: Report) {
        (self.shared.reporter)(&self.key, self.opening.run, report);
    }

    async fn has_lost_start(&self, prompt: &Prompt) -> bool {
        let mut before =
            self.shared.store.transcript(&self.key.conversation, ..=prompt.history_from, Direction::Forwards);
        before.next().await.is_none()
    }

    /// For a model that has no tools to read them with. At most about two thirds of `budget` tokens.
    async fn changes(&self, budget: usize) -> Result<String, Failure> {
        let changes = Machine::of(&self.backend, None)
            .changes(&self.config, &self.opening.identity.workspace, (None, ""), 2 * budget)
            .await;
        let changes = changes.map_err(Failure::CannotStart)?.filter(|changes| !changes.summary.is_empty());
        changes
            .map(|changes| for_model::changes(&changes.summary, &changes.patch, changes.cut))
            .ok_or(Failure::NothingToReview)
    }

    async fn run(&self, prompt: Prompt, slot: Slot) -> Result<(), Failure> {
        let Opening { identity, output_schema, delegates, .. } = &*self.opening;
        let assists =
            !delegates.is_empty() && self.key.conversation.task().is_none() && prompt.kind == TurnKind::Regular;
        let (mut instructions, mut body) = (
            identity.instructions.clone(),
            json!({"model": identity.model, "stream": true, "stream_options": {"include_usage": true}}),
        );
        self.opening.effort.iter().for_each(|level| body["reasoning_effort"] = json!(level));
        if assists {
            let function = |tool: &Tool| {
                json!({
                    "name": tool.name,
                    "description": tool.about,
                    "parameters": tool.schema(delegates),
                })
            };
            body["tools"] = TOOLS.iter().map(|tool| json!({"type": "function", "function": function(tool)})).collect();
            instructions = format!("{}\n\n{instructions}", for_model::assistant(delegates)).trim_end().into();
        }
        let mut budget =
            self.backend.context_tokens.saturating_sub(history::tokens(&format!("{instructions}{}", body["tools"])));
        let closing = match prompt.kind {
            TurnKind::Regular | TurnKind::Native => None,
            TurnKind::Review => Some(self.changes(budget).await?),
            TurnKind::Compact => {
                self.report(Report::Doing(Activity::Compacting));
                Some(for_model::compact(&prompt.text))
            }
        };
        if let Some(schema) = output_schema {
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "output", "schema": schema}});
        }

        let (mut attempt, mut images, mut first_slot) = (1, history::MAX_IMAGES, Some(slot));
        let mut with_server_fields = true;
        loop {
            let slot = match first_slot.take() {
                Some(slot) => slot,
                None => Slot::wait().await,
            };
            let transcript =
                self.shared.store.transcript(&self.key.conversation, prompt.history_from.., Direction::Backwards);
            let history = History::fit(
                transcript.filter(|entry| entry.session == Some(self.key.session)),
                closing.as_deref(),
                budget,
                (&crate::files::root(&self.config.data_dir), images),
            )
            .await
            .ok_or(Failure::OverBudget)?;
            let (trimmed, size, has_images) = (history.trimmed, history.tokens, history.has_images());
            let has_server_fields = history.has_server_fields();
            // A picture that the server has refused has a warning of its own.
            let is_new = |name: &String| {
                prompt.attachments.iter().any(|file| file.name == *name && (images > 0 || file.image.is_none()))
            };
            for (name, warning) in history.file_warnings() {
                is_new(&name).then(|| self.report(Report::Warning(warning)));
            }
            body["messages"] = history.into_messages(&instructions, with_server_fields);
            match complete(slot, &self.backend, &body, |report| self.report(report)).await {
                Ok(calls) => {
                    let fill = Fill { used: size as u64, size: self.backend.context_tokens as u64 };
                    self.report(Report::Measured(Reading::Context(fill)));
                    if trimmed && prompt.kind != TurnKind::Compact {
                        self.report(Report::Warning(Warning::HistoryTrimmed));
                    } else if prompt.number > 1 && self.has_lost_start(&prompt).await {
                        self.report(Report::Warning(Warning::HistoryExpired));
                    }
                    for call in calls.into_iter().filter(|_| assists) {
                        self.report(Report::Calls(call));
                        self.results.acquire().await.map(|result| result.forget()).map_err(|_| Failure::Internal)?;
                    }
                    return Ok(());
                }
                // The server's context is smaller than the config says.
                Err(Refusal::TooLong) => budget = size * 2 / 3,
                // Or one picture would fail every later turn of a model that takes none.
                Err(Refusal::Final(Failure::Model(why)) | Refusal::BadRequest(why) | Refusal::Passing(why, _))
                    if has_images && refuses_images(&why) =>
                {
                    images = 0;
                    if prompt.attachments.iter().any(|file| file.image.is_some()) {
                        self.report(Report::Warning(Warning::Error(why)));
                    }
                }
                Err(Refusal::BadRequest(why))
                    if why.contains("stream_options")
                        && body.as_object_mut().and_then(|body| body.remove("stream_options")).is_some() => {}
                Err(Refusal::NoDescriptor(why)) => {
                    descriptors::pause(&why).await;
                    self.report(Report::Doing(Activity::Retrying(why)));
                }
                Err(Refusal::Passing(why, pause)) if attempt < ATTEMPTS => {
                    self.report(Report::Doing(Activity::Retrying(why)));
                    tokio::time::sleep(pause.unwrap_or(threadline_channels::backoff(attempt + 1))).await;
                    attempt += 1;
                }
                // Some servers refuse the very fields that they have sent.
                Err(Refusal::BadRequest(_)) if with_server_fields && has_server_fields => with_server_fields = false,
                // No list has every filter's words, so the input leaves the history whatever the reason.
                Err(Refusal::BadRequest(why)) => return Err(Failure::InputRefused { why, by_filter: false }),
                Err(Refusal::Passing(why, _)) => return Err(Failure::Model(why)),
                Err(Refusal::Final(failure)) => return Err(failure),
            }
        }
    }
}

fn refuses_images(why: &str) -> bool {
    ["image", "multimodal", "vision", "content"].iter().any(|word| why.to_lowercase().contains(word))
}
