//! What the gateway writes to Claude Code.

use serde_json::{Value, json};

use crate::model::Attachment;
use crate::runtime::codec::Out;
use crate::text::for_model;

pub fn control(out: &mut Out, id: &str, request: Value) {
    out.lines.push(json!({"type": "control_request", "request_id": id, "request": request}));
}

pub fn content(text: &str, attachments: &[Attachment]) -> Value {
    let image = |(media_type, data)| {
        json!({
            "type": "image",
            "source": {"type": "base64", "media_type": media_type, "data": data},
        })
    };
    let (images, text): (Vec<_>, _) = (
        attachments.iter().filter_map(Attachment::as_image).map(image).collect(),
        for_model::with_paths(text, attachments),
    );
    if images.is_empty() {
        text.into()
    } else {
        images.into_iter().chain([json!({"type": "text", "text": text})]).collect()
    }
}

pub fn succeed(out: &mut Out, ticket: &str, response: Value) {
    out.lines.push(json!({
        "type": "control_response",
        "response": {"subtype": "success", "request_id": ticket, "response": response},
    }));
}

/// Returns the message's uuid. It is always new, since Claude ignores one that it has seen.
pub fn write_message(out: &mut Out, content: Value, literal: bool, after_this_turn: bool) -> String {
    let uuid = new_uuid();
    // `client_composed` switches off `/commands` and `@path`, which would read any file unasked.
    let mut line = json!({
        "type": "user",
        "uuid": uuid,
        "client_composed": literal,
        "message": {"role": "user", "content": content},
    });
    if after_this_turn {
        line["priority"] = "later".into();
    }
    out.lines.push(line);
    uuid
}

pub fn new_uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
