pub mod browser;
mod chat;
mod gateway;
pub mod model;
pub mod network;
pub mod postgres;
pub mod relay;
pub mod telegram;

use std::time::{Duration, Instant};

pub use chat::Chat;
pub use gateway::{ADMIN, Gateway, MEMBER, Setup};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(45);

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

/// For a program that cannot say which port it has picked.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[track_caller]
pub fn has_all(text: &str, pieces: &[&str]) {
    pieces.iter().for_each(|piece| assert!(text.contains(piece), "no {piece:?} in:\n{text}"));
}

pub async fn serve(router: axum::Router) -> String {
    use axum::serve::ListenerExt;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener.tap_io(|socket| socket.set_nodelay(true).unwrap()), router).into_future());
    url
}

/// A multipart request's fields, and its file's name and bytes. The file's field stands as `true`.
pub async fn form(request: axum::extract::Request) -> (serde_json::Value, Option<(String, Vec<u8>)>) {
    use axum::extract::{FromRequest, Multipart};
    let (mut form, mut fields, mut file) =
        (Multipart::from_request(request, &()).await.unwrap(), serde_json::json!({}), None);
    while let Some(field) = form.next_field().await.unwrap() {
        let name = field.name().unwrap().to_owned();
        match field.file_name().map(str::to_owned) {
            Some(file_name) => {
                (fields[name], file) = (true.into(), Some((file_name, field.bytes().await.unwrap().into())))
            }
            None => fields[name] = field.text().await.unwrap().into(),
        }
    }
    (fields, file)
}

/// One red pixel.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";
