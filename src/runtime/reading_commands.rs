//! Which shell commands are known only to read. Under `read-only` no other runs, unless the kernel confines it.

use std::path::Path;

const HARMLESS: &str = "basename cat cd cmp cut df diff dirname du echo head jq ls nl pwd readlink \
                        realpath sleep stat tac tail tr true uname wc which whoami";
const GIT_READS: &str =
    "blame cat-file describe diff grep log ls-files ls-tree rev-list rev-parse shortlog show status";
const QUIET_REDIRECTIONS: [&str; 3] = ["2>/dev/null", "2>&1", ">/dev/null"];

#[derive(Default)]
struct Word {
    text: String,
    /// It begins with a wildcard, so a file's name could turn it into an option.
    is_wild: bool,
}

/// The commands of a list or a pipeline. `None` for any other syntax, which could hide a write.
fn split(line: &str) -> Option<Vec<Vec<Word>>> {
    let (mut commands, mut word, mut rest) = (vec![Vec::new()], None::<Word>, line.trim());
    loop {
        let ends_word = |rest: &&str| rest.is_empty() || rest.starts_with([' ', '|', ';', '&']);
        let redirected = QUIET_REDIRECTIONS.iter().find_map(|quiet| rest.strip_prefix(quiet).filter(ends_word));
        rest = redirected.filter(|_| word.is_none()).unwrap_or(rest);
        let mut chars = rest.chars();
        match chars.next() {
            end @ (None | Some(' ' | '|' | ';' | '&')) => {
                commands.last_mut()?.extend(word.take());
                match end {
                    None => return Some(commands),
                    Some(' ') => {}
                    Some('&') if chars.next() != Some('&') => return None,
                    Some(_) => commands.push(Vec::new()),
                }
            }
            Some(quote @ ('\'' | '"')) => {
                let (quoted, after) = chars.as_str().split_once(quote)?;
                if quote == '"' && (quoted.contains(['$', '`']) || quoted.ends_with('\\')) {
                    return None;
                }
                word.get_or_insert_default().text += quoted;
                chars = after.chars();
            }
            Some(c) if c.is_alphanumeric() || "-_./:,=+@%^~*?[]".contains(c) => {
                let word = word.get_or_insert_default();
                word.is_wild |= "*?[".contains(c) && (word.text.is_empty() || word.text.starts_with('-'));
                word.text.push(c);
            }
            Some(_) => return None,
        }
        rest = chars.as_str();
    }
}

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

fn command_only_reads(words: &[Word]) -> bool {
    let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    let without = |starts: &[&str]| {
        !words.iter().any(|word| word.is_wild || starts.iter().any(|start| word.text.starts_with(start)))
    };
    let without_letter =
        |letter| !texts.iter().any(|text| text.starts_with('-') && !text.starts_with("--") && text.contains(letter));
    match texts[..] {
        [] => true,
        [program, ..] if is_among(HARMLESS, program) => true,
        // Claude Code puts ugrep and bfs in the place of these two, which have more options.
        ["grep" | "egrep" | "fgrep", ..] => {
            let runs_or_writes = ["--filter", "--pager", "--view", "--save", "--query", "--config", "---"];
            !texts.iter().any(|text| runs_or_writes.iter().any(|start| text.starts_with(start))) && without_letter('Q')
        }
        ["find", ..] => without(&["-delete", "-rm", "-exec", "-ok", "-fprint", "-fls"]),
        ["rg", ..] => without(&["--pre", "--hostname-bin", "--search-zip"]) && without_letter('z'),
        ["sort", ..] => without(&["--o", "--co"]) && without_letter('o'),
        ["sed", "-n", lines, ref files @ ..] => {
            let is_range = |range: &str| range.chars().all(|c| c.is_ascii_digit() || c == ',');
            lines.strip_suffix('p').is_some_and(is_range)
                && without(&[])
                && !files.iter().any(|file| file.starts_with('-'))
        }
        ["git", "branch", ref options @ ..] => {
            options.iter().all(|option| is_among("-a -r -v -vv --show-current", option))
        }
        ["git", command, ..] => {
            is_among(GIT_READS, command) && without(&["--ou", "--op", "--ext"]) && without_letter('O')
        }
        _ => false,
    }
}

pub fn only_reads(line: &str) -> bool {
    split(line).is_some_and(|commands| commands.iter().all(|words| command_only_reads(words)))
}

/// Whether it also names nothing outside `workspace`, where a read has to be asked for.
pub fn only_reads_inside(line: &str, workspace: &Path) -> bool {
    let leaves = |path: &str| {
        path.starts_with('~')
            || path.split('/').any(|part| part == ".." || part.starts_with(".*") || part.starts_with(".?"))
            || path.starts_with('/') && !Path::new(path).starts_with(workspace)
    };
    let stays = |words: &Vec<Word>| {
        // Without a folder, `cd` goes home. A short option can have a path right behind it.
        let goes_home = words.first().is_some_and(|first| first.text == "cd")
            && (words.len() != 2 || words[1].text.starts_with('-'));
        let after_option = |text: &str| {
            text.starts_with('-') && leaves(text.trim_start_matches(|c: char| c == '-' || c.is_ascii_alphanumeric()))
        };
        !goes_home && !words.iter().flat_map(|word| word.text.split('=')).any(|text| leaves(text) || after_option(text))
    };
    only_reads(line) && split(line).is_some_and(|commands| commands.iter().all(stays))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_only_reads_if_every_part_of_it_does() {
        let reading = [
            "ls",
            "grep -rn 'fn (a|b)$' src/*.rs 2>/dev/null | head -20",
            r#"cd src && find . -name "*.rs" | sort -r; wc -l *.rs"#,
            "git log --oneline -5 || git status 2>&1",
            "sed -n 10,20p 说明.md",
        ];
        let other = [
            "touch x",
            "ls > x",
            "ls >/dev/nullx",
            "ls; rm x",
            "ls & rm x",
            "ls\nrm x",
            "echo $(rm x)",
            r#"echo "`rm x`""#,
            r#"echo "\"" ; rm x ; echo "\"""#,
            "A=1 ls",
            "./ls",
            "cat <(rm x)",
            "find . -delete",
            "find . -rm",
            "grep --filter=*:sh a",
            "find . '-'exec rm",
            "find *",
            "sort -ro x",
            "rg --pre=sh a",
            "sed -n 1p -i x",
            "sed -n 'w x;p'",
            "git diff --output=x",
            "git -c a=b log",
            "git branch new",
            "git grep -Osh a",
            "git push",
            "ls 'open",
        ];
        reading.iter().for_each(|line| assert!(only_reads_inside(line, Path::new("/app")), "{line}"));
        other.iter().for_each(|line| assert!(!only_reads(line), "{line}"));
        for line in [
            "cat ../x",
            "cat /etc/passwd",
            "cat ~/x",
            "cd; ls",
            "cd -- && ls",
            "grep -f/x a",
            "grep --file=/x a",
            "cat /app2/x",
        ] {
            assert!(only_reads(line) && !only_reads_inside(line, Path::new("/app")), "{line}");
        }
    }
}
