//! One streamed request to `/chat/completions`.

use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, Url};
use secrecy::ExposeSecret;
use serde_json::Value;
use sse_stream::SseByteStream;
use threadline_channels::describe_error;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::answer::Answer;
use super::refusal::{Refusal, failed, refusal};
use crate::config::Backend;
use crate::descriptors;
use crate::model::{Call, Report};

/// Each takes a socket, and 1,024 open files is a common limit.
const MAX_REQUESTS: usize = 512;
const LARGEST_STREAM: usize = 64 << 20;
const LARGEST_ERROR: usize = 64 << 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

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
        let seconds = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let (status, pause) =
            (response.status().as_u16(), seconds.map(|seconds| Duration::from_secs(seconds).min(LONGEST_PAUSE)));
        return Err(refusal(Some(status), &body_of(&start_of(response, LARGEST_ERROR).await), pause));
    }

    let mut answer = Answer::default();
    let unstreamed =
        response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let read = match unstreamed {
        true => answer.take(&start_of(response, LARGEST_STREAM).await, &report),
        false => stream(&mut answer, response, &report).await,
    };
    answer.conclude(read, &report)
}

async fn stream(answer: &mut Answer, response: Response, report: &impl Fn(Report)) -> Result<(), Refusal> {
    let mut room = LARGEST_STREAM;
    // The parser has no limit of its own, and drops a last event that lacks its blank line.
    let bytes = response.bytes_stream().map_err(|error| std::io::Error::other(describe_error(error)));
    let bytes = bytes.take_while(move |chunk| {
        std::future::ready(
            room.checked_sub(chunk.as_ref().map_or(0, |bytes| bytes.len())).map(|left| room = left).is_some(),
        )
    });
    // Older releases of llama.cpp put an error in a field that the standard does not have, and the parser skips.
    let mut at_line_start = true;
    let bytes = bytes.map_ok(move |chunk| {
        let lines = chunk.split_inclusive(|byte| *byte == b'\n').flat_map(|line| {
            let error = line.strip_prefix(b"error:").filter(|_| at_line_start);
            at_line_start = line.ends_with(b"\n");
            error.map_or([b"", line], |error| [b"event: error\ndata:", error])
        });
        lines.collect::<Vec<_>>().concat().into()
    });
    let mut events =
        Box::pin(SseByteStream::new(bytes.chain(futures_util::stream::iter([Ok(axum::body::Bytes::from("\n\n"))]))));
    while let Some(event) = events.next().await {
        let event = event.map_err(|error| failed(format!("its answer broke off: {error}")))?;
        match (event.event.as_deref(), event.data.as_deref().unwrap_or_default().trim()) {
            (Some("error"), data) => return Err(answer.error(&body_of(data.as_bytes()))),
            (Some("ping"), _) | (_, "") => {}
            (_, "[DONE]") => {
                answer.end();
                // Read to its end, the connection serves the next request. The answer does not wait for that.
                tokio::spawn(async move { _ = tokio::time::timeout(Duration::from_millis(20), events.next()).await });
                break;
            }
            (_, chunk) => answer.take(chunk.as_bytes(), report)?,
        }
        if answer.is_too_long() {
            answer.end();
            break;
        }
    }
    Ok(())
}

/// An error in plain words is a string. A proxy's page says nothing that its status does not.
fn body_of(bytes: &[u8]) -> Value {
    let words = || str::from_utf8(bytes).ok().filter(|text| !text.trim_start().starts_with('<')).into();
    serde_json::from_slice(bytes).unwrap_or_else(|_| words())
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
