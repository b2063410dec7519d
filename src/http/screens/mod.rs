//! What the page's screens are drawn from. These routes serve the page of the same release, and no other program.

mod chat;
mod chats;
mod entries;
mod home;
mod socket;

use axum::Router;
use axum::routing::{get, put};

use super::extract::Running;

pub fn routes() -> Router<Running> {
    Router::new()
        .route("/api/page/home", get(home::show))
        .route("/api/page/chats", get(chats::list))
        .route("/api/page/chats/{id}", get(chat::show))
        .route("/api/page/chats/{id}/row", get(chats::one))
        .route("/api/page/chats/{id}/read", put(chats::mark_read))
        .route("/api/page/socket", get(socket::open))
}
