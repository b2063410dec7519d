//! A server's own fields on its message, such as `reasoning_content` or a signature. They go back with that message.

use serde_json::{Map, Value};

/// These are read, or belong to a response alone.
const KNOWN: &str = "role content refusal tool_calls function_call annotations audio images index type function";

/// These come in pieces. Any other comes once, or the same in every chunk.
pub const PROSE: [&str; 6] = ["reasoning", "reasoning_content", "reasoning_text", "thinking", "text", "summary"];

/// Adds one chunk's fields.
pub fn merge(fields: &mut Map<String, Value>, piece: &Value) {
    let own = piece.as_object().into_iter().flatten().filter(|(name, _)| !KNOWN.split(' ').any(|known| known == *name));
    own.for_each(|(name, value)| merge_field(fields, name, value));
}

fn merge_field(fields: &mut Map<String, Value>, name: &str, value: &Value) {
    let is_prose = PROSE.contains(&name);
    match (fields.get_mut(name), value) {
        (_, Value::Null) => {}
        (Some(Value::String(known)), Value::String(more)) if is_prose || more.is_empty() => *known += more,
        (Some(Value::Object(known)), Value::Object(more)) => {
            more.iter().for_each(|(name, value)| merge_field(known, name, value))
        }
        (Some(Value::Array(known)), Value::Array(more)) => more.iter().for_each(|item| merge_item(known, item)),
        _ => drop(fields.insert(name.into(), value.clone())),
    }
}

/// An item with prose continues the last one, if that is of its type and index.
fn merge_item(items: &mut Vec<Value>, item: &Value) {
    let continued = |last: &&mut Value| {
        ["type", "index"].iter().all(|field| last[field] == item[field])
            && ["text", "summary", "thinking"].iter().any(|field| last[field].is_string())
    };
    match (items.last_mut().filter(continued), item) {
        (Some(Value::Object(last)), Value::Object(more)) => {
            more.iter().for_each(|(name, value)| merge_field(last, name, value))
        }
        _ => items.push(item.clone()),
    }
}
