//! Chat platforms behind one trait.
//!
//! A channel translates: it parses what arrives, renders what leaves and classifies errors. It knows nothing of
//! sessions or agents, and it never orders, paces or retries a send.

mod address;
mod backoff;
mod catch_up;
mod channel;
mod dingtalk;
mod discord;
mod feishu;
mod finding;
#[cfg(test)]
#[path = "../../fuzz/target.rs"]
mod fuzzing;
mod hook;
mod inbound;
mod json;
mod markdown;
mod matrix;
mod net;
mod outbound;
mod pauses;
mod platform;
mod slack;
mod socket;
mod storage;
mod sync;
mod telegram;
mod token;
#[cfg(test)]
mod vectors;
mod wecom;

pub use address::Address;
pub use backoff::backoff;
pub use channel::Channel;
pub use finding::{Checkup, Finding};
pub use hook::{Hook, HookError};
pub use inbound::{Closed, Content, Download, FileKind, Health, Inbound, Person, Quote, RemoteFile, Series, Sink};
pub use json::Loose;
pub use markdown::to_html;
pub use net::{Proxy, describe_error};
pub use outbound::{Abilities, Button, Format, LARGEST_FILE, Message, Pace, Part, SendError, Upload};
pub use platform::{CreateApp, Form, Key, Need, NewApp, Platform, Settings, ShowLink};
pub use storage::Storage;

/// A new platform is its folder and its line here.
pub const PLATFORMS: &[Platform] = &[
    telegram::PLATFORM,
    feishu::PLATFORM,
    dingtalk::PLATFORM,
    slack::PLATFORM,
    discord::PLATFORM,
    matrix::PLATFORM,
    wecom::PLATFORM,
];
