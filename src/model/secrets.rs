//! The config's secrets, and the one way to blank them in outside text.

use std::ops::Deref;

/// A shorter value is a placeholder such as "ollama", and hiding it would mangle ordinary text.
const SHORTEST: usize = 8;

#[derive(Clone, Default, PartialEq)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST && !self.0.iter().any(|known| known == secret) {
            self.0.push(secret.to_owned());
            // One secret may hold another.
            self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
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

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn redact<T: OutsideText>(&self, mut value: T) -> Redacted<T> {
        value.visit(&|text| {
            for secret in &self.0 {
                if text.contains(secret) {
                    *text = text.replace(secret, "[secret]");
                }
            }
        });
        Redacted(value)
    }

    /// For text that may end in the middle of a secret.
    pub fn redact_cut_off(&self, text: &str) -> Redacted<String> {
        let mut text = self.filter(text.into());
        let starts =
            self.0.iter().flat_map(|secret| (SHORTEST / 2..secret.len()).filter_map(|length| secret.get(..length)));
        let longest = starts.filter(|start| text.ends_with(start)).map(str::len).max().unwrap_or(0);
        text.truncate(text.len() - longest);
        Redacted(text)
    }

    /// For text that is shown and not stored, as in a log or a preview.
    pub fn filter(&self, text: String) -> String {
        self.redact(text).0
    }
}

/// Outside text, or a value that holds some, with the secrets blanked. Only [`Secrets::redact`] makes one, and a
/// conversation and the store take outside text in no other form.
#[derive(Clone, Debug)]
pub struct Redacted<T>(T);

/// A value that holds text from outside the gateway.
pub trait OutsideText {
    fn visit(&mut self, each: &impl Fn(&mut String));
}

impl<T> Redacted<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
