//! The arguments of the commands that work on a chat's folder.

use super::arguments::{Arguments, Misuse};
use super::parse::{after_flag, reference};
use crate::model::ids::TurnId;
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
