//! Codex's app-server protocol. One process holds many threads.

mod events;
mod models;
mod requests;
mod routing;
mod side_work;
mod state;
pub(super) mod wire;

use serde_json::{Value, json};

pub use self::state::Codex;
use self::state::{Purpose, Thread, Turn};
use super::codec::{Codec, Out};
use super::interface::SessionKey;
use super::rpc::{self, Incoming, RpcError};
use super::wire::or_default;
use crate::model::{
    Attachment, Failure, Opening, Order, Outcome, Permissions, Prompt, Reading, Report, TOOLS, TurnKind,
};

const READ_ONLY_PROFILE: &str = "threadline-read-only";

impl Codec for Codex {
    fn order(&mut self, key: &SessionKey, order: Order, out: &mut Out) {
        if let Order::Open(opening) = order {
            return self.open(key, opening, out);
        }
        let Some(thread) = self.threads.get_mut(key) else { return };
        match (order, &mut thread.turn) {
            (Order::Prompt(prompt), _) => self.prompt(key, prompt, out),
            (Order::Steer { run, input, text, attachments }, Some(turn)) if turn.run == run => {
                turn.unsent_steers.push((input, content(&text, &attachments)))
            }
            (Order::Reply { ticket, reply }, _) => {
                if let Some(asked) = thread.asked.remove(&ticket) {
                    rpc::respond(out, asked.id, requests::response(asked.request, reply));
                    thread.list_side_work(key, out);
                }
            }
            (Order::StopSideWork(ids), _) => ids.iter().for_each(|id| thread.stop_side_job(id, &mut self.rpc, out)),
            (Order::Interrupt, Some(turn)) => turn.stopping = true,
            (Order::Release { .. }, turn) => {
                turn.iter_mut().for_each(|turn| turn.stopping = true);
                (thread.released, thread.wanted) = (true, false);
                for job in thread.side.listed.clone() {
                    thread.stop_side_job(&job.id, &mut self.rpc, out);
                }
            }
            _ => {}
        }
        self.advance(key, out);
    }

    fn line(&mut self, line: Value, out: &mut Out) {
        match self.rpc.read(line) {
            Some(Incoming::Response(purpose, result)) => self.response(purpose, result, out),
            Some(Incoming::Notification { method, params }) => self.notification(&method, params, out),
            Some(Incoming::Request { id, method, params }) => self.request(id, &method, params, out),
            None => out.unknown.push(rpc::NOT_RPC.into()),
        }
    }
}

