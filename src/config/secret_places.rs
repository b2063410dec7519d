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

/// With `loosely`, spaces and quotes may lie between the name and `at`.
fn name_before(text: &str, at: usize, loosely: bool) -> &str {
    let before = text[..at].trim_end_matches(|c| loosely && " \t\"'\\".contains(c));
    before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next().unwrap_or_default()
}

fn is_a_variables_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase()) && name == name.to_uppercase()
}

/// `token = …`, `NAME=…` and `"--token", "…"`
fn assignments(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(['=', ',']).filter_map(|(at, sign)| {
        let name = name_before(text, at, true);
        if !(names_a_secret(name) || is_a_variables_name(name)) || sign == "," && !name.starts_with("--") {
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

/// In a header, in JSON or in a line for a shell: `Bearer …`, `Cookie: …`, `"NAME": "…"` and `--token …`
fn credentials(text: &str) -> Vec<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let schemes = lower.match_indices("bearer ").chain(text.match_indices("Basic "));
    let after_schemes = schemes.map(|(at, scheme)| first_word(&text[at + scheme.len()..]));
    let named = text.match_indices([':', ' ']).filter_map(|(at, sign)| {
        let (name, value) = (name_before(text, at, sign == ":"), text[at + 1..].trim_start_matches(' '));
        let quoted = value.trim_start_matches('\\').strip_prefix(['"', '\'']);
        let is_secret = match sign {
            ":" => names_a_secret(name) || is_a_variables_name(name) && quoted.is_some(),
            _ => names_a_secret(name) && name.starts_with("--"),
        };
        let value = is_secret.then_some(quoted.unwrap_or(value))?;
        if sign == " " { Some(first_word(value)) } else { value.split(['"', '\'', '\\', '\r', '\n']).next() }
    });
    after_schemes.chain(named).map(|value| place(text, value)).collect()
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
