//! Codex's notifications. Only `turn/completed` ends a turn: a final answer does not, and an item may never complete.

use super::state::{Purpose, Thread, Turn};
use super::wire::{self, AgentMessage, Item, Notification, TokenUsage};
use crate::model::{Activity, DraftId, Failure, Fill, Outcome, Permissions, Phase, Reading, Report, Usage, Warning};
use crate::runtime::codec::{Out, unprompted_run};
use crate::runtime::interface::SessionKey;
use crate::runtime::rpc::Rpc;
use crate::runtime::wire::text_of_blocks;

/// What the id of a steer begins with.
pub const STEER: &str = "steer-";

impl Thread {
    /// `from` is this thread's id, or a sub-agent's.
    pub(super) fn notification(
        &mut self,
        key: &SessionKey,
        from: &str,
        notification: Notification,
        rpc: &mut Rpc<Purpose>,
        out: &mut Out,
    ) {
        self.keep_track(key, from, &notification, out);
        let ended =
            if let Notification::TurnCompleted(event) = &notification { Some(outcome(&event.turn)) } else { None };
        match from == self.id {
            true => self.own_notification(key, notification, out),
            false => self.sub_agents_notification(key, from, notification, out),
        }
        if let Some(outcome) = ended {
            self.clean_up_after(key, from, outcome == Outcome::Stopped, rpc, out);
        }
    }

    /// What matters whichever thread it comes from, and in a turn or not.
    fn keep_track(&mut self, key: &SessionKey, from: &str, notification: &Notification, out: &mut Out) {
        let (completed, item) = match notification {
            Notification::ItemStarted(event) => (false, &event.item),
            Notification::ItemCompleted(event) => (true, &event.item),
            Notification::PatchUpdated(patch) => {
                return drop(self.changes.insert(patch.item_id.clone(), patch.changes.clone()));
            }
            Notification::Resolved(resolved) => {
                let ticket = resolved.request_id.to_string();
                return self.asked.remove(&ticket).map_or((), |_| out.report_aside(key, Report::Withdrawn(ticket)));
            }
            _ => return,
        };
        let assigned = match item {
            Item::FileChange(change) if completed => return drop(self.changes.remove(&change.id)),
            Item::FileChange(change) => return drop(self.changes.insert(change.id.clone(), change.changes.clone())),
            Item::Command(command) if completed => {
                return drop((self.side.unfinished.remove(&command.id), self.side.commands.remove(&command.id)));
            }
            Item::Command(command) => return drop(self.side.unfinished.insert(command.id.clone(), from.into())),
            // An MCP server runs outside Codex's sandbox, and Codex's own settings can approve its tools.
            Item::McpCall(call) if call.status == "completed" && !call.read_only_hint && self.is_read_only() => {
                return out.report_aside(key, Report::BrokeReadOnly(call.tool.clone()));
            }
            Item::SubAgentCall(call) if call.tool != "wait" => {
                let given = call.receiver_thread_ids.iter().filter(|_| !call.prompt.is_empty());
                self.side.tasks.extend(given.map(|thread| (thread.clone(), crate::model::snippet(&call.prompt, 80))));
                call.receiver_thread_ids.clone()
            }
            Item::SubAgentActivity(activity) if matches!(activity.kind.as_str(), "started" | "interacted") => {
                vec![activity.agent_thread_id.clone()]
            }
            Item::Unknown(kind) if !completed => return out.unknown.push(format!("item/{kind}")),
            _ => return,
        };
        let actor = self.actor_of(from);
        self.side.assigned.extend(assigned.into_iter().map(|thread| (thread, actor.clone())));
    }

    fn is_read_only(&self) -> bool {
        self.loaded.as_ref().is_some_and(|(_, level)| *level == Permissions::ReadOnly)
    }

