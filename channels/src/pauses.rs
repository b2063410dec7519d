//! Rate limits that are not one chat's, and so are unknown to the gateway's pacing.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use crate::outbound::SendError;
use crate::sync::lock;

const LONGEST: Duration = Duration::from_secs(86_400);

/// When each kind of request may be made again.
#[derive(Default)]
pub(crate) struct Pauses(Mutex<HashMap<String, Instant>>);

impl Pauses {
    pub fn check(&self, kind: &str) -> Result<(), SendError> {
        let left = lock(&self.0).get(kind).and_then(|end| end.checked_duration_since(Instant::now()));
        left.map_or(Ok(()), |left| Err(SendError::RetryAfter(left)))
    }

    /// `seconds` is what the platform has stated. Returns the error for the request that it refused.
    pub fn begin(&self, kind: &str, seconds: Option<f64>) -> SendError {
        let pause = Duration::try_from_secs_f64(seconds.unwrap_or(5.0)).unwrap_or(LONGEST).min(LONGEST);
        let (mut ends, now) = (lock(&self.0), Instant::now());
        ends.retain(|_, end| *end > now);
        ends.insert(kind.into(), now + pause);
        SendError::RetryAfter(pause)
    }

    /// True at most once in `seconds`.
    pub fn is_due(&self, kind: &str, seconds: f64) -> bool {
        self.check(kind).map(|()| self.begin(kind, Some(seconds))).is_ok()
    }
}

/// Makes a request that the gateway does not retry, waiting out each pause that the platform asks for.
pub(crate) async fn after_pauses<T, F: Future<Output = Result<T, SendError>>>(
    request: impl Fn() -> F,
) -> Result<T, SendError> {
    loop {
        match request().await {
            Err(SendError::RetryAfter(pause)) => tokio::time::sleep(pause.max(crate::backoff(1))).await,
            outcome => return outcome,
        }
    }
}
