//! `/search`: what was said in this chat, in any of its sessions.

use std::collections::BTreeSet;

use super::binding::Sessions;
use super::handoff::resume_button;
use crate::conversation::context::Context;
use crate::model::{Entry, Excerpt, Hit, SessionNotice, snippet};

const LONGEST_QUERY: usize = 200;

pub fn search(words: &str, sessions: &Sessions, cx: &mut Context) {
    let words: String = words.chars().take(LONGEST_QUERY).collect();
    let found = cx.lookups.transcript(Excerpt::Matches(words.to_lowercase()));
    let hit = |entry: &Entry| Hit {
        session: entry.session,
        age: cx.now.duration_since(entry.at),
        text: entry.body.text().into(),
    };
    let hits: Vec<_> = found.iter().rev().map(hit).collect();
    let others: BTreeSet<_> = hits
        .iter()
        .filter_map(|hit| hit.session)
        .filter(|id| sessions.bound().is_none_or(|bound| bound.id != *id))
        .collect();
    let resumable = others
        .into_iter()
        .rev()
        .filter_map(|id| cx.lookups.past_session(id))
        .filter(|session| !session.lost && !session.moved);
    let buttons = resumable.map(|session| resume_button(session.id, &session.title)).collect();
    cx.out.offer(SessionNotice::Found { words: snippet(&words, 60), hits }, buttons);
}
