//! A chat's own settings, laid over the config. Nothing here changes anything: it works out new overrides.

use std::path::PathBuf;

use crate::conversation::access;
use crate::conversation::access::Permit;
use crate::conversation::lookups::Lookups;
use crate::model::{
    Actor, Chosen, ChosenFolder, CommandName, CommandNotice, ControlNotice, Level, Loosening, Misuse, Notice,
    Overrides, Permissions, Policy, Provider, Right, RightsNotice, Session, SessionNotice, Settings, SettingsNotice,
    State, repository_of, snippet, tidy_path, worktrees_of,
};

const LONGEST_MODEL_NAME: usize = 200;

/// A chat's overrides under one config.
pub(super) struct Overlay<'a> {
    pub policy: &'a Policy<'a>,
    pub current: &'a Overrides,
    pub bound: Option<&'a Session>,
}

/// What the next turn of a chat in that state would run on.
pub fn next_provider(policy: &Policy, state: &State) -> Provider {
    let overlay = Overlay { policy, current: &state.overrides, bound: state.session.as_ref() };
    overlay.provider(overlay.without_lapsed().as_ref().map_or(&state.overrides, |(overrides, _)| overrides))
}

impl<'a> Overlay<'a> {
    /// The provider that `overrides` name, as the config has it.
    pub fn configured(&self, overrides: &Overrides) -> &'a Provider {
        let Some(Chosen { value: name, .. }) = &overrides.provider else { return self.policy.provider };
        let providers = self.policy.providers;
        // Its table may have been renamed, which is no drift.
        let renamed = || {
            let identity = &self.bound.filter(|session| session.provider == *name)?.identity;
            providers.iter().find(|provider| self.lay_over(provider, overrides).identity == *identity)
        };
        providers.iter().find(|provider| provider.name == *name).or_else(renamed).unwrap_or(self.policy.provider)
    }

    /// What a turn would run on under `overrides`.
    pub fn provider(&self, overrides: &Overrides) -> Provider {
        self.lay_over(self.configured(overrides), overrides)
    }

    pub fn worktree_name(&self) -> String {
        let given = self.current.worktrees_given;
        self.policy.id.slug() + &if given > 0 { format!("-{}", given + 1) } else { String::new() }
    }

    /// With `worktrees`, the chat's place in a repository is a worktree of its own.
    pub fn place_in(&self, provider: &Provider, folder: PathBuf, lookups: &Lookups) -> PathBuf {
        let is_repository = || {
            let beside = || lookups.repositories(&Vec::from_iter(folder.parent().map(PathBuf::from)));
            folder == provider.identity.workspace
                || !provider.remote && beside().contains(&folder) && repository_of(&folder).is_none()
        };
        if provider.worktrees.is_some() && is_repository() {
            worktrees_of(&folder).join(self.worktree_name())
        } else {
            folder
        }
    }

    /// Where the chat works with `provider` unless someone chooses a folder.
    fn default_folder(&self, provider: &Provider) -> PathBuf {
        provider
            .worktrees
            .as_ref()
            .map_or_else(|| provider.identity.workspace.clone(), |all| all.join(self.worktree_name()))
    }

    fn lay_over(&self, configured: &Provider, overrides: &Overrides) -> Provider {
        let mut provider = configured.clone();
        let identity = &mut provider.identity;
        if overrides.kind == identity.kind {
            overrides.model.iter().for_each(|model| identity.model.clone_from(&model.value));
            overrides
                .instructions
                .iter()
                .for_each(|instructions| identity.instructions.clone_from(&instructions.value));
        }
        identity.workspace = match &overrides.workspace {
            Some(folder) if configured.allows(&folder.path) => folder.path.clone(),
            _ => self.default_folder(configured),
        };
        provider.permissions = match overrides.permissions.as_ref().map(|level| level.value) {
            // An admin who tightens the config means it for every chat.
            Some(level) if configured.permissions < level.configured => level.chosen.min(configured.permissions),
            Some(level) => level.chosen,
            None => configured.permissions,
        };
        provider
    }

    fn level(&self, overrides: &Overrides) -> Permissions {
        self.provider(overrides).permissions
    }

    fn set_level(&self, overrides: &mut Overrides, chosen: Permissions, by: &Actor) {
        overrides.permissions =
            Some(Chosen::new(Level { chosen, configured: self.configured(overrides).permissions }, by));
    }

    fn holds(&self, actor: &Actor, right: Right) -> bool {
        access::holds(actor, right, self.policy.roster)
    }

    /// Every change of settings ends here, since another provider or a reset can loosen permissions too. A rise is
    /// recorded as the actor's if they may loosen. If they may not, the level stays as it was.
    fn with_level_checked(&self, mut overrides: Overrides, by: &Actor) -> Overrides {
        let (before, after) = (self.level(self.current), self.level(&overrides));
        // A level that the config holds down for now comes back with the config, so it keeps its author.
        let ceiling = |overrides: &Overrides, level: Permissions| {
            overrides.permissions.as_ref().map_or(level, |own| own.value.chosen.max(level))
        };
        let kept = ceiling(self.current, before).min(ceiling(&overrides, after));
        let still_in_force = |loosening: &&Loosening| loosening.from < kept;
        overrides.loosenings = self.current.loosenings.iter().filter(still_in_force).cloned().collect();
        if after > before && self.holds(by, Right::Loosen) {
            overrides.loosenings.push(Loosening { from: before, by: by.clone() });
        } else if after > before {
            self.set_level(&mut overrides, before, by);
        }
        overrides
    }

    /// The overrides without what rested on a right that has gone, and the notices that say so. `None` if all holds.
    pub fn without_lapsed(&self) -> Option<(Overrides, Vec<RightsNotice>)> {
        let folder_lapsed = |folder: &ChosenFolder| folder.restricted && !self.holds(&folder.by, Right::ChangeFolder);
        let loosening_lapsed = |loosening: &Loosening| !self.holds(&loosening.by, Right::Loosen);
        if !self.current.workspace.as_ref().is_some_and(folder_lapsed)
            && !self.current.loosenings.last().is_some_and(loosening_lapsed)
        {
            return None;
        }
        let (mut overrides, mut notices) = (self.current.clone(), Vec::new());
        if let Some(ChosenFolder { by, .. }) = overrides.workspace.take_if(|folder| folder_lapsed(folder)) {
            notices.push(RightsNotice::FolderEnded { by, folder: self.provider(&overrides).identity.workspace });
        }
        while let Some(Loosening { from, by }) = overrides.loosenings.pop_if(|loosening| loosening_lapsed(loosening)) {
            let before = self.level(&overrides);
            let level = from.min(before);
            self.set_level(&mut overrides, level, &by);
            // Back at the config's own level, the chat follows the config again.
            if level == self.configured(&overrides).permissions {
                overrides.permissions = None;
            }
            notices.extend((level < before).then_some(RightsNotice::LooseningEnded { by, level }));
        }
        Some((overrides, notices))
    }

    /// The overrides that `settings` would lead to, or what is wrong with them.
    pub fn changed(&self, permit: &Permit, settings: &Settings, lookups: &Lookups) -> Result<Overrides, Notice> {
        let (by, mut overrides) = (permit.actor(), self.current.clone());
        if let Some(typed) = &settings.provider {
            let name = &self.provider_named(typed)?.name;
            if *name != self.configured(&overrides).name {
                // A folder that is only the old provider's default is no choice to keep.
                let workspace = overrides.workspace.clone().filter(|folder| folder.restricted);
                overrides = Overrides { on_busy: overrides.on_busy.clone(), workspace, ..overrides.cleared() };
            }
            overrides.provider = Some(Chosen::new(name.clone(), by));
        }
        let configured = self.configured(&overrides);
        if let Some(typed) = &settings.model {
            overrides.choose_for(&configured.identity.kind);
            overrides.model = model_named(typed)?.map(|model| Chosen::new(model, by));
        }
        if let Some(typed) = &settings.workspace {
            let permit = access::permit(by, Right::ChangeFolder, self.policy.roster)?;
            overrides.workspace = self.folder_named(&permit, typed, &overrides, lookups)?;
        }
        if let Some(level) = settings.permissions {
            if level > self.level(self.current) {
                access::permit(by, Right::Loosen, self.policy.roster)?;
            }
            self.set_level(&mut overrides, level, by);
        }
        overrides.on_busy = settings.on_busy.map(|choice| Chosen::new(choice, by)).or(overrides.on_busy);
        let mut overrides = self.with_level_checked(overrides, by);
        // An admin who names the level takes it over from whoever had loosened it.
        if let Some(last) =
            overrides.loosenings.last_mut().filter(|_| settings.permissions.is_some() && self.holds(by, Right::Loosen))
        {
            last.by = by.clone();
        }
        Ok(overrides)
    }

    /// The overrides under which another provider takes over the work: in the same folder, and with no more permissions.
    pub fn handed_to(&self, permit: &Permit, name: &str) -> Result<Overrides, Notice> {
        let (by, before, provider) = (permit.actor(), self.provider(self.current), self.provider_named(name)?);
        let folder = before.identity.workspace;
        if !provider.allows(&folder) || provider.remote != before.remote {
            return Err(ControlNotice::CannotSwitch { provider: provider.name.clone(), folder }.into());
        }
        let chosen = self.current.workspace.clone().filter(|chosen| chosen.path == folder);
        let mut overrides = Overrides {
            provider: Some(Chosen::new(provider.name.clone(), by)),
            workspace: chosen.or(Some(ChosenFolder { path: folder, by: by.clone(), restricted: false })),
            on_busy: self.current.on_busy.clone(),
            ..self.current.cleared()
        };
        if provider.permissions > before.permissions {
            self.set_level(&mut overrides, before.permissions, by);
        }
        Ok(self.with_level_checked(overrides, by))
    }

    fn provider_named(&self, typed: &str) -> Result<&'a Provider, Notice> {
        let providers = self.policy.providers;
        let misuse = || Misuse::not_one_of(typed, providers.iter().map(|provider| provider.name.as_str()));
        let found = providers.iter().find(|provider| provider.name.eq_ignore_ascii_case(typed.trim()));
        found.ok_or_else(|| CommandNotice::Misused { command: CommandName::Provider, misuse: misuse() }.into())
    }

    fn folder_named(
        &self,
        permit: &Permit,
        typed: &str,
        overrides: &Overrides,
        lookups: &Lookups,
    ) -> Result<Option<ChosenFolder>, Notice> {
        let (configured, base) = (self.configured(overrides), self.provider(overrides).identity.workspace);
        // In a worktree, people think of the repository's neighbours.
        let from_repository = || lookups.folder(&repository_of(&base).filter(|_| typed.starts_with("../"))?, typed);
        let found = if configured.remote {
            Some(tidy_path(&base.join(typed)))
        } else {
            lookups.folder(&base, typed).or_else(from_repository)
        };
        if let Some(folder) = found.clone().filter(|folder| !configured.allows(folder)) {
            return Err(SettingsNotice::OutsideRoots { folder, roots: configured.roots.clone() }.into());
        }
        let Some(path) = found else {
            return Err(SettingsNotice::BadFolder {
                typed: snippet(typed, 200),
                base,
                roots: configured.roots.clone(),
            }
            .into());
        };
        let path = self.place_in(configured, path, lookups);
        let restricted = path != self.default_folder(configured);
        Ok(Some(ChosenFolder { path, by: permit.actor().clone(), restricted }))
    }

    /// `/settings reset`. Someone who may not change the folder leaves it as it is.
    pub fn reset(&self, permit: &Permit) -> Overrides {
        let workspace = self.current.workspace.clone().filter(|_| !self.holds(permit.actor(), Right::ChangeFolder));
        self.with_level_checked(Overrides { workspace, ..self.current.cleared() }, permit.actor())
    }

    /// The provider that can continue `session`, if the config still has one.
    pub fn provider_for(&self, session: &Session) -> Result<&'a Provider, Notice> {
        let wanted = &session.identity;
        let fits = |provider: &&Provider| provider.identity.same_backend(wanted) && provider.allows(&wanted.workspace);
        let fitting = self.policy.providers.iter().filter(fits);
        let best = fitting.max_by_key(|provider| (provider.name == session.provider, provider.identity == *wanted));
        best.ok_or(SessionNotice::CannotResume { id: session.id }.into())
    }

    /// The overrides under which `session` continues with no drift.
    pub fn for_session(&self, permit: &Permit, session: &Session) -> Result<Overrides, Notice> {
        let (by, wanted, provider) = (permit.actor(), &session.identity, self.provider_for(session)?);
        let differing =
            |configured: &String, wanted: &String| (configured != wanted).then(|| Chosen::new(wanted.clone(), by));
        let folder =
            |by: &Actor, restricted| Some(ChosenFolder { path: wanted.workspace.clone(), by: by.clone(), restricted });
        let workspace = match &session.folder_chosen_by {
            _ if self.default_folder(provider) == wanted.workspace => None,
            None => folder(by, false),
            // A member may go back to a folder for as long as the admin who chose it still could.
            Some(chooser) if !self.holds(by, Right::ChangeFolder) && self.holds(chooser, Right::ChangeFolder) => {
                folder(chooser, true)
            }
            Some(_) => folder(access::permit(by, Right::ChangeFolder, self.policy.roster)?.actor(), true),
        };
        let overrides = Overrides {
            provider: differing(&self.policy.provider.name, &provider.name),
            kind: wanted.kind.clone(),
            model: differing(&provider.identity.model, &wanted.model),
            effort: self.current.effort.clone().filter(|_| self.current.kind == wanted.kind),
            instructions: differing(&provider.identity.instructions, &wanted.instructions),
            workspace,
            permissions: self
                .current
                .permissions
                .clone()
                .filter(|_| provider.name == self.configured(self.current).name),
            ..self.current.clone()
        };
        Ok(self.with_level_checked(overrides, by))
    }

    /// A task on the chat's own provider gets the chat's settings. It gets no level, since it follows the chat's.
    pub fn for_task(&self, provider: &str, by: &Actor) -> Overrides {
        let own =
            if provider == self.configured(self.current).name { self.current.clone() } else { self.current.cleared() };
        Overrides { provider: Some(Chosen::new(provider.into(), by)), permissions: None, loosenings: Vec::new(), ..own }
    }

    /// The level of a task that runs on `own`. It never has more than its chat has now.
    pub fn level_of_task(&self, own: &Provider, chat: Option<&State>) -> Permissions {
        let Some(chat) = chat.map(|chat| next_provider(self.policy, chat)) else { return Permissions::ReadOnly };
        let follows_chat = own.name == chat.name && self.current.permissions.is_none();
        if follows_chat { chat.permissions } else { own.permissions.min(chat.permissions) }
    }
}

/// `None` goes back to the config's model.
fn model_named(typed: &str) -> Result<Option<String>, Notice> {
    let model = typed.trim();
    let unusable = model.is_empty()
        || model.len() > LONGEST_MODEL_NAME
        || model.starts_with('-')
        || model.contains(|c: char| c.is_whitespace() || c.is_control());
    if unusable {
        return Err(SettingsNotice::BadModelName.into());
    }
    Ok((!["default", "reset"].contains(&model.to_lowercase().as_str())).then(|| model.to_owned()))
}
