//! The config's secrets, so that they can be kept out of chats, logs and agents' environments.

use reqwest::Url;

/// A shorter value is a placeholder such as "ollama", and hiding it would mangle ordinary text.
const SHORTEST: usize = 8;

#[derive(Clone, Default, PartialEq)]
pub struct Secrets(pub(super) Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST && !self.0.iter().any(|known| known == secret) {
            self.0.push(secret.to_owned());
            // One secret may hold another.
            self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    /// Adds `value` if its variable's name or its own form marks it as one.
    pub(super) fn add_variable(&mut self, name: &str, value: &str) {
        if names_a_secret(name) {
            self.add(value);
        } else if let Ok(url) = Url::parse(value) {
            self.add_url(&url);
        }
    }

    pub(super) fn add_url(&mut self, url: &Url) {
        self.add(url.password().unwrap_or_default());
        url.query_pairs().for_each(|(name, value)| self.add_variable(&name, &value));
    }

    pub fn extend(&mut self, more: &Self) {
        more.0.iter().for_each(|secret| self.add(secret));
    }

    pub fn without(&self, own: &Self) -> Self {
        Self(self.0.iter().filter(|secret| !own.0.contains(secret)).cloned().collect())
    }

    pub fn found_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn redact(&self, text: String) -> String {
        self.0
            .iter()
            .fold(text, |text, secret| if text.contains(secret) { text.replace(secret, "[secret]") } else { text })
    }
}

/// One spelling of `url`, without what can hold a key.
pub fn public_form(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

pub(super) fn names_a_secret(name: &str) -> bool {
    let marked =
        |word: &str| ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTHORIZATION"].iter().any(|mark| word.ends_with(mark));
    name.to_uppercase().split(['_', '-']).any(marked)
}
