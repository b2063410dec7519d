//! What turns leave in the bound session: its count, title, gauges and grants.

use std::mem::take;

use super::bound::{Revocation, Sessions};
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::session::grants;
use crate::model::{
    Draft, EntryId, Gauges, Grant, GrantScope, Permissions, Right, RightsNotice, Session, SessionNotice, Totals,
    TurnKind, Write, snippet,
};
use crate::text::for_model;

/// How many of the runtime's own slash commands are kept.
const MAX_OFFERED: usize = 300;
const LONGEST_OFFERED: usize = 200;
const TITLE_CHARS: usize = 60;

impl Sessions {
    /// Counts a turn unless it has been counted before, and takes the recap if one can go along.
    pub fn begin_prompt(&mut self, counted_before: bool, kind: TurnKind) -> Option<String> {
        let session = self.bound.as_mut()?;
        session.turns += u64::from(!counted_before);
        session.recap.take_if(|_| kind == TurnKind::Regular)
    }

    /// It goes along with the next message.
    pub fn add_context(&mut self, text: String) {
        if let Some(session) = &mut self.bound {
            session.recap = Some(session.recap.take().map_or(text.clone(), |earlier| format!("{earlier}\n\n{text}")));
        }
    }

    pub fn name_if_untitled(&mut self, draft: &Draft) {
        if let Some(session) = self.bound.as_mut().filter(|session| session.title.is_empty()) {
            session.title = snippet(&draft.label(), TITLE_CHARS);
        }
    }

    /// `/name`
    pub fn rename(&mut self, title: &str) -> SessionNotice {
        let Some(session) = &mut self.bound else { return SessionNotice::NoSessionYet };
        session.title = snippet(title, TITLE_CHARS);
        self.chat_name = session.title.clone();
        SessionNotice::Renamed { id: session.id, title: session.title.clone() }
    }

    pub fn set_runtime_id(&mut self, id: String, cx: &mut Context) {
        if self.bound.as_mut().is_some_and(|session| session.runtime_id.replace(id.clone()).as_ref() != Some(&id)) {
            cx.out.write(Write::Claim(id));
        }
    }

    /// Returns whether the session had another folder before.
    pub fn set_folder_made(&mut self, made: Option<jiff::Timestamp>) -> bool {
        let before = self.bound.as_mut().and_then(|session| std::mem::replace(&mut session.folder_made, made));
        before.is_some() && before != made
    }

    pub fn set_offered(&mut self, names: Vec<String>) {
        self.offered = names.into_iter().filter(|name| name.len() <= LONGEST_OFFERED).take(MAX_OFFERED).collect();
    }

    /// The runtime's own slash command of that name, as the runtime spells it.
    pub fn offered(&self, word: &str) -> Option<&str> {
        self.offered.iter().map(String::as_str).find(|offered| offered.eq_ignore_ascii_case(word))
    }

    /// Returns the readings as they were before.
    pub fn update_gauges(&mut self, newer: &Gauges) -> Gauges {
        let updated = |session: &mut Session| {
            let gauges = session.gauges.updated(newer);
            std::mem::replace(&mut session.gauges, gauges)
        };
        self.bound.as_mut().map(updated).unwrap_or_default()
    }

    /// After a compaction, until the next reading.
    pub fn forget_context_fill(&mut self) {
        self.bound.iter_mut().for_each(|session| session.gauges.context = None);
    }

    pub fn add_totals(&mut self, totals: Totals) {
        self.bound.iter_mut().for_each(|session| session.totals += totals);
    }

    /// After a compaction, the model is shown the transcript from its summary on.
    pub fn restart_history(&mut self, from: EntryId) {
        self.bound.iter_mut().for_each(|session| (session.history_from, session.warned_of_trimming) = (from, false));
    }

    /// Returns whether the chat had been warned before.
    pub fn warn_of_trimming(&mut self) -> bool {
        self.bound.as_mut().is_some_and(|session| std::mem::replace(&mut session.warned_of_trimming, true))
    }

    pub fn grant(&mut self, permit: &Permit, scopes: Vec<GrantScope>) {
        if let Some(session) = &mut self.bound {
            grants::add(&mut session.grants, permit, scopes);
        }
    }

    /// Grants end when permissions tighten.
    pub fn lower_level(&mut self, level: Permissions) -> Revocation {
        let Some(session) = self.bound.as_mut().filter(|session| level < session.permissions) else {
            return Revocation::default();
        };
        session.permissions = level;
        Revocation { level: true, rules: has_rules(&take(&mut session.grants)), folder: false }
    }

    /// Ends the settings and grants whose author has lost the right to them, and tells the chat.
    pub fn drop_lapsed(&mut self, cx: &mut Context) -> Revocation {
        let mut revoked = Revocation::default();
        let lapsed = |grant: &mut Grant| !cx.holds(&grant.by, Right::Approve);
        let mut ended: Vec<_> =
            self.bound.iter_mut().flat_map(|session| session.grants.extract_if(.., lapsed)).collect();
        revoked.rules = has_rules(&ended);
        ended.sort_by(|a, b| a.by.person_id().cmp(&b.by.person_id()));
        ended.dedup_by(|a, b| a.by.person_id() == b.by.person_id());
        ended.into_iter().for_each(|grant| cx.out.say(RightsNotice::GrantsEnded { by: grant.by }));

        let Some((overrides, notices)) = self.overlay(cx.policy).without_lapsed() else { return revoked };
        let before = self.effective(cx);
        self.overrides = overrides;
        let after = self.effective(cx);
        self.changed_by_chat |= before.identity != after.identity;
        // A task's settings are its chat's, and the chat says so itself.
        for notice in notices.into_iter().filter(|_| cx.policy.id.task().is_none()) {
            if let RightsNotice::LooseningEnded { by, .. } | RightsNotice::FolderEnded { by, .. } = &notice {
                cx.out.audit(by, "lost a right", for_model::notice(&notice.clone().into()));
            }
            cx.out.say(notice);
        }
        let folder = after.identity.workspace != before.identity.workspace;
        Revocation { level: after.permissions < before.permissions, folder, ..revoked }
    }
}

fn has_rules(grants: &[Grant]) -> bool {
    grants.iter().any(|grant| matches!(grant.scope, GrantScope::Rule(_)))
}
