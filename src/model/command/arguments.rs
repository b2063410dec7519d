//! The types of commands' arguments: how each is read from what people type, and spelled for a button.

use serde::{Deserialize, Serialize};

use super::parse::{listed_number, reference};
use crate::model::choice::Choice;
use crate::model::guest::Decision;
use crate::model::ids::{DraftId, Id, RequestId, ScheduleId, TaskId};
use crate::model::policy::OnBusy;
use crate::model::strings::{first_word, snippet, trim, unquoted};

pub trait Arguments: Sized {
    /// What the simulation types. It fills in `TEXT`, `CHAT` and `CODE`.
    #[cfg(test)]
    const EXAMPLES: &[&str];

    fn read(text: &str) -> Result<Self, Misuse>;
    /// Text that `read` turns back into this value.
    fn spell(&self) -> String;

    fn is_message(&self) -> bool {
        false
    }

    /// The part of `text` that `read` has passed over.
    fn unused<'t>(&self, _text: &'t str) -> &'t str {
        ""
    }
}

/// Why a command's arguments cannot be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Misuse {
    Usage,
    NotOneOf { typed: String, names: Vec<String> },
}

impl Misuse {
    pub fn not_one_of<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::NotOneOf { typed: snippet(typed, 60), names: names.into_iter().map(String::from).collect() }
    }
}

fn choice<C: Choice>(typed: &str) -> Result<C, Misuse> {
    C::named(typed).ok_or_else(|| Misuse::not_one_of(typed, C::names()))
}

fn spell_reference(id: Option<impl Id>, rest: &str) -> String {
    id.map_or(rest.into(), |id| format!("#{} {rest}", id.number()))
}

impl Arguments for () {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &[""];

    fn unused<'t>(&self, text: &'t str) -> &'t str {
        text
    }

    fn read(_: &str) -> Result<Self, Misuse> {
        Ok(())
    }

    fn spell(&self) -> String {
        String::new()
    }
}

/// `#7`, by which a button names what it was made for.
impl<I: Id> Arguments for Option<I> {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "", "#1", "#2"];

    fn unused<'t>(&self, text: &'t str) -> &'t str {
        reference::<I>(text).1
    }

    fn read(text: &str) -> Result<Self, Misuse> {
        Ok(reference(text).0)
    }

    fn spell(&self) -> String {
        spell_reference(*self, "")
    }
}

/// Arguments of which nothing may be left over. Only commands that scripts already use pass over words.
#[derive(Clone, Debug, PartialEq)]
pub struct Exactly<A>(pub A);

impl<A: Arguments> Arguments for Exactly<A> {
    #[cfg(test)]
    const EXAMPLES: &[&str] = A::EXAMPLES;

    fn read(text: &str) -> Result<Self, Misuse> {
        Some(A::read(text)?).filter(|read| read.unused(text).is_empty()).map(Self).ok_or(Misuse::Usage)
    }

    fn spell(&self) -> String {
        self.0.spell()
    }
}

/// Text for the agent. It may be empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Message(pub String);

impl Arguments for Message {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "TEXT"];

    fn read(text: &str) -> Result<Self, Misuse> {
        Ok(Self(text.into()))
    }

    fn spell(&self) -> String {
        self.0.clone()
    }

    fn is_message(&self) -> bool {
        true
    }
}

/// A name, a path or a code, without the quotes that people put around one.
#[derive(Clone, Debug, PartialEq)]
pub struct Named(pub Option<String>);

impl Arguments for Named {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "claude", "codex", "gemini", "openai", "../payroll", "../app", "CODE"];

    fn read(text: &str) -> Result<Self, Misuse> {
        Ok(Self((!text.is_empty()).then(|| unquoted(text).into())))
    }

    fn spell(&self) -> String {
        // Quotes keep an empty or space-edged name from reading as another.
        let spell =
            |name: &String| if name.is_empty() || trim(name) != name { format!("\"{name}\"") } else { name.clone() };
        self.0.as_ref().map(spell).unwrap_or_default()
    }
}

/// A page of a listing, from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Page(pub u32);

impl Arguments for Page {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "", "2"];

    fn unused<'t>(&self, text: &'t str) -> &'t str {
        if text.parse::<u32>().is_ok() { "" } else { text }
    }

    fn read(text: &str) -> Result<Self, Misuse> {
        Ok(Self(text.parse().unwrap_or(1).max(1)))
    }

    fn spell(&self) -> String {
        if self.0 == 1 { String::new() } else { self.0.to_string() }
    }
}