impl Codex {
    fn open(&mut self, key: &SessionKey, opening: Box<Opening>, out: &mut Out) {
        if !std::mem::replace(&mut self.greeted, true) {
            let client = json!({"name": "threadline", "version": env!("CARGO_PKG_VERSION")});
            self.rpc.request(
                out,
                "initialize",
                json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}),
                Purpose::Initialize,
            );
        }
        let thread = self.threads.entry(key.clone()).or_insert_with(|| Thread {
            id: opening.resume.clone().unwrap_or_default(),
            opening: opening.clone(),
            loaded: None,
            wanted: true,
            loading: false,
            released: false,
            started_with: None,
            turn: None,
            total_tokens: 0,
            model: String::new(),
            had_effort: false,
            defaults: None,
            actor: opening.actor.clone(),
            changes: Default::default(),
            asked: Default::default(),
            side: Default::default(),
        });
        (thread.opening, thread.wanted, thread.released) = (opening, true, false);
        self.advance(key, out);
    }

    /// Sends whatever has been waiting for the thread to reach its present state.
    fn advance(&mut self, key: &SessionKey, out: &mut Out) {
        let (Some(thread), Some(usable)) = (self.threads.get_mut(key), &self.usable) else { return };
        if let Some(turn) = &mut thread.turn {
            let Some(turn_id) = &turn.id else { return };
            for (input, content) in turn.unsent_steers.drain(..) {
                let input_id = format!("{}{input}", events::STEER);
                let params = json!({
                    "threadId": thread.id,
                    "expectedTurnId": turn_id,
                    "input": content,
                    "clientUserMessageId": input_id,
                });
                self.rpc.request(out, "turn/steer", params, Purpose::Nothing);
            }
            if std::mem::take(&mut turn.stopping) {
                side_work::interrupt(&mut self.rpc, out, &thread.id, turn_id);
            }
            return;
        }
        if thread.loading {
            return;
        }
        if thread.released {
            if thread.loaded.is_some() {
                thread.unload(key, &mut self.rpc, out);
            }
            self.threads.remove(key);
            return self.owners.retain(|_, owner| owner != key);
        }
        if !thread.wanted {
            return;
        }
        let identity = &thread.opening.identity;
        let start = (identity.workspace.clone(), identity.instructions.clone());
        // A session that has had no turn keeps its number when its folder changes, and a thread cannot move.
        if thread.started_with.take_if(|started| *started != start).is_some() {
            if thread.loaded.is_some() {
                thread.unload(key, &mut self.rpc, out);
            }
            self.owners.remove(&std::mem::take(&mut thread.id));
            (thread.loaded, thread.defaults) = (None, None);
        }
        let wanted = (thread.wanted_model(self.models.as_deref().unwrap_or_default()), thread.opening.permissions);
        match usable {
            Err(failure) => out.fail(key, thread.opening.run, failure.clone()),
            Ok(()) if thread.opening.tuned && self.models.is_none() => return,
            Ok(()) if thread.opening.tuned && thread.defaults.is_none() => {
                let params = json!({"cwd": thread.opening.identity.workspace.to_string_lossy()});
                thread.loading = true;
                return self.rpc.request(out, "config/read", params, Purpose::Defaults(key.clone()));
            }
            Ok(())
                if thread.loaded.is_some()
                    && let Some(place) = thread.opening.rewind.take() =>
            {
                let newest =
                    json!({"threadId": thread.id, "limit": 1, "sortDirection": "desc", "itemsView": "notLoaded"});
                thread.loading = true;
                return self.rpc.request(out, "thread/turns/list", newest, Purpose::NewestTurn(key.clone(), place));
            }
            Ok(()) if thread.loaded.as_ref() == Some(&wanted) => out.report(key, thread.opening.run, Report::Ready),
            Ok(()) => {
                if thread.id.is_empty() {
                    thread.started_with = Some(start);
                }
                let (method, params) = load_request(thread, &wanted.0);
                thread.loading = true;
                return self.rpc.request(out, method, params, Purpose::Load(key.clone(), wanted.0, wanted.1));
            }
        }
        thread.wanted = false;
    }

    fn prompt(&mut self, key: &SessionKey, Prompt { kind, text, attachments, .. }: Prompt, out: &mut Out) {
        let Some(thread) = self.threads.get_mut(key) else { return };
        (thread.actor, thread.started_with) = (thread.opening.actor.clone(), None);
        let effort = thread.wanted_effort(self.models.as_deref().unwrap_or_default());
        thread.had_effort |= effort.is_some();
        let (id, run) = (&thread.id, thread.opening.run);
        out.report(key, run, Report::Measured(Reading::Model(thread.model.clone())));
        let (method, params) = match kind {
            TurnKind::Regular | TurnKind::Native => (
                "turn/start",
                json!({
                    "threadId": id, "effort": effort,
                    "input": content(&text, &attachments), "outputSchema": thread.opening.output_schema,
                }),
            ),
            TurnKind::Review if text.is_empty() => {
                ("review/start", json!({"threadId": id, "target": {"type": "uncommittedChanges"}}))
            }
            TurnKind::Review => {
                ("review/start", json!({"threadId": id, "target": {"type": "custom", "instructions": text}}))
            }
            TurnKind::Compact => ("thread/compact/start", json!({"threadId": id})),
        };
        // If Codex has just begun a turn of its own, the prompt joins that one.
        match &mut thread.turn {
            Some(turn) => out.report(key, std::mem::replace(&mut turn.run, run), Report::Ended(Outcome::Completed)),
            None => thread.turn = Some(Turn::new(run)),
        }
        self.rpc.request(out, method, params, Purpose::Start(key.clone(), run));
    }

    fn response(&mut self, purpose: Purpose, result: Result<Value, RpcError>, out: &mut Out) {
        match (purpose, result) {
            (Purpose::Initialize, Ok(_)) => {
                rpc::notify(out, "initialized", json!({}));
                self.rpc.request(out, "account/read", json!({}), Purpose::Account);
            }
            (Purpose::Initialize, Err(error)) => self.settle(Err(Failure::CannotStart(error.message)), out),
            // Without this check a turn would start anyway, and retry for a long time.
            (Purpose::Account, Ok(login))
                if let wire::Login { account: None, requires_openai_auth: true } = or_default(login.clone()) =>
            {
                self.settle(Err(Failure::LoggedOut("no account".into())), out);
            }
            (Purpose::Account, _) => {
                self.settle(Ok(()), out);
                self.rpc.request(out, "model/list", json!({}), Purpose::Models);
            }
            (Purpose::Models, result) => {
                out.catalogue = Some(models::catalogue(
                    self.models.insert(or_default::<wire::Models>(result.unwrap_or_default()).data),
                ));
                self.settle(Ok(()), out);
            }
            (Purpose::Defaults(key), result) => {
                let config = or_default::<wire::OfConfig>(result.unwrap_or_default()).config;
                self.threads
                    .entry(key.clone())
                    .and_modify(|thread| (thread.defaults, thread.loading) = (Some(config), false));
                self.advance(&key, out);
            }
            (Purpose::Load(key, model, permissions), result) => {
                let Some(thread) = self.threads.get_mut(&key) else { return };
                thread.loading = false;
                match result {
                    Ok(loaded) => {
                        let loaded: wire::OfThread = or_default(loaded);
                        thread.id = loaded.thread.id.unwrap_or(thread.id.clone());
                        thread.model = if loaded.model.is_empty() { model.clone() } else { loaded.model };
                        thread.loaded = Some((model, permissions));
                        self.owners.insert(thread.id.clone(), key.clone());
                    }
                    // "Already has an active writer" has the same code, and must not start a fresh thread.
                    Err(error) if error.message.contains("no rollout found") => {
                        out.report(&key, thread.opening.run, Report::Lost);
                        thread.wanted = false;
                    }
                    Err(error) => {
                        let taken = error.message.contains("active writer");
                        out.fail(
                            &key,
                            thread.opening.run,
                            if taken { Failure::OpenElsewhere } else { Failure::CannotStart(error.message) },
                        );
                        thread.wanted = false;
                    }
                }
                self.advance(&key, out);
            }
            // A turn from a terminal must not go with those that were undone.
            (Purpose::NewestTurn(key, place), Ok(turns))
                if or_default::<wire::Turns>(turns.clone())
                    .data
                    .first()
                    .is_some_and(|newest| newest.id == place.last)
                    && let Some(thread) = self.threads.get(&key) =>
            {
                let params = json!({"threadId": thread.id, "beforeTurnId": place.first});
                self.rpc.request(out, "thread/revert", params, Purpose::Revert(key));
            }
            (ref purpose @ (Purpose::NewestTurn(ref key, _) | Purpose::Revert(ref key)), result) => {
                let Some(thread) = self.threads.get_mut(key) else { return };
                thread.loading = false;
                if matches!(purpose, Purpose::Revert(_)) && result.is_ok() {
                    out.report(key, thread.opening.run, Report::Rewound);
                }
                self.advance(key, out);
            }
            (Purpose::Start(key, run), Err(error)) => {
                self.threads.entry(key.clone()).and_modify(|thread| thread.turn = None);
                out.fail(&key, run, Failure::Model(error.message));
                self.advance(&key, out);
            }
            (Purpose::Identify(id), result) => {
                self.identified(id, or_default::<wire::OfThread>(result.unwrap_or_default()).thread, out)
            }
            (Purpose::LeftRunning { thread: id, actor, interrupted }, result) => {
                let found = self.owners.get(&id).and_then(|key| Some((key, self.threads.get_mut(key)?)));
                match (found, result) {
                    (Some((key, thread)), Ok(terminals)) => {
                        thread.take_terminals(
                            &id,
                            or_default(terminals),
                            Some(actor).filter(|_| !interrupted),
                            &mut self.rpc,
                            out,
                        );
                        thread.list_side_work(key, out);
                    }
                    _ if interrupted => side_work::end_commands(&mut self.rpc, out, &id),
                    _ => {}
                }
            }
            (Purpose::Start(..), Ok(_)) | (Purpose::Nothing, _) => {}
        }
    }

    fn settle(&mut self, usable: Result<(), Failure>, out: &mut Out) {
        self.usable = Some(usable);
        for key in self.threads.keys().cloned().collect::<Vec<_>>() {
            self.advance(&key, out);
        }
    }
}

