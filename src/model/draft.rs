//! An input on its way to a runtime.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actor::Sender;
use super::attachment::Attachment;
use super::ids::DraftId;
use super::policy::OnBusy;
use super::provider::Permissions;

/// An input on its way to a runtime. Direct and queued ones take the same path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub id: DraftId,
    pub task: TurnKind,
    pub text: String,
    pub sender: Sender,
    pub mail: Option<MailOrigin>,
    /// These land when the draft starts or steers a turn.
    pub settings: Settings,
    pub output_schema: Option<serde_json::Value>,
    pub captured_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fate: Option<Fate>,
    /// The chat message that it came as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Its text is that of several messages.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub joined: bool,
    #[serde(default, skip_serializing_if = "Framing::is_empty")]
    pub framing: Framing,
}

/// What goes to the model along with a message's text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Framing {
    pub speaker: Option<String>,
    pub forwarded: bool,
    pub quote: Option<String>,
    pub attachments: Vec<Attachment>,
}

impl Framing {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MailOrigin {
    pub from: String,
    pub trigger_turn: bool,
}

/// Changes to a chat's lasting settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub workspace: Option<String>,
    pub permissions: Option<Permissions>,
    pub on_busy: Option<OnBusy>,
}

/// How a message came to its turn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Started,
    Steered,
    Queued,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnKind {
    #[default]
    Regular,
    /// One of the runtime's own slash commands.
    Native,
    Review,
    Compact,
}

impl TurnKind {
    pub fn can_be_steered(self) -> bool {
        match self {
            Self::Regular | Self::Native => true,
            Self::Review | Self::Compact => false,
        }
    }
}
