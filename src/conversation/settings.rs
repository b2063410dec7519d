//! A chat's own settings, laid over the config.

use std::path::PathBuf;

use super::*;
use crate::model::{
    Button, Buttons, Choice, Command, DraftId, Identity, OnBusy, Overrides, Permissions, Policy, Provider, Rank,
    Sender, Session, Settings, State, first_word,
};

const LONGEST_MODEL_NAME: usize = 200;

impl Policy<'_> {
    /// The provider of a chat, before its other overrides.
    fn chosen(&self, overrides: &Overrides, session: Option<&Session>) -> &Provider {
        let Some(name) = &overrides.provider else { return self.provider };
        // Its table may have been renamed, which is no drift.
        let renamed = || {
            let identity = &session.filter(|session| session.provider == *name)?.identity;
            self.providers.iter().find(|provider| self.overlay(provider, overrides).identity == *identity)
        };
        self.providers.iter().find(|provider| provider.name == *name).or_else(renamed).unwrap_or(self.provider)
    }

    /// What the chat's next turn will run on.
    pub fn effective(&self, state: &State) -> Provider {
        self.overlay(self.chosen(&state.overrides, state.session.as_ref()), &state.overrides)
    }

    pub(super) fn own_worktree(&self, provider: &Provider, overrides: &Overrides) -> Option<PathBuf> {
        let suffix = (overrides.worktrees_given > 0).then(|| format!("-{}", overrides.worktrees_given + 1));
        Some(provider.worktrees.as_ref()?.join(self.id.slug() + &suffix.unwrap_or_default()))
    }

    fn overlay(&self, configured: &Provider, overrides: &Overrides) -> Provider {
        let mut provider = configured.clone();
        let identity = &mut provider.identity;
        if overrides.kind == identity.kind {
            identity.model = overrides.model.clone().unwrap_or(std::mem::take(&mut identity.model));
            identity.instructions =
                overrides.instructions.clone().unwrap_or(std::mem::take(&mut identity.instructions));
        }
        if let Some(worktree) = self.own_worktree(configured, overrides) {
            identity.workspace = worktree;
        }
        if let Some(folder) = overrides.workspace.as_ref().filter(|folder| configured.allows(folder)) {
            identity.workspace.clone_from(folder);
        }
        provider.permissions = match overrides.permissions {
            // An admin who tightens the config means it for every chat.
            Some((chosen, base)) if configured.permissions < base => chosen.min(configured.permissions),
            Some((chosen, _)) => chosen,
            None => configured.permissions,
        };
        provider
    }
}

