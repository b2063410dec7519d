//! Tells commands from prompts.

use crate::model::{COMMANDS, Command, Id, first_word, trim};

const LONGEST_NAME: usize = 64;

#[derive(Debug, PartialEq)]
pub(super) enum Parsed<'a> {
    Prompt(&'a str),
    Known(Command, &'a str),
    /// Shaped like a command: its name in lower case, and its arguments.
    Unknown(String, &'a str),
}

pub(super) fn parse(text: &str) -> Parsed<'_> {
    let text = trim(text);
    if text.starts_with("//") {
        return Parsed::Prompt(&text[1..]);
    }
    let unaddressed = if text.starts_with('@') { first_word(text).1 } else { text };
    let Some(command) = unaddressed.strip_prefix(['/', '／']) else { return Parsed::Prompt(text) };
    let (word, arguments) = first_word(command);
    let (name, bot) = word.split_once('@').unwrap_or((word, ""));
    let in_name = |c: char| c.is_ascii_alphanumeric() || "_-:".contains(c);
    if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().chain(bot.chars()).all(in_name) {
        return Parsed::Prompt(text);
    }
    let name = name.to_ascii_lowercase();
    match COMMANDS.iter().find(|(_, names)| names.contains(&name.as_str())) {
        Some((command, _)) => Parsed::Known(*command, arguments),
        None => Parsed::Unknown(name, arguments),
    }
}

/// Whether the whole message is a request to stop.
pub(super) fn is_stop_word(text: &str) -> bool {
    let word = trim(text).trim_end_matches(['.', '!', '。', '！']);
    ["stop", "cancel", "停止", "取消"].iter().any(|stop| word.eq_ignore_ascii_case(stop))
}

pub(super) fn nearest(name: &str) -> Option<&'static str> {
    let names = COMMANDS.iter().flat_map(|(_, names)| names.iter().copied());
    // A far-fetched guess is one tap from doing something.
    let near =
        |other: &&str| other.starts_with(name) || strsim::damerau_levenshtein(name, other) <= other.len().div_ceil(3);
    crate::model::nearest(name, names.filter(near))
}

/// A number from a listing, however it is dressed.
pub(super) fn number<I: Id>(typed: &str) -> Option<I> {
    typed.trim().trim_matches(['#', '"', '\'', '.']).parse().ok().map(I::new)
}

/// Takes a leading `#7` off `arguments`. Buttons name their turn, draft or request that way.
pub(super) fn reference<I: Id>(arguments: &str) -> (Option<I>, &str) {
    let (word, rest) = first_word(arguments);
    match word.strip_prefix('#').and_then(|id| id.parse().ok()) {
        Some(id) => (Some(I::new(id)), rest),
        None => (None, arguments),
    }
}
