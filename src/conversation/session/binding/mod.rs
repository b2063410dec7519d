//! The bound session and the chat's settings. This is the only code that starts, leaves or takes up a session.

use std::mem::take;
use std::path::Path;

use super::grants;
use super::settings::Overlay;
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::model::{
    Abilities, Actor, Button, Cause, Change, Choice, Chosen, ChosenFolder, Command, CommandName, ControlNotice, Draft,
    EntryId, Excerpt, Gauges, Grant, GrantScope, Id, Identity, Label, Link, Named, Notice, OF_TASK, OnBusy, OnDrift,
    Order, Overrides, Permissions, Picked, Policy, Provider, Right, RightsNotice, Session, SessionId, SessionNotice,
    Settings, SettingsAction, SettingsNotice, SettingsSummary, State, TaskId, Totals, TurnKind, Write, project_name,
    repository_of, snippet, worktrees_of,
};
use crate::text::for_model;

/// How many of the runtime's own slash commands are kept.
const MAX_OFFERED: usize = 300;
const LONGEST_OFFERED: usize = 200;
const TITLE_CHARS: usize = 60;

pub struct Sessions {
    last_id: SessionId,
    bound: Option<Session>,
    overrides: Overrides,
    /// The chat itself changed a setting that takes a new session, so the change is no drift.
    changed_by_chat: bool,
    offered: Vec<String>,
    link: Option<Link>,
    attached: bool,
    chat_name: String,
}

/// What a runtime has been given, and must now lose.
#[derive(Default)]
pub struct Revocation {
    pub level: bool,
    /// Rules of "Always allow", which the agent's process applies without asking.
    pub rules: bool,
    pub folder: bool,
}

/// The session, and what it is bound with.
impl Sessions {
    pub fn restore(state: &mut State) -> Self {
        Self {
            last_id: state.issued.session,
            bound: state.session.take(),
            overrides: take(&mut state.overrides),
            changed_by_chat: state.changed_by_chat,
            offered: take(&mut state.offered),
            link: state.link.take(),
            attached: state.attached,
            chat_name: take(&mut state.name),
        }
    }

    pub fn save(self, state: &mut State) {
        let Self { last_id, bound, overrides, changed_by_chat, offered, link, attached, chat_name } = self;
        (state.issued.session, state.session, state.overrides, state.changed_by_chat) =
            (last_id, bound, overrides, changed_by_chat);
        (state.offered, state.link, state.attached, state.name) = (offered, link, attached, chat_name);
    }

    pub fn bound(&self) -> Option<&Session> {
        self.bound.as_ref()
    }

    /// The bound session, if it has had a turn.
    pub fn used(&self) -> Option<&Session> {
        self.bound().filter(|session| session.turns > 0)
    }

    pub fn next_id(&self) -> SessionId {
        self.last_id.next()
    }

    pub(super) fn issue_id(&mut self) -> SessionId {
        self.last_id.issue()
    }

    /// Binds a session that `provider` can continue, and returns it.
    pub fn open(&mut self, provider: &Provider, cx: &mut Context) -> Option<&Session> {
        self.bind(provider, cx);
        self.lower_level(provider.permissions);
        let (has_effort, session) = (self.effort(cx).is_some(), self.bound.as_mut()?);
        session.tuned |= has_effort;
        (session.permissions, session.abilities) = (provider.permissions, provider.abilities);
        Some(session)
    }

    fn bind(&mut self, provider: &Provider, cx: &mut Context) {
        let (changed_by_chat, folder_chosen_by) = (take(&mut self.changed_by_chat), self.folder_chosen_by(provider));
        let Some(session) = &mut self.bound else { return self.begin(Cause::First, cx) };
        let changes = changes_between(&session.identity, &provider.identity, cx);
        // With no turn behind it, a session has nothing to lose.
        let unused = session.turns == 0 && session.runtime_id.is_none();
        if !changes.is_empty() && !unused {
            let earlier = session.id;
            return self.replace(
                earlier,
                if changed_by_chat { Cause::Settings(changes) } else { Cause::Drift(changes) },
                cx,
            );
        }
        if changes.is_empty() {
            // Its table may have been renamed.
            let renamed = self.overrides.provider.iter_mut().filter(|chosen| chosen.value == session.provider);
            renamed.for_each(|chosen| chosen.value.clone_from(&provider.name));
        } else if let (Cause::Settings(cause) | Cause::Drift(cause), Some(before)) =
            (&mut session.cause, session.predecessor.and_then(|id| cx.lookups.past_session(id)))
        {
            let net = changes_between(&before.identity, &provider.identity, cx);
            *cause = if net.is_empty() { changes } else { net };
        }
        if session.identity.kind != provider.identity.kind {
            self.offered.clear();
        }
        (session.provider, session.identity) = (provider.name.clone(), provider.identity.clone());
        session.folder_chosen_by = folder_chosen_by;
        cx.out.set_session(session);
    }

