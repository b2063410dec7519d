//! Backups, as JSON Lines: a header, the records, the attachments, and a digest of all that.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::engine::{Export, LOST};
use super::handle::Store;
use super::keys::{self, Kind};
use super::{attachments, json};
use crate::files::{self, Stored};

const VERSION: u32 = 2;
/// Twice the largest attachment in base64.
const LONGEST_LINE: u64 = 64 << 20;
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    ThreadlineBackup {
        version: u32,
        at: Timestamp,
    },
    /// A later line for the same key replaces it.
    Record {
        key: String,
        value: Box<RawValue>,
    },
    /// Only format 1 wrote this.
    Removed {
        key: String,
    },
    File {
        path: PathBuf,
        saved: u64,
        base64: String,
    },
    Sha256(String),
}

impl Store {
    /// Writes the records as they are at this moment, though commits go on meanwhile, and then the attachments.
    pub async fn back_up(&self, out: impl Write + Send + 'static) -> io::Result<()> {
        // So that damage is reported, and not only left out. If it cannot be repaired now, the backup matters all the more.
        let _ = self.check().await;
        let (records, data_dir) =
            (self.engine.export().await?, (!self.is_in_database()).then(|| self.folder.path.clone()));
        tokio::task::spawn_blocking(move || write_lines(VERSION, records, data_dir.as_deref(), out)).await?
    }
}

/// `version` is the format that the records are in. With no `data_dir`, the attachments are among them.
pub(super) fn write_lines(
    version: u32,
    records: Export,
    data_dir: Option<&Path>,
    mut out: impl Write,
) -> io::Result<()> {
    let mut hash = Sha256::new();
    let mut put = |line: Line| {
        let line = serde_json::to_string(&line)? + "\n";
        hash.update(&line);
        out.write_all(line.as_bytes())
    };
    put(Line::ThreadlineBackup { version, at: Timestamp::now() })?;
    for record in records {
        let (key, value) = record?;
        let is = |kind: Kind| data_dir.is_none() && key.first() == Some(&(kind as u8));
        if let Some((saved, bytes)) = attachments::saved_and_bytes(&value).filter(|_| is(Kind::File)) {
            put(Line::File { path: keys::name(&key).into(), saved, base64: BASE64_STANDARD.encode(bytes) })?;
        } else if !is(Kind::FileSaved) && !is(Kind::ApiToken) {
            let value = json::decode(&value).or_else(|_| json::decode(LOST))?;
            put(Line::Record { key: BASE64_STANDARD.encode(key), value })?;
        }
    }
    if let Some(data_dir) = data_dir {
        for Stored { path, saved } in files::all(data_dir)? {
            let saved = attachments::seconds(saved);
            match fs::read(files::root(data_dir).join(&path)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                bytes => put(Line::File { path, saved, base64: BASE64_STANDARD.encode(bytes?) })?,
            }
        }
    }
    serde_json::to_writer(&mut out, &Line::Sha256(BASE64_STANDARD.encode(hash.finalize())))?;
    out.write_all(b"\n").and_then(|()| out.flush())
}

/// The lines of a backup. It ends in an error unless the backup is whole.
pub(super) fn lines(file: &Path) -> anyhow::Result<impl Iterator<Item = anyhow::Result<Line>>> {
    let mut reader = BufReader::new(File::open(file).with_context(|| format!("cannot read {}", file.display()))?);
    let (mut hash, mut number, name) = (Sha256::new(), 0, file.display());
    let mut next = move || {
        let mut bytes = Vec::new();
        (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut bytes)?;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii_end();
        number += 1;
        match (serde_json::from_slice(text), number) {
            (Ok(Line::ThreadlineBackup { version, .. }), 1) if version > VERSION => {
                bail!("{name} was made by a newer threadline; restore it with that one")
            }
            (Ok(line @ Line::ThreadlineBackup { .. }), 1)
            | (Ok(line @ (Line::Record { .. } | Line::Removed { .. } | Line::File { .. })), 2..) => {
                hash.update([text, b"\n"].concat());
                Ok(Some(line))
            }
            (_, 1) => bail!("{name} is no threadline backup"),
            (Ok(Line::Sha256(stated)), _) if stated == BASE64_STANDARD.encode(hash.clone().finalize()) => Ok(None),
            (Ok(Line::Sha256(_)), _) => bail!("{name} has been changed or damaged: its digest does not match"),
            _ => bail!("{name} is cut short or damaged at line {number}"),
        }
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

/// Whether `file` is empty or begins as a backup does.
pub fn is_one(file: &Path) -> bool {
    let begins_so = || lines(file).is_ok_and(|mut lines| matches!(lines.next(), Some(Ok(_))));
    file.metadata().is_ok_and(|meta| meta.is_file() && (meta.len() == 0 || begins_so()))
}

/// Returns how many conversations and attachments the backup holds.
pub fn verify(file: &Path) -> anyhow::Result<(usize, usize)> {
    let (mut conversations, mut attachments) = (std::collections::HashSet::new(), 0);
    for line in lines(file)? {
        match line? {
            Line::Record { value, .. } if json::depth(value.get().as_bytes()) > json::DEEPEST => {
                bail!("a record of the backup nests more than {} deep", json::DEEPEST)
            }
            Line::Record { key, .. } if BASE64_STANDARD.decode(&key)?.first() == Some(&(Kind::State as u8)) => {
                conversations.insert(key);
            }
            Line::File { path, .. } => {
                ensure!(
                    path.components().all(|part| matches!(part, Component::Normal(_))),
                    "the backup names a file outside its folder"
                );
                attachments += 1;
            }
            _ => {}
        }
    }
    Ok((conversations.len(), attachments))
}
