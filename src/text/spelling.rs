//! Spells the commands in a sentence for a platform whose users cannot type a slash.

use std::fmt::{self, Write};

use crate::model::CommandName;

/// Only the template's own words change. What fills it may be a path, or a command that is up for approval.
pub(super) fn with_prefix(prefix: char, template: &str, filled: fmt::Arguments<'_>) -> String {
    let mut speller = Speller { prefix, template, text: String::new() };
    let _ = speller.write_fmt(filled);
    speller.text
}

struct Speller<'a> {
    prefix: char,
    template: &'a str,
    text: String,
}

/// Formatting hands over the template's words and the values in separate pieces.
impl Write for Speller<'_> {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        if !self.template.contains(piece) {
            return self.text.write_str(piece);
        }
        for (at, c) in piece.char_indices() {
            let begins_word =
                !self.text.ends_with(|before: char| before.is_ascii_alphanumeric() || "/.:~)".contains(before));
            let is_prefix = c == '/' && begins_word && self.names_command(&piece[at..]);
            self.text.push(if is_prefix { self.prefix } else { c });
        }
        Ok(())
    }
}

impl Speller<'_> {
    /// `rest` begins with a slash, and may end where a value follows.
    fn names_command(&self, rest: &str) -> bool {
        match rest.trim_start_matches('/') {
            "" => self.template.contains("/{name}") || self.template.contains("/{nearest}"),
            words => words.split(|c: char| !c.is_ascii_lowercase()).next().and_then(CommandName::spelled).is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::model::{CommandNotice, Language, with_slash};
    use crate::text::Words;
    use crate::text::words::tr;

    #[test]
    fn commands_change_and_values_do_not() {
        let (words, path) = (Words { prefix: '!', ..Words::default() }, "rm -r /run /new");
        assert_eq!(
            tr!(words, "Run {path}? /deny, or 1/2 of /etc", "{path}"),
            "Run rm -r /run /new? !deny, or 1/2 of /etc"
        );
        for language in [Language::English, Language::Chinese] {
            let help = Words { language, ..words }.notice(&CommandNotice::Help { provider: "claude".into() }.into());
            assert!(help.contains("\n!stop – ") && help.contains("!!new") && !help.contains('/'), "{help}");
        }
    }

    #[test]
    fn what_is_typed_with_the_prefix_is_read_as_with_a_slash() {
        let cases = [
            (" !New ", Some("/New")),
            ("！queue say !x", Some("/queue say !x")),
            ("!for #3 !stop", Some("/for #3 /stop")),
            ("!!new", Some("!new")),
            ("!!! it is down", None),
            ("!= is the operator", None),
            ("! new", None),
            ("![a](b)", None),
        ];
        for (typed, read) in cases {
            assert_eq!((with_slash(typed, '!').as_deref(), with_slash(typed, '/')), (read, None), "{typed}");
        }
    }
}
