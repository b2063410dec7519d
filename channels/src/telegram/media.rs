//! The file in a message, or in a block of a rich one.

use serde_json::Value;

use crate::inbound::{FileKind, RemoteFile};
use crate::json::Loose;

/// An animation is also a document, and counts once.
const FILES: [(&str, FileKind); 7] = [
    ("animation", FileKind::Video),
    ("document", FileKind::File),
    ("audio", FileKind::File),
    ("video", FileKind::Video),
    ("video_note", FileKind::Video),
    ("voice", FileKind::Voice),
    ("voice_note", FileKind::Voice),
];

pub(super) fn file(message: &Value) -> Option<RemoteFile> {
    let photo =
        message["photo"].items().iter().max_by_key(|size| size["width"].count().saturating_mul(size["height"].count()));
    let others = FILES.iter().map(|(field, kind)| (&message[field], *kind));
    let mut files = photo.map(|photo| (photo, FileKind::Image)).into_iter().chain(others);
    files.find_map(|(file, kind)| Some(RemoteFile::new(kind, file["file_id"].given()?, file["file_name"].given())))
}
