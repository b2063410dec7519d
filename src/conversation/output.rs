//! Builds a step: entries for the transcript, items for the outbox, forwards, orders and jobs.

use std::mem::take;

use jiff::Timestamp;

use super::access::rank_for;
use crate::model::{
    Actor, Attachment, Audited, Body, Button, Buttons, CardId, ConversationId, DraftId, Ending, Entry, EntryId,
    FileNotice, Forward, ForwardId, Framing, Id, Job, Notice, Order, Outgoing, OutgoingId, Payload, Post, Rank,
    Recipient, Role, Session, SessionId, Source, State, Step, Target, TaskId, TaskNews, TurnId, Typed, Write,
};
use crate::text::speaker;

pub struct Output<'a> {
    id: &'a ConversationId,
    now: Timestamp,
    step: Step,
    last_entry: EntryId,
    last_outgoing: OutgoingId,
    last_forward: ForwardId,
    /// The forwards that their receivers have not stored yet.
    forwards: Vec<Forward>,
    /// The bound session with its runtime's kind, and the running turn. Entries and orders belong to these.
    session: Option<(SessionId, String)>,
    turn: Option<TurnId>,
    /// The rank of the one person who reads this chat, if that is known.
    reader: Option<Rank>,
}

impl<'a> Output<'a> {
    pub fn restore(state: &mut State, id: &'a ConversationId, now: Timestamp) -> Self {
        Self {
            id,
            now,
            step: Step::default(),
            last_entry: state.issued.entry,
            last_outgoing: state.issued.outgoing,
            last_forward: state.issued.forward,
            forwards: take(&mut state.forwards),
            session: state.session.as_ref().map(|session| (session.id, session.identity.kind.clone())),
            turn: state.turn.as_ref().map(|turn| turn.id),
            reader: None,
        }
    }

    pub fn save(self, state: &mut State) -> Step {
        state.issued.entry = self.last_entry;
        state.issued.outgoing = self.last_outgoing;
        state.issued.forward = self.last_forward;
        state.forwards = self.forwards;
        self.step
    }

    pub fn set_session(&mut self, session: &Session) {
        self.session = Some((session.id, session.identity.kind.clone()));
    }

    pub fn set_reader(&mut self, rank: Rank) {
        self.reader = Some(rank);
    }

    /// Returns the turn that was set before.
    pub fn set_turn(&mut self, turn: Option<TurnId>) -> Option<TurnId> {
        std::mem::replace(&mut self.turn, turn)
    }

    pub fn next_entry(&self) -> EntryId {
        self.last_entry.next()
    }

    /// A new entry, for the caller to complete and `record`.
    pub fn entry(&mut self, role: Role, body: Body) -> Entry {
        Entry {
            seq: self.last_entry.issue(),
            at: self.now,
            role,
            body,
            session: self.session.as_ref().map(|(id, _)| *id),
            turn: self.turn,
            input: None,
            actor: None,
            buttons: Vec::new(),
            ending: None,
            fate: None,
            card: None,
            pressed: false,
            exchange: None,
            server_fields: serde_json::Value::Null,
            framing: Framing::default(),
        }
    }

    pub fn record(&mut self, entry: Entry) {
        self.write(Write::Entry(entry));
    }

    /// Adds to the transcript, and sends nothing.
    pub fn note(&mut self, role: Role, body: Body) {
        let entry = self.entry(role, body);
        self.record(entry);
    }

    /// No entry is ever rewritten, so a card's outcome is an entry of its own.
    pub fn note_outcome(&mut self, card: Option<CardId>, outcome: Body) {
        let entry = Entry { card, ..self.entry(Role::Notice, outcome) };
        self.record(entry);
    }

    /// Says that the notice which this step has recorded last turns `draft` down, for `/why`.
    pub fn mark_refusal_of(&mut self, draft: DraftId) {
        if let Some(Write::Entry(entry)) = self
            .step
            .writes
            .iter_mut()
            .rfind(|write| matches!(write, Write::Entry(entry) if entry.role == Role::Notice))
        {
            entry.input = Some(draft);
        }
    }

    /// Keeps `fields` with the answer that this step has recorded last.
    pub fn add_server_fields(&mut self, fields: serde_json::Value) {
        let answers = self.step.writes.iter_mut().filter_map(|write| match write {
            Write::Entry(entry) if entry.role == Role::Assistant => Some(entry),
            _ => None,
        });
        if let Some(answer) = answers.last() {
            answer.server_fields = fields;
        }
    }

    /// The notices that this step has recorded, from that entry on.
    pub fn notices_from(&self, first: EntryId) -> Vec<Body> {
        let notices = self.step.writes.iter().filter_map(|write| match write {
            Write::Entry(entry) if entry.role == Role::Notice && entry.seq >= first => Some(entry.body.clone()),
            _ => None,
        });
        notices.collect()
    }

    /// A background task has no chat of its own, so what it sends goes to the chat that started it.
    pub fn send(&mut self, outgoing: Outgoing) {
        match self.id.task() {
            Some(task) => self.tell_chat(Payload::Show { outgoing: in_the_tasks_name(task, outgoing).into() }),
            None => self.step.writes.push(Write::Outgoing(self.last_outgoing.issue(), outgoing)),
        }
    }

    /// Records `post` and sends it.
    pub fn publish(&mut self, role: Role, post: Post, ending: Option<Ending>) {
        let entry =
            Entry { buttons: post.buttons.clone(), card: post.card, ending, ..self.entry(role, post.body.clone()) };
        self.record(entry);
        self.send(Outgoing::Post(post));
    }

