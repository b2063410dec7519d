//! Finding and reading the config file, and the `.env` beside it.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::mistake::Mistake;

const LARGEST_FILE: u64 = 4 << 20;

/// The files' contents, which is all that a reload compares.
#[derive(Clone, Default, PartialEq)]
pub struct Files {
    pub config: String,
    pub dotenv: String,
}

pub(super) struct Source {
    name: String,
    pub text: String,
    /// What relative paths start from.
    pub folder: PathBuf,
    dotenv: HashMap<String, String>,
}

/// The config to use when none is named: the one here, else the one in the platform's config folder.
pub fn locate() -> Option<PathBuf> {
    [PathBuf::from("config.toml"), usual_place()].into_iter().find(|path| path.is_file())
}

pub fn usual_place() -> PathBuf {
    dirs::config_dir().unwrap_or_else(crate::paths::home).join("threadline/config.toml")
}

impl Files {
    pub fn read(config: &Path) -> anyhow::Result<Self> {
        let dotenv = config.with_file_name(".env");
        // A folder of that name is usually a Python environment.
        Ok(Self {
            config: read_text(config)?,
            dotenv: if dotenv.is_file() { read_text(&dotenv)? } else { String::new() },
        })
    }
}

fn read_text(path: &Path) -> anyhow::Result<String> {
    let text = std::fs::File::open(path).and_then(|file| io::read_to_string(file.take(LARGEST_FILE + 1)));
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(text.len() as u64 <= LARGEST_FILE, "{} is over 4 MB", path.display());
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

impl Source {
    pub fn new(path: Option<&Path>, files: &Files) -> Result<Self, Mistake> {
        let folder = path.and_then(Path::parent).map_or_else(crate::paths::home, Path::to_owned);
        let dotenv = dotenvy::from_read_iter(files.dotenv.as_bytes()).collect::<Result<_, _>>().map_err(|error| {
            // The library's own message quotes the line.
            let at = if let dotenvy::Error::LineParse(text, _) = error { files.dotenv.find(text.trim()) } else { None };
            Mistake {
                file: folder.join(".env").display().to_string(),
                line: line_at(&files.dotenv, at.unwrap_or(0)),
                problem: pasting_slip(&files.dotenv, at.unwrap_or(0))
                    .unwrap_or("this should be NAME=value, with quotes around a value that has spaces".into()),
            }
        })?;
        let name = path.map_or("the built-in config".into(), |path| path.display().to_string());
        Ok(Self { name, text: files.config.clone(), folder, dotenv })
    }

    pub fn mistake(&self, offset: usize, problem: String) -> Mistake {
        Mistake { file: self.name.clone(), line: line_at(&self.text, offset), problem }
    }

    /// `problem` is the parser's own account.
    pub fn syntax_mistake(&self, offset: usize, problem: String) -> Mistake {
        self.mistake(offset, pasting_slip(&self.text, offset).unwrap_or(problem))
    }

    /// Fills in each `${NAME}`, or returns the name that is not set. `$${` is a literal `${`.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            let length = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
            let (name, tail) = after.split_at(length);
            match tail.strip_prefix('}').filter(|_| !name.is_empty() && !before.ends_with('$')) {
                Some(tail) => {
                    expanded += before;
                    expanded += &std::env::var(name).ok().or_else(|| self.dotenv.get(name).cloned()).ok_or(name)?;
                    rest = tail;
                }
                None => {
                    expanded += &format!("{}${{", before.strip_suffix('$').unwrap_or(before));
                    rest = after;
                }
            }
        }
        Ok(expanded + rest)
    }
}

/// What copying from a page or a chat has left in the line at `offset`. A parser names only the symptom.
fn pasting_slip(text: &str, offset: usize) -> Option<String> {
    let line = text.lines().nth(line_at(text, offset) - 1)?.trim_start_matches([' ', '\t']);
    if line.starts_with("```") || line.starts_with("~~~") {
        return Some(
            "this line is a Markdown fence, which came along with the paste; delete it, and the one that matches it"
                .into(),
        );
    }
    // Inside a string or a comment, these characters are fine.
    let outside = line.split(['"', '\'']).step_by(2).collect::<String>();
    outside.split('#').next()?.chars().find_map(|c| {
        let (what, mend) = match c {
            '\u{a0}' | '\u{202f}' => ("a non-breaking space", "type a plain space in its place"),
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => ("an invisible character", "type the line again"),
            _ if c.is_whitespace() && !c.is_ascii() => ("a wide or typeset space", "type a plain space in its place"),
            '“' | '”' | '‘' | '’' => ("a curly quote", "type straight ones"),
            '＝' | '，' | '［' | '］' | '【' | '】' | '＂' | '＃' => {
                ("a full-width sign", "type the ASCII one")
            }
            _ => return None,
        };
        Some(format!("this line has {what} (U+{:04X}); {mend}", u32::from(c)))
    })
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
