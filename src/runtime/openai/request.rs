//! One streamed request to `/chat/completions`.

use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, Url};
use secrecy::ExposeSecret;
use serde_json::Value;
use sse_stream::SseByteStream;
use threadline_channels::{Loose, describe_error};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::config::Backend;
use crate::descriptors;
use crate::model::{Call, Failure, MAX_ANSWER_BYTES, Phase, Report, Usage, Warning, clip};

/// Each takes a socket, and 1,024 open files is a common limit.
const MAX_REQUESTS: usize = 512;
const MAX_CALLS: usize = 10;
const LARGEST_STREAM: usize = 64 << 20;
const LARGEST_ERROR: usize = 64 << 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub enum Refusal {
    /// Nothing was sent, and it is no fault of the server's.
    NoDescriptor(String),
    /// Worth another try, perhaps after a stated pause.
    Passing(String, Option<Duration>),
    TooLong,
    StreamOptions,
    Final(Failure),
}

fn failed(why: impl Into<String>) -> Refusal {
    Refusal::Final(Failure::Model(why.into()))
}

fn max_requests() -> usize {
    MAX_REQUESTS.min(descriptors::share())
}

pub fn client_for(url: &Url) -> Result<&'static Client, String> {
    type Built = OnceLock<Result<Client, String>>;
    // No proxy can reach this machine.
    static LOCAL: Built = OnceLock::new();
    static REMOTE: Built = OnceLock::new();
    let builder = || Client::builder().connect_timeout(Duration::from_secs(10)).pool_max_idle_per_host(max_requests());
    let client = match url.host_str() {
        Some("127.0.0.1" | "localhost" | "[::1]") => {
            LOCAL.get_or_init(|| builder().no_proxy().build().map_err(describe_error))
        }
        _ => REMOTE.get_or_init(|| builder().build().map_err(describe_error)),
    };
    client.as_ref().map_err(Clone::clone)
}

/// `route` under `base`, which people also give with the route already on it.
pub fn endpoint(base: &Url, route: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{route}", base.path().trim_end_matches('/').trim_end_matches(route)));
    url
}

/// Leave to make one request.
pub struct Slot {
    _permit: Option<SemaphorePermit<'static>>,
}

impl Slot {
    pub async fn wait() -> Self {
        static REQUESTS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(max_requests()));
        Self { _permit: REQUESTS.acquire().await.ok() }
    }
}

/// Reports the answer as it streams, and then whole. Returns the tools that it calls.
pub async fn complete(
    _slot: Slot,
    backend: &Backend,
    body: &Value,
    report: impl Fn(Report),
) -> Result<Vec<Call>, Refusal> {
    let base = backend.base_url.as_ref().ok_or_else(|| failed("no base_url"))?;
    let mut request = client_for(base).map_err(failed)?.post(endpoint(base, "/chat/completions")).json(body);
    if let Some(key) = &backend.api_key {
        request = request.bearer_auth(key.expose_secret());
    }
    let unreachable = |error| match descriptors::ran_out(&error) {
        true => Refusal::NoDescriptor(describe_error(error)),
        false => Refusal::Passing(format!("cannot reach it: {}", describe_error(error)), None),
    };
    let response = request.send().await.map_err(unreachable)?;
    if !response.status().is_success() {
        return Err(refusal(response).await);
    }

    let mut answer = Answer::default();
    let unstreamed =
        response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let read = match unstreamed {
        true => answer.take(&start_of(response, LARGEST_STREAM).await, &report),
        false => answer.stream(response, &report).await,
    };
    report(Report::Used(answer.usage));
    match read {
        Ok(()) if answer.finish.is_some() => {
            report(Report::Said(answer.text, if answer.calls.is_empty() { Phase::Final } else { Phase::Commentary }))
        }
        // What did arrive is kept, but is not passed off as the answer.
        read => {
            report(Report::Said(answer.text, Phase::Commentary));
            return Err(read.err().unwrap_or_else(|| failed("its answer broke off")));
        }
    }
    if matches!(answer.finish.as_deref(), Some("length" | "content_filter")) {
        report(Report::Warning(Warning::CutShort));
    }
    // Some servers give no ids, and one insists on nine letters and digits.
    let call = |(name, arguments): (String, String)| Call {
        ticket: std::iter::repeat_with(fastrand::alphanumeric).take(9).collect(),
        name,
        arguments: serde_json::from_str(&arguments)
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| serde_json::json!({})),
    };
    Ok(answer.calls.into_iter().map(call).collect())
}

#[derive(Default)]
struct Answer {
    text: String,
    usage: Usage,
    finish: Option<String>,
    /// Names and arguments.
    calls: Vec<(String, String)>,
}

