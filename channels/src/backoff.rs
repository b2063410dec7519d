use std::time::Duration;

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(8);

/// The wait after `failures` failures in a row: it doubles up to 8 s, less jitter so that chats do not retry in step.
pub fn backoff(failures: u32) -> Duration {
    let doubled = FIRST.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
    doubled.min(LONGEST).mul_f64(1.0 - fastrand::f64() / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grows_to_a_cap_and_never_overflows() {
        assert!(backoff(1) <= FIRST);
        assert!(backoff(3) > backoff(1));
        assert!((LONGEST / 2..=LONGEST).contains(&backoff(u32::MAX)));
    }
}
