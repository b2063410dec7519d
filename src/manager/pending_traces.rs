//! What has become of people's latest messages, until it is stored. That costs no message a commit of its own.

use std::collections::HashMap;
use std::sync::Mutex;

use threadline_channels::Person;
use tokio::sync::Notify;

use crate::model::{MessageFate, Trace};
use crate::sync::lock;

/// Of one person.
const TRACES_KEPT: usize = 20;
/// Of one channel. The one who wrote longest ago makes room.
pub const STRANGERS_KEPT: usize = 200;

/// By channel and id.
pub type Pending = HashMap<(String, String), (Person, Vec<Trace>)>;

#[derive(Default)]
pub struct Traces {
    /// With how many strangers are among them.
    pending: Mutex<(Pending, usize)>,
    pub added: Notify,
    /// Held while the stored ones are read and changed.
    pub saving: tokio::sync::Mutex<()>,
}

pub fn append(traces: &mut Vec<Trace>, new: Trace) {
    match traces.last_mut() {
        Some(last) if new.draft.is_none() && (&last.chat, &last.fate, last.draft) == (&new.chat, &new.fate, None) => {
            (last.at, last.times) = (new.at, last.times.saturating_add(new.times));
        }
        _ => traces.push(new),
    }
    traces.drain(..traces.len().saturating_sub(TRACES_KEPT));
}

impl Traces {
    pub fn add(&self, person: Person, trace: Trace) {
        let ((pending, strangers), key) =
            (&mut *lock(&self.pending), (trace.chat.channel().to_owned(), person.id.clone()));
        if trace.fate == MessageFate::NotAllowed && !pending.contains_key(&key) {
            *strangers += 1;
            if *strangers > STRANGERS_KEPT {
                return;
            }
        }
        append(&mut pending.entry(key).or_insert((person, Vec::new())).1, trace);
        self.added.notify_one();
    }

    pub fn take(&self) -> Pending {
        std::mem::take(&mut *lock(&self.pending)).0
    }
}
