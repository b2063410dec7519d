//! `chat`, `send` and `mail`.

use std::io::{IsTerminal, Read};
use std::pin::pin;

use anyhow::{Context, bail, ensure};
use futures_util::TryStreamExt;
use serde_json::{Value, json};
use threadline_channels::Loose;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::client::Client;
use super::output::{print, printable};
use crate::model::{ConversationId, MAX_MESSAGE_CHARS};

const STOPPED: &str = "the gateway has stopped";

fn read(text: String) -> anyhow::Result<String> {
    if text != "-" {
        return Ok(text);
    }
    let (limit, mut bytes) = (4 * MAX_MESSAGE_CHARS, Vec::new());
    std::io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= limit,
        "the message is over {MAX_MESSAGE_CHARS} characters; shorten it, or put it in a file in the workspace"
    );
    Ok(String::from_utf8(bytes).context("stdin is not UTF-8 text")?.replace("\r\n", "\n"))
}

/// Fails if the input was refused.
fn accepted(receipt: Value) -> anyhow::Result<Value> {
    ensure!(receipt["verdict"] != "not_submitted", "{} ({})", receipt["reply"].text(), receipt["reason"].text());
    Ok(receipt)
}

/// An entry's text, and what to type in place of each of its buttons.
fn shown(entry: &Value) -> String {
    let buttons = entry["buttons"].as_array().into_iter().flatten();
    let typed = buttons.map(|button| format!("\n  {}: {}", button["label"].text(), button["command"].text()));
    entry["text"].text().to_owned() + &typed.collect::<String>()
}

pub async fn mail(
    client: &Client,
    id: &ConversationId,
    text: String,
    from: Option<String>,
    trigger: bool,
) -> anyhow::Result<()> {
    let receipt = client.post(id, "mail", &json!({"text": read(text)?, "from": from, "trigger_turn": trigger})).await?;
    print(accepted(receipt)?["verdict"].text())
}

pub async fn send(
    client: &Client,
    id: &ConversationId,
    text: String,
    mode: Option<String>,
    wait: bool,
) -> anyhow::Result<()> {
    let body = json!({"text": read(text)?, "mode": mode});
    let mut events = pin!(client.events(id).await?);
    let receipt = accepted(client.post(id, "messages", &body).await?)?;
    let input = &receipt["input"];
    // `/diff` and its like answer after their receipt.
    if wait && input.is_null() && receipt["verdict"] == "command" && receipt["reply"].is_null() {
        let mut ours = false;
        while let Some((_, event)) = events.try_next().await? {
            ours |= event["role"] == "command";
            if ours
                && event["aside"].is_null()
                && (event["role"] == "notice" || event["role"] == "assistant" && !event["turn"].is_null())
            {
                return print(&shown(&event));
            }
        }
        bail!(STOPPED);
    }
    if !wait || input.is_null() {
        return print(
            receipt["reply"].as_str().filter(|_| receipt["verdict"] == "command").unwrap_or(receipt["verdict"].text()),
        );
    }

    // `turn` is known from the receipt or once the input is read; `pending` tells a state before ours from one after.
    let (mut turn, mut read, mut pending, mut failure) = (receipt["turn"].clone(), false, false, None);
    while let Some((name, event)) = events.try_next().await? {
        if name == "state" {
            let waiting = event["pending"].as_array().is_some_and(|inputs| inputs.contains(input));
            pending |= waiting;
            if !waiting && (pending || read || failure.is_some()) && (turn.is_null() || event["turn"] != turn) {
                return match failure {
                    None if read => Ok(()),
                    None => bail!("the message did not run; `threadline transcript {id}` says why"),
                    Some(failure) => bail!("{failure}"),
                };
            }
        } else if event["input"] == *input {
            (turn, read, failure) = (event["turn"].clone(), true, None);
        } else if !turn.is_null() && event["turn"] == turn {
            match event["role"].text() {
                "assistant" if read => print(event["text"].text())?,
                "notice" if !event["ending"].is_null() => failure = Some(printable(event["text"].text())),
                "notice" => eprintln!("{}", printable(&shown(&event))),
                _ => {}
            }
        }
    }
    bail!(STOPPED)
}

pub async fn chat(client: &Client, id: &ConversationId) -> anyhow::Result<()> {
    let mut events = pin!(client.events(id).await?);
    let (mut lines, interactive) = (BufReader::new(tokio::io::stdin()).lines(), std::io::stdin().is_terminal());
    if interactive {
        print(&format!("This is {id}. /help lists the commands, /stop ends a turn, and Ctrl-D leaves.\n"))?;
    }
    // Piped lines are sent one at a time, each once the one before is dealt with, as a person would.
    let (mut awaited, mut activity) = (None, Value::Null);
    loop {
        tokio::select! {
            line = lines.next_line(), if interactive || awaited.is_none() => {
                let Some(line) = line? else { return Ok(()) };
                let receipt = client.post(id, "messages", &json!({"text": line, "by_hand": interactive})).await?;
                if let Some(reply) = receipt["reply"].as_str().filter(|_| receipt["verdict"] != "command") {
                    print(&format!("{reply}\n"))?;
                }
                awaited = client.get(&["conversations", id.as_str()], &[]).await.ok().and_then(|view| view["last_entry"].as_u64());
                awaited.take_if(|_| matches!(receipt["verdict"].text(), "ignored" | "not_submitted"));
            }
            event = events.try_next() => {
                let (name, event) = event?.context(STOPPED)?;
                if name == "state" {
                    let settled = event["turn"].is_null() || event["waits_for_reply"] == true;
                    awaited.take_if(|entry| settled && event["last_entry"].as_u64() >= Some(*entry));
                    let news = std::mem::replace(&mut activity, event["activity"].clone()) != activity;
                    if interactive && news && ["Running", "Retrying"].iter().any(|verb| activity.text().starts_with(verb)) {
                        print(&format!("  … {}", activity.text()))?;
                    }
                } else if matches!(event["role"].text(), "assistant" | "notice" | "commentary") {
                    print(&format!("{}\n", shown(&event)))?;
                } else if event["sender"].is_object() && event["sender"]["id"] != "api" && event["role"] != "context" {
                    print(&format!("{}: {}\n", event["sender"]["name"].text(), event["text"].text()))?;
                }
            }
        }
    }
}
