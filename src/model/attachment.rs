//! Files that come with a message, or go to a chat.

use std::path::Path;

use serde::{Deserialize, Serialize};
use threadline_channels::RemoteFile;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// Of a file that came in, it is safe as a file name. One that goes out has the name that it has in the workspace.
    pub name: String,
    /// Stored relative to the attachments folder. A runtime is given it whole.
    pub file: std::path::PathBuf,
    pub bytes: u64,
    /// Its media type, if it is a picture that models read.
    pub image: Option<String>,
    /// Where its copy is, for an agent on another machine.
    #[serde(skip)]
    pub remote: Option<std::path::PathBuf>,
}

/// The parts of a message that are still on the platform.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PendingDownloads {
    pub files: Vec<RemoteFile>,
    pub quoted_files: Vec<RemoteFile>,
    /// The id of a quoted message whose text is not known.
    pub quote: Option<String>,
    /// The message or its quote had a part that the channel cannot read.
    pub unread: bool,
}

impl PendingDownloads {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileProblem {
    TooLarge { name: String },
    Failed { name: String, why: String },
    NotInWorkspace { name: String },
    Private { name: String },
    Empty { name: String },
    IsFolder { name: String },
    TooMany,
    NoTranscription,
    NothingHeard,
    QuoteUnread,
    PartUnread,
}

impl Attachment {
    /// Where the agent finds it.
    pub fn path(&self) -> &Path {
        self.remote.as_ref().unwrap_or(&self.file)
    }

    pub fn under(&self, root: &Path) -> Self {
        Self { file: root.join(&self.file), ..self.clone() }
    }
}
