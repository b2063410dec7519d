//! The sessions that Claude Code and Codex keep on this machine, read from their own files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;
use threadline_channels::Loose;

use crate::config::{Backend, Kind};
use crate::model::{LastWords, Role, TerminalSession};
use crate::platform::process::is_running;

/// How much of each end of a session's file is read.
const READ_BYTES: u64 = 2 << 20;
/// Codex files all folders' sessions together, by date.
const NEWEST_FILES: usize = 500;
/// Claude Code ends a longer folder name with a hash.
const LONGEST_PROJECT_NAME: usize = 200;
const UUID_LENGTH: usize = 36;

pub enum TerminalSessions {
    Claude(PathBuf),
    Codex(PathBuf),
}

fn list(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn records(file: &Path, from_end: bool) -> impl Iterator<Item = Value> + use<> {
    let opened = File::open(file).and_then(|mut file| {
        let start = if from_end { file.metadata()?.len().saturating_sub(READ_BYTES) } else { 0 };
        file.seek(SeekFrom::Start(start)).map(|_| BufReader::new(file.take(READ_BYTES)))
    });
    opened
        .into_iter()
        .flat_map(|reader| reader.split(b'\n').map_while(Result::ok))
        .filter_map(|line| serde_json::from_slice(&line).ok())
}

fn id_of(file: &Path) -> Option<&str> {
    // After a revert, Codex goes on in a file whose name has an underscore and another id added.
    let stem = file.file_name()?.to_str()?.strip_suffix(".jsonl")?.split('_').next()?;
    stem.get(stem.len().checked_sub(UUID_LENGTH)?..).filter(|id| id.starts_with(|c: char| c.is_ascii_hexdigit()))
}

impl TerminalSessions {
    pub fn of(backend: &Backend) -> Option<Self> {
        let variable =
            |name| backend.env.get(name).map(PathBuf::from).or_else(|| std::env::var_os(name).map(PathBuf::from));
        let folder = |name, default| {
            variable(name).unwrap_or_else(|| variable("HOME").unwrap_or_else(crate::paths::home).join(default))
        };
        match backend.kind {
            _ if !backend.launcher.is_empty() => None,
            Kind::Claude => Some(Self::Claude(folder("CLAUDE_CONFIG_DIR", ".claude"))),
            Kind::Codex => Some(Self::Codex(folder("CODEX_HOME", ".codex"))),
            Kind::Gemini | Kind::Acp | Kind::OpenAi | Kind::Echo => None,
        }
    }

    /// Those that may be of `folders`, the latest used first.
    fn files(&self, folders: &[PathBuf]) -> Vec<(Timestamp, PathBuf)> {
        let files: Vec<_> = match self {
            Self::Claude(home) => {
                let letter = |unit| char::from_u32(u32::from(unit)).filter(char::is_ascii_alphanumeric).unwrap_or('-');
                let name = |folder: &PathBuf| {
                    folder.to_string_lossy().encode_utf16().map(letter).take(LONGEST_PROJECT_NAME).collect()
                };
                let names: HashSet<String> = folders.iter().map(name).collect();
                let named = |project: &PathBuf| {
                    project.file_name().is_some_and(|own| {
                        names.contains(&own.to_string_lossy().chars().take(LONGEST_PROJECT_NAME).collect::<String>())
                    })
                };
                list(&home.join("projects")).filter(named).flat_map(|project| list(&project)).collect()
            }
            Self::Codex(home) => (0..3).fold(list(&home.join("sessions")).collect(), |level: Vec<_>, _| {
                level.iter().flat_map(|folder| list(folder)).collect()
            }),
        };
        let used = |file: &Path| {
            Timestamp::from_millisecond(
                file.metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_millis() as i64,
            )
            .ok()
        };
        let mut files: Vec<_> = files.into_iter().filter_map(|file| Some((used(&file)?, file))).collect();
        files.sort_by(|a, b| b.cmp(a));
        files.truncate(NEWEST_FILES);
        files
    }

    /// What a person or the agent said in `record`, leaving out what the program put in itself.
    fn speech(&self, record: &Value) -> Option<(Role, String)> {
        let (kind, content) = match self {
            Self::Claude(_) if record["isSidechain"] == true || record["isMeta"] == true => return None,
            Self::Claude(_) => (record["type"].text(), &record["message"]["content"]),
            Self::Codex(_) => (record["payload"]["item"]["type"].text(), &record["payload"]["item"]["content"]),
        };
        let text = content
            .as_str()
            .map_or_else(|| content.items().iter().map(|block| block["text"].text()).collect(), String::from);
        match kind {
            _ if text.trim().is_empty() => None,
            "user" | "UserMessage" if !text.starts_with("<command-") && !text.starts_with("<local-command") => {
                Some((Role::User, text))
            }
            "assistant" | "AgentMessage" => Some((Role::Assistant, text)),
            _ => None,
        }
    }

    pub fn sessions(&self, folders: &[PathBuf], wanted: impl Fn(&str) -> bool, limit: usize) -> Vec<TerminalSession> {
        let read = |(at, file): (Timestamp, PathBuf)| {
            let (runtime_id, mut head) = (id_of(&file).filter(|id| wanted(id))?.to_owned(), records(&file, false));
            let first = head.find(|record| record["cwd"].is_string() || record["type"] == "session_meta")?;
            let is_own = |folder: &&PathBuf| {
                [&first["cwd"], &first["payload"]["cwd"]].iter().any(|own| Path::new(own.text()) == *folder)
            };
            // A sub-agent's source is an object.
            let folder = folders.iter().find(is_own).filter(|_| !first["payload"]["source"].is_object())?.clone();
            let mut said = [first].into_iter().chain(head).filter_map(|record| self.speech(&record));
            Some(TerminalSession { runtime_id, title: said.find(|(role, _)| *role == Role::User)?.1, folder, at })
        };
        let mut listed = HashSet::new();
        self.files(folders)
            .into_iter()
            .filter_map(read)
            .filter(|session| listed.insert(session.runtime_id.clone()))
            .take(limit)
            .collect()
    }

    pub fn last_words(&self, workspace: &Path, id: &str) -> LastWords {
        let file = self.files(&[workspace.into()]).into_iter().find(|(_, file)| id_of(file) == Some(id));
        let said: Vec<_> =
            file.iter().flat_map(|(_, file)| records(file, true)).filter_map(|record| self.speech(&record)).collect();
        let last = |role| said.iter().rfind(|(by, _)| *by == role).map(|(_, text)| text.clone());
        LastWords { prompt: last(Role::User), answer: last(Role::Assistant) }
    }

    /// Whether any process has the session.
    pub fn is_open(&self, id: &str) -> bool {
        match self {
            Self::Claude(home) => claude_processes(home, id).next().is_some(),
            Self::Codex(home) => File::open(home.join(format!("thread-writer-locks/{id}.lock")))
                .is_ok_and(|lock| lock.try_lock_shared().is_err()),
        }
    }

    /// Whether a terminal has a session that its agent would let the gateway write to as well. Codex refuses by itself.
    pub fn is_unguarded_in_terminal(&self, id: &str) -> bool {
        matches!(self, Self::Claude(home) if claude_processes(home, id).any(|process| process["entrypoint"] != "sdk-cli"))
    }
}

/// A killed process leaves its file behind, and its number may since have gone to another.
fn claude_processes(home: &Path, id: &str) -> impl Iterator<Item = Value> {
    let files =
        list(&home.join("sessions")).filter(|file| file.extension().is_some_and(|extension| extension == "json"));
    let alive = |process: &Value| {
        let pid = process["pid"].as_i64().and_then(|pid| pid.try_into().ok());
        pid.is_some_and(|pid| is_running(pid, process["procStart"].as_str()))
    };
    files.flat_map(|file| records(&file, false)).filter(move |process| process["sessionId"] == id).filter(alive)
}