fn content(text: &str, attachments: &[Attachment]) -> Value {
    let images = attachments.iter().filter(|file| file.image.is_some());
    let images = images.map(|file| json!({"type": "localImage", "path": file.path().to_string_lossy()}));
    images.chain([json!({"type": "text", "text": crate::text::for_model::with_paths(text, attachments)})]).collect()
}

fn load_request(thread: &Thread, model: &String) -> (&'static str, Value) {
    let Opening { identity, permissions, .. } = &*thread.opening;
    let set = |value: &String| Some(value.clone()).filter(|value| !value.is_empty());
    // `on-request` would let a command fail in the sandbox, or run in it, unasked.
    let (approvals, sandbox) = match permissions {
        Permissions::ReadOnly => ("never", None),
        Permissions::Ask | Permissions::Edits => ("untrusted", Some(("workspace-write", "workspaceWrite"))),
        Permissions::All => ("never", Some(("danger-full-access", "dangerFullAccess"))),
    };
    let mut params = json!({"model": set(model), "approvalPolicy": approvals, "approvalsReviewer": "user"});
    if !thread.id.is_empty() {
        params["threadId"] = json!(thread.id);
    }
    match (sandbox, &thread.loaded) {
        (_, Some((_, level))) if level == permissions => {}
        (None, _) => params["permissions"] = json!(READ_ONLY_PROFILE),
        (Some((_, policy)), Some(_)) => params["sandboxPolicy"] = json!({"type": policy}),
        (Some((mode, _)), None) => params["sandbox"] = json!(mode),
    }
    if thread.loaded.is_some() {
        return ("thread/settings/update", params);
    }
    // A resumed thread has forgotten its sandbox and its config. A command that Codex's own rules allow runs outside the
    // sandbox, unless the profile denies reading something. So this one does.
    params["config"] = json!({
        "features.default_mode_request_user_input": true,
        format!("permissions.{READ_ONLY_PROFILE}.filesystem"): {":root": "read", "/etc/shadow": "deny"},
    });
    params["cwd"] = json!(identity.workspace.to_string_lossy());
    params["developerInstructions"] = json!(set(&identity.instructions));
    if thread.id.is_empty() {
        let tools = TOOLS.iter().map(|tool| {
            json!({
                "type": "function",
                "name": tool.name,
                "description": tool.about,
                "inputSchema": tool.schema(&[]),
            })
        });
        params["dynamicTools"] = tools.collect();
        return ("thread/start", params);
    }
    params["excludeTurns"] = json!(true);
    ("thread/resume", params)
}
