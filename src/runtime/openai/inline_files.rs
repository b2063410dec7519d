//! Attached files as text, for a model that has no tools to read them with.

use crate::descriptors;
use crate::model::{Attachment, Warning};
use crate::text::for_model;

/// At most about `room` bytes of the file, and what its sender should hear of that.
pub fn inline(file: &Attachment, room: usize) -> (String, Option<Warning>) {
    let (name, bytes) = (&file.name, descriptors::read(&file.file).ok());
    // A BOM makes this read UTF-16 too.
    let decoded = bytes.as_deref().map(|bytes| encoding_rs::UTF_8.decode(bytes));
    match decoded.filter(|(text, _, malformed)| !malformed && !text.contains('\0')) {
        None => (for_model::inline_file(name, None), Some(Warning::FileUnread(name.clone()))),
        Some((text, ..)) if text.len() > room => {
            let start = format!("{}\n[The rest does not fit]", &text[..text.floor_char_boundary(room)]);
            (for_model::inline_file(name, Some(&start)), Some(Warning::FileCut(name.clone())))
        }
        Some((text, ..)) => (for_model::inline_file(name, Some(&text)), None),
    }
}
