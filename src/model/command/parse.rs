//! Tells what is shaped like a command from a prompt.

use crate::model::ids::Id;
use crate::model::strings::{first_word, trim};

const LONGEST_NAME: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Shape<'a> {
    Prompt(&'a str),
    /// `word` is in lower case, and need not be in the table.
    Command {
        word: String,
        arguments: &'a str,
    },
}

impl<'a> Shape<'a> {
    pub fn command(&self) -> Option<(&str, &'a str)> {
        match self {
            Self::Prompt(_) => None,
            Self::Command { word, arguments } => Some((word, arguments)),
        }
    }
}

pub fn shape_of(text: &str) -> Shape<'_> {
    let text = trim(text);
    if text.starts_with("//") {
        return Shape::Prompt(&text[1..]);
    }
    let unaddressed = if text.starts_with('@') { first_word(text).1 } else { text };
    let Some(command) = unaddressed.strip_prefix(['/', '／']) else { return Shape::Prompt(text) };
    let (word, arguments) = first_word(command);
    let (name, bot) = word.split_once('@').unwrap_or((word, ""));
    let in_name = |c: char| c.is_ascii_alphanumeric() || "_-:".contains(c);
    if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().chain(bot.chars()).all(in_name) {
        return Shape::Prompt(text);
    }
    Shape::Command { word: name.to_ascii_lowercase(), arguments }
}

/// `text` as it would be typed with a slash, if it is a command with a platform's own `prefix`. Doubled, that is text.
pub fn with_slash(text: &str, prefix: char) -> Option<String> {
    let is_prefix = |c: char| prefix != '/' && (c == prefix || prefix == '!' && c == '！');
    let rest = trim(text).strip_prefix(is_prefix)?;
    if rest.starts_with(is_prefix) {
        return rest.strip_prefix(is_prefix).filter(|name| is_command_name(name)).map(|_| rest.into());
    }
    let (word, arguments) = first_word(rest);
    let (target, inner) = first_word(arguments);
    match word.eq_ignore_ascii_case("for").then(|| inner.strip_prefix(is_prefix)).flatten() {
        Some(inner) if is_command_name(inner) => Some(format!("/for {target} /{inner}")),
        _ => is_command_name(rest).then(|| format!("/{rest}")),
    }
}

fn is_command_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && shape_of(&format!("/{}", first_word(text).0)).command().is_some()
}

/// Whether the whole message is a request to stop.
pub fn is_stop_word(text: &str) -> bool {
    let word = trim(text).trim_end_matches(['.', '!', '。', '！']);
    ["stop", "cancel", "停止", "取消"].iter().any(|stop| word.eq_ignore_ascii_case(stop))
}

/// Whether it is `/stop`, or a word that means that.
pub fn asks_to_stop(text: &str) -> bool {
    is_stop_word(text) || trim(text).split(' ').next().is_some_and(|word| word.eq_ignore_ascii_case("/stop"))
}

/// A number from a listing, however it is dressed.
pub fn listed_number<I: Id>(typed: &str) -> Option<I> {
    typed.trim().trim_matches(['#', '"', '\'', '.']).parse().ok().map(I::new)
}

/// Takes a leading `#7` off `arguments`. Buttons name their turn, draft or request that way.
pub fn reference<I: Id>(arguments: &str) -> (Option<I>, &str) {
    let (word, rest) = first_word(arguments);
    match word.strip_prefix('#').and_then(|id| id.parse().ok()) {
        Some(id) => (Some(I::new(id)), rest),
        None => (None, arguments),
    }
}

/// What follows `--name` at the start of `arguments`. A phone turns the two hyphens into a dash.
pub fn after_flag<'a>(name: &str, arguments: &'a str) -> Option<&'a str> {
    let (word, rest) = first_word(arguments);
    let typed = ["--", "—", "–"].iter().find_map(|dashes| word.strip_prefix(dashes))?;
    typed.eq_ignore_ascii_case(name).then_some(rest)
}
