//! When a schedule runs, as people write it.

use croner::Cron;
use jiff::civil::{Date, Time};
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

/// `15:00`, `8am` or `8:30 pm`, perhaps after "at", and what follows it.
fn time_of_day(text: &str) -> Option<(Time, &str)> {
    let (word, rest) =
        Some(split(text, 1)).map(|(word, after)| if word == "at" { split(after, 1) } else { (word, after) })?;
    let tidy = |word: &str| word.trim_end_matches([',', ':']).replace('.', "");
    let (word, rest) = match split(rest, 1) {
        (half, after) if ["am", "pm"].contains(&tidy(&half).as_str()) => (word + &tidy(&half), after),
        _ => (word.trim_end_matches([',', ':']).into(), rest),
    };
    let half = ["am", "pm"].iter().position(|half| word.ends_with(half));
    let clock = half.map_or(&*word, |_| &word[..word.len() - 2]);
    let (hour, minute) =
        clock.split_once([':', '：']).or(half.map(|_| (clock, "00"))).filter(|(_, minute)| minute.len() == 2)?;
    let hour = match (hour.parse::<i8>().ok()?, half) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(half)) => hour % 12 + 12 * half as i8,
        _ => return None,
    };
    let next = tidy(&split(rest, 1).0);
    let qualified = QUALIFIERS.split(' ').any(|word| next.split(['/', '+', '-', ',', ':']).next() == Some(word));
    Some((Time::new(hour, minute.parse().ok()?, 0, 0).ok().filter(|_| !qualified)?, rest))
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
            "at" | "today" | "tomorrow" => {
                let ((time, rest), today) = (time_of_day(rest)?, now.to_zoned_datetime(zone.clone()).date());
                let on = |day: Date| Some(day.to_datetime(time).to_zoned_datetime(zone.clone()).ok()?.timestamp());
                let days = [(word != "tomorrow").then_some(today), today.tomorrow().ok().filter(|_| word != "today")];
                let next = days.into_iter().flatten().filter_map(on).find(|next| *next > now)?;
                return Some((Self { next, repeats: None }, rest));
            }
            "daily" | "weekdays" => {
                let ((time, rest), days) = (time_of_day(rest)?, if word == "daily" { "*" } else { "1-5" });
                let (hour, minute) = (time.hour(), time.minute());
                (format!("{minute} {hour} * * {days}"), format!("{word} {hour:02}:{minute:02}"), rest)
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
