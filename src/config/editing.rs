//! The config file as an editor outside the gateway may see it: with placeholders where its secrets are.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Context;

use super::mistake::Mistake;
use super::secrets::names_a_secret;
use super::source::Files;
use super::whole::Config;
use crate::model::digest;
use crate::sync::lock;

/// Held from reading the file to writing it.
pub static ONE_EDIT_AT_A_TIME: Mutex<()> = Mutex::new(());
const PLACEHOLDER: &str = "«secret ";

pub struct Editable {
    path: PathBuf,
    files: Files,
    hidden: Vec<Range<usize>>,
}

impl Editable {
    /// The file as it is now, which need not be valid or be what `running` was read from.
    pub fn read(running: &Config) -> anyhow::Result<Self> {
        let path =
            running.path.clone().context("the gateway runs with no config file; `threadline init` writes one")?;
        let files = Files::read(&path)?;
        let text = &files.config;
        let known =
            running.secrets.iter().flat_map(|secret| text.match_indices(secret).map(|(at, _)| at..at + secret.len()));
        let mut found: Vec<_> = known.chain(assigned_secrets(text)).chain(url_passwords(text)).collect();
        found.retain(|range| !range.is_empty() && !is_variable(&text[range.clone()]));
        found.sort_by_key(|range| range.start);
        found.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
            overlaps
        });
        Ok(Self { path, files, hidden: found })
    }

    /// It is keyed, or it would let a short secret be guessed.
    pub fn version(&self, salt: u64) -> String {
        digest(&[&self.files.config, &salt.to_string()])
    }

    pub fn masked(&self) -> String {
        let (text, mut masked, mut done) = (&self.files.config, String::new(), 0);
        for (number, range) in (1..).zip(&self.hidden) {
            masked += &format!("{}{PLACEHOLDER}{number}»", &text[done..range.start]);
            done = range.end;
        }
        (masked + &text[done..]).replace("\r\n", "\n")
    }

    /// The file that `edited` stands for, and what it means.
    pub fn restore(&self, edited: &str) -> Result<(String, Config), Mistake> {
        let line_end = if self.files.config.contains("\r\n") { "\r\n" } else { "\n" };
        let mut text = edited.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\n', line_end);
        for (number, range) in (1..).zip(&self.hidden) {
            text = text.replace(&format!("{PLACEHOLDER}{number}»"), &self.files.config[range.clone()]);
        }
        let mistake =
            |line, problem: &str| Mistake { file: self.path.display().to_string(), line, problem: problem.into() };
        if let Some(line) = text.lines().position(|line| line.contains(PLACEHOLDER)) {
            return Err(mistake(line + 1, "this placeholder stands for no secret; type the value itself"));
        }
        if text.trim().is_empty() {
            return Err(mistake(1, "the file is empty"));
        }
        Ok((text.clone(), Config::parse(Some(self.path.clone()), Files { config: text, ..self.files.clone() })?))
    }

    /// Takes a person out of a channel's `allow` and `admins`, by their id and their usernames. Every comment stays.
    pub fn remove_person(running: &Config, channel: &str, id: &str, names: &[String]) -> anyhow::Result<()> {
        let (_alone, editable) = (lock(&ONE_EDIT_AT_A_TIME), Self::read(running)?);
        let platform = running.channels.get(channel).context("its channel has left the config")?.platform;
        let is_them = |typed: &str| {
            (platform.person)(typed).is_some_and(|own| own == id)
                || names.iter().any(|name| typed.eq_ignore_ascii_case(&format!("@{name}")))
        };
        let text = super::lists::without(&editable.files.config, &["channels", channel], &["allow", "admins"], is_them);
        let text = text.context("the config file has a mistake")?;
        let edited =
            Config::parse(Some(editable.path.clone()), Files { config: text.clone(), ..editable.files.clone() })?;
        let is_listed = edited.channels.get(channel).is_some_and(|now| now.allow.lists(id, names));
        anyhow::ensure!(!is_listed, "a variable or a longer string lists them");
        editable.save(&text).context("the config cannot be written")
    }

    /// Through a link, and with the permissions that the file had.
    pub fn save(&self, text: &str) -> io::Result<()> {
        let file = self.path.canonicalize()?;
        let permissions = file.metadata()?.permissions();
        crate::paths::write_private(&file, text)?;
        std::fs::set_permissions(file, permissions)
    }
}

fn is_variable(value: &str) -> bool {
    let name = value.strip_prefix("${").and_then(|name| name.strip_suffix('}'));
    name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// By the text alone, so that it also finds them in comments, in command lines and in a file that does not parse.
fn assigned_secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(['=', ',']).filter_map(|(at, sign)| {
        let before = text[..at].trim_end_matches([' ', '\t', '"', '\'']);
        let name = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next()?;
        let value =
            text[at + 1..].trim_start_matches(|c: char| c == ' ' || c == '\t' || sign == "," && c.is_whitespace());
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| value.starts_with(quote));
        let value = &value[quote.map_or(0, str::len)..];
        let length = match quote {
            _ if !names_a_secret(name) || sign == "," && !name.starts_with("--") => return None,
            Some(quote) if quote.len() > 1 => value.find(quote),
            Some(quote) => value.find(|c| quote.contains(c) || c == '\r' || c == '\n'),
            None => value.find(|c: char| c.is_whitespace() || "\"'&,".contains(c)),
        };
        let start = text.len() - value.len();
        Some(start..start + length.unwrap_or(value.len()))
    })
}

fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, _)| {
        let authority = text[at + 3..].split(|c: char| c.is_whitespace() || "/\"'".contains(c)).next()?;
        Some(at + 4 + authority.find(':')?..at + 3 + authority.rfind('@')?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_secret_is_hidden_and_comes_back() {
        let text = "# old: token = 'hide1'\r\n[providers.acp]\r\ncommand = ['a', '--api-key=hide2', '--token', 'hide3']\r\n\
                    env = { \"MY_KEY\" = \"hide4\", KEPT_TOKEN = '${HOME}', B = 'http://u:hide5@h/?key=hide6' }\r\n\
                    [channels.telegram] # 1:hide7long\r\ntoken = \"\"\"1:hide7long\"\"\"\r\n";
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let editable = Editable::read(&Config::load(Some(file.path())).unwrap()).unwrap();
        let masked = editable.masked();
        assert!(!masked.contains("hide") && masked.contains("'${HOME}'"), "{masked}");
        assert_eq!(editable.restore(&masked).unwrap().0, text);
        assert_eq!(editable.restore(&masked.replace("secret 2", "secret 99")).err().unwrap().line, 3);
    }
}
