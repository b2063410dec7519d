//! One bot's state, and the calls that its other files share.

use std::sync::Arc;

use serde::Serialize;
use teloxide::requests::Payload;
use tokio::sync::OnceCell;

use super::api::Api;
use super::update;
use crate::outbound::SendError;
use crate::platform::Settings;

pub(super) struct Telegram {
    pub(super) api: Arc<Api>,
    pub(super) settings: Settings,
    pub(super) drafts: super::drafts::Drafts,
    pub(super) bot: OnceCell<update::Bot>,
}

impl Telegram {
    /// A call whose result says nothing, and that is safe to repeat.
    pub(super) async fn perform(&self, payload: impl Payload + Serialize) -> Result<(), SendError> {
        match self.api.call(&payload).await {
            Err(error) if !error.is_unchanged() => Err(error.into()),
            _ => Ok(()),
        }
    }
}
