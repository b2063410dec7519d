//! Takes the reasoning off the start of a reply, where some servers leave it in tags.

const TAGS: [(&str, &str); 4] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<thought>", "</thought>"), ("[THINK]", "[/THINK]")];

/// A reply that grows.
#[derive(Default)]
pub struct Reply {
    text: String,
    /// Where the answer begins, once that is known.
    answer_at: Option<usize>,
    /// Where its first word begins, as far as is known.
    start: usize,
    /// How much of the text has been searched for the closing tag, or shown.
    done: usize,
}

impl Reply {
    /// Returns what that adds to the answer.
    pub fn push(&mut self, piece: &str) -> &str {
        self.text += piece;
        if self.answer_at.is_none() {
            self.answer_at = self.find_answer();
            self.done = self.answer_at.unwrap_or(self.text.len());
        }
        &self.text[std::mem::replace(&mut self.done, self.text.len())..]
    }

    fn find_answer(&mut self) -> Option<usize> {
        self.start = self.text.len() - self.text[self.start..].trim_start().len();
        let words = &self.text[self.start..];
        let Some((open, close)) = TAGS.iter().find(|(open, _)| words.starts_with(open)) else {
            return (!TAGS.iter().any(|(open, _)| open.starts_with(words))).then_some(0);
        };
        let inside = self.start + open.len();
        let from = self.text.floor_char_boundary(self.done.saturating_sub(close.len())).max(inside);
        let end = from + self.text[from..].find(close)?;
        // As in "<think> and </think> are tags".
        Some(if ["and", "or", "和"].contains(&self.text[inside..end].trim()) { 0 } else { end + close.len() })
    }

    /// With its reasoning.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A tag that a whole reply never closes is what the reply talks about. In a cut one it is reasoning.
    pub fn answer(&self, is_whole: bool) -> &str {
        match self.answer_at {
            // Some chat templates put the opening tag into the prompt.
            Some(0) => match self.text.split_once("\n</think>\n\n") {
                Some((before, answer)) if !before.contains("<think>") && !before.contains("```") => answer,
                _ => &self.text,
            },
            Some(at) => self.text[at..].trim_start(),
            None if is_whole => &self.text,
            None => "",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Reply;

    #[test]
    fn the_answer_is_the_same_wherever_the_chunks_are_cut() {
        for (reply, answer) in [
            ("<think>Let me 想.</think>\n\nYes.", "Yes."),
            ("\n<think>\n\n</think>Use <think>x</think> tags.", "Use <think>x</think> tags."),
            ("<think> is a tag.", "<think> is a tag."),
            ("<think> and </think> are tags.", "<think> and </think> are tags."),
            ("<th", "<th"),
            ("<table>", "<table>"),
        ] {
            for size in 1..reply.len() {
                let (mut read, characters) = (Reply::default(), reply.chars().collect::<Vec<_>>());
                let shown: String =
                    characters.chunks(size).map(|piece| read.push(&String::from_iter(piece)).to_owned()).collect();
                assert_eq!(read.answer(true), answer);
                assert!(shown.is_empty() || shown.trim_start() == answer, "{shown}");
            }
        }
    }
}
