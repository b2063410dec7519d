//! When a schedule runs, as people write it.

use croner::Cron;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::{Deserialize, Serialize};

use super::strings::{first_word, unquoted};

/// As in `1 hour and 30 minutes`.
const LONGEST_SPAN: usize = 5;
const CRON_FIELDS: usize = 5;
/// After a time of day, these would change its meaning.
const QUALIFIERS: &str =
    "am pm utc gmt cet cest bst est edt cst cdt mst mdt pst pdt ist jst africa america asia europe";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct When {
    pub next: Timestamp,
    /// If it repeats: a cron line, and how that was typed.
    pub repeats: Option<(String, String)>,
}

/// The first `count` words in lower case, and the rest as it is.
fn split(text: &str, count: usize) -> (String, &str) {
    let (mut words, mut rest) = (Vec::new(), text);
    for _ in 0..count {
        let (word, after) = first_word(rest);
        words.push(unquoted(word).to_lowercase());
        rest = after;
    }
    (words.join(" ").trim_end().into(), rest)
}

impl When {
    /// The time at the start of `text`, and what follows it.
    pub fn parse<'a>(text: &'a str, now: Timestamp, zone: &TimeZone) -> Option<(Self, &'a str)> {
        let (word, rest) = split(text.trim(), 1);
        let (cron, typed, rest) = match word.as_str() {
            "in" => {
                let mut readings = (1..=LONGEST_SPAN).rev().map(|words| split(rest, words));
                let (span, rest) = readings.find_map(|(span, rest)| {
                    Some((span.replace(" and ", " ").trim_end_matches([',', ':']).parse::<Span>().ok()?, rest))
                })?;
                let next = now.to_zoned_datetime(zone.clone()).checked_add(span).ok()?.timestamp();
                return (next > now).then_some((Self { next, repeats: None }, rest));
            }
            "daily" => {
                let (time, rest) = Some(split(rest, 1))
                    .map(|(word, after)| if word == "at" { split(after, 1) } else { (word, after) })?;
                let (hour, minute) = time
                    .trim_end_matches([',', ':'])
                    .split_once([':', '：'])
                    .filter(|(_, minute)| minute.len() == 2)?;
                let next = split(rest, 1).0.replace('.', "");
                if QUALIFIERS.split(' ').any(|word| next.split(['/', '+', '-', ',', ':']).next() == Some(word)) {
                    return None;
                }
                let (hour, minute) = (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok()?);
                (format!("{minute} {hour} * * *"), format!("daily {hour:02}:{minute:02}"), rest)
            }
            _ => {
                let (line, rest) = split(if word == "cron" { rest } else { text.trim() }, CRON_FIELDS);
                // A sixth field would shift the meaning of all five.
                let next = split(rest, 1).0;
                let sixth = !next.is_empty() && format!("{line} {next}").parse::<Cron>().is_ok();
                (!sixth && line.len() <= 200).then(|| (line.clone(), format!("cron {line}"), rest))?
            }
        };
        Self { next: now, repeats: Some((cron, typed)) }.after(now, zone).map(|when| (when, rest))
    }

    /// Its next run, however many it has missed.
    pub fn after(&self, now: Timestamp, zone: &TimeZone) -> Option<Self> {
        let cron: Cron = self.repeats.as_ref()?.0.parse().ok()?;
        let whole_second = Timestamp::from_second(now.as_second()).ok()?.to_zoned_datetime(zone.clone());
        // In the hour that the clocks repeat, the next match by the clock can lie in the past.
        let next = cron.iter_after(whole_second).map(|time| time.timestamp()).take(200).find(|time| *time > now)?;
        Some(Self { next, repeats: self.repeats.clone() })
    }
}
