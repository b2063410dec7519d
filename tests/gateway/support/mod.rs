mod chat;
mod gateway;
pub mod model;
pub mod telegram;

use std::time::{Duration, Instant};

pub use chat::Chat;
pub use gateway::{ADMIN, Gateway, MEMBER, Setup};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(45);

/// Waits until `probe` finds something, or returns `None`.
pub async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        if let Some(found) = probe().await {
            return Some(found);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    None
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(async || holds().then_some(())).await.unwrap_or_else(|| panic!("never happened: {what}"));
}

async fn serve(router: axum::Router) -> String {
    use axum::serve::ListenerExt;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener.tap_io(|socket| socket.set_nodelay(true).unwrap()), router).into_future());
    url
}