/// One of a fixed list.
#[derive(Clone, Debug, PartialEq)]
pub struct Picked<C>(pub Option<C>);

impl<C: Choice> Arguments for Picked<C> {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "read-only", "ask", "edits", "all"];

    fn read(text: &str) -> Result<Self, Misuse> {
        Named::read(text)?.0.as_deref().map(choice).transpose().map(Self)
    }

    fn spell(&self) -> String {
        self.0.map_or("", C::name).into()
    }
}

/// A number from a listing.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbered<I>(pub Option<I>);

impl<I: Id> Arguments for Numbered<I> {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "1", "2", "3"];

    fn read(text: &str) -> Result<Self, Misuse> {
        (!text.is_empty()).then(|| listed_number(text).ok_or(Misuse::Usage)).transpose().map(Self)
    }

    fn spell(&self) -> String {
        self.0.map(|id| id.number().to_string()).unwrap_or_default()
    }
}

/// Text, which may begin with the `#7` of what it is meant for.
#[derive(Clone, Debug, PartialEq)]
pub struct Addressed<I> {
    pub id: Option<I>,
    pub text: String,
}

impl<I: Id> Arguments for Addressed<I> {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "TEXT", "TEXT", "#1 TEXT"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let (id, text) = reference(text);
        Ok(Self { id, text: text.into() })
    }

    fn spell(&self) -> String {
        spell_reference(self.id, &self.text)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub id: Option<RequestId>,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Once,
    Always,
    /// "/approve 3" or "/approve but not the second part" is not a plain yes.
    Unclear,
}

