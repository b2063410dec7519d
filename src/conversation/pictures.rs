//! The pictures in the workspace that an answer links to, since a phone cannot open a path.

use crate::model::{Role, Write};

const MOST_PICTURES: usize = 10;
const EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "svg"];
const LONGEST_TARGET: usize = 1000;

/// The targets of such links, in the answers among `writes`.
pub fn linked(writes: &[Write]) -> Vec<String> {
    let answers = writes.iter().filter_map(|write| match write {
        Write::Entry(entry) if entry.role == Role::Assistant => Some(entry.body.text()),
        _ => None,
    });
    // Every other piece is code, where a link is only an example.
    let prose = answers.flat_map(|text| text.split("```").step_by(2)).flat_map(|text| text.split('`').step_by(2));
    let mut targets: Vec<String> = Vec::new();
    for target in prose.flat_map(|text| text.split("](").skip(1)).filter_map(picture_at) {
        if targets.len() < MOST_PICTURES && !targets.iter().any(|known| known == target) {
            targets.push(target.into());
        }
    }
    targets
}

fn picture_at(rest: &str) -> Option<&str> {
    let target = match rest.strip_prefix('<') {
        Some(bracketed) => bracketed.split_once('>')?.0,
        None => rest.split_once(')')?.0.split(" \"").next()?.trim(),
    };
    let extension = target.rsplit_once('.')?.1;
    let is_local = target.starts_with("file:") || !target.contains("//");
    (is_local && target.len() <= LONGEST_TARGET && EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension)))
        .then_some(target)
}
