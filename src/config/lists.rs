//! Takes items out of the config's lists by their places in the text, so that no other byte changes.

use std::ops::Range;

use toml::de::DeTable;

/// `text` without the items that are `unwanted`, in the lists `keys` of the table at `path`. `None` if it is no TOML.
pub fn without(text: &str, path: &[&str], keys: &[&str], unwanted: impl Fn(&str) -> bool) -> Option<String> {
    let (mark, body) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let document = DeTable::parse(body).ok()?;
    let mut table = document.get_ref();
    for name in path {
        table = table.iter().find(|(key, _)| key.get_ref().to_lowercase() == *name)?.1.get_ref().as_table()?;
    }
    let is_unwanted = |span: &Range<usize>| unwanted(body[span.clone()].trim_matches(['"', '\'', ' ']));
    let mut edits: Vec<(Range<usize>, &str)> = Vec::new();
    for (_, value) in
        table.iter().filter(|(key, _)| keys.iter().any(|wanted| key.get_ref().eq_ignore_ascii_case(wanted)))
    {
        let Some(items) = value.get_ref().as_array() else {
            edits.extend(Some(value.span()).filter(is_unwanted).map(|span| (span, "[]")));
            continue;
        };
        for item in items.iter().map(|item| item.span()).filter(is_unwanted) {
            edits.extend(comma_after(body, item.end).into_iter().chain([item]).map(|span| (span, "")));
        }
    }
    let mut edited = body.to_owned();
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    edits.into_iter().for_each(|(span, new)| edited.replace_range(span, new));
    Some(format!("{mark}{edited}"))
}

/// With one space after it. A list may end in a comma, so the last item needs none taken away.
fn comma_after(text: &str, from: usize) -> Option<Range<usize>> {
    let mut rest = text[from..].trim_start();
    while rest.starts_with('#') {
        rest = rest.split_once('\n')?.1.trim_start();
    }
    let after = rest.strip_prefix(", ").or(rest.strip_prefix(','))?;
    Some(text.len() - rest.len()..text.len() - after.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_item_and_its_comma_go() {
        let remove = |text: &str| without(text, &["t"], &["allow"], |item| item == "2").unwrap();
        assert_eq!(
            remove("\u{feff}[T]\r\nAllow = [1, '2', 3] # 2\r\nother = [2]"),
            "\u{feff}[T]\r\nAllow = [1, 3] # 2\r\nother = [2]"
        );
        assert_eq!(
            remove("[t]\nallow = [\n1, # one\n2 # two, too\n, 22, \"2\"]"),
            "[t]\nallow = [\n1, # one\n # two, too\n22, ]"
        );
        assert_eq!(remove("t.allow = 2 # alone"), "t.allow = [] # alone");
    }
}
