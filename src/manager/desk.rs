//! Takes a terminal's hook to each chat whose admin is away, and the first reply back.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_stream::StreamExt;

use super::state::Manager;
use crate::model::{ConversationId, DeskCall, Event, Reply, Right};
use crate::sync::lock;

/// However the wait ends, the chats' cards close.
struct Waiting {
    manager: Arc<Manager>,
    ticket: String,
    chats: Vec<ConversationId>,
}

impl Drop for Waiting {
    fn drop(&mut self) {
        lock(&self.manager.hooks).remove(&self.ticket);
        self.chats.iter().for_each(|chat| self.manager.post(chat, Event::HookGone(self.ticket.clone())));
    }
}

impl Manager {
    /// `None` leaves it to the terminal.
    pub async fn ask_away_chats(self: Arc<Self>, call: DeskCall) -> Option<Reply> {
        let is_away = |rights: &[(_, Right)]| rights.iter().any(|(_, right)| *right == Right::TerminalSessions);
        let chats =
            self.store.rights_in_use().filter(|(_, rights)| is_away(rights)).map(|(chat, _)| chat).collect().await;
        let (sender, mut replies) = mpsc::unbounded_channel();
        lock(&self.hooks).insert(call.ticket.clone(), sender);
        let waiting = Waiting { manager: Arc::clone(&self), ticket: call.ticket.clone(), chats };
        waiting.chats.iter().for_each(|chat| self.post(chat, Event::Desk(Box::new(call.clone()))));
        for _ in &waiting.chats {
            if let Some(reply) = replies.recv().await? {
                return Some(reply);
            }
        }
        None
    }

    pub(super) fn answer_hook(&self, ticket: &str, reply: Option<Reply>) {
        let _ = lock(&self.hooks).get(ticket).map(|hook| hook.send(reply));
    }
}