    pub fn say(&mut self, notice: impl Into<Notice>) {
        self.offer(notice, Vec::new());
    }

    /// A button that its reader may not press is left out.
    pub fn offer(&mut self, notice: impl Into<Notice>, mut buttons: Buttons) {
        let may_press = |button: &Button| match (&button.sends, self.reader) {
            (Typed::Command(command), Some(rank)) => rank >= rank_for(command.right()),
            _ => true,
        };
        buttons.iter_mut().for_each(|row| row.retain(may_press));
        buttons.retain(|row| !row.is_empty());
        self.publish(Role::Notice, Post { buttons, ..Post::notice(notice) }, None);
    }

    /// A notice that does not ring the phone, as a reply to that message if one is given.
    pub fn say_quietly(&mut self, reply_to: Option<String>, notice: impl Into<Notice>, buttons: Buttons) {
        self.publish(Role::Notice, Post { buttons, reply_to, silent: true, ..Post::notice(notice) }, None);
    }

    /// Tells the sender of an input its verdict. A caller of the API reads that in the receipt instead.
    pub fn tell(&mut self, source: &Source, notice: impl Into<Notice>, buttons: Buttons) {
        match source {
            Source::Api => {}
            Source::Message(message) => self.say_quietly(Some(message.clone()), notice, buttons),
            Source::Button(_) => self.say_quietly(None, notice, buttons),
        }
    }

    pub fn send_file(&mut self, file: Attachment) {
        let framing = Framing { attachments: vec![file.clone()], ..Framing::default() };
        let entry = Entry { framing, ..self.entry(Role::Notice, FileNotice::Sent { name: file.name.clone() }.into()) };
        self.record(entry);
        self.send(Outgoing::File(file));
    }

    /// Shows what another conversation has sent for this chat.
    pub fn show(&mut self, outgoing: Outgoing) {
        match outgoing {
            Outgoing::Post(post) => self.publish(Role::Notice, post, None),
            Outgoing::File(file) => self.send_file(file),
            other => {
                if let Outgoing::Revise { card, fallback: Some(outcome), .. } = &other {
                    self.note_outcome(Some(*card), outcome.clone());
                }
                self.send(other);
            }
        }
    }

    /// Takes the buttons off a message whose offer has been taken up.
    pub fn remove_buttons(&mut self, source: &Source) {
        // A button on the page is on no message of a platform.
        if let Source::Button(message) = source
            && !message.is_empty()
        {
            self.send(Outgoing::RemoveButtons { message: message.clone() });
        }
    }

    pub fn audit(&mut self, by: &Actor, action: &str, detail: String) {
        let (at, by) = (self.now, speaker(by));
        self.write(Write::Audit(Audited { at, by, action: action.into(), detail, conversation: None }));
    }

    pub fn write(&mut self, write: Write) {
        self.step.writes.push(write);
    }

    pub fn writes(&self) -> &[Write] {
        &self.step.writes
    }

    /// Gives an order to the bound session's runtime.
    pub fn order(&mut self, order: Order) {
        if let Some((_, kind)) = &self.session {
            self.step.orders.push((kind.clone(), order));
        }
    }

    /// Whether this step has let go of a session's process.
    pub fn has_released(&self) -> bool {
        self.step.orders.iter().any(|(_, order)| matches!(order, Order::Release { .. } | Order::Kill))
    }

    pub fn start_job(&mut self, job: Job) {
        self.step.jobs.push(job);
    }

    pub fn forward(&mut self, to: Recipient, payload: Payload) {
        let forward = Forward { number: self.last_forward.issue(), to, payload };
        self.start_job(Job::Forward(forward.clone()));
        self.forwards.push(forward);
    }

    pub fn forward_again(&mut self) {
        self.step.jobs.extend(self.forwards.iter().cloned().map(Job::Forward));
    }

    /// The receiver has stored the forward, and may have had something to say.
    pub fn forwarded(&mut self, id: ForwardId, reply: Vec<Body>) {
        self.forwards.retain(|forward| forward.number != id);
        reply.into_iter().for_each(|body| self.publish(Role::Notice, Post::new(body), None));
    }

    /// Does nothing unless this conversation is a background task.
    pub fn send_news(&mut self, news: TaskNews) {
        if let Some(task) = self.id.task() {
            self.tell_chat(Payload::News { task, news });
        }
    }

    fn tell_chat(&mut self, payload: Payload) {
        self.forward(Recipient::Conversation(self.id.root()), payload);
    }
}

fn in_the_tasks_name(task: TaskId, outgoing: Outgoing) -> Outgoing {
    let own_card = |card: CardId| card.in_the_chat_of(task);
    let own_body = |body: Body| Body::Notice(Notice::FromTask { task, body: Box::new(body) });
    let own_buttons = |buttons: Buttons| -> Buttons {
        let redirect = |row: Vec<Button>| row.into_iter().map(|button| button.meant_for(&Target::Task(task))).collect();
        // A suggested reply may no longer fit.
        buttons.into_iter().map(redirect).filter(|row: &Vec<_>| row.iter().all(Button::fits)).collect()
    };
    match outgoing {
        Outgoing::Post(Post { body, buttons, card, silent, arrived, reply_to: _ }) => Outgoing::Post(Post {
            arrived,
            body: own_body(body),
            buttons: own_buttons(buttons),
            card: card.map(own_card),
            silent,
            reply_to: None,
        }),
        Outgoing::Revise { card, body, buttons, fallback } => Outgoing::Revise {
            card: own_card(card),
            body: own_body(body),
            buttons: own_buttons(buttons),
            fallback: fallback.map(own_body),
        },
        other => other,
    }
}
