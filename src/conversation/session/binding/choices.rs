//! The chat's settings, and what a change of them does to the bound session.

use std::path::Path;

use super::bound::{Sessions, changes_between, recap};
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::session::settings::Overlay;
use crate::model::{
    Abilities, Actor, Button, Cause, Change, Choice, Chosen, ChosenFolder, Command, CommandName, ControlNotice, Draft,
    Identity, Label, Named, Notice, OF_TASK, OnBusy, Overrides, Permissions, Picked, Policy, Provider, Right, Session,
    SessionNotice, Settings, SettingsAction, SettingsNotice, SettingsSummary, TaskId, project_name, repository_of,
    worktrees_of,
};

impl Sessions {
    pub(in crate::conversation::session) fn overlay<'a>(&'a self, policy: &'a Policy<'a>) -> Overlay<'a> {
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

    pub(in crate::conversation::session) fn set_effort(
        &mut self,
        permit: &Permit,
        level: Option<String>,
        cx: &mut Context,
    ) {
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
        if !self.save_settings(permit, settings, busy, cx)? {
            let settings = self.summary(cx);
            cx.out.say(SettingsNotice::SettingsSaved { settings, busy, new_session: self.changed_by_chat });
        }
        Ok(())
    }

    /// Returns whether the chat has been told, as it is of a new session or a switched model.
    pub(in crate::conversation::session) fn save_settings(
        &mut self,
        permit: &Permit,
        settings: Option<Settings>,
        busy: bool,
        cx: &mut Context,
    ) -> Result<bool, Notice> {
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
            return Ok(true);
        }
        let last_id = self.last_id;
        if self.changed_by_chat && !busy {
            self.bind(&self.effective(cx), cx);
        }
        Ok(self.last_id != last_id)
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
    pub(super) fn set_overrides(&mut self, permit: &Permit, overrides: Overrides, cx: &mut Context) -> Provider {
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
