//! Records an agent's tool calls, and keeps what each gave beside its entry.

use crate::conversation::context::Context;
use crate::model::{Body, EntryId, Role, ToolOutput, Write};

/// The calls of an agent that never ends them are forgotten.
const MOST_OPEN: usize = 50;
/// How much of an output's start, and of its end, is kept, in bytes.
const ENDS_KEPT: usize = 8 << 10;

/// By the runtime's ids.
#[derive(Clone, Default)]
pub struct OpenTools(Vec<(String, EntryId)>);

impl OpenTools {
    pub fn started(&mut self, id: String, what: String, cx: &mut Context) {
        self.0.drain(..self.0.len().saturating_sub(MOST_OPEN - 1));
        self.0.push((id, cx.out.next_entry()));
        cx.out.note(Role::Tool, Body::Plain(what));
    }

    /// A call that was named twice has two entries, and both get the output.
    pub fn ended(&mut self, id: &str, output: &str, cx: &mut Context) {
        let start = output.floor_char_boundary(ENDS_KEPT);
        let end = output.ceil_char_boundary(output.len().saturating_sub(ENDS_KEPT)).max(start);
        let text = [&output[..start], if start < end { "\n…\n" } else { "" }, &output[end..]].concat();
        for (_, entry) in self.0.extract_if(.., |(own, _)| own == id) {
            cx.out.write(Write::ToolOutput(entry, ToolOutput { at: cx.now, text: text.clone(), cut: start < end }));
        }
    }
}
