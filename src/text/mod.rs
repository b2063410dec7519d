//! Every sentence that a person reads in a chat.
//!
//! Each is one call of `tr!`, which takes English and Simplified Chinese together, so neither can be left out.

/// Formats the sentence in the language of `$words`.
macro_rules! tr {
    ($words:expr, $english:literal, $chinese:literal) => {
        match $words.language {
            $crate::text::Language::English => format!($english),
            $crate::text::Language::Chinese => format!($chinese),
        }
    };
}

mod admin;
mod background;
mod files;
pub mod for_model;
mod handoff;
mod help;
mod queue;
mod requests;
mod sessions;
mod settings;
mod status;
mod turns;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

pub use self::requests::Closure;
pub use self::status::Status;
use crate::model::{Language, snippet};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Words {
    pub language: Language,
}

impl Words {
    /// A time to come, by the clock and from now.
    pub fn moment(self, time: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
        let clock = time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M %Z").to_string();
        let wait = self.duration(time.duration_since(now));
        tr!(self, "{clock}, in {wait}", "{clock}（{wait}后）")
    }

    fn duration(self, duration: SignedDuration) -> String {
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
    text.chars().flat_map(|c| "\\`*_[]<>~|#&".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// One line for each of `texts`, up to a screenful.
fn bullets(texts: &[String]) -> String {
    const SHOWN: usize = 15;
    let more = (texts.len() > SHOWN).then(|| format!("\n• … +{}", texts.len() - SHOWN));
    texts.iter().take(SHOWN).map(|text| format!("\n• {}", snippet(text, 80))).chain(more).collect()
}

fn plural(count: impl TryInto<u64>) -> &'static str {
    if count.try_into().is_ok_and(|count| count == 1) { "" } else { "s" }
}

/// Joins the sentences that apply.
fn join<const N: usize>(separator: &str, sentences: [Option<String>; N]) -> String {
    sentences.into_iter().flatten().collect::<Vec<_>>().join(separator)
}
