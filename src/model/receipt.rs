//! What the sender of an input gets back.

use super::ids::{DraftId, TurnId};
use super::notice::{Body, CommandNotice, Notice};
use super::verdict::Verdict;

#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    pub verdict: Verdict,
    /// The turn that the input started or joined.
    pub turn: Option<TurnId>,
    pub input: Option<DraftId>,
    /// What explains the verdict, or a command's answer.
    pub reply: Vec<Body>,
}

impl From<Verdict> for Receipt {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, turn: None, input: None, reply: Vec::new() }
    }
}

impl Receipt {
    pub fn saying(verdict: Verdict, notice: impl Into<Notice>) -> Self {
        Self { reply: vec![Body::Notice(notice.into())], ..verdict.into() }
    }

    /// Whether it says that the input's files were not used.
    pub fn leaves_files(&self) -> bool {
        let says_so = |body: &Body| {
            matches!(
                body,
                Body::Notice(Notice::Command(CommandNotice::FilesUnused { .. } | CommandNotice::NoFilesHere))
            )
        };
        self.reply.iter().any(says_so)
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self.verdict, Verdict::NotSubmitted(_) | Verdict::Invalid)
    }
}
