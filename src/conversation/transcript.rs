//! Writing to the transcript and the outbox.

use super::*;
use crate::model::{
    Attachment, Audited, Buttons, DraftId, Ending, Entry, Framing, Id, MAX_ANSWER_BYTES, Order, Outgoing, Post, Role,
    Sender, Warning, Write,
};

/// Longer commentary is content that the person should keep, not narration for the preview.
const LONGEST_NARRATION: usize = 400;

impl Handler<'_> {
    /// A transcript entry in the bound session and the running turn, for the caller to complete and `record`.
    pub(super) fn entry(&mut self, role: Role, text: String) -> Entry {
        Entry {
            seq: self.state.issued.entry.issue(),
            at: self.now,
            role,
            text,
            session: self.state.session.as_ref().map(|session| session.id),
            turn: self.state.turn.as_ref().map(|turn| turn.id),
            input: None,
            sender: None,
            buttons: Vec::new(),
            ending: None,
            fate: None,
            exchange: None,
            markdown: matches!(role, Role::Assistant | Role::Commentary),
            framing: Framing::default(),
        }
    }

    pub(super) fn record(&mut self, entry: Entry) {
        self.step.writes.push(Write::Entry(entry));
    }

    pub(super) fn send(&mut self, outgoing: Outgoing) {
        if let Some(task) = self.policy.id.task() {
            return self.show_in_chat(task, outgoing);
        }
        self.step.writes.push(Write::Outgoing(self.state.issued.outgoing.issue(), outgoing));
    }

    /// Records `post` and sends it.
    pub(super) fn publish(&mut self, role: Role, post: Post, ending: Option<Ending>) {
        let entry = Entry {
            buttons: post.buttons.clone(),
            ending,
            markdown: post.markdown,
            ..self.entry(role, post.text.clone())
        };
        self.record(entry);
        if self.state.assignment.is_some() && (role == Role::Assistant || ending.is_some()) {
            self.live.last_word.clone_from(&post.text);
        }
        self.send(Outgoing::Post(post));
    }

    /// The last answer of a task that an agent started is for that agent to report.
    pub(super) fn conclude_text(&mut self) {
        let reported = self.state.assignment.as_ref().is_some_and(|assignment| assignment.by_agent);
        let Some((text, _)) = self.live.held.take_if(|_| reported) else { return self.settle_text(true) };
        (self.live.last_word, self.live.answered) = (self.agent_text(text), true);
        let entry = self.entry(Role::Assistant, self.live.last_word.clone());
        self.record(entry);
    }

    pub(super) fn send_file(&mut self, file: Attachment) {
        let framing = Framing { attachments: vec![file.clone()], ..Framing::default() };
        let entry = Entry { framing, ..self.entry(Role::Notice, format!("📎 {}", file.name)) };
        self.record(entry);
        self.send(Outgoing::File(file));
    }

    pub(super) fn say(&mut self, text: String) {
        self.offer(text, Vec::new());
    }

    pub(super) fn offer(&mut self, text: String, buttons: Buttons) {
        self.publish(Role::Notice, Post { text, buttons, ..Post::default() }, None);
    }

    /// A quiet notice about one message.
    pub(super) fn reply(&mut self, reply_to: Option<String>, text: String, buttons: Buttons) {
        self.publish(Role::Notice, Post { text, buttons, reply_to, silent: true, ..Post::default() }, None);
    }

    /// Says that the running turn will not complete.
    pub(super) fn announce(&mut self, ending: Ending, text: String, buttons: Buttons) {
        self.publish(Role::Notice, Post { text, buttons, ..Post::default() }, Some(ending));
    }

    pub(super) fn answer(&mut self, text: String, buttons: Buttons) {
        let text = self.agent_text(text);
        self.publish(Role::Assistant, Post { text, markdown: true, buttons, ..Post::default() }, None);
    }

    pub(super) fn comment(&mut self, text: String) {
        let text = self.agent_text(text);
        if text.chars().count() > LONGEST_NARRATION {
            self.publish(Role::Commentary, Post { text, markdown: true, silent: true, ..Post::default() }, None);
        } else {
            let entry = self.entry(Role::Commentary, text);
            self.record(entry);
        }
    }

    fn agent_text(&self, mut text: String) -> String {
        if text.len() > MAX_ANSWER_BYTES {
            text.truncate(text.floor_char_boundary(MAX_ANSWER_BYTES));
            text += &format!("\n\n{}", self.words.warning(&Warning::CutShort));
        }
        text
    }

    pub(super) fn audit(&mut self, by: &Sender, action: &str, detail: String) {
        let by = crate::text::for_model::speaker(by);
        self.step.writes.push(Write::Audit(Audited {
            at: self.now,
            by,
            action: action.into(),
            detail,
            conversation: None,
        }));
    }

    /// Gives an order to the bound session's runtime.
    pub(super) fn order(&mut self, order: Order) {
        if let Some(session) = &self.state.session {
            self.step.orders.push((session.identity.kind.clone(), order));
        }
    }

    /// The texts of `drafts`, as a notice names them.
    pub(super) fn texts(&self, drafts: &[DraftId]) -> Vec<String> {
        drafts.iter().filter_map(|id| self.inbox.get(id)).map(|draft| self.words.draft(draft)).collect()
    }
}
