//! The config file as an editor outside the gateway may see it: with placeholders where its secrets are.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Context;

use super::mistake::Mistake;
use super::secret_places;
use super::source::Files;
use super::whole::Config;
use crate::model::digest;
use crate::sync::lock;

/// Held from reading the file to writing it.
pub static ONE_EDIT_AT_A_TIME: Mutex<()> = Mutex::new(());
const PLACEHOLDER: &str = "«secret ";
/// Hiding a shorter value in a mistake would mangle its words.
const SHORTEST_QUOTED: usize = 6;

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
        let hidden = secret_places::find(&files.config, &running.secrets);
        Ok(Self { path, files, hidden })
    }

    /// It is keyed, or it would let a short secret be guessed.
    pub fn version(&self, salt: u64) -> String {
        digest(&[&self.files.config, &salt.to_string()])
    }

    /// A placeholder comes of the value and not of its place, so no edit of the file can make it stand for another.
    fn placeholder(&self, range: &Range<usize>, salt: u64) -> String {
        format!("{PLACEHOLDER}{}»", &digest(&[&self.files.config[range.clone()], "secret", &salt.to_string()])[..8])
    }

    pub fn masked(&self, salt: u64) -> String {
        let (text, mut masked, mut done) = (&self.files.config, String::new(), 0);
        for range in &self.hidden {
            masked.extend([&text[done..range.start], &self.placeholder(range, salt)]);
            done = range.end;
        }
        (masked + &text[done..]).replace("\r\n", "\n")
    }

    /// Whether the file is `text` already.
    pub fn is(&self, text: &str) -> bool {
        self.files.config == text
    }

    /// The file that `edited` stands for, and what it means.
    pub fn restore(&self, edited: &str, salt: u64) -> Result<(String, Config), Mistake> {
        let line_end = if self.files.config.contains("\r\n") { "\r\n" } else { "\n" };
        let mut text = edited.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\n', line_end);
        for range in &self.hidden {
            text = text.replace(&self.placeholder(range, salt), &self.files.config[range.clone()]);
        }
        let mistake =
            |line, problem: &str| Mistake { file: self.path.display().to_string(), line, problem: problem.into() };
        if let Some(line) = text.lines().position(|line| line.contains(PLACEHOLDER)) {
            return Err(mistake(line + 1, "this placeholder stands for no secret; type the value itself"));
        }
        if text.trim().is_empty() {
            return Err(mistake(1, "the file is empty"));
        }
        let parsed = Config::parse(Some(self.path.clone()), Files { config: text.clone(), ..self.files.clone() });
        // A mistake can quote a value.
        let hide = |problem: String, range: &Range<usize>| {
            problem.replace(&self.files.config[range.clone()], &self.placeholder(range, salt))
        };
        let long_ones = self.hidden.iter().filter(|range| range.len() >= SHORTEST_QUOTED);
        Ok((text, parsed.map_err(|own| Mistake { problem: long_ones.fold(own.problem.clone(), hide), ..own })?))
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
        let file = dunce::canonicalize(&self.path)?;
        let permissions = file.metadata()?.permissions();
        crate::paths::write_private(&file, text)?;
        std::fs::set_permissions(file, permissions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn editable(text: &str) -> Editable {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Editable::read(&Config::load(Some(file.path())).unwrap()).unwrap()
    }

    #[test]
    fn whatever_can_hold_a_secret_is_hidden_and_comes_back() {
        let text = r#"# old: token = 'hide1'
# GH = "hide2"
provider = "acp"
[providers.acp]
model = "claude-sonnet-4-5-20250929"
workspace = "/w"
command = ['a', '--api-key=hide3', '--token', 'hide4', '-H', 'X-Who: Bearer hide5', 'https://hide6@h/hide7abcdefgh12345678901/x?q=hide8']
launcher = ['docker', 'run', '-e', 'GH=hide9', 'Authorization: token hide20', 'Cookie: sid=hide21', "{\"GH\":\"hide22\"}", 'a --token hide23']
env = { "MY_KEY" = "hide \" 10", KEPT_TOKEN = '${HOME}', github_pat = 'hide11', h = "a: hide12", u = 'http://h/hide13' }
[providers.claude.env]
lower = """hide14
hide15"""
[channels.telegram] # 1:hide16long
token = """1:hide16long"""
proxy = "http://me:hide17@proxy:8080"
[channels.feishu]
app_id = "cli_a1"
app_secret = "hide18"
allow = ["ou_7d8a6e6df7621556ce0d21922b676706"]
"#;
        let text = text.replace('\n', "\r\n");
        let masked = editable(&text).masked(7);
        assert!(!masked.contains("hide"), "{masked}");
        for kept in ["'${HOME}'", "claude-sonnet-4-5-20250929", "@proxy:8080", "ou_7d8a6e6df7621556ce0d21922b676706"] {
            assert!(masked.contains(kept), "{kept} is not in {masked}");
        }
        assert_eq!(editable(&text).restore(&masked, 7).unwrap().0, text);
        assert_eq!(editable(&text).restore(&masked, 8).err().unwrap().line, 1);
        let broken = format!("\u{feff}language = \n{}", text.replace("# 1:hide16long", ""));
        let hidden = secret_places::find(&broken, &Default::default());
        assert!(broken.match_indices("hide").all(|(at, _)| hidden.iter().any(|range| range.contains(&at))));
    }

    #[test]
    fn a_placeholder_keeps_its_secret_when_another_is_added_above() {
        let text = "[channels.telegram]\ntoken = '1:the-bot-token'\n";
        let added = "[providers.claude]\nenv = { A_KEY = 'another-secret' }\n";
        let typed = format!("{added}{}", editable(text).masked(7));
        let saved = editable(text).restore(&typed, 7).unwrap().0;
        assert_eq!(
            editable(&saved).restore(&format!("{typed}admins = []\n"), 7).unwrap().0,
            format!("{added}{text}admins = []\n")
        );
    }
}
