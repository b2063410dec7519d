//! The language in which to speak, and the helpers that all sentences share.

use jiff::SignedDuration;

use crate::model::{Actor, Language, Moment, TaskId, shown_name, snippet};

/// Formats the sentence in the language of `$words`.
macro_rules! tr {
    ($words:expr, $english:literal, $chinese:literal) => {
        match $words.language {
            $crate::model::Language::English => $words.sentence($english, format_args!($english)),
            $crate::model::Language::Chinese => $words.sentence($chinese, format_args!($chinese)),
        }
    };
}

pub(super) use tr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Words {
    pub language: Language,
    /// What the reader types before a command's name.
    pub prefix: char,
    /// The background task in whose name it speaks.
    pub(super) task: Option<TaskId>,
}

impl Default for Words {
    fn default() -> Self {
        Self::new(Language::default())
    }
}

impl Words {
    pub fn new(language: Language) -> Self {
        Self { language, prefix: '/', task: None }
    }

    pub(super) fn sentence(self, template: &str, filled: std::fmt::Arguments<'_>) -> String {
        if self.prefix == '/' {
            filled.to_string()
        } else {
            super::spelling::with_prefix(self.prefix, template, filled)
        }
    }

    /// What goes before a command that a sentence names. Without it, a task's command would act on its chat.
    pub(super) fn command_prefix(self) -> String {
        self.task.map(|task| format!("{}for #{task} ", self.prefix)).unwrap_or_default()
    }

    pub(super) fn moment(self, Moment { clock, wait }: &Moment) -> String {
        let wait = self.duration(*wait);
        tr!(self, "{clock}, in {wait}", "{clock}（{wait}后）")
    }

    pub(super) fn duration(self, duration: SignedDuration) -> String {
        let seconds = duration.as_secs().max(0);
        let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
        match seconds {
            ..60 => tr!(self, "{seconds} s", "{seconds} 秒"),
            60..7200 => tr!(self, "{minutes} min", "{minutes} 分钟"),
            7200..172_800 => tr!(self, "{hours} h", "{hours} 小时"),
            _ => tr!(self, "{days} days", "{days} 天"),
        }
    }
}

pub fn escape_markdown(text: &str) -> String {
    // A closing bracket needs no escape, and with one, `\[a\]` would be a formula.
    text.chars().flat_map(|c| "\\`*_[<>~|#&$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// One line for each of `texts`, up to a screenful.
pub(super) fn bullets(texts: &[String]) -> String {
    const SHOWN: usize = 15;
    let more = (texts.len() > SHOWN).then(|| format!("\n• … +{}", texts.len() - SHOWN));
    texts.iter().take(SHOWN).map(|text| format!("\n• {}", snippet(text, 80))).chain(more).collect()
}

pub(super) fn plural(count: impl TryInto<u64>) -> &'static str {
    if count.try_into().is_ok_and(|count| count == 1) { "" } else { "s" }
}

/// Joins the sentences that apply.
pub(super) fn join<const N: usize>(separator: &str, sentences: [Option<String>; N]) -> String {
    sentences.into_iter().flatten().collect::<Vec<_>>().join(separator)
}

/// A fence that nothing in `code` can close.
pub(super) fn fenced(language: &str, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}

pub(super) fn name_of(actor: &Actor) -> String {
    match actor.principal() {
        Actor::Person { name, .. } => shown_name(name),
        Actor::Page => "web".into(),
        _ => "API".into(),
    }
}

/// With the id, since names are people's own choice.
pub fn speaker(actor: &Actor) -> String {
    match actor {
        Actor::Person { id, name } if name.is_empty() => id.clone(),
        Actor::Person { id, name } => format!("{}, id {id}", shown_name(&name.replace(['[', ']'], " "))),
        Actor::Operator | Actor::Unrecorded => "the API".into(),
        Actor::Page => "the web page".into(),
        Actor::Agent(principal) => format!("the agent of {}", speaker(principal)),
    }
}