    fn own_notification(&mut self, key: &SessionKey, notification: Notification, out: &mut Out) {
        if matches!(notification, Notification::TurnStarted(_)) && self.turn.is_none() {
            out.report(key, self.turn.insert(Turn::new(unprompted_run())).run, Report::Began(self.actor.clone()));
        }
        let used = if let Notification::Usage(update) = &notification {
            new_usage(&update.token_usage, &mut self.total_tokens)
        } else {
            None
        };
        let Some(turn) = &mut self.turn else { return };
        let run = turn.run;
        let reports = match notification {
            Notification::TurnStarted(event) => {
                turn.id = Some(event.turn.id.clone());
                vec![Report::Bound(self.id.clone()), Report::Marked(event.turn.id)]
            }
            Notification::TurnCompleted(event) => {
                self.turn = None;
                vec![Report::Ended(outcome(&event.turn))]
            }
            Notification::ItemStarted(event) => started(event.item),
            Notification::ItemCompleted(event) => completed(event.item),
            Notification::Delta(event) => vec![Report::Delta(event.delta)],
            Notification::Usage(wire::UsageUpdate { token_usage: TokenUsage { last, model_context_window, .. } }) => {
                let fill =
                    Report::Measured(Reading::Context(Fill { used: last.total_tokens, size: model_context_window }));
                used.filter(|_| turn.id.is_some()).map(Report::Used).into_iter().chain([fill]).collect()
            }
            Notification::Error(wire::ErrorNotice { error, will_retry: true }) => {
                vec![Report::Doing(Activity::Retrying(format!("{} {}", error.message, error.additional_details)))]
            }
            Notification::Rerouted(wire::Rerouted { from_model, to_model }) => {
                vec![
                    Report::Warning(Warning::FromAgent(format!("{to_model} answers in place of {from_model}"))),
                    Report::Measured(Reading::Model(to_model)),
                ]
            }
            Notification::Progress | Notification::PatchUpdated(_) => vec![Report::Alive],
            // An error that is not retried ends the turn, which then repeats it.
            Notification::Error(_)
            | Notification::Resolved(_)
            | Notification::RateLimits(_)
            | Notification::ForTheLog(_)
            | Notification::Ignored
            | Notification::Unknown(_) => Vec::new(),
        };
        reports.into_iter().for_each(|report| out.report(key, run, report));
    }

    fn sub_agents_notification(&mut self, key: &SessionKey, from: &str, notification: Notification, out: &mut Out) {
        let owner = self.actor_of(from);
        let Some(agent) = self.side.sub_agents.get_mut(from) else { return };
        match notification {
            Notification::TurnStarted(event) => agent.turn_id = Some(event.turn.id),
            Notification::TurnCompleted(event) => {
                agent.turn_id = None;
                if self.turn.is_none() && outcome(&event.turn) != Outcome::Stopped {
                    out.report_aside(key, Report::SubAgentDone(agent.label(self.side.tasks.get(from))));
                }
            }
            Notification::Usage(update) => {
                if let Some(usage) =
                    new_usage(&update.token_usage, &mut agent.total_tokens).filter(|_| agent.turn_id.is_some())
                {
                    out.report_aside(key, Report::SideUsed(owner, usage));
                }
            }
            _ => self.turn.iter().for_each(|turn| out.report(key, turn.run, Report::Alive)),
        }
    }
}

/// The running total is repeated on a resume, and `last` with it.
fn new_usage(TokenUsage { total, last, .. }: &TokenUsage, known_total: &mut u64) -> Option<Usage> {
    let usage = Usage { input_tokens: last.input_tokens, output_tokens: last.output_tokens, cost_usd: None };
    (std::mem::replace(known_total, total.total_tokens) != total.total_tokens).then_some(usage)
}

