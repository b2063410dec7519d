//! An input on its way to a runtime.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::actor::{Actor, Right};
use super::attachment::Attachment;
use super::ids::{DraftId, ScheduleId};
use super::policy::OnBusy;
use super::provider::{Abilities, Permissions};

/// An input on its way to a runtime. Direct and queued ones take the same path.
#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    pub id: DraftId,
    pub kind: TurnKind,
    pub text: String,
    pub actor: Actor,
    pub mail: Option<MailOrigin>,
    /// These land when the draft starts or steers a turn.
    pub settings: Settings,
    pub output_schema: Option<serde_json::Value>,
    pub captured_at: Timestamp,
    pub fate: Option<Fate>,
    /// The chat message that it came as.
    pub message: Option<String>,
    /// Its text is that of several messages.
    pub joined: bool,
    /// It picks up a turn that was cut off, and `text` is what that turn was asked.
    pub continues: bool,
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
    /// It asks for a plan, so its turn is read-only.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plan: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MailOrigin {
    pub from: String,
    pub schedule: Option<ScheduleId>,
    pub trigger_turn: bool,
    /// It reaches only a session that works there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<std::path::PathBuf>,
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Started,
    Steered,
    Queued,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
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
    pub fn right(self) -> Right {
        match self {
            Self::Regular | Self::Review | Self::Compact => Right::Chat,
            Self::Native => Right::AgentCommands,
        }
    }

    pub fn can_be_steered(self) -> bool {
        match self {
            Self::Regular | Self::Native => true,
            Self::Review | Self::Compact => false,
        }
    }
}

impl Draft {
    /// The draft as its sender would recognise it.
    pub fn label(&self) -> String {
        let text = &self.text;
        match (self.kind, &self.mail) {
            (TurnKind::Review, _) => format!("/review {text}").trim_end().to_owned(),
            (TurnKind::Compact, _) => format!("/compact {text}").trim_end().to_owned(),
            (TurnKind::Regular | TurnKind::Native, Some(origin)) => format!("✉️ {}: {text}", origin.from),
            _ if self.framing.plan => format!("/plan {text}"),
            _ if self.continues && text.is_empty() => "/continue".into(),
            (TurnKind::Regular | TurnKind::Native, None) => {
                let files: String = self.framing.attachments.iter().map(|file| format!(" 📎 {}", file.name)).collect();
                let shown = format!("{text}{files}");
                if shown.is_empty() { "📎".into() } else { shown.trim_start().into() }
            }
        }
    }
}

impl Abilities {
    pub fn can_run(self, kind: TurnKind) -> bool {
        match kind {
            TurnKind::Regular => true,
            TurnKind::Native => !self.own_loop,
            TurnKind::Review => self.review,
            TurnKind::Compact => self.compact,
        }
    }
}
