//! Keeps what is damaged in the folder `set-aside`, and says what was lost.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use jiff::Timestamp;
use tokio::sync::mpsc;

use super::engine::Key;
use super::keys;
use crate::disk::{self, RealDisk};
use crate::model::{ConversationId, digest};

/// In the data folder.
pub const SET_ASIDE: &str = "set-aside";
/// In each folder under that one.
pub const REPORT: &str = "report.txt";
/// The report has all.
const LOSSES_LOGGED: usize = 20;

#[derive(Debug)]
pub enum Loss {
    Record(Key),
    /// Format 1 cannot tell which.
    OfFormat1 {
        read: u64,
        all: u64,
    },
    /// No key can be read there.
    Bytes {
        file: PathBuf,
        bytes: Range<u64>,
    },
}

impl fmt::Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Record(key) => out.write_str(&keys::describe(key)),
            Self::OfFormat1 { read, all } => {
                let what =
                    if read < all { format!("{} of the {all} commits", all - read) } else { "some records".into() };
                write!(out, "{what} that the earlier release stored; a backup from before the damage has them")
            }
            Self::Bytes { file, bytes } if bytes.is_empty() => {
                write!(out, "any records in {} from byte {}", file.display(), bytes.start)
            }
            Self::Bytes { file, bytes } => {
                write!(out, "the records in bytes {} to {} of {}", bytes.start, bytes.end, file.display())
            }
        }
    }
}

/// Damage that has been dealt with.
pub struct Damage {
    /// Empty if all could be mended.
    pub lost: Vec<Loss>,
    /// The folder with the damaged files and the report.
    pub kept_in: PathBuf,
}

impl Damage {
    pub fn conversations(&self) -> BTreeSet<ConversationId> {
        let owner = |loss: &Loss| if let Loss::Record(key) = loss { keys::owner(key) } else { None };
        self.lost.iter().filter_map(owner).collect()
    }

    fn summary(&self, listed: usize) -> String {
        let named: Vec<_> = self.lost.iter().take(listed).map(Loss::to_string).collect();
        match self.lost.len() - named.len() {
            _ if named.is_empty() => "The store was damaged, and has been repaired. Nothing was lost.".into(),
            0 => format!("The store was damaged, and goes on without these:\n{}", named.join("\n")),
            more => format!("The store was damaged, and goes on without these:\n{}\nand {more} more", named.join("\n")),
        }
    }
}

#[derive(Clone)]
pub struct DamageLog {
    folder: PathBuf,
    found: mpsc::UnboundedSender<Damage>,
}

impl DamageLog {
    pub fn new(data_dir: &Path) -> (Self, mpsc::UnboundedReceiver<Damage>) {
        let (found, receiver) = mpsc::unbounded_channel();
        (Self { folder: data_dir.join(SET_ASIDE), found }, receiver)
    }

    /// Gives each of `files` a second name, so that it outlives its removal from the store.
    pub fn keep_files(&self, files: &BTreeSet<PathBuf>, lost: Vec<Loss>) -> io::Result<()> {
        let folder = self.folder.join(Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f").to_string());
        self.keep(Damage { lost, kept_in: folder }, |folder| {
            files.iter().try_for_each(|file| {
                let kept = folder.join(file.file_name().unwrap_or_default());
                // Not every file system has hard links.
                fs::hard_link(file, &kept).or_else(|_| fs::copy(file, &kept).map(drop))
            })
        })
    }

    /// For a record that is as it was written, and that this version cannot decode. It is reported once.
    pub fn keep_record(&self, key: &[u8], value: &[u8]) {
        let name = digest(&[&String::from_utf8_lossy(key), &String::from_utf8_lossy(value)]);
        let damage = Damage {
            lost: vec![Loss::Record(key.into())],
            kept_in: self.folder.join(format!("record-{}", &name[..16])),
        };
        if !damage.kept_in.join(REPORT).exists() {
            let _ = self.keep(damage, |folder| fs::write(folder.join("record.json"), value));
        }
    }

    fn keep(&self, damage: Damage, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let (folder, summary) =
            (&damage.kept_in, damage.summary(LOSSES_LOGGED).replace(":\n", ": ").replace('\n', "; "));
        let kept = disk::make_folder(&RealDisk, folder)
            .and_then(|()| fill(folder))
            .and_then(|()| crate::paths::write_private(&folder.join(REPORT), &(damage.summary(usize::MAX) + "\n")));
        let summary = summary.trim_end_matches('.');
        match &kept {
            Ok(()) => tracing::error!("{summary}. What was damaged is kept in {}", folder.display()),
            Err(error) => {
                tracing::error!("{summary}. What was damaged cannot be kept in {}: {error}", folder.display())
            }
        }
        kept.map(|()| _ = self.found.send(damage))
    }
}

/// The folders that hold what has been set aside, oldest first.
pub fn set_aside_folders(data_dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(data_dir.join(SET_ASIDE)).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect::<BTreeSet<_>>().into_iter().collect()
}
