//! The drafts that a conversation's state refers to. They are stored apart, so a long queue makes no commit larger.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::model::{
    Attachment, Draft, DraftId, Fate, Framing, Id, RightsNotice, Settings, State, TurnKind, Write, snippet,
};

/// How much of a draft a notice names, in characters.
const LABEL_CHARS: usize = 80;

#[derive(Clone, Default)]
pub struct Drafts {
    last_id: DraftId,
    all: BTreeMap<DraftId, Arc<Draft>>,
}

/// A plain message for whoever holds `permit`. It gets its id when it is added.
pub fn new_draft(permit: &Permit, text: &str, now: Timestamp) -> Draft {
    Draft {
        id: DraftId::default(),
        kind: TurnKind::Regular,
        text: text.to_owned(),
        actor: permit.actor().clone(),
        mail: None,
        settings: Settings::default(),
        output_schema: None,
        captured_at: now,
        fate: None,
        message: None,
        joined: false,
        continues: false,
        framing: Framing::default(),
    }
}

impl Drafts {
    pub fn restore(state: &State, drafts: Vec<Draft>) -> Self {
        Self { last_id: state.issued.draft, all: drafts.into_iter().map(|draft| (draft.id, Arc::new(draft))).collect() }
    }

    /// Forgets the drafts that `state` no longer refers to, and returns the writes that turn `before` into the rest.
    pub fn save(&mut self, before: &Self, state: &mut State) -> Vec<Write> {
        state.issued.draft = self.last_id;
        let wanted: BTreeSet<DraftId> = state.drafts().collect();
        self.all.retain(|id, _| wanted.contains(id));
        let gone = before.all.keys().filter(|id| !self.all.contains_key(id)).map(|id| Write::ForgetDraft(*id));
        let changed =
            self.all.values().filter(|draft| before.all.get(&draft.id).is_none_or(|old| !Arc::ptr_eq(old, draft)));
        gone.chain(changed.map(|draft| Write::Draft(Draft::clone(draft)))).collect()
    }

    pub fn add(&mut self, draft: Draft) -> DraftId {
        let id = self.last_id.issue();
        self.all.insert(id, Arc::new(Draft { id, ..draft }));
        id
    }

    pub fn get(&self, id: DraftId) -> Option<&Draft> {
        self.all.get(&id).map(Arc::as_ref)
    }

    pub fn each<'a>(&'a self, ids: &'a [DraftId]) -> impl Iterator<Item = &'a Draft> {
        ids.iter().filter_map(|id| self.get(*id))
    }

    /// The draft that came as that chat message.
    pub fn of_message(&self, message: &str) -> Option<&Draft> {
        self.all.values().map(Arc::as_ref).find(|draft| draft.message.as_deref() == Some(message))
    }

    pub fn change(&mut self, id: DraftId, change: impl FnOnce(&mut Draft)) {
        if let Some(draft) = self.all.get_mut(&id) {
            change(Arc::make_mut(draft));
        }
    }

    pub fn note_fate(&mut self, id: DraftId, fate: Fate) {
        self.change(id, |draft| draft.fate = Some(fate));
    }

    pub fn is_mail(&self, id: DraftId) -> bool {
        self.get(id).is_some_and(|draft| draft.mail.is_some())
    }

    /// The folder that this mail is for, unless that is `folder` or any.
    pub fn other_folder(&self, id: DraftId, folder: &Path) -> Option<&Path> {
        self.get(id)?.mail.as_ref()?.folder.as_deref().filter(|own| *own != folder)
    }

    /// The drafts, as a notice names them.
    pub fn labels(&self, ids: &[DraftId]) -> Vec<String> {
        self.each(ids).map(|draft| snippet(&draft.label(), LABEL_CHARS)).collect()
    }

    pub fn attachments(&self, ids: &[DraftId]) -> Vec<Attachment> {
        self.each(ids).flat_map(|draft| draft.framing.attachments.clone()).collect()
    }

    /// Whether its actor has lost the right that it needs.
    pub fn has_lapsed(&self, id: DraftId, cx: &Context) -> bool {
        !cx.policy.channel_gone && self.get(id).is_some_and(|draft| !cx.holds(&draft.actor, draft.kind.right()))
    }

    pub fn report_lapsed(&self, dropped: &[DraftId], cx: &mut Context) {
        if !dropped.is_empty() {
            cx.out.say(RightsNotice::DraftsDropped { texts: self.labels(dropped) });
        }
    }
}
