//! The arguments of `/continue` and `/plan`.

use super::arguments::{Arguments, Exactly, Misuse};
use super::parse::reference;
use crate::model::ids::TurnId;
use crate::model::strings::first_word;

#[derive(Clone, Debug, PartialEq)]
pub struct Continuation {
    pub turn: Option<TurnId>,
    pub how: Continue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Continue {
    Now,
    /// Once the usage limit has reset.
    Then,
    /// On the provider of that name.
    On(String),
}

impl Arguments for Continuation {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "", "#1", "#2", "then", "then", "on codex"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let (turn, rest) = reference(text);
        let how = match first_word(&rest.to_lowercase()) {
            ("then", "") => Continue::Then,
            ("on", name) if !name.is_empty() && first_word(name).1.is_empty() => Continue::On(name.into()),
            _ => Continue::Now,
        };
        Ok(Self { turn, how })
    }

    fn unused<'t>(&self, text: &'t str) -> &'t str {
        if self.how == Continue::Now { self.turn.unused(text) } else { "" }
    }

    fn spell(&self) -> String {
        let how = match &self.how {
            Continue::Now => String::new(),
            Continue::Then => "then".into(),
            Continue::On(name) => format!("on {name}"),
        };
        format!("{} {how}", self.turn.spell().trim_end()).trim().into()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum PlanAction {
    /// Anything that is none of the others, such as "accept cookies".
    Make(String),
    Accept(Option<TurnId>),
    Revise(Option<TurnId>),
}

impl Arguments for PlanAction {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["TEXT", "TEXT", "accept", "revise", "accept #1"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let (verb, rest) = first_word(text);
        Ok(match (verb.to_lowercase().as_str(), Exactly::read(rest)) {
            ("", _) => return Err(Misuse::Usage),
            ("accept", Ok(Exactly(turn))) => Self::Accept(turn),
            ("revise", Ok(Exactly(turn))) => Self::Revise(turn),
            _ => Self::Make(text.into()),
        })
    }

    fn spell(&self) -> String {
        match self {
            Self::Make(text) => text.clone(),
            Self::Accept(turn) => format!("accept {}", turn.spell()),
            Self::Revise(turn) => format!("revise {}", turn.spell()),
        }
    }

    fn is_message(&self) -> bool {
        matches!(self, Self::Make(_))
    }
}