impl Answer {
    async fn stream(&mut self, response: Response, report: &impl Fn(Report)) -> Result<(), Refusal> {
        let mut room = LARGEST_STREAM;
        // The parser has no limit of its own, and drops a last event that lacks its blank line.
        let bytes = response.bytes_stream().map_err(|error| std::io::Error::other(describe_error(error)));
        let bytes = bytes.take_while(move |chunk| {
            std::future::ready(
                room.checked_sub(chunk.as_ref().map_or(0, |bytes| bytes.len())).map(|left| room = left).is_some(),
            )
        });
        let mut events =
            std::pin::pin!(SseByteStream::new(bytes.chain(futures_util::stream::iter([Ok("\n\n".into())]))));
        while let Some(event) = events.next().await {
            let data =
                event.map_err(|error| failed(format!("its answer broke off: {error}")))?.data.unwrap_or_default();
            match data.trim() {
                "" => {}
                "[DONE]" => {
                    self.finish.get_or_insert_default();
                    // Read to its end, the connection serves the next request.
                    let _ = tokio::time::timeout(Duration::from_millis(20), events.next()).await;
                    break;
                }
                chunk => self.take(chunk.as_bytes(), report)?,
            }
            if self.text.len() > MAX_ANSWER_BYTES {
                self.finish.get_or_insert_default();
                break;
            }
        }
        Ok(())
    }

    /// A name begins a call. Its index is trusted only after that, since some servers give every call the same one.
    fn take_call(&mut self, piece: &Value) -> Result<(), Refusal> {
        let (function, count) = (&piece["function"], self.calls.len());
        let arguments = function["arguments"]
            .as_object()
            .map_or(function["arguments"].text().into(), |_| function["arguments"].to_string());
        let index =
            piece["index"].as_u64().map(|index| index as usize).filter(|index| *index < count).or(count.checked_sub(1));
        match (function["name"].given(), index) {
            (Some(_), _) if count == MAX_CALLS => {
                return Err(failed(format!("it calls over {MAX_CALLS} tools at once")));
            }
            (Some(name), _) => self.calls.push((clip(&name, 64), arguments)),
            (None, Some(index)) => self.calls[index].1 += &arguments,
            (None, None) => {}
        }
        Ok(())
    }

    /// One chunk, or a whole completion from a server that does not stream.
    fn take(&mut self, json: &[u8], report: &impl Fn(Report)) -> Result<(), Refusal> {
        let chunk: Value = serde_json::from_slice(json).map_err(|_| failed("its reply is not a chat completion"))?;
        if !chunk["error"].is_null() {
            return Err(failed(error_text(&chunk)));
        }
        let (choice, usage) = (&chunk["choices"][0], &chunk["usage"]);
        let text = choice["delta"]["content"].as_str().unwrap_or(choice["message"]["content"].text());
        self.text += text;
        report(if text.is_empty() { Report::Alive } else { Report::Delta(text.into()) });
        for piece in choice["delta"]["tool_calls"].items().iter().chain(choice["message"]["tool_calls"].items()) {
            self.take_call(piece)?;
        }
        if usage.is_object() {
            self.usage = Usage {
                input_tokens: usage["prompt_tokens"].count(),
                output_tokens: usage["completion_tokens"].count(),
                cost_usd: usage["cost"].as_f64(),
            };
        }
        if choice["finish_reason"].is_string() || choice["message"].is_object() {
            self.finish = Some(choice["finish_reason"].text().into());
        }
        Ok(())
    }
}

pub async fn start_of(mut response: Response, limit: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    body
}

pub fn error_text(body: &Value) -> &str {
    [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or("no reason given")
}

async fn refusal(response: Response) -> Refusal {
    let status = response.status().as_u16();
    let pause = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let body: Value = serde_json::from_slice(&start_of(response, LARGEST_ERROR).await).unwrap_or_default();
    let why = format!("HTTP {status}: {}", error_text(&body));
    let says = |words: &[&str]| words.iter().any(|word| why.to_lowercase().contains(word));
    match status {
        401 => Refusal::Final(Failure::LoggedOut(why)),
        413 => Refusal::TooLong,
        400 | 422 if says(&["context size", "context length", "context window", "too long"]) => Refusal::TooLong,
        400 | 422 if says(&["stream_options"]) => Refusal::StreamOptions,
        408 | 429 | 500.. => {
            Refusal::Passing(why, pause.map(|seconds| Duration::from_secs(seconds).min(LONGEST_PAUSE)))
        }
        _ => failed(why),
    }
}
