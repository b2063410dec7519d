//! The arguments of the commands that work on a chat's folder.

use super::arguments::{Arguments, Exactly, Misuse};
use super::parse::{after_flag, reference};
use crate::model::ids::{EntryId, TurnId};
use crate::model::strings::{first_word, unquoted};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DiffRequest {
    /// `turn`, a branch or a commit; or a path; or one and then the other.
    pub what: String,
    /// A file by its place in the list, and a page of its hunks. Both count from 1. A path may not fit in a button.
    pub page: Option<(u32, u32)>,
}

impl DiffRequest {
    /// If it is for a turn: the one that it names, and the path.
    pub fn of_turn(&self) -> Option<(Option<TurnId>, &str)> {
        let (word, rest) = first_word(&self.what);
        word.eq_ignore_ascii_case("turn").then(|| reference(rest))
    }
}

impl Arguments for DiffRequest {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "main", "turn", "turn #1", "--page 1.2 turn"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let Some((page, what)) = after_flag("page", text).map(first_word) else {
            return Ok(Self { what: unquoted(text).trim().into(), page: None });
        };
        let page = page.split_once('.').and_then(|(file, page)| file.parse().ok().zip(page.parse().ok()));
        let page = page.filter(|(file, page)| *file > 0 && *page > 0).ok_or(Misuse::Usage)?;
        Ok(Self { what: unquoted(what).trim().into(), page: Some(page) })
    }

    fn spell(&self) -> String {
        self.page.map(|(file, page)| format!("--page {file}.{page} ")).unwrap_or_default() + &self.what
    }
}

/// A line for a shell.
#[derive(Clone, Debug, PartialEq)]
pub struct ShellLine(pub String);

impl Arguments for ShellLine {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "ls"];

    fn read(text: &str) -> Result<Self, Misuse> {
        // People mark a command as code. A shell would run what that prints.
        let inner = text.trim_matches('`');
        let is_marked = text.starts_with('`') && text.ends_with('`') && !inner.contains('`');
        let line = if is_marked {
            ["sh\n", "bash\n"].iter().find_map(|name| inner.strip_prefix(name)).unwrap_or(inner)
        } else {
            text
        };
        Some(line.trim().replace("\r\n", "\n")).filter(|line| !line.is_empty()).map(Self).ok_or(Misuse::Usage)
    }

    fn spell(&self) -> String {
        self.0.clone()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum CommitAction {
    /// With the message, which may be empty.
    Show(String),
    Confirm(Option<EntryId>),
    Cancel(Option<EntryId>),
}

impl Arguments for CommitAction {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "a message", "--yes", "--no #1"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let number = |rest| Exactly::read(rest).map(|Exactly(number)| number);
        match (after_flag("yes", text), after_flag("no", text)) {
            (Some(rest), _) => number(rest).map(Self::Confirm),
            (_, Some(rest)) => number(rest).map(Self::Cancel),
            _ => {
                // Fingers that know git type these.
                let message = ["-m ", "-am "].iter().find_map(|flag| text.strip_prefix(flag)).unwrap_or(text).trim();
                let quotes = ['"', '“', '”'];
                let inner = message.strip_prefix(quotes).and_then(|rest| rest.strip_suffix(quotes));
                let message = inner.filter(|inner| !inner.contains(quotes)).unwrap_or(message).trim();
                if message.starts_with(['-', '—', '–']) {
                    Err(Misuse::Usage)
                } else {
                    Ok(Self::Show(message.replace("\r\n", "\n")))
                }
            }
        }
    }

    fn spell(&self) -> String {
        match self {
            Self::Show(message) => message.clone(),
            Self::Confirm(number) => format!("--yes {}", number.spell()),
            Self::Cancel(number) => format!("--no {}", number.spell()),
        }
    }
}
