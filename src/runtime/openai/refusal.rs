//! Why a server did not answer, and what to do about it.

use std::time::Duration;

use serde_json::Value;

use crate::model::Failure;
use crate::runtime::model_errors::{Meaning, meaning};

pub enum Refusal {
    /// Nothing was sent, and it is no fault of the server's.
    NoDescriptor(String),
    /// Worth another try, perhaps after a stated pause.
    Passing(String, Option<Duration>),
    TooLong,
    /// Something in the request is not to the server's liking.
    BadRequest(String),
    Final(Failure),
}

pub fn failed(why: impl Into<String>) -> Refusal {
    Refusal::Final(Failure::Model(why.into()))
}

/// The part of `body` that is the error, which some servers put in a list.
fn error_of(body: &Value) -> &Value {
    let first = |value| Value::get(value, 0).unwrap_or(value);
    let body = first(body);
    let inside = ["error", "errors", "detail", "base_resp"].iter().map(|field| first(&body[field]));
    inside.into_iter().find(|error| error.is_object() || error.is_string()).unwrap_or(body)
}

pub fn error_text(body: &Value) -> &str {
    let error = error_of(body);
    // A router's own message only says that its provider has failed.
    let texts = [&error["metadata"]["raw"], &error["message"], &error["msg"], &error["status_msg"], error];
    let texts = texts.into_iter().chain([&body["message"], &error["code"], &error["type"]]);
    texts.filter_map(Value::as_str).find(|text| !text.is_empty()).unwrap_or("no reason given")
}

/// `status` is `None` for an error inside a response that began well.
pub fn refusal(status: Option<u16>, body: &Value, pause: Option<Duration>) -> Refusal {
    let (error, text) = (error_of(body), error_text(body));
    let why = status.map_or(text.into(), |status| format!("HTTP {status}: {text}"));
    let status = status.or_else(|| error["code"].as_u64()?.try_into().ok().filter(|code| (400..600).contains(code)));
    // The rest of an error can repeat the person's own words.
    let said = format!("{text} {} {} {} {}", error["code"], error["type"], error["details"], body["error_type"]);
    match (meaning(status.unwrap_or(0), &said), status) {
        (Meaning::LimitReached, _) => Refusal::Final(Failure::LimitReached(why)),
        (Meaning::Filtered, _) => Refusal::Final(Failure::InputRefused { why, by_filter: true }),
        (Meaning::Overflow, _) => Refusal::TooLong,
        (Meaning::Other, Some(401)) => Refusal::Final(Failure::LoggedOut(why)),
        (Meaning::Other, Some(400 | 422)) => Refusal::BadRequest(why),
        (Meaning::Other, Some(408 | 429 | 500..)) => Refusal::Passing(why, pause),
        (Meaning::Other, _) => failed(why),
    }
}
