//! What the web page keeps in the store.

use tokio_stream::StreamExt;

use super::batch::Batch;
use super::handle::Store;
use super::keys::{self, Kind};
use crate::model::{ConversationId, EntryId, Login};

impl Batch {
    pub fn read_up_to(&mut self, id: &ConversationId, entry: EntryId) {
        self.set(keys::of(Kind::ReadUpTo, id), Some(entry));
    }

    pub fn login(&mut self, id: &str, login: Option<&Login>) {
        self.set(keys::named(Kind::Login, id, ""), login);
    }
}

impl Store {
    pub async fn read_up_to(&self, id: &ConversationId) -> Option<EntryId> {
        self.get(&keys::of(Kind::ReadUpTo, id)).await
    }

    pub async fn logins(&self) -> Vec<Login> {
        self.decoded(self.all(Kind::Login), |_, login| login).collect().await
    }
}
