//! A scripted OpenAI-compatible model. It knows the directives of `tests/agents/fake_model.py` that need no tools,
//! and a few of its own. The last line of the newest user message that is one picks the behaviour.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::StreamExt;
use serde_json::{Value, json};
use threadline_channels::Loose;
use tokio::sync::watch;

/// The server's context, in bytes of the request's messages.
const CONTEXT: usize = 30_000;

#[derive(Clone, Default)]
pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
    /// `wait` answers once this is set.
    released: watch::Sender<bool>,
    /// These are given first, in order, whatever is asked.
    canned: Arc<Mutex<VecDeque<Response>>>,
}

impl Model {
    pub async fn start() -> Self {
        let model = Self::default();
        let router = Router::new()
            .route("/v1/chat/completions", axum::routing::post(complete))
            .route("/v1/models", axum::routing::get(Json(json!({"data": [{"id": "model-a"}]}))))
            .route("/v1/audio/transcriptions", axum::routing::post(transcribe))
            .layer(axum::extract::DefaultBodyLimit::disable())
            .with_state(model.clone());
        Self { url: format!("{}/v1", super::serve(router).await), ..model }
    }

    /// Each request's body, with its `authorization` header added.
    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }

    pub async fn asked(&self, times: usize) {
        super::until("a request to the model", || self.requests().len() >= times).await;
    }

    pub fn refuses(&self, status: u16, body: Value) {
        self.canned.lock().unwrap().push_back((StatusCode::from_u16(status).unwrap(), Json(body)).into_response());
    }

    /// An event that is a string is sent as it is, and "drop" cuts the connection.
    pub fn streams(&self, events: impl IntoIterator<Item = Value>) {
        let chunks = futures_util::stream::iter(events.into_iter().collect::<Vec<_>>()).then(async |event| match event
            .as_str()
        {
            Some("drop") => {
                tokio::task::yield_now().await;
                Err(std::io::Error::other("cut"))
            }
            Some(raw) => Ok(format!("{raw}\n\n")),
            None => Ok(format!("data: {event}\n\n")),
        });
        self.canned
            .lock()
            .unwrap()
            .push_back(([("content-type", "text/event-stream")], Body::from_stream(chunks)).into_response());
    }

    pub fn release(&self) {
        self.released.send_replace(true);
    }
}

/// The words of a test's voice note are its bytes.
async fn transcribe(request: axum::extract::Request) -> Json<Value> {
    let (fields, file) = super::form(request).await;
    let (name, audio) = file.unwrap();
    assert!(
        fields["model"] == "whisper-1"
            && fields["file"] == true
            && [".ogg", ".webm"].iter().any(|kind| name.ends_with(kind))
    );
    Json(json!({"text": String::from_utf8(audio).unwrap()}))
}

async fn complete(State(model): State<Model>, headers: HeaderMap, Json(mut body): Json<Value>) -> Response {
    body["authorization"] = headers.get("authorization").map(|key| key.to_str().unwrap()).into();
    model.requests.lock().unwrap().push(body.clone());
    if let Some(canned) = model.canned.lock().unwrap().pop_front() {
        return canned;
    }
    let refuse = |status, why: String| {
        (StatusCode::from_u16(status).unwrap(), Json(json!({"error": {"message": why}}))).into_response()
    };
    if body["messages"].to_string().len() > CONTEXT {
        return refuse(400, "the request exceeds the available context size".into());
    }
    let users = body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "user");
    let parts = users.clone().flat_map(|message| message["content"].items());
    let images = parts.filter(|part| part["image_url"]["url"].text().starts_with("data:image/png;base64,")).count();
    if images > 0 && body["model"] == "text-only" {
        return refuse(400, "image input is not supported".into());
    }
    let users = users.map(|message| &message["content"]);
    let users: Vec<_> =
        users.map(|content| content.items().last().map_or(content, |part| &part["text"]).text()).collect();
    let newest = users.last().unwrap();
    let known = ["say", "slow", "fail", "recall", "wait", "lines", "cut", "whole", "images", "tool", "loop", "repeat"];
    let directive =
        newest.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))).rfind(|(word, _)| known.contains(word));

    let (mut pause, last) = (Duration::ZERO, body["messages"].items().last().unwrap());
    let text = match directive {
        Some(("tool", _)) if last["role"] == "tool" => format!("result: {}", last["content"].text()),
        Some(("tool" | "loop", call)) => {
            let (name, arguments) = call.split_once(' ').unwrap();
            assert!(body["tools"].items().iter().any(|tool| tool["function"]["name"] == name));
            let pieces = [json!({"name": name, "arguments": ""})]
                .into_iter()
                .chain(arguments.chars().map(|c| json!({"arguments": c})));
            let chunks = pieces.map(|function| {
                format!(
                    "data: {}\n\n",
                    json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": function}]}}]})
                )
            });
            return ([("content-type", "text/event-stream")], chunks.collect::<String>() + "data: [DONE]\n\n")
                .into_response();
        }
        None if newest.contains("[Mail from background task") => format!("reporting: {newest}"),
        Some(("say" | "cut", text)) => text.to_owned(),
        Some(("fail", status)) => {
            return refuse(status.parse().unwrap(), format!("scripted failure {status} for {}", body["authorization"]));
        }
        Some(("whole", text)) => return Json(json!({"choices": [{"message": {"content": text}}]})).into_response(),
        Some(("repeat", _)) => {
            pause = Duration::from_millis(10);
            format!("did {}", newest.replace('\n', " "))
        }
        Some(("images", _)) => format!("images: {images}"),
        Some(("recall", _)) => format!("recall: {}", users.join(" | ")),
        Some(("lines", count)) => {
            (0..count.parse().unwrap()).map(|n: u32| format!("line{n}-{}\n", "x".repeat(90))).collect()
        }
        Some(("wait", _)) => {
            model.released.subscribe().wait_for(|released| *released).await.map(drop).unwrap();
            if let Some(canned) = model.canned.lock().unwrap().pop_front() {
                return canned;
            }
            "waited".into()
        }
        Some((_, seconds)) => {
            pause = Duration::from_millis(250);
            (0..4 * seconds.parse::<u32>().unwrap()).map(|n| format!("tick{n} ")).collect::<String>() + "done"
        }
        None => format!("echo: {}", newest.chars().take(80).collect::<String>()),
    };
    let delta = |content: Value| format!("data: {}\r\n\r\n", json!({"choices": [{"delta": {"content": content}}]}));
    let mut events: Vec<_> =
        [Value::Null].into_iter().chain(text.split_inclusive(' ').map(Value::from)).map(delta).collect();
    if directive.is_none_or(|(word, _)| word != "cut") {
        let (end, usage) = (
            json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}),
        );
        events.push(format!("data: {end}\n\ndata: {usage}\n\ndata: [DONE]"));
    }
    let paced = futures_util::stream::iter(events).then(move |event| async move {
        tokio::time::sleep(pause).await;
        Ok::<_, Infallible>(event)
    });
    ([("content-type", "text/event-stream")], Body::from_stream(paced)).into_response()
}
