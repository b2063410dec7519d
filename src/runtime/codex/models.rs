//! Codex's models, levels of effort and usage limits. A thread keeps what it was last given, so a default has to be named.

use jiff::Timestamp;

use super::state::Thread;
use super::wire::{Model, RateLimits};
use crate::model::{Allowance, Catalogue, ListedModel};

/// For a model that Codex does not list.
const EFFORTS: [&str; 3] = ["low", "medium", "high"];

pub(super) fn catalogue(models: &[Model]) -> Catalogue {
    let listed = |model: &Model| ListedModel {
        id: model.id.clone(),
        full_id: String::new(),
        is_default: model.is_default,
        efforts: Some(model.supported_reasoning_efforts.iter().map(|effort| effort.reasoning_effort.clone()).collect()),
    };
    Catalogue { models: models.iter().map(listed).collect(), efforts: EFFORTS.map(String::from).into() }
}

/// The fuller window. If both are used up, the one that resets later.
pub(super) fn allowance(RateLimits { primary, secondary }: RateLimits) -> Option<Allowance> {
    let windows = primary.into_iter().chain(secondary).map(|window| Allowance {
        percent_used: (window.used_percent as u64).min(100),
        resets: window.resets_at.and_then(|at| Timestamp::from_second(at).ok()),
    });
    windows.max_by_key(|allowance| (allowance.percent_used, allowance.resets))
}

impl Thread {
    /// Empty leaves it to Codex.
    pub(super) fn wanted_model(&self, models: &[Model]) -> String {
        let default = self.defaults.as_ref().filter(|_| self.opening.identity.model.is_empty()).and_then(|config| {
            config.model.as_ref().or(models.iter().find(|model| model.is_default).map(|model| &model.id))
        });
        default.unwrap_or(&self.opening.identity.model).clone()
    }

    pub(super) fn wanted_effort(&self, models: &[Model]) -> Option<String> {
        let listed =
            || models.iter().find(|model| model.id == self.model).map(|model| model.default_reasoning_effort.clone());
        let default =
            || self.defaults.as_ref()?.effort.clone().or_else(listed).or(self.had_effort.then(|| EFFORTS[1].into()));
        self.opening.effort.clone().or_else(default)
    }
}
