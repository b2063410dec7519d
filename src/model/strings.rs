//! Cutting and comparing text.

/// The first `chars` characters of `text`, with an ellipsis if there were more.
pub fn clip(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// At most the last `bytes` of `text`, from the start of a line if there is one.
pub fn last_lines(text: &str, bytes: usize) -> &str {
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..];
    end.split_once('\n')
        .filter(|(_, rest)| end.len() < text.len() && !rest.trim().is_empty())
        .map_or(end, |(_, rest)| rest)
}

/// The start of `text` on one line.
pub fn snippet(text: &str, chars: usize) -> String {
    clip(&text.split_whitespace().take(chars).collect::<Vec<_>>().join(" "), chars)
}

/// A name that someone chose, on one line, and unable to turn the text after it around.
pub fn shown_name(name: &str) -> String {
    snippet(&name.replace(|c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), ""), 64)
}

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = clip(&typed.to_lowercase(), 64);
    let score = |candidate: &str| {
        strsim::jaro_winkler(&typed, candidate) + strsim::normalized_damerau_levenshtein(&typed, candidate)
    };
    candidates
        .into_iter()
        .map(|candidate| (score(candidate), candidate))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|best| best.1)
}

/// For a command that a person is shown: quoted only where a shell needs that.
pub fn shell_word(word: &str) -> String {
    match word.chars().all(|c| c.is_alphanumeric() || "/_-.:".contains(c)) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// One cell. A spreadsheet would run a text that begins like a formula.
pub fn csv_text(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{200e}' | '\u{200f}'))
}

pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// A code as `random_code` made it, from how it was typed.
pub fn typed_code(typed: &str) -> String {
    typed.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_uppercase()
}

/// Without the quotes that people put around a name or a path.
pub fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\'', '`', '“', '”'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_on_character_boundaries() {
        for lead in ["a", "ab", "abc"] {
            let cut = snippet(&format!("{lead}{}", "行🧵".repeat(250)), 80);
            assert_eq!((cut.chars().count(), cut.chars().last()), (81, Some('…')));
        }
    }
}
