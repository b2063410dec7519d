//! Events and files on their way out, and files on their way in.

use reqwest::Method;
use serde_json::{Value, json};

use super::client::Matrix;
use super::markup;
use crate::address::Address;
use crate::json::Loose;
use crate::net::FILE_TIMEOUT;
use crate::outbound::{Message, SendError, Upload};

/// Each is an event, and by default Synapse takes ten at once and then one in five seconds.
const MOST_REACTIONS_OFFERED: usize = 4;

fn new_key() -> String {
    format!("{:032x}", fastrand::u128(..))
}

/// Puts `content` into its thread, and makes it a reply.
fn placed(mut content: Value, to: &Address, reply_to: Option<&str>) -> Value {
    content["m.relates_to"] = match (&to.topic, reply_to) {
        (Some(root), _) => json!({
            "rel_type": "m.thread", "event_id": root,
            "is_falling_back": reply_to.is_none(), "m.in_reply_to": {"event_id": reply_to.unwrap_or(root)},
        }),
        (None, Some(id)) => json!({"m.in_reply_to": {"event_id": id}}),
        (None, None) => return content,
    };
    content
}

fn no_keys() -> SendError {
    SendError::Permanent("the room is encrypted, and the gateway has no keys; `threadline doctor` says why".into())
}

impl Matrix {
    /// The same `key` gives the first event back. Without keys, only notices go in the clear, and they have no markup.
    async fn send_message(&self, room_id: &str, key: &str, content: Value) -> Result<String, SendError> {
        let (room, key) = (self.room(room_id).await?, if key.is_empty() { new_key() } else { key.into() });
        self.api.pauses.check("send")?;
        let (kind, content) = match &self.account().await?.crypto {
            Ok(crypto) if room.encrypted => (
                "m.room.encrypted",
                crypto.encrypt(&self.api, room_id, room.members.keys().cloned().collect(), &content).await?,
            ),
            Err(_) if room.encrypted && content["formatted_body"].is_string() => return Err(no_keys()),
            _ => ("m.room.message", content),
        };
        Ok(self.api.call(Method::PUT, &["rooms", room_id, "send", kind, &key], &content).await?["event_id"]
            .text()
            .into())
    }

    pub(super) async fn send_text(&self, to: &Address, message: &Message<'_>) -> Result<String, SendError> {
        let id =
            self.send_message(&to.chat, message.key, placed(markup::content(message), to, message.reply_to)).await?;
        let count = message.buttons.iter().flatten().count();
        for reaction in
            markup::REACTIONS.iter().take(if message.live || count > MOST_REACTIONS_OFFERED { 0 } else { count })
        {
            if let Err(error) = self.add_reaction(&to.chat, &id, reaction).await {
                tracing::debug!("a reaction was not offered, so it has to be picked or typed: {error}");
                break;
            }
        }
        Ok(id)
    }

    pub(super) async fn replace(&self, room: &str, id: &str, content: Value) -> Result<(), SendError> {
        let edit = json!({
            "msgtype": "m.notice", "body": format!("* {}", content["body"].text()), "m.mentions": {},
            "m.new_content": content, "m.relates_to": {"rel_type": "m.replace", "event_id": id},
        });
        self.send_message(room, "", edit).await.map(drop)
    }

    pub(super) async fn add_reaction(&self, room: &str, id: &str, reaction: &str) -> Result<(), SendError> {
        let content = json!({"m.relates_to": {"rel_type": "m.annotation", "event_id": id, "key": reaction}});
        match self.api.call(Method::PUT, &["rooms", room, "send", "m.reaction", &new_key()], &content).await {
            Err(SendError::Permanent(why)) if why.contains("M_DUPLICATE_ANNOTATION") => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    pub(super) async fn upload(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError> {
        self.api.pauses.check("send")?;
        let (room, mime) = (self.room(&to.chat).await?, upload.image.then(|| image_type(upload.bytes)).flatten());
        let (bytes, key) = match &self.account().await?.crypto {
            Ok(crypto) if room.encrypted => crypto.encrypt_file(upload.bytes).map(|(bytes, key)| (bytes, Some(key)))?,
            Err(_) if room.encrypted => return Err(no_keys()),
            _ => (upload.bytes.to_vec(), None),
        };
        let stated = mime.unwrap_or("application/octet-stream");
        let request = self.api.request(Method::POST, "media/v3", &["upload"]).timeout(FILE_TIMEOUT).body(bytes);
        let request = request.header("content-type", if key.is_some() { "application/octet-stream" } else { stated });
        let url = self.api.send("upload", request).await?["content_uri"].take();
        let mut content = json!({
            "msgtype": if mime.is_some() { "m.image" } else { "m.file" }, "body": upload.name, "filename": upload.name,
            "info": {"mimetype": stated, "size": upload.bytes.len()}, "m.mentions": {},
        });
        match key {
            Some(mut file) => {
                file["url"] = url;
                content["file"] = file;
            }
            None => content["url"] = url,
        }
        self.send_message(&to.chat, upload.key, placed(content, to, None)).await.map(drop)
    }

    /// Every file comes through the bot's own homeserver, whichever server has it.
    pub(super) async fn fetch(&self, handle: &str) -> Result<Option<Vec<u8>>, SendError> {
        let file: Value = serde_json::from_str(handle).unwrap_or_default();
        let is_segment = |piece: &str| !piece.trim_matches('.').is_empty();
        let address = file["url"].text().strip_prefix("mxc://").and_then(|address| address.split_once('/'));
        let (server, id) = address
            .filter(|(server, id)| is_segment(server) && is_segment(id))
            .ok_or(SendError::Permanent("it has no Matrix address".into()))?;
        let (http, request) =
            (&self.api.http, self.api.request(Method::GET, "client/v1", &["media", "download", server, id]));
        let response = http.send(request.timeout(FILE_TIMEOUT)).await?;
        // A server may keep its files elsewhere, and there the token is not needed.
        let bytes = match response.headers().get("location").and_then(|url| url.to_str().ok()) {
            Some(url) if response.status().is_redirection() => http.download(url).await?,
            _ => http.file(response).await?,
        };
        match (bytes, &self.account().await?.crypto) {
            (Some(bytes), Ok(crypto)) if file["key"].is_object() => crypto.decrypt_file(&bytes, file).map(Some),
            (bytes, _) => Ok(bytes),
        }
    }
}

/// Clients show a picture only if they are told its type.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    let types: [(&[u8], _); 4] =
        [(b"\x89PNG", "image/png"), (b"\xff\xd8", "image/jpeg"), (b"GIF8", "image/gif"), (b"RIFF", "image/webp")];
    types.into_iter().find(|(start, _)| bytes.starts_with(start)).map(|(_, mime)| mime)
}