impl Arguments for Approval {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "always", "#1", "but not that"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let (id, rest) = reference(text);
        let extent = match rest.to_lowercase().as_str() {
            "" => Extent::Once,
            "always" | "all" | "session" => Extent::Always,
            _ => Extent::Unclear,
        };
        Ok(Self { id, extent })
    }

    fn spell(&self) -> String {
        let extent = match self.extent {
            Extent::Once => "",
            Extent::Always => "always",
            Extent::Unclear => "?",
        };
        spell_reference(self.id, extent)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueueAction {
    /// Anything that is none of the others, such as "drop the table", is a message to queue.
    Message(String),
    List,
    Run,
    DropAll,
    DropHeld,
    Drop(Vec<QueueItem>),
    Steer(QueueItem),
    /// Queue a draft that was refused.
    Add(DraftId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueueItem {
    Place(usize),
    Draft(DraftId),
}

impl Arguments for QueueAction {
    #[cfg(test)]
    const EXAMPLES: &[&str] =
        &["", "TEXT", "TEXT", "run", "drop", "drop held", "drop 1", "drop 1 2", "steer 1", "add #3"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let (verb, rest) = first_word(text);
        let item = match reference(rest) {
            (Some(id), "") => Some(QueueItem::Draft(id)),
            _ => rest.parse().ok().map(QueueItem::Place),
        };
        let action = match (verb.to_lowercase().as_str(), rest.to_lowercase().as_str(), item) {
            ("", _, _) => Some(Self::List),
            ("run", "", _) => Some(Self::Run),
            ("drop" | "clear", "" | "all", _) => Some(Self::DropAll),
            ("drop", "held", _) => Some(Self::DropHeld),
            ("drop", _, Some(item)) => Some(Self::Drop(vec![item])),
            ("drop", places, None) => {
                let places = places.split([' ', ',', '，']).filter(|place| !place.is_empty());
                places.map(|place| place.parse().ok().map(QueueItem::Place)).collect::<Option<_>>().map(Self::Drop)
            }
            ("steer", _, Some(item)) => Some(Self::Steer(item)),
            ("add", _, Some(QueueItem::Draft(id))) => Some(Self::Add(id)),
            _ => None,
        };
        Ok(action.unwrap_or_else(|| Self::Message(text.into())))
    }

    fn spell(&self) -> String {
        let spell = |item: &QueueItem| match item {
            QueueItem::Place(place) => place.to_string(),
            QueueItem::Draft(id) => format!("#{id}"),
        };
        match self {
            Self::Message(text) => text.clone(),
            Self::List => String::new(),
            Self::Run => "run".into(),
            Self::DropAll => "drop".into(),
            Self::DropHeld => "drop held".into(),
            // With no item at all, it must not read as "drop".
            Self::Drop(items) if items.is_empty() => "drop ,".into(),
            Self::Drop(items) => format!("drop {}", items.iter().map(spell).collect::<Vec<_>>().join(" ")),
            Self::Steer(item) => format!("steer {}", spell(item)),
            Self::Add(id) => format!("add #{id}"),
        }
    }

    fn is_message(&self) -> bool {
        matches!(self, Self::Message(_))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum SettingsAction {
    Show,
    Reset,
    OnBusy(OnBusy),
}

impl Arguments for SettingsAction {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "reset", "on_busy queue", "on_busy steer"];

    fn read(text: &str) -> Result<Self, Misuse> {
        match text.split_once([' ', '=']) {
            None if text.is_empty() => Ok(Self::Show),
            None if text.eq_ignore_ascii_case("reset") => Ok(Self::Reset),
            Some((key, value)) if ["on_busy", "on-busy", "busy"].contains(&key.to_lowercase().as_str()) => {
                choice(value.trim_start_matches([' ', '='])).map(Self::OnBusy)
            }
            _ => Err(Misuse::Usage),
        }
    }

    fn spell(&self) -> String {
        match self {
            Self::Show => String::new(),
            Self::Reset => "reset".into(),
            Self::OnBusy(choice) => format!("on_busy {}", choice.name()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum TasksAction {
    List,
    Stop(TaskId),
    StopAll,
    /// `stop` with no number, which is clear only while one task runs.
    StopTheOnly,
}

impl Arguments for TasksAction {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "stop", "stop 1", "stop all"];

    fn unused<'t>(&self, text: &'t str) -> &'t str {
        if *self == Self::List && !text.eq_ignore_ascii_case("list") { text } else { "" }
    }

    fn read(text: &str) -> Result<Self, Misuse> {
        let (verb, which) = first_word(text);
        Ok(match listed_number(which) {
            _ if !["stop", "cancel"].contains(&verb.to_lowercase().as_str()) => Self::List,
            Some(number) => Self::Stop(number),
            None if which.eq_ignore_ascii_case("all") => Self::StopAll,
            None if which.is_empty() => Self::StopTheOnly,
            None => Self::List,
        })
    }

    fn spell(&self) -> String {
        match self {
            Self::List => String::new(),
            Self::Stop(number) => format!("stop {number}"),
            Self::StopAll => "stop all".into(),
            Self::StopTheOnly => "stop".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ScheduleAction {
    List,
    Cancel(Option<ScheduleId>),
    RunNow(ScheduleId),
    /// The time and then the message. Reading the time takes the chat's clock.
    Add(String),
}

impl Arguments for ScheduleAction {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "in 1m TEXT", "in 20s TEXT", "cancel 1", "run 1"];

    fn unused<'t>(&self, text: &'t str) -> &'t str {
        if *self == Self::List { first_word(text).1 } else { "" }
    }

    fn read(text: &str) -> Result<Self, Misuse> {
        let (verb, which) = first_word(text);
        Ok(match verb.to_lowercase().as_str() {
            "" | "list" => Self::List,
            "cancel" | "delete" | "remove" | "stop" => Self::Cancel(listed_number(which)),
            "run" if let Some(number) = listed_number(which) => Self::RunNow(number),
            _ => Self::Add(text.into()),
        })
    }

    fn spell(&self) -> String {
        match self {
            Self::List => String::new(),
            Self::Cancel(number) => format!("cancel {}", Numbered(*number).spell()),
            Self::RunNow(number) => format!("run {number}"),
            Self::Add(text) => text.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum PairAction {
    List,
    /// `whom` is a code, or for a revocation an id.
    Decide {
        decision: Decision,
        whom: String,
    },
}

impl Arguments for PairAction {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["", "CODE", "deny CODE", "revoke 7"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let (verb, rest) = first_word(text);
        let (decision, whom) = match verb.to_lowercase().as_str() {
            "" | "list" => return Ok(Self::List),
            "approve" => (Decision::Approve, rest),
            "deny" => (Decision::Deny, rest),
            "revoke" => (Decision::Revoke, rest),
            _ => (Decision::Approve, text),
        };
        Ok(Self::Decide { decision, whom: whom.into() })
    }

    fn spell(&self) -> String {
        match self {
            Self::List => String::new(),
            Self::Decide { decision: Decision::Approve, whom } if Self::read(whom).as_ref() == Ok(self) => whom.clone(),
            Self::Decide { decision: Decision::Approve, whom } => format!("approve {whom}"),
            Self::Decide { decision: Decision::Deny, whom } => format!("deny {whom}"),
            Self::Decide { decision: Decision::Revoke, whom } => format!("revoke {whom}"),
        }
    }
}
