//! The gateway on a real PostgreSQL server.

mod chaos;
mod connecting;
mod moving;
mod outages;
mod standby;

use crate::support::postgres::Server;
use crate::support::relay::Relay;
use crate::support::{Gateway, Setup};

const CHAT: &str = "telegram:1001";

/// It is not started.
pub async fn on_database(url: &str, setup: Setup) -> Gateway {
    let tables = format!("{}\n[store]\nurl = '${{DATABASE_URL}}'", setup.tables);
    let mut gateway = Gateway::prepare(setup.with(&tables)).await;
    gateway.set_variable("DATABASE_URL", url);
    gateway
}

/// A leader, and then its standby.
pub async fn pair(mut leader: Gateway) -> (Gateway, Gateway) {
    let mut standby = leader.twin();
    leader.run().await;
    standby.stand_by().await;
    (leader, standby)
}

/// With the URL that leads through it.
async fn through_relay(server: &Server) -> (Relay, String) {
    let relay = Relay::start("127.0.0.1", server.port).await;
    let url = server.url().replace(&format!("127.0.0.1:{}", server.port), &relay.address.to_string());
    (relay, url)
}