impl Handler<'_> {
    pub(super) fn effective(&self) -> Provider {
        self.policy.effective(self.state)
    }

    pub(super) fn effective_with(&self, overrides: &Overrides) -> Provider {
        self.policy.overlay(self.configured(overrides), overrides)
    }

    fn configured(&self, overrides: &Overrides) -> &Provider {
        self.policy.chosen(overrides, self.state.session.as_ref())
    }

    pub(super) fn on_busy(&self) -> OnBusy {
        self.state.overrides.on_busy.unwrap_or(self.policy.rules.on_busy)
    }

    /// The overrides that `settings` would lead to, or what is wrong with them. It changes nothing.
    pub(super) fn preview(&self, settings: &Settings, sender: &Sender) -> Result<Overrides, String> {
        let mut overrides = self.state.overrides.clone();
        if *settings == Settings::default() {
            return Ok(overrides);
        }
        if let Some(typed) = &settings.provider {
            let provider =
                self.policy.providers.iter().find(|provider| provider.name.eq_ignore_ascii_case(typed.trim()));
            let provider = provider.ok_or_else(|| self.words.not_one_of(typed, &self.provider_names()))?;
            if provider.name != self.configured(&overrides).name {
                overrides = Overrides { on_busy: overrides.on_busy, ..overrides.cleared() };
            }
            overrides.provider = Some(provider.name.clone());
        }
        let configured = self.configured(&overrides);
        if let Some(model) = settings.model.as_deref().map(str::trim) {
            if model.is_empty()
                || model.len() > LONGEST_MODEL_NAME
                || model.starts_with('-')
                || model.contains(|c: char| c.is_whitespace() || c.is_control())
            {
                return Err(self.words.bad_model_name());
            }
            if std::mem::replace(&mut overrides.kind, configured.identity.kind.clone()) != overrides.kind {
                overrides.instructions = None;
            }
            overrides.model =
                (!["default", "reset"].contains(&model.to_lowercase().as_str())).then(|| model.to_owned());
        }
        if let Some(typed) = &settings.workspace {
            if self.world.rank(sender) < Rank::Admin {
                return Err(self.words.only_admins_change_folders());
            }
            let base = self.policy.overlay(configured, &overrides).identity.workspace;
            let folder = if configured.remote {
                Some(crate::paths::tidy(&base.join(typed)))
            } else {
                self.world.folder(&base, typed)
            };
            let folder = folder.filter(|folder| configured.allows(folder));
            overrides.workspace = Some(folder.ok_or_else(|| self.words.bad_folder(typed, &base, &configured.roots))?);
        }
        if let Some(level) = settings.permissions {
            if level > self.effective().permissions && self.world.rank(sender) < Rank::Admin {
                return Err(self.words.only_admins_loosen());
            }
            overrides.permissions = Some((level, configured.permissions));
        }
        overrides.on_busy = settings.on_busy.or(overrides.on_busy);
        Ok(self.no_looser(overrides, sender))
    }

    /// Keeps a member from gaining permissions by way of another provider or a reset.
    fn no_looser(&self, mut overrides: Overrides, sender: &Sender) -> Overrides {
        let level = self.effective().permissions;
        if self.effective_with(&overrides).permissions > level && self.world.rank(sender) < Rank::Admin {
            overrides.permissions = Some((level, self.configured(&overrides).permissions));
        }
        overrides
    }

    /// Applies the settings that came with a draft, now that it starts or steers a turn.
    pub(super) fn land_settings(&mut self, draft: DraftId) {
        let Some(draft) = self.inbox.get(&draft).filter(|draft| draft.settings != Settings::default()) else { return };
        let (settings, sender) = (draft.settings.clone(), draft.sender.clone());
        match self.preview(&settings, &sender).map(|overrides| self.apply(overrides, &sender)) {
            Ok(Some(notice)) | Err(notice) => self.say(notice),
            Ok(None) => {}
        }
    }

    /// Returns the notice for a model that was switched inside the session.
    fn apply(&mut self, overrides: Overrides, sender: &Sender) -> Option<String> {
        let Provider { identity: before, permissions: level, .. } = self.effective();
        self.state.overrides = overrides;
        let Provider { identity, abilities, permissions, .. } = self.effective();
        if level != permissions {
            self.audit(sender, "changed permissions", format!("{} → {}", level.name(), permissions.name()));
        }
        if before.workspace != identity.workspace {
            self.audit(sender, "changed folder", identity.workspace.display().to_string());
        }
        let session = self.state.session.as_mut().filter(|_| identity != before)?;
        let only_the_model = Identity { model: identity.model.clone(), ..session.identity.clone() } == identity;
        // A session cannot be told to go back to whatever the runtime's default is.
        if only_the_model && abilities.switch_model && !identity.model.is_empty() {
            session.identity = identity;
            return Some(self.words.model_switched(&session.identity.model, session.id));
        }
        self.state.asked = true;
        None
    }

    /// The overrides under which `session` continues, if the config still allows it.
    pub(super) fn overrides_for(&self, session: &Session, sender: &Sender) -> Option<Overrides> {
        let wanted = &session.identity;
        let fitting =
            self.policy.providers.iter().filter(|p| p.identity.same_backend(wanted) && p.allows(&wanted.workspace));
        let provider = fitting.max_by_key(|p| (p.name == session.provider, p.identity == *wanted))?;
        let (configured, current) = (&provider.identity, &self.state.overrides);
        let overrides = Overrides {
            provider: (provider.name != self.policy.provider.name).then(|| provider.name.clone()),
            kind: wanted.kind.clone(),
            model: (configured.model != wanted.model).then(|| wanted.model.clone()),
            instructions: (configured.instructions != wanted.instructions).then(|| wanted.instructions.clone()),
            workspace: (self.policy.overlay(provider, &current.cleared()).identity.workspace != wanted.workspace)
                .then(|| wanted.workspace.clone()),
            permissions: current.permissions.filter(|_| provider.name == self.configured(current).name),
            on_busy: current.on_busy,
            worktrees_given: current.worktrees_given,
        };
        Some(self.no_looser(overrides, sender))
    }

    /// A task gets the chat's own settings on the chat's own provider, and never more permissions than the chat has.
    pub(super) fn overrides_for_task(&self, provider: &str) -> Overrides {
        let own = self.effective();
        let mut overrides =
            if provider == own.name { self.state.overrides.clone() } else { self.state.overrides.cleared() };
        overrides.provider = Some(provider.into());
        overrides.permissions = Some((
            self.effective_with(&overrides).permissions.min(own.permissions),
            self.configured(&overrides).permissions,
        ));
        overrides
    }

    fn provider_names(&self) -> Vec<&str> {
        self.policy.providers.iter().map(|provider| provider.name.as_str()).collect()
    }

    /// `/settings`, `/provider`, `/model`, `/cd` and `/permissions`.
    pub(super) fn setting_command(&mut self, command: Command, arguments: &str, sender: &Sender) {
        if arguments.is_empty() {
            return self.show_settings(command);
        }
        let changed = match (command, first_word(arguments)) {
            (Command::Settings, (word, "")) if word.eq_ignore_ascii_case("reset") => {
                let mut kept = self.state.overrides.cleared();
                if self.world.rank(sender) < Rank::Admin {
                    kept.workspace.clone_from(&self.state.overrides.workspace);
                }
                Ok(self.no_looser(kept, sender))
            }
            _ => self.read_setting(command, arguments).and_then(|settings| self.preview(&settings, sender)),
        };
        match changed.map(|overrides| self.apply(overrides, sender)) {
            Ok(Some(notice)) | Err(notice) => self.say(notice),
            Ok(None) => {
                let (provider, sessions) = (self.effective(), self.state.issued.session);
                if self.state.asked && self.state.turn.is_none() {
                    self.bind(&provider);
                }
                // A new session has announced itself.
                if self.state.issued.session == sessions {
                    self.say(self.words.settings_saved(
                        &provider,
                        self.on_busy(),
                        self.state.turn.is_some(),
                        self.state.asked,
                    ));
                }
            }
        }
    }

    fn read_setting(&self, command: Command, arguments: &str) -> Result<Settings, String> {
        fn choice<C: Choice>(words: Words, typed: &str) -> Result<Option<C>, String> {
            C::named(typed).map(Some).ok_or_else(|| words.not_one_of(typed, &C::names()))
        }
        let value = arguments.trim_matches(['"', '\'', '`', '“', '”']);
        let none = Settings::default();
        Ok(match command {
            Command::Provider => Settings { provider: Some(value.into()), ..none },
            Command::Model => Settings { model: Some(value.into()), ..none },
            Command::Cd => Settings { workspace: Some(value.into()), ..none },
            Command::Permissions => Settings { permissions: choice(self.words, value)?, ..none },
            _ => match arguments.split_once([' ', '=']) {
                Some((key, value)) if ["on_busy", "on-busy", "busy"].contains(&key.to_lowercase().as_str()) => {
                    Settings { on_busy: choice(self.words, value.trim_start_matches([' ', '=']))?, ..none }
                }
                _ => return Err(self.words.settings_usage()),
            },
        })
    }

    fn show_settings(&mut self, command: Command) {
        let choices = |prefix: &str, names: Vec<&str>| -> Buttons {
            let buttons = names.iter().map(|name| Button::new(*name, format!("{prefix} {name}")));
            buttons.collect::<Vec<_>>().chunks(4).map(<[_]>::to_vec).collect()
        };
        let buttons = match command {
            Command::Provider => choices("/provider", self.provider_names()),
            Command::Permissions => choices("/permissions", Permissions::names()),
            Command::Settings => choices("/settings on_busy", OnBusy::names()),
            _ => Vec::new(),
        };
        self.offer(self.words.settings(command, &self.effective(), self.on_busy()), buttons);
    }
}
