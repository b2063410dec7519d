//! An access token that expires.

use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;

use crate::outbound::SendError;

const RENEW_EARLY: Duration = Duration::from_secs(300);

/// By the wall clock, which keeps running while the machine sleeps.
#[derive(Default)]
pub(crate) struct Token(Mutex<Option<(String, SystemTime)>>);

impl Token {
    /// A token other than `refused`. One caller runs `fetch`, which gives a token and its seconds, for all that wait.
    pub async fn get(
        &self,
        refused: Option<&str>,
        fetch: impl Future<Output = Result<(String, u64), SendError>>,
    ) -> Result<String, SendError> {
        let (mut kept, now) = (self.0.lock().await, SystemTime::now());
        if let Some((token, _)) = kept.as_ref().filter(|(token, renew_at)| Some(&**token) != refused && *renew_at > now)
        {
            return Ok(token.clone());
        }
        // The message itself has not left, and credentials can be mended while it waits.
        let (token, seconds) = fetch.await.map_err(|error| SendError::NotSent(error.cause()))?;
        let life = Duration::from_secs(seconds.min(86_400));
        Ok(kept.insert((token, now + life - RENEW_EARLY.min(life / 2))).0.clone())
    }
}