    fn folder_chosen_by(&self, provider: &Provider) -> Option<Actor> {
        let in_force = |folder: &&ChosenFolder| folder.restricted && folder.path == provider.identity.workspace;
        self.overrides.workspace.as_ref().filter(in_force).map(|folder| folder.by.clone())
    }

    /// Begins a session in place of `earlier`, whose identity no longer fits.
    fn replace(&mut self, earlier: SessionId, cause: Cause, cx: &mut Context) {
        let carry = matches!(cause, Cause::Drift(_)) && cx.policy.rules.on_drift == OnDrift::Carry;
        let recap = carry.then(|| recap(earlier, cx)).flatten();
        self.begin(cause.clone(), cx);
        let Some(session) = &mut self.bound else { return };
        let (id, carried) = (session.id, recap.is_some());
        (session.recap, session.predecessor) = (recap, (!carried).then_some(earlier));
        let buttons = if carried { Vec::new() } else { Button::new(Label::Carry, Command::Carry(Some(id))).alone() };
        cx.out.offer(SessionNotice::SessionChanged { id, cause, earlier, carried }, buttons);
    }

    pub fn begin(&mut self, cause: Cause, cx: &mut Context) {
        let provider = self.effective(cx);
        let session = Session {
            id: self.last_id.issue(),
            folder_chosen_by: self.folder_chosen_by(&provider),
            provider: provider.name,
            identity: provider.identity,
            cause,
            started_at: cx.now,
            history_from: cx.out.next_entry(),
            permissions: provider.permissions,
            ..Session::default()
        };
        self.switch_to(session, cx);
    }

    fn switch_to(&mut self, session: Session, cx: &mut Context) {
        cx.out.order(Order::Release { exit: false });
        if let Some(left) = self.bound.take() {
            if self.chat_name.is_empty() {
                self.chat_name = left.title.clone();
            }
            if left.identity.kind != session.identity.kind {
                self.offered.clear();
            }
            cx.out.write(Write::PastSession(Box::new(Session { left_at: Some(cx.now), ..left })));
        }
        cx.out.set_session(&session);
        (self.bound, self.changed_by_chat, self.link, self.attached) = (Some(session), false, None, false);
    }

    /// Takes the session's identity as this chat's overrides, so that the next message does not drift.
    pub(super) fn take_up(&mut self, permit: &Permit, session: Session, cx: &mut Context) -> Result<(), Notice> {
        let overrides = self.overlay(cx.policy).for_session(permit, &session)?;
        self.set_overrides(permit, overrides, cx);
        self.changed_by_chat = false;
        if self.bound().is_none_or(|bound| bound.id != session.id) {
            session.runtime_id.iter().for_each(|id| cx.out.write(Write::Claim(id.clone())));
            self.switch_to(Session { in_terminal: false, left_at: None, ..session }, cx);
        }
        Ok(())
    }

    /// Another chat has the bound session now, along with its worktree.
    pub(super) fn give_away(&mut self, cx: &mut Context) {
        if self.bound().is_some_and(|session| self.is_own_worktree(&session.identity.workspace, cx)) {
            self.overrides.worktrees_given += 1;
            let name = self.overlay(cx.policy).worktree_name();
            let chosen = self.overrides.workspace.iter_mut().filter(|chosen| repository_of(&chosen.path).is_some());
            chosen.for_each(|chosen| chosen.path.set_file_name(&name));
        }
        self.bound.iter_mut().for_each(|session| session.moved = true);
        self.begin(Cause::MovedAway, cx);
    }