fn outcome(wire::Turn { status, error, .. }: &wire::Turn) -> Outcome {
    let (why, info) = (error.message.clone(), &error.codex_error_info);
    match status.as_str() {
        "completed" => Outcome::Completed,
        "interrupted" => Outcome::Stopped,
        _ if *info == "unauthorized" || info["httpConnectionFailed"]["httpStatusCode"] == 401 => {
            Outcome::Failed(Failure::LoggedOut(why))
        }
        _ if *info == "usageLimitExceeded" => Outcome::Failed(Failure::LimitReached(why)),
        _ => Outcome::Failed(crate::runtime::model_errors::failure(why)),
    }
}

fn started(item: Item) -> Vec<Report> {
    let tool = |id, what| vec![Report::ToolStarted { id, what }];
    let activity = match item {
        Item::UserMessage(message) => {
            let steer = message.client_id.strip_prefix(STEER).and_then(|number| number.parse().ok());
            return steer.map(DraftId).map(Report::Consumed).into_iter().collect();
        }
        Item::Reasoning => Activity::Thinking,
        Item::Compaction => Activity::Compacting,
        Item::Sleep => Activity::Waiting,
        Item::SubAgentCall(call) if call.tool == "wait" => Activity::Waiting,
        Item::Command(wire::Command { id, command, command_actions, .. }) => {
            return tool(id, command_actions.into_iter().next().map_or(command, |action| action.command));
        }
        Item::FileChange(edit) => {
            return tool(edit.id, format!("an edit of {}", edit.changes.first().map_or("", |change| &change.path)));
        }
        Item::McpCall(call) | Item::OwnCall(call) | Item::SubAgentCall(call) => return tool(call.id, call.tool),
        Item::WebSearch(search) => return tool(String::new(), format!("a web search {}", search.query)),
        Item::Image(_) => return tool(String::new(), "image generation".into()),
        Item::AgentMessage(_) | Item::Plan(_) | Item::SubAgentActivity(_) | Item::Ignored | Item::Unknown(_) => {
            return vec![Report::Alive];
        }
    };
    vec![Report::Doing(activity)]
}

fn completed(item: Item) -> Vec<Report> {
    let tool = |id, output| vec![Report::ToolEnded { id, output }, Report::Doing(Activity::Thinking)];
    match item {
        // A question or note for the person, while the turn goes on. A reply to it is an ordinary message.
        Item::AgentMessage(AgentMessage { text, delivery, questions, .. }) if delivery == "async" => {
            let options = <[_; 1]>::try_from(questions).map_or(Vec::new(), |[only]| only.options);
            vec![Report::Said(text, Phase::Final), Report::Suggests(options)]
        }
        Item::AgentMessage(AgentMessage { text, phase, .. }) => {
            let phase = match phase.as_str() {
                "commentary" => Phase::Commentary,
                "final_answer" => Phase::Final,
                _ => Phase::Unknown,
            };
            vec![Report::Said(text, phase)]
        }
        Item::Plan(plan) => vec![Report::Said(plan.text, Phase::Final)],
        Item::Image(image) => {
            let what = image.saved_path.map_or("an image".into(), |path| format!("an image, saved as {path}"));
            vec![Report::Warning(Warning::NotShown(what)), Report::Doing(Activity::Thinking)]
        }
        Item::Command(command) => tool(command.id, command.aggregated_output),
        Item::FileChange(edit) => {
            tool(edit.id, edit.changes.iter().map(|change| format!("{}\n{}\n", change.path, change.diff)).collect())
        }
        Item::McpCall(call) => tool(call.id, text_of_blocks(&call.result.content) + &call.error.message),
        Item::OwnCall(call) => tool(call.id, text_of_blocks(&call.content_items)),
        Item::SubAgentCall(_) | Item::WebSearch(_) | Item::Sleep => vec![Report::Doing(Activity::Thinking)],
        Item::UserMessage(_)
        | Item::Reasoning
        | Item::Compaction
        | Item::SubAgentActivity(_)
        | Item::Ignored
        | Item::Unknown(_) => Vec::new(),
    }
}
