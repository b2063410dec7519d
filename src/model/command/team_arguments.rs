//! The arguments of the commands for a team.

use super::arguments::{Arguments, Misuse};
use super::parse::after_flag;
use crate::model::choice::Choice;
use crate::model::strings::{first_word, unquoted};
use crate::model::usage::Holder;

const USUAL_DAYS: u16 = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UsageScope {
    Own,
    /// Everyone's, over that many days.
    All(u16),
}

impl Arguments for UsageScope {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "all", "all 7"];

    fn read(text: &str) -> Result<Self, Misuse> {
        match first_word(&text.to_lowercase()) {
            ("all", days) => {
                Ok(Self::All(days.trim_end_matches("days").trim_end_matches(['d', ' ']).parse().unwrap_or(USUAL_DAYS)))
            }
            _ => Ok(Self::Own),
        }
    }

    fn unused<'t>(&self, text: &'t str) -> &'t str {
        match (self, first_word(text).1) {
            (Self::Own, _) => text,
            (Self::All(days), rest) if rest.starts_with(&days.to_string()) => "",
            (Self::All(_), rest) => rest,
        }
    }

    fn spell(&self) -> String {
        if let Self::All(days) = self { format!("all {days}") } else { String::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum PeopleAction {
    List,
    /// Unless it is `confirmed`, this only asks.
    Remove {
        whom: String,
        confirmed: bool,
    },
    /// A button holds the number of top-ups so far, so that two admins do not both give one.
    TopUp(Holder, Option<u32>),
}

impl Arguments for PeopleAction {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "remove member", "remove --yes member", "top-up member", "top-up #0 chat CHAT"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let (verb, rest) = first_word(text);
        let whom =
            |typed: &str| Some(unquoted(typed).trim().to_owned()).filter(|whom| !whom.is_empty()).ok_or(Misuse::Usage);
        match verb.to_lowercase().as_str() {
            "" => Ok(Self::List),
            "remove" => {
                let confirmed = after_flag("yes", rest);
                Ok(Self::Remove { whom: whom(confirmed.unwrap_or(rest))?, confirmed: confirmed.is_some() })
            }
            "top-up" | "topup" => {
                let seen = first_word(rest).0.strip_prefix('#').and_then(|times| times.parse().ok());
                let rest = if seen.is_some() { first_word(rest).1 } else { rest };
                match first_word(rest) {
                    ("chat", chat) => Ok(Self::TopUp(Holder::Chat(whom(chat)?), seen)),
                    _ => Ok(Self::TopUp(Holder::Person(whom(rest)?), seen)),
                }
            }
            _ => Err(Misuse::Usage),
        }
    }

    fn spell(&self) -> String {
        match self {
            Self::List => String::new(),
            Self::Remove { whom, confirmed } => format!("remove {}{whom}", if *confirmed { "--yes " } else { "" }),
            Self::TopUp(holder, seen) => {
                let seen = seen.map(|times| format!("#{times} ")).unwrap_or_default();
                match holder {
                    Holder::Person(id) => format!("top-up {seen}{id}"),
                    Holder::Chat(chat) => format!("top-up {seen}chat {chat}"),
                }
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    On,
    Off,
}

impl Choice for Switch {
    const NAMES: &'static [(&'static str, Self)] = &[("on", Self::On), ("off", Self::Off)];
}
