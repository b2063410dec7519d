//! The language in which to speak, and the helpers that all sentences share.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::model::{Language, snippet};

/// Formats the sentence in the language of `$words`.
macro_rules! tr {
    ($words:expr, $english:literal, $chinese:literal) => {
        match $words.language {
            $crate::model::Language::English => format!($english),
            $crate::model::Language::Chinese => format!($chinese),
        }
    };
}

pub(super) use tr;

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
    text.chars().flat_map(|c| "\\`*_[]<>~|#&".contains(c).then_some('\\').into_iter().chain([c])).collect()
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
