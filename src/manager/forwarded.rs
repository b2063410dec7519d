//! A person forwards messages with a comment in one step, and the platform hands them over one by one.

use threadline_channels::{Content, FileKind, Inbound, Series};

use crate::model::{Shape, is_stop_word, shape_of};
use crate::text::for_model;

/// Joins the forwards that were sent in one instant, and their comment. The result has the key of its last piece, so no
/// piece is taken for seen before it is stored, and comes with the keys of the others.
pub fn join(batch: Vec<Inbound>) -> Vec<(Inbound, Vec<String>)> {
    let mut groups: Vec<Vec<Inbound>> = Vec::new();
    for inbound in batch {
        match groups
            .iter_mut()
            .rfind(|group| (&group[0].address, &group[0].sender) == (&inbound.address, &inbound.sender))
        {
            Some(group) if belongs(group, &inbound) => group.push(inbound),
            _ => groups.push(vec![inbound]),
        }
    }
    groups.into_iter().filter_map(joined).collect()
}

fn is_forward(inbound: &Inbound) -> bool {
    matches!(inbound.content, Content::Forwarded(_))
}

fn is_comment(inbound: &Inbound) -> bool {
    let is_prompt = |text: &str| shape_of(text) == Shape::Prompt(text) && !is_stop_word(text);
    inbound.series.is_none() && matches!(&inbound.content, Content::Text(text) if is_prompt(text))
}

fn belongs(group: &[Inbound], next: &Inbound) -> bool {
    let same_instant = group[0].sent_at.zip(next.sent_at).is_some_and(|(first, next)| first.abs_diff(next) <= 1);
    let fits = match is_forward(next) {
        true => is_forward(&group[0]) || is_comment(&group[0]),
        false => is_comment(next) && group.iter().all(is_forward),
    };
    // A voice note that cannot be transcribed is refused, along with all that it is joined to.
    let has_voice = group.iter().chain([next]).flat_map(|piece| &piece.files).any(|file| file.kind == FileKind::Voice);
    same_instant && fits && !has_voice
}

fn joined(mut group: Vec<Inbound>) -> Option<(Inbound, Vec<String>)> {
    if group.len() == 1 {
        return Some((group.pop()?, Vec::new()));
    }
    let mut keys: Vec<_> = group.iter().map(|piece| piece.key.clone()).collect();
    let comment = group.extract_if(.., |piece| !is_forward(piece)).next();
    let words = |piece: &Inbound| match &piece.content {
        Content::Text(text) | Content::Forwarded(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        _ => None,
    };
    let forwarded = group.iter().filter_map(words).collect::<Vec<_>>().join("\n\n");
    // It has the id of a forward, so that an edit of the comment cannot replace them all.
    let mut whole = group.last()?.clone();
    whole.key = keys.pop()?;
    whole.files = comment.iter().chain(&group).flat_map(|piece| piece.files.clone()).collect();
    whole.unread = comment.iter().chain(&group).any(|piece| piece.unread);
    whole.series.take_if(|series| matches!(series, Series::Paste(_)));
    whole.content = match comment {
        Some(comment) => {
            let text = for_model::comment_on_forward(&words(&comment).unwrap_or_default(), &forwarded);
            (whole.mentions_bot, whole.quote) = (comment.mentions_bot, comment.quote);
            Content::Text(text)
        }
        None => Content::Forwarded(forwarded),
    };
    Some((whole, keys))
}
