//! The open channels, and the conversations whose outbox is being sent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use threadline_channels::Channel;
use tokio::sync::watch;
use tokio_util::task::TaskTracker;

use super::pacer::Pacer;
use crate::config::{Config, Current};
use crate::model::{Button, Buttons, ConversationId, OutgoingId};
use crate::store::Store;
use crate::text::Words;

/// An open channel. Its pacer outlives a reopening, as the platform's limits do.
#[derive(Clone)]
pub struct OpenChannel {
    pub channel: Arc<dyn Channel>,
    pub pacer: Arc<Pacer>,
}

/// By the channel's name.
pub(super) type OpenChannels = HashMap<String, OpenChannel>;

pub struct Delivery {
    pub(super) store: Store,
    pub(super) config: Current,
    pub open_channels: watch::Sender<OpenChannels>,
    /// The conversations that have a lane running.
    pub(super) lanes: Mutex<HashMap<ConversationId, Backlog>>,
    pub(super) tasks: TaskTracker,
    /// The chat whose message was set aside last.
    pub refused: watch::Sender<Option<ConversationId>>,
}

pub(super) struct Backlog {
    pub(super) lane: tokio::task::JoinHandle<()>,
    /// The outbox is to be sent up to here.
    pub(super) committed: Option<OutgoingId>,
    /// Deleted once the outbox is empty, so that the answer is there before its preview goes.
    pub(super) stale_previews: Vec<String>,
}

pub(super) fn keyboard(buttons: &Buttons, words: Words) -> Vec<Vec<threadline_channels::Button>> {
    let button = |button: &Button| threadline_channels::Button {
        label: words.label(&button.label),
        data: button.sends.to_string(),
    };
    buttons.iter().map(|row| row.iter().map(button).collect()).collect()
}

impl Delivery {
    pub(super) fn config(&self) -> Arc<Config> {
        Arc::clone(&self.config.borrow())
    }

    /// Waits for as long as the channel is missing from the config.
    pub async fn open_channel(&self, channel: &str) -> OpenChannel {
        let mut open_channels = self.open_channels.subscribe();
        loop {
            if let Some(open_channel) = open_channels.borrow_and_update().get(channel) {
                return open_channel.clone();
            }
            let _ = open_channels.changed().await;
        }
    }
}
