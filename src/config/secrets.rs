//! Telling which values of the config are secrets.

use reqwest::Url;

use crate::model::Secrets;

/// One spelling of `url`, without what can hold a key.
pub fn public_form(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

pub(super) fn names_a_secret(name: &str) -> bool {
    let endings = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "AUTHORIZATION", "COOKIE"];
    let marked = |word: &str| endings.iter().any(|mark| word.ends_with(mark)) || ["PAT", "PASS"].contains(&word);
    name.to_uppercase().split(['_', '-']).any(marked)
}

impl Secrets {
    /// Adds `value` if its variable's name or its own form marks it as one.
    pub(super) fn add_variable(&mut self, name: &str, value: &str) {
        if names_a_secret(name) {
            self.add(value);
        } else if let Ok(url) = Url::parse(value) {
            self.add_url(&url);
        }
        let words: Vec<_> = value.split(|c: char| c.is_whitespace() || "\"',".contains(c)).collect();
        words.windows(2).filter(|pair| pair[0].eq_ignore_ascii_case("bearer")).for_each(|pair| self.add(pair[1]));
    }

    pub(super) fn add_url(&mut self, url: &Url) {
        self.add(url.password().unwrap_or_default());
        url.query_pairs().for_each(|(name, value)| self.add_variable(&name, &value));
    }
}
