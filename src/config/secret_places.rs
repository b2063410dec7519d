//! Finds the places in a config's text that can hold a secret. In doubt, a place counts.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::secrets::names_a_secret;
use crate::model::Secrets;

/// A word in a URL's path of this many letters and digits may be a token.
const SHORTEST_TOKEN: usize = 20;

/// In order, and with no overlap. It also finds them in comments, in command lines and in a file that does not parse.
pub(super) fn find(text: &str, known: &Secrets) -> Vec<Range<usize>> {
    let known = known.iter().flat_map(|secret| text.match_indices(secret).map(|(at, _)| at..at + secret.len()));
    let mut found: Vec<_> =
        known.chain(variables(text)).chain(assignments(text)).chain(credentials(text)).chain(in_urls(text)).collect();
    found.retain(|range| !is_harmless(&text[range.clone()]));
    found.sort_by_key(|range| range.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
        overlaps
    });
    found
}

/// Nothing, a switch, a small number, or a `${NAME}`.
fn is_harmless(value: &str) -> bool {
    let name = value.strip_prefix("${").and_then(|name| name.strip_suffix('}'));
    ["", "true", "false"].contains(&value)
        || value.parse::<u8>().is_ok()
        || name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// Where `part`, which is a slice of `text`, lies in it.
fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn opening_quote(value: &str) -> Option<&'static str> {
    ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| value.starts_with(quote))
}

/// Every value under an `env`, since only the agent knows what its variables mean.
fn variables(text: &str) -> Vec<Range<usize>> {
    let body = text.trim_start_matches('\u{feff}');
    let (document, _) = DeTable::parse_recoverable(body);
    let (mut tables, mut found) = (vec![(document.get_ref(), false)], Vec::new());
    while let Some((table, in_env)) = tables.pop() {
        for (key, value) in table {
            match value.get_ref() {
                DeValue::Table(inner) => tables.push((inner, in_env || key.get_ref().eq_ignore_ascii_case("env"))),
                _ if in_env || names_a_secret(key.get_ref()) => found.extend(body.get(value.span()).map(|value| {
                    let quote = opening_quote(value).unwrap_or_default();
                    let value = &value[quote.len()..];
                    place(text, value.strip_suffix(quote).unwrap_or(value))
                })),
                _ => {}
            }
        }
    }
    found
}

/// `token = …`, `NAME=…` and `"--token", "…"`
fn assignments(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(['=', ',']).filter_map(|(at, sign)| {
        let before = text[..at].trim_end_matches([' ', '\t', '"', '\'']);
        let name = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next()?;
        let is_a_variable = name.starts_with(|c: char| c.is_ascii_uppercase()) && name == name.to_uppercase();
        if !(names_a_secret(name) || is_a_variable) || sign == "," && !name.starts_with("--") {
            return None;
        }
        let value =
            text[at + 1..].trim_start_matches(|c: char| c == ' ' || c == '\t' || sign == "," && c.is_whitespace());
        let quote = opening_quote(value);
        let value = &value[quote.map_or(0, str::len)..];
        let length = match quote {
            Some(quote) if quote.len() > 1 => value.find(quote),
            Some(quote) => value.find(|c| quote.contains(c) || c == '\r' || c == '\n'),
            None => value.find(|c: char| c.is_whitespace() || "\"'&,".contains(c)),
        };
        Some(place(text, &value[..length.unwrap_or(value.len())]))
    })
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || "\"'\\".contains(c)).next().unwrap_or_default()
}

/// In a header: `Bearer …`, `Basic …` and `X-Api-Key: …`
fn credentials(text: &str) -> Vec<Range<usize>> {
    let after = |(at, mark): (usize, &str)| place(text, first_word(&text[at + mark.len()..]));
    let lower = text.to_ascii_lowercase();
    let schemes = lower.match_indices("bearer ").chain(text.match_indices("Basic ")).map(after);
    let named = text.match_indices(": ").filter(|(at, _)| {
        let name = text[..*at].rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '-').next().unwrap_or_default();
        name.contains('-') && names_a_secret(name)
    });
    schemes.chain(named.map(after)).collect()
}

/// A URL's user and password, its query, and each long word of its path.
fn in_urls(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").flat_map(|(at, _)| {
        let url = first_word(&text[at + 3..]);
        let (url, query) = url.split_once('?').map_or((url, None), |(url, query)| (url, Some(query)));
        let (user, rest) = url.rsplit_once('@').map_or((None, url), |(user, rest)| (Some(user), rest));
        let may_be_a_token = |word: &&str| word.len() >= SHORTEST_TOKEN && word.contains(|c: char| c.is_ascii_digit());
        let words = rest.split('/').skip(1).filter(may_be_a_token);
        user.into_iter().chain(words).chain(query).map(|part| place(text, part))
    })
}
