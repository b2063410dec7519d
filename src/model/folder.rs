//! Where a chat works.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::provider::Provider;

/// A workspace, on the machine of that provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    pub provider: String,
    pub path: PathBuf,
}

impl From<Provider> for Folder {
    fn from(provider: Provider) -> Self {
        Self { provider: provider.name, path: provider.identity.workspace }
    }
}
