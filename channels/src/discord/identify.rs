//! When a new session may begin. Discord resets the token of a bot that begins a thousand in a day.

use std::time::Duration;

use serde_json::Value;

use super::client::Discord;
use crate::hook::since_epoch;
use crate::inbound::{Closed, Health, Sink};
use crate::json::Loose;
use crate::storage::record;

const LEAST_BETWEEN: Duration = Duration::from_secs(5);
/// Left for whatever else uses the token.
const NEVER_USED: u64 = 50;
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);
const LAST: &str = "identified_at";

impl Discord {
    /// `limit` is Discord's own count, so this holds across restarts, even of a gateway that can store nothing.
    pub(super) async fn wait_to_identify(&self, limit: &Value, sink: &dyn Sink) -> Result<(), Closed> {
        let wait = spread(limit);
        if !wait.is_zero() {
            let (left, seconds) = (limit["remaining"].count(), wait.as_secs());
            sink.health(Health::Down(format!("Discord allows only {left} more logins today, so the next waits {seconds} s; find what restarts the gateway, or what else uses the token")));
        }
        let since_last = since_epoch().saturating_sub(Duration::from_millis(self.stored.get(LAST).await.unwrap_or(0)));
        tokio::time::sleep(wait.max(LEAST_BETWEEN.saturating_sub(since_last))).await;
        self.stored.write(vec![record(LAST, &(since_epoch().as_millis() as u64))]).await
    }
}

/// Once half are used, the rest are spread over what is left of the day.
fn spread(limit: &Value) -> Duration {
    let remaining = limit["remaining"].count();
    match remaining * 2 >= limit["total"].count() {
        true => Duration::ZERO,
        false => Duration::from_millis(limit["reset_after"].count() / remaining.saturating_sub(NEVER_USED).max(1))
            .min(LONGEST_WAIT),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_of_restarts_leaves_the_reserve() {
        let (mut remaining, mut left) = (1000, LONGEST_WAIT);
        loop {
            let limit =
                serde_json::json!({"total": 1000, "remaining": remaining, "reset_after": left.as_millis() as u64});
            left = left.saturating_sub(spread(&limit));
            if left.is_zero() {
                break;
            }
            remaining -= 1;
        }
        assert!((NEVER_USED..2 * NEVER_USED).contains(&remaining), "{remaining}");
    }
}