    pub fn replace_lost(&mut self, cx: &mut Context) {
        let Some(session) = &mut self.bound else { return };
        session.lost = true;
        let earlier = session.id;
        let recap = recap(earlier, cx).or(session.recap.take());
        self.begin(Cause::Lost, cx);
        cx.out.say(SessionNotice::SessionLost { id: self.last_id, earlier });
        if let Some(session) = &mut self.bound {
            session.recap = recap;
        }
    }

    /// `/carry`
    pub fn carry(&mut self, pressed_for: Option<SessionId>, cx: &Context) -> SessionNotice {
        let session = self.bound.as_mut().filter(|session| pressed_for.is_none_or(|id| id == session.id));
        let Some(recap) = session.and_then(|session| recap(session.predecessor.take()?, cx)) else {
            return SessionNotice::NothingToCarry;
        };
        self.add_context(recap);
        SessionNotice::WillCarry
    }

    pub(super) fn link(&self) -> Option<&Link> {
        self.link.as_ref()
    }

    pub(super) fn offer_link(&mut self, link: Link) {
        self.link = Some(link);
    }

    /// Whether a terminal has the bound session, so that no turn may start.
    pub fn is_attached(&self) -> bool {
        self.attached
    }

    /// Returns what it was before.
    pub(super) fn set_attached(&mut self, attached: bool) -> bool {
        std::mem::replace(&mut self.attached, attached)
    }
}

/// What turns leave in the bound session.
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

