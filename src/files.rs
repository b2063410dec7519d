//! Attachments on disk: a folder for each conversation, inside the data folder.

use std::io;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::descriptors;
use crate::model::{Attachment, ConversationId, digest};

const LONGEST_NAME: usize = 120;
/// Models take 5 MB of base64. A larger picture goes as a path.
const LARGEST_IMAGE: u64 = 3_700_000;

pub fn root(data_dir: &Path) -> PathBuf {
    data_dir.join("attachments")
}

/// Relative to the root. A conversation's id can hold anything, so it is no name.
pub fn folder(id: &ConversationId) -> PathBuf {
    digest(&[id.root().as_str()])[..16].into()
}

pub struct Stored {
    /// Relative to the root.
    pub path: PathBuf,
    pub saved: std::time::SystemTime,
}

pub fn all(data_dir: &Path) -> io::Result<Vec<Stored>> {
    // An erasure or a sweep may be taking things away meanwhile.
    let list = |folder: PathBuf| match std::fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(Vec::new()),
        entries => entries?.collect::<io::Result<Vec<_>>>(),
    };
    let mut all = Vec::new();
    for folder in list(root(data_dir))? {
        let stored = |file: std::fs::DirEntry| {
            Some(Stored {
                saved: file.metadata().ok()?.modified().ok()?,
                path: Path::new(&folder.file_name()).join(file.file_name()),
            })
        };
        all.extend(list(folder.path())?.into_iter().filter_map(stored));
    }
    Ok(all)
}

/// With a name on disk that is new, whatever `name` is.
pub fn new_attachment(id: &ConversationId, name: &str, bytes: &[u8]) -> Attachment {
    let mut name = safe_name(name);
    if let Some(format) = image_format(bytes).filter(|_| !name.contains('.')) {
        name = format!("{name}.{format}");
    }
    let file = folder(id).join(format!("{:012x}-{name}", fastrand::u64(..1 << 48)));
    Attachment::new(name, file, bytes)
}

/// Nothing in it means anything to a shell, a path or an agent's own syntax.
pub fn safe_name(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = name.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
    // The end has the extension.
    let name = name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME))..].trim_matches(['.', '-']);
    if name.is_empty() { "file".into() } else { name.into() }
}

/// The last part of `path`, for a file that goes to a person. Only what could break a header or a message is replaced.
pub fn own_name(path: &str) -> String {
    let name = path.rsplit('/').find(|part| !part.is_empty()).unwrap_or("file");
    name.replace(|c: char| c.is_control() || "\"\\".contains(c), "_")
}

/// By content, since a model refuses the whole history over one wrong media type.
fn image_format(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("png"),
        [0xff, 0xd8, 0xff, ..] => Some("jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("webp"),
        _ => None,
    }
}

impl Attachment {
    pub fn new(name: String, file: PathBuf, bytes: &[u8]) -> Self {
        Self {
            name,
            file,
            remote: None,
            bytes: bytes.len() as u64,
            image: image_format(bytes).map(|format| format!("image/{format}")),
        }
    }

    /// Its media type and its base64, if a model can be shown it.
    pub fn as_image(&self) -> Option<(&str, String)> {
        let media_type = self.image.as_deref().filter(|_| self.bytes <= LARGEST_IMAGE)?;
        Some((media_type, BASE64_STANDARD.encode(descriptors::read(&self.file).ok()?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_safe_and_stay_readable() {
        for (sent, saved) in [
            ("../../.ssh/authorized_keys", "authorized_keys"),
            ("C:\\Users\\a\\季度 报告.xlsx", "季度_报告.xlsx"),
            ("-rf $(x)\n@y.sh", "rf___x___y.sh"),
            ("..", "file"),
        ] {
            assert_eq!(safe_name(sent), saved);
        }
        let long = safe_name(&format!("{}.pdf", "长".repeat(300)));
        assert!(long.len() <= LONGEST_NAME && long.ends_with(".pdf"));
    }
}
