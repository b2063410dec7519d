//! The steps from an `Open` to `Ready`. Each is one request, and the next waits for its response.

use serde_json::{Value, json};

use super::lines::control;
use super::state::{Claude, DefaultModel};
use super::wire::{Command, Model, Response};
use crate::model::{Catalogue, CommandName, Failure, ListedModel, Opening, Permissions, Report, Run};
use crate::runtime::codec::Out;
use crate::runtime::interface::SessionKey;

const HANDSHAKE: &str = "initialize";
const REWIND: &str = "rewind";
const SETTINGS: &str = "settings";
/// These change Claude Code itself, for every session on the machine, need its timers, or make no sense in a chat.
const WITHHELD_COMMANDS: [&str; 4] = ["config", "heapdump", "loop", "rename"];

pub(super) fn offers(commands: Vec<Command>) -> Report {
    // Only a command of the user's own comes before one of the gateway's.
    let usable =
        commands.into_iter().filter(|command| !command.builtin || CommandName::spelled(&command.name).is_none());
    let names = usable.map(|command| command.name);
    Report::Offers(names.filter(|name| !name.starts_with('_') && !WITHHELD_COMMANDS.contains(&name.as_str())).collect())
}

fn catalogue(models: Vec<Model>) -> Catalogue {
    let listed = |Model { value, resolved_model, supported_effort_levels }| ListedModel {
        is_default: value == "default",
        id: value,
        full_id: resolved_model,
        efforts: Some(supported_effort_levels),
    };
    let models: Vec<_> = models.into_iter().map(listed).collect();
    Catalogue { efforts: models.first().and_then(|first| first.efforts.clone()).unwrap_or_default(), models }
}

fn handshake(opening: &Opening) -> Value {
    // Without this, an interrupt of one turn would end the sub-agents of all.
    let mut request = json!({"subtype": "initialize", "perTaskStopAffordance": true});
    if opening.permissions == Permissions::ReadOnly {
        request["hooks"] = json!({"PreToolUse": [{"hookCallbackIds": ["read-only"]}]});
    }
    request
}

impl Claude {
    pub(super) fn open(&mut self, key: &SessionKey, opening: Box<Opening>, out: &mut Out) {
        self.opened = Some((key.clone(), opening));
        if self.awaited.is_none() {
            self.advance(out);
        }
    }

    fn advance(&mut self, out: &mut Out) {
        let Some((key, opening)) = &mut self.opened else { return };
        let (id, request) = if !self.ready {
            (HANDSHAKE, handshake(opening))
        } else if opening.tuned && opening.identity.model.is_empty() && !matches!(self.default_model, DefaultModel::Set)
        {
            match std::mem::replace(&mut self.default_model, DefaultModel::Set) {
                DefaultModel::Known(model) => {
                    let model = opening.identity.endpoints.get("ANTHROPIC_MODEL").or(model.as_ref());
                    ("model", json!({"subtype": "set_model", "model": model.map_or("default", String::as_str)}))
                }
                DefaultModel::Unknown | DefaultModel::Set => (SETTINGS, json!({"subtype": "get_settings"})),
            }
        } else if opening.effort != self.effort {
            self.effort.clone_from(&opening.effort);
            ("effort", json!({"subtype": "apply_flag_settings", "settings": {"effortLevel": self.effort}}))
        } else if let Some(place) = opening.rewind.take() {
            let request = json!({
                "subtype": "rewind_conversation", "target_message_uuid": place.first, "last_seen_user_message_uuid": place.last,
            });
            (REWIND, request)
        } else {
            if opening.run == Run::NONE && !key.only_asks_for_catalogue() {
                // This has it build its system prompt now, and not when the first message comes. It asks no model.
                control(out, "warm-up", json!({"subtype": "get_context_usage", "detail": "summary"}));
            }
            return out.report(key, opening.run, Report::Ready);
        };
        self.awaited = Some(id);
        control(out, id, request);
    }

    pub(super) fn response(&mut self, Response { request_id, response, error }: Response, out: &mut Out) {
        let (Some(id), Some((key, opening))) = (self.awaited.take_if(|id| *id == request_id), &self.opened) else {
            return;
        };
        match (id, error) {
            (HANDSHAKE, Some(error)) if opening.permissions == Permissions::ReadOnly => {
                return out.fail(key, opening.run, Failure::CannotStart(error));
            }
            (HANDSHAKE, _) => {
                self.ready = true;
                out.catalogue = Some(catalogue(response.models));
                out.report(key, opening.run, offers(response.commands));
            }
            (SETTINGS, _) => self.default_model = DefaultModel::Known(response.effective.model),
            (REWIND, _) if response.rewound => out.report(key, opening.run, Report::Rewound),
            _ => {}
        }
        self.advance(out);
    }
}