/// The chat's settings.
impl Sessions {
    pub(super) fn overlay<'a>(&'a self, policy: &'a Policy<'a>) -> Overlay<'a> {
        Overlay { policy, current: &self.overrides, bound: self.bound() }
    }

    /// What the next turn will run on.
    pub fn effective(&self, cx: &Context) -> Provider {
        let overlay = self.overlay(cx.policy);
        let mut provider = overlay.provider(&self.overrides);
        if cx.policy.id.task().is_some() {
            provider.permissions = overlay.level_of_task(&provider, cx.lookups.chat());
        }
        provider
    }

    /// What will make the next turn start a new session.
    pub fn pending_changes(&self, cx: &Context) -> Vec<Change> {
        let changes = |session: &Session| changes_between(&session.identity, &self.effective(cx).identity, cx);
        self.used().map(changes).unwrap_or_default()
    }

    /// The chat has chosen another folder than the bound session's.
    pub fn is_leaving_folder(&self, cx: &Context) -> bool {
        self.changed_by_chat
            && self.bound().is_some_and(|session| session.identity.workspace != self.effective(cx).identity.workspace)
    }

    /// On whose right the chat's level rests, if on anyone's.
    pub fn loosened_by(&self) -> Option<Actor> {
        self.overrides.loosenings.last().map(|loosening| loosening.by.clone())
    }

    pub fn effort(&self, cx: &Context) -> Option<String> {
        let applies = |_: &&_| self.overrides.kind == self.overlay(cx.policy).configured(&self.overrides).identity.kind;
        self.overrides.effort.as_ref().filter(applies).map(|chosen| chosen.value.clone())
    }

    pub(super) fn set_effort(&mut self, permit: &Permit, level: Option<String>, cx: &mut Context) {
        let kind = self.effective(cx).identity.kind;
        self.overrides.choose_for(&kind);
        self.overrides.effort = level.clone().map(|level| Chosen::new(level, permit.actor()));
        cx.out.say(ControlNotice::Effort { level, changed: true });
    }

    /// Goes on with the provider of that name, in the same folder and with a recap.
    pub fn hand_over(&mut self, permit: &Permit, provider: &str, cx: &mut Context) -> Result<(), Notice> {
        let overrides = self.overlay(cx.policy).handed_to(permit, provider)?;
        let earlier = self.bound().ok_or(SessionNotice::NoSessionYet)?.id;
        let before = self.set_overrides(permit, overrides, cx);
        let after = self.effective(cx);
        self.begin(Cause::Settings(changes_between(&before.identity, &after.identity, cx)), cx);
        recap(earlier, cx).into_iter().for_each(|recap| self.add_context(recap));
        cx.out.say(ControlNotice::Switched {
            provider: after.name,
            project: project_name(&after.identity.workspace),
            earlier,
        });
        Ok(())
    }

    pub fn on_busy(&self, cx: &Context) -> OnBusy {
        self.overrides.on_busy.as_ref().map_or(cx.policy.rules.on_busy, |chosen| chosen.value)
    }

    /// A task that works in its chat's worktree has none of its own.
    pub fn is_own_worktree(&self, folder: &Path, cx: &Context) -> bool {
        let name = self.overlay(cx.policy).worktree_name()
            + &cx.policy.id.task().map(|task| format!("{OF_TASK}{task}")).unwrap_or_default();
        repository_of(folder).is_some() && folder.ends_with(name)
    }

    /// Gives the task that starts with `overrides` a checkout of its own, of the repository at `folder`.
    pub fn add_worktree(&self, overrides: &mut Overrides, folder: &Path, task: TaskId, by: &Actor, cx: &Context) {
        let repository = repository_of(folder).unwrap_or(folder.into());
        let path =
            worktrees_of(&repository).join(format!("{}{OF_TASK}{task}", self.overlay(cx.policy).worktree_name()));
        let chosen = overrides.workspace.take().unwrap_or(ChosenFolder {
            path: path.clone(),
            by: by.clone(),
            restricted: false,
        });
        overrides.workspace = Some(ChosenFolder { path, ..chosen });
    }

    /// The overrides with which a task on `provider` starts, and what it then runs on.
    pub fn for_task(&self, provider: &str, by: &Actor, cx: &Context) -> (Overrides, Provider) {
        let overlay = self.overlay(cx.policy);
        let overrides = overlay.for_task(provider, by);
        let provider = overlay.provider(&overrides);
        (overrides, provider)
    }

    /// In a task: takes the settings that came with its work. A follow-up stays in its session.
    pub fn adopt(&mut self, overrides: Overrides) {
        match self.bound {
            Some(_) => self.overrides.permissions = None,
            None => self.overrides = overrides,
        }
    }

    /// What the runtime could do under `settings`, or what is wrong with them. It changes nothing.
    pub fn abilities_with(&self, permit: &Permit, settings: &Settings, cx: &Context) -> Result<Abilities, Notice> {
        let overlay = self.overlay(cx.policy);
        if *settings == Settings::default() {
            return Ok(overlay.configured(&self.overrides).abilities);
        }
        Ok(overlay.configured(&overlay.changed(permit, settings, &cx.lookups)?).abilities)
    }

    /// Applies the settings that came with a draft, now that it starts or steers a turn.
    pub fn land_settings(&mut self, draft: &Draft, cx: &mut Context) {
        if draft.settings == Settings::default() {
            return;
        }
        let landed = cx.permit(&draft.actor, Right::Chat).and_then(|permit| {
            let overrides = self.overlay(cx.policy).changed(&permit, &draft.settings, &cx.lookups)?;
            Ok(self.apply(&permit, overrides, cx))
        });
        if let Ok(Some(notice)) | Err(notice) = landed {
            cx.out.say(notice);
        }
    }

    /// `/provider`, `/model`, `/cd`, `/permissions` and `/settings on_busy`. With no `settings`, `/settings reset`.
    pub fn change_settings(
        &mut self,
        permit: &Permit,
        settings: Option<Settings>,
        busy: bool,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let overlay = self.overlay(cx.policy);
        let overrides = match settings {
            Some(settings) => overlay.changed(permit, &settings, &cx.lookups)?,
            None => overlay.reset(permit),
        };
        let (before, after) = (self.effective(cx), overlay.provider(&overrides));
        if before.name != after.name
            && overrides.workspace.is_some()
            && before.identity.workspace != after.identity.workspace
        {
            cx.out.say(SettingsNotice::FolderLeft { provider: after.name, folder: after.identity.workspace });
        }
        if let Some(notice) = self.apply(permit, overrides, cx) {
            cx.out.say(notice);
            return Ok(());
        }
        let last_id = self.last_id;
        if self.changed_by_chat && !busy {
            self.bind(&self.effective(cx), cx);
        }
        // A new session has announced itself.
        if self.last_id == last_id {
            let settings = self.summary(cx);
            cx.out.say(SettingsNotice::SettingsSaved { settings, busy, new_session: self.changed_by_chat });
        }
        Ok(())
    }

    /// Returns the notice for a model that was switched inside the session.
    fn apply(&mut self, permit: &Permit, overrides: Overrides, cx: &mut Context) -> Option<Notice> {
        let before = self.set_overrides(permit, overrides, cx);
        let Provider { identity, abilities, .. } = self.effective(cx);
        let session = self.bound.as_mut().filter(|_| identity != before.identity)?;
        if identity == session.identity {
            self.changed_by_chat = false;
            return None;
        }
        let only_the_model = Identity { model: identity.model.clone(), ..session.identity.clone() } == identity;
        if only_the_model && abilities.switch_model {
            (session.tuned, session.gauges.model) = (true, None);
            session.identity = identity;
            return Some(
                SettingsNotice::ModelSwitched { model: session.identity.model.clone(), session: session.id }.into(),
            );
        }
        self.changed_by_chat = true;
        None
    }

    /// Returns what the chat ran on before.
    fn set_overrides(&mut self, permit: &Permit, overrides: Overrides, cx: &mut Context) -> Provider {
        let before = self.effective(cx);
        self.overrides = overrides;
        let after = self.effective(cx);
        if before.permissions != after.permissions {
            let change = format!("{} → {}", before.permissions.name(), after.permissions.name());
            cx.out.audit(permit.actor(), "changed permissions", change);
        }
        if before.identity.workspace != after.identity.workspace {
            cx.out.audit(permit.actor(), "changed folder", after.identity.workspace.display().to_string());
            if after.permissions > self.overlay(cx.policy).configured(&self.overrides).permissions {
                let project = project_name(&after.identity.workspace);
                cx.out.say(SettingsNotice::StillLoose { project, level: after.permissions });
            }
        }
        before
    }

    fn summary(&self, cx: &Context) -> SettingsSummary {
        let Provider { name, identity, permissions, .. } = self.effective(cx);
        SettingsSummary {
            provider: name,
            model: identity.model,
            folder: identity.workspace,
            permissions,
            on_busy: self.on_busy(cx),
        }
    }

    /// What a settings command shows when it is given no argument.
    pub fn show_settings(&self, permit: &Permit, command: CommandName, cx: &mut Context) {
        let button = |name: &str, command| Button::new(Label::Text(name.into()), command);
        let provider =
            |provider: &Provider| button(&provider.name, Command::Provider(Named(Some(provider.name.clone()))));
        let level = |&(name, level): &(&str, _)| button(name, Command::Permissions(Picked(Some(level))));
        let on_busy = |&(name, choice): &(&str, _)| button(name, Command::Settings(SettingsAction::OnBusy(choice)));
        let choices: Vec<_> = match command {
            CommandName::Provider => cx.policy.providers.iter().map(provider).collect(),
            CommandName::Permissions => {
                let highest = if cx.holds(permit.actor(), Right::Loosen) {
                    Permissions::All
                } else {
                    self.effective(cx).permissions
                };
                Permissions::NAMES.iter().filter(|(_, level)| *level <= highest).map(level).collect()
            }
            CommandName::Settings => OnBusy::NAMES.iter().map(on_busy).collect(),
            _ => Vec::new(),
        };
        let notice = SettingsNotice::Shown { command, settings: self.summary(cx), roots: self.effective(cx).roots };
        cx.out.offer(notice, choices.chunks(4).map(<[_]>::to_vec).collect());
    }
}

fn has_rules(grants: &[Grant]) -> bool {
    grants.iter().any(|grant| matches!(grant.scope, GrantScope::Rule(_)))
}

/// An address in the config can hold a key, and changes are shown and stored.
fn changes_between(old: &Identity, new: &Identity, cx: &Context) -> Vec<Change> {
    cx.policy.secrets.redact(old.changes_to(new)).into_inner()
}

fn recap(session: SessionId, cx: &Context) -> Option<String> {
    Some(cx.lookups.transcript(Excerpt::Recap(session))).filter(|entries| !entries.is_empty()).map(for_model::recap)
}
