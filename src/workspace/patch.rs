//! Cuts git's patch into files, and a file's hunks into pages that a phone can show.

use crate::model::clip;

const HEADER: &str = "diff --git ";
/// A page stays one message on every platform.
const PAGE_CHARS: usize = 2500;
const PAGE_LINES: usize = 60;
/// A longer line, such as that of a minified file, is cut.
const LINE_CHARS: usize = 1000;

pub struct File<'a> {
    pub path: &'a str,
    /// All after its first line.
    text: &'a str,
}

pub fn files(patch: &str) -> Vec<File<'_>> {
    let all = patch.strip_prefix(HEADER).into_iter().flat_map(|rest| rest.split("\ndiff --git "));
    all.map(|file| {
        let (names, text) = file.split_once('\n').unwrap_or((file, ""));
        let renamed = text.lines().take(5).find_map(|line| line.strip_prefix("rename to "));
        // Otherwise the line names its file twice, which tells the name from spaces in it.
        let second = || names.get(names.len() / 2 + 1..).unwrap_or(names).trim_matches('"').strip_prefix("b/");
        File { path: renamed.or_else(second).unwrap_or(names), text }
    })
    .collect()
}

impl File<'_> {
    /// What git says of the file, and its hunks.
    pub fn head_and_hunks(&self) -> (&str, &str) {
        self.text.find("\n@@").map_or((self.text, ""), |at| (&self.text[..at], &self.text[at + 1..]))
    }

    /// There is always one. A file with no hunks shows what git says of it.
    pub fn pages(&self) -> Vec<String> {
        let hunks = match self.head_and_hunks() {
            (head, "") => head,
            (_, hunks) => hunks,
        };
        let (mut pages, mut lines, mut chars) = (vec![String::new()], 0, 0);
        for line in hunks.lines().filter(|line| !line.starts_with("index ")).map(|line| clip(line, LINE_CHARS)) {
            let length = line.chars().count() + 1;
            if lines == PAGE_LINES || chars + length > PAGE_CHARS {
                pages.push(String::new());
                (lines, chars) = (0, 0);
            }
            (lines, chars) = (lines + 1, chars + length);
            pages.last_mut().into_iter().for_each(|page| page.extend([&line, "\n"]));
        }
        pages
    }
}
