//! Writes blocks as Markdown again, for platforms that read it. Only what is written here can be markup there.

use super::blocks::{Block, Kind, Line, Span};

/// Invisible, and enough to keep a platform from reading the text around it as one token.
pub(crate) const BREAK: char = '\u{200b}';

pub(crate) struct Dialect {
    /// Makes prose mean only itself.
    pub escape: fn(&str) -> String,
    /// Disarms what might act even inside code. It only puts breaks in, each after an ASCII character.
    pub defuse: fn(&str) -> String,
    pub line_break: &'static str,
}

impl Dialect {
    pub fn write(&self, blocks: &[Block]) -> String {
        let mut text = String::new();
        for (index, block) in blocks.iter().enumerate() {
            if let Some(before) = index.checked_sub(1).map(|index| &blocks[index]) {
                let run_on = block.tight && block.kind == Kind::Prose && before.kind == Kind::Prose;
                text += if run_on { self.line_break } else { "\n\n" };
            }
            let prose = |lead| block.lines.iter().map(|line| format!("{lead}{}", self.line(line))).collect::<Vec<_>>();
            text += &match &block.kind {
                Kind::Prose => prose("").join(self.line_break),
                Kind::Quote => prose("> ").join(self.line_break),
                Kind::Code(language) => {
                    // A longer fence would do in CommonMark, but what follows a fence that ends early is live.
                    let code =
                        super::blocks::lines(block, |span| span.text.replace("```", &format!("``{BREAK}`{BREAK}")));
                    format!("```{language}\n{}\n```", (self.defuse)(&code))
                }
            };
        }
        // A control character takes seven bytes in JSON within JSON.
        text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
    }

    fn line(&self, line: &Line) -> String {
        let text: String = line.iter().map(|span| self.span(span)).collect();
        // Leading spaces would be dropped, or begin a code block.
        let words = text.trim_start_matches([' ', '\t']);
        "\u{a0}".repeat(text.len() - words.len()) + words
    }

    fn span(&self, Span { text, style }: &Span) -> String {
        let words = text.trim();
        let Some((before, after)) = text.split_once(words).filter(|_| !words.is_empty()) else { return text.clone() };
        let mut markup = match &style.link {
            Some(url) => format!("[{}]({})", (self.escape)(words), self.address(url)),
            None if style.code && !words.contains('`') => format!("`{}`", (self.defuse)(words)),
            // Code with a backtick is written as prose, so its end could spell a mention with the next span.
            None if style.code => format!("{}{BREAK}", (self.escape)(words)),
            None => (self.escape)(words),
        };
        let marks = [(style.struck, "~~"), (style.italic, "*"), (style.bold, "**")];
        for (_, mark) in marks.iter().filter(|(set, _)| *set) {
            // A mark between punctuation and a letter is none, as in `**注意：**请看`.
            let pad = |edge: Option<char>| if edge.is_some_and(char::is_alphanumeric) { "" } else { "\u{200b}" };
            markup = format!("{mark}{}{markup}{}{mark}", pad(markup.chars().next()), pad(markup.chars().last()));
        }
        // Or a `!` before a link would make it an image, and two code spans would run together.
        let guard = if style.link.is_some() || style.code { "\u{200b}" } else { "" };
        format!("{before}{guard}{markup}{after}")
    }

    /// A break would spoil the link, so the character before each break is percent-encoded instead.
    fn address(&self, url: &str) -> String {
        // A `]` in the label can end the link early. The address is then read as prose, where `![` begins a picture.
        let defused = (self.defuse)(&url.replace("![", "!%5B"));
        let (mut address, mut chars) = (String::with_capacity(url.len()), defused.chars().peekable());
        while let Some(c) = chars.next() {
            if chars.next_if_eq(&BREAK).is_some() || matches!(c, '(' | ')' | '<' | '>' | '"' | '`' | '\\' | '\0'..=' ')
            {
                address += &format!("%{:02X}", u32::from(c));
            } else {
                address.push(c);
            }
        }
        // A `%` can end a word, and so make a mention of what stands before it.
        if address == url { address } else { self.address(&address) }
    }
}

/// Puts a break after each character at which, as `acts` tells from the rest of the text, something active begins.
pub(crate) fn broken_where(text: &str, acts: impl Fn(&str) -> bool) -> String {
    text.char_indices().flat_map(|(at, c)| [c].into_iter().chain(acts(&text[at..]).then_some(BREAK))).collect()
}

/// Puts a backslash before each of `marks`, and before what would begin a heading, a list or a quote.
pub(crate) fn backslashed(text: &str, marks: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for word in text.split_inclusive(char::is_whitespace) {
        // A backslash would become a part of the address.
        let is_address = (word.starts_with("https://") || word.starts_with("http://"))
            && !word.contains(|c| "<>[]*`|\\".contains(c));
        let begins_block = word.starts_with(['#', '>']) || word.starts_with("-#") || word.trim_end() == "-";
        for (at, c) in word.char_indices() {
            escaped.extend((!is_address && marks.contains(c) || at == 0 && begins_block).then_some('\\'));
            escaped.push(c);
        }
    }
    escaped
}

/// Makes prose mean only itself in a Markdown that has no escapes.
pub(crate) fn without_escapes(text: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end();
        let emphatic = bare.len() > 2 && (bare.contains('*') || bare.starts_with('_') || bare.contains("__"));
        if emphatic && !bare.contains('`') { format!("`{bare}`{}", &word[bare.len()..]) } else { inert(word) }
    };
    text.split_inclusive(char::is_whitespace).map(word).collect()
}

/// `word` with nothing that could make a link, a tag or code. Only a backtick has to change its looks for that.
fn inert(word: &str) -> String {
    let acts = |rest: &str| match rest.as_bytes() {
        // These make no link, and a break would spoil an address such as `/[id]/page` or `?ids[]=3`.
        [b']', b'/' | b'=', ..] => false,
        // In a link's label, `![` would take the link's end and load its address as a picture.
        [b'<' | b'\\' | b']' | b'~', ..] | [b'!', b'[', ..] => true,
        _ => false,
    };
    broken_where(word, acts).replace('`', "ˋ")
}
