//! Declares the messages of an agent's protocol as types.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// One odd field must not cost the message, which may be the one that ends a turn.
pub fn or_default<T: DeserializeOwned + Default>(value: Value) -> T {
    serde_json::from_value(value).unwrap_or_default()
}

pub fn lenient<'de, T: DeserializeOwned + Default, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    Value::deserialize(deserializer).map(or_default)
}

/// A tool's result is a string or a list of blocks. A block with no text, such as a picture, is named by its kind.
pub fn text_of_blocks(content: &Value) -> String {
    let block = |block: &Value| match (block["text"].as_str(), block["type"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (None, kind) => format!("[{}]", kind.unwrap_or("?")),
    };
    match content {
        Value::Array(blocks) => blocks.iter().map(block).collect::<Vec<_>>().join("\n"),
        other => other.as_str().unwrap_or_default().into(),
    }
}

/// Structs in which a field that is missing, null or of another type has its default.
macro_rules! fields {
    (named $case:literal; $($(#[$doc:meta])* struct $name:ident { $($(#[$note:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default, serde::Deserialize)]
        #[serde(default, rename_all = $case)]
        pub struct $name {
            $($(#[$note])* #[serde(deserialize_with = "crate::runtime::wire::lenient")] pub $field: $type,)*
        }
    )*};
}
pub(super) use fields;

/// An enum of the kinds of a message. Those that are `ignored` on purpose are listed with spaces between them, and any
/// other is `Unknown`. With `by`, the kind is in that field of the message itself.
macro_rules! kinds {
    ($(#[$doc:meta])* enum $name:ident $(by $tag:literal)? {
        $($(#[$note:meta])* $($kind:literal)|+ => $variant:ident $(($body:ty))?,)*
    } ignored $ignored:expr) => {
        $(#[$doc])*
        #[derive(Clone, Default)]
        pub enum $name {
            $($(#[$note])* $variant $(($body))?,)*
            #[default]
            Ignored,
            Unknown(String),
        }

        impl $name {
            pub fn read(kind: &str, body: serde_json::Value) -> Self {
                match kind {
                    $($($kind)|+ => Self::$variant $((crate::runtime::wire::or_default::<$body>(body)))?,)*
                    _ if $ignored.split_whitespace().any(|ignored| ignored == kind) => Self::Ignored,
                    _ => Self::Unknown(crate::model::snippet(kind, 80)),
                }
            }
        }

        $(impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let body = serde_json::Value::deserialize(deserializer)?;
                let kind = body[$tag].as_str().unwrap_or_default().to_owned();
                Ok(Self::read(&kind, body))
            }
        })?
    };
}
pub(super) use kinds;
