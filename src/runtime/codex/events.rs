//! Codex's notifications. Only `turn/completed` ends a turn: a final answer does not, and an item may never complete.

use serde_json::{Value, json};
use threadline_channels::Loose;

use super::state::{Codex, Purpose, Turn};
use crate::model::{Activity, DraftId, Failure, Outcome, Phase, Report, Usage};
use crate::runtime::codec::{Out, unprompted_run};

/// What the id of a steer begins with.
pub const STEER: &str = "steer-";

impl Codex {
    pub(super) fn notification(&mut self, method: &str, params: &Value, out: &mut Out) {
        if method == "thread/started" {
            let owner = self.owners.get(params["thread"]["parentThreadId"].text()).cloned();
            return self.owners.extend(owner.map(|owner| (params["thread"]["id"].text().to_owned(), owner)));
        }
        let Some(key) = self.owners.get(params["threadId"].text()).cloned() else { return };
        let Some(thread) = self.threads.get_mut(&key) else { return };
        let from_subagent = params["threadId"] != thread.id;
        if method == "turn/started" && !from_subagent && thread.turn.is_none() {
            out.report(
                &key,
                thread.turn.insert(Turn::new(unprompted_run())).run,
                Report::Began(thread.opening.actor.clone()),
            );
        }
        // The running total is repeated on a resume, and `last` with it.
        let total = params["tokenUsage"]["total"]["totalTokens"].as_u64().filter(|_| !from_subagent);
        let new_usage = total.is_some_and(|total| std::mem::replace(&mut thread.total_tokens, total) != total);
        let Some(turn) = &mut thread.turn else { return };
        let (run, item) = (turn.run, &params["item"]);
        if item["type"] == "fileChange" {
            turn.changes.insert(item["id"].text().into(), item["changes"].clone());
        }

        let reports = match method {
            "serverRequest/resolved" => {
                let ticket = params["requestId"].to_string();
                turn.asked.remove(&ticket).map(|_| Report::Withdrawn(ticket)).into_iter().collect()
            }
            _ if from_subagent => vec![Report::Alive],
            "turn/started" => {
                turn.id = Some(params["turn"]["id"].text().into());
                vec![Report::Bound(thread.id.clone())]
            }
            "turn/completed" => {
                let outcome = outcome(&params["turn"]);
                // An interrupt leaves the running command running.
                if outcome == Outcome::Stopped {
                    self.rpc.request(
                        out,
                        "thread/backgroundTerminals/clean",
                        json!({"threadId": thread.id}),
                        Purpose::Nothing,
                    );
                }
                thread.turn = None;
                vec![Report::Ended(outcome)]
            }
            "item/started" => started(item).into_iter().collect(),
            "item/completed" => completed(item),
            "item/agentMessage/delta" => vec![Report::Delta(params["delta"].text().into())],
            "thread/tokenUsage/updated" if new_usage && turn.id.is_some() => {
                let last = &params["tokenUsage"]["last"];
                vec![Report::Used(Usage {
                    input_tokens: last["inputTokens"].count(),
                    output_tokens: last["outputTokens"].count(),
                    cost_usd: None,
                })]
            }
            "error" if params["willRetry"] == true => {
                let error = &params["error"];
                vec![Report::Doing(Activity::Retrying(format!(
                    "{} {}",
                    error["message"].text(),
                    error["additionalDetails"].text()
                )))]
            }
            _ if method.starts_with("item/") => vec![Report::Alive],
            _ => Vec::new(),
        };
        reports.into_iter().for_each(|report| out.report(&key, run, report));
        self.advance(&key, out);
    }
}

fn outcome(turn: &Value) -> Outcome {
    let why = turn["error"]["message"].text().to_owned();
    let info = &turn["error"]["codexErrorInfo"];
    match turn["status"].text() {
        "completed" => Outcome::Completed,
        "interrupted" => Outcome::Stopped,
        _ if *info == "unauthorized" || info["httpConnectionFailed"]["httpStatusCode"] == 401 => {
            Outcome::Failed(Failure::LoggedOut(why))
        }
        _ => Outcome::Failed(Failure::Model(why)),
    }
}

fn started(item: &Value) -> Option<Report> {
    let tool = |what: String| Some(Report::Doing(Activity::Tool(what)));
    match item["type"].text() {
        "userMessage" => item["clientId"].text().strip_prefix(STEER)?.parse().ok().map(DraftId).map(Report::Consumed),
        "reasoning" => Some(Report::Doing(Activity::Thinking)),
        "contextCompaction" => Some(Report::Doing(Activity::Compacting)),
        "commandExecution" => {
            tool(item["commandActions"][0]["command"].as_str().unwrap_or(item["command"].text()).into())
        }
        "fileChange" => tool(format!("an edit of {}", item["changes"][0]["path"].text())),
        "mcpToolCall" | "dynamicToolCall" | "collabAgentToolCall" => tool(item["tool"].text().into()),
        "webSearch" => tool(format!("a web search {}", item["query"].text())),
        _ => Some(Report::Alive),
    }
}

fn completed(item: &Value) -> Vec<Report> {
    let said = |phase| Report::Said(item["text"].text().into(), phase);
    match (item["type"].text(), item["phase"].text()) {
        // A question or note for the person, while the turn goes on. A reply to it is an ordinary message.
        ("agentMessage", _) if item["delivery"] == "async" => {
            let options = match item["questions"].items() {
                [only] => only["options"].items().iter().map(|option| option.text().to_owned()).collect(),
                _ => Vec::new(),
            };
            vec![said(Phase::Final), Report::Suggests(options)]
        }
        ("agentMessage", "commentary") => vec![said(Phase::Commentary)],
        ("agentMessage", "final_answer") | ("plan", _) => vec![said(Phase::Final)],
        ("agentMessage", _) => vec![said(Phase::Unknown)],
        ("commandExecution" | "fileChange" | "mcpToolCall" | "dynamicToolCall" | "webSearch", _) => {
            vec![Report::Doing(Activity::Thinking)]
        }
        _ => Vec::new(),
    }
}
