//! The models and the levels of effort that an agent offers.

use super::actor::Actor;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalogue {
    pub models: Vec<ListedModel>,
    /// For a model that is not listed, or that has no levels of its own.
    pub efforts: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListedModel {
    pub id: String,
    /// The whole name, if `id` is short for one.
    pub full_id: String,
    pub is_default: bool,
    pub efforts: Option<Vec<String>>,
}

/// What a chat needs the catalogue for.
#[derive(Clone, Debug, PartialEq)]
pub enum CatalogueUse {
    PickModel,
    /// This model has just been chosen.
    CheckModel(String),
    PickEffort,
    SetEffort(String, Actor),
}

impl Catalogue {
    /// An empty name stands for the default model.
    pub fn model(&self, name: &str) -> Option<&ListedModel> {
        self.models
            .iter()
            .find(|model| if name.is_empty() { model.is_default } else { model.id == name || model.full_id == name })
    }

    pub fn efforts_of(&self, name: &str) -> &[String] {
        self.model(name).and_then(|model| model.efforts.as_ref()).unwrap_or(&self.efforts)
    }
}
