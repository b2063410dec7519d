//! What the web page keeps in the store.

use tokio_stream::StreamExt;

use super::batch::Batch;
use super::handle::Store;
use super::keys::{self, Kind};
use crate::model::Login;

impl Batch {
    pub fn login(&mut self, id: &str, login: Option<&Login>) {
        self.set(keys::named(Kind::Login, id, ""), login);
    }
}

impl Store {
    pub async fn logins(&self) -> Vec<Login> {
        self.decoded(self.all(Kind::Login), |_, login| login).collect().await
    }
}
