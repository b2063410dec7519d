//! The codes of links that log in once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};

use crate::random::random_token;
use crate::sync::lock;

pub(super) const CODE_LIFE: SignedDuration = SignedDuration::from_mins(15);

/// Login codes that have not been used, and when they were made.
#[derive(Clone, Default)]
pub struct Codes(Arc<Mutex<HashMap<String, Timestamp>>>);

impl Codes {
    /// The path of a link that logs in once.
    pub fn issue(&self) -> anyhow::Result<String> {
        let (code, mut codes) = (random_token()?, lock(&self.0));
        codes.retain(|_, made| is_younger(*made, CODE_LIFE));
        codes.insert(code.clone(), Timestamp::now());
        Ok(format!("/login?code={code}"))
    }

    pub(super) fn redeem(&self, code: &str) -> bool {
        lock(&self.0).remove(code).is_some_and(|made| is_younger(made, CODE_LIFE))
    }
}

pub(super) fn is_younger(made: Timestamp, life: SignedDuration) -> bool {
    Timestamp::now().duration_since(made) < life
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_works_once_and_expires() {
        let codes = Codes::default();
        lock(&codes.0).extend([("old".into(), Timestamp::now() - CODE_LIFE), ("new".into(), Timestamp::now())]);
        assert_eq!(["old", "new", "new"].map(|code| codes.redeem(code)), [false, true, false]);
    }
}
