//! One conversation's outbox, sent in order.

use std::sync::Arc;
use std::time::Duration;

use threadline_channels::{Format, Message, Part, SendError, Upload};
use tracing::Instrument;

use super::attempts::Request;
use super::slot::Slot;
use super::state::{Delivery, keyboard};
use crate::model::{
    Attachment, Body, Buttons, ConversationId, FileNotice, Id, Notice, Outgoing, OutgoingId, Post, QueueNotice,
    StatusNotice, Write, digest,
};
use crate::rendering;
use crate::store::Batch;
use crate::sync::lock;
use crate::text::{Words, is_markdown};

/// A longer answer comes as its opening and a file, in characters.
const LONGEST_IN_CHAT: usize = 16_000;

struct Lane<'l> {
    delivery: &'l Delivery,
    id: &'l ConversationId,
    slot: Slot,
}

pub(super) async fn run(delivery: Arc<Delivery>, id: ConversationId) {
    loop {
        let pacer = delivery.open_channel(id.channel()).await.pacer;
        let slot = pacer.slots.take().await;
        // Boxed, so that a chat that waits for a slot holds next to nothing.
        let sending = Box::pin(Lane { delivery: &delivery, id: &id, slot }.send_all().instrument(id.span()));
        let Some(pause) = sending.await else { return };
        Box::pin(tokio::time::sleep(pause)).await;
    }
}

impl Lane<'_> {
    /// Returns a pause if it has given its slot up before it was done.
    async fn send_all(self) -> Option<Duration> {
        loop {
            let (committed, stale) = {
                let mut lanes = lock(&self.delivery.lanes);
                let backlog = lanes.get_mut(self.id)?;
                match backlog.committed.take() {
                    None if backlog.stale_previews.is_empty() => return lanes.remove(self.id).and(None),
                    None => (None, backlog.stale_previews.pop()),
                    committed => (committed, None),
                }
            };
            if let Some(stale) = stale {
                self.retire(&stale).await;
                let mut batch = Batch::default();
                batch.preview(self.id, &stale, false);
                self.delivery.store.commit(batch).await;
            }
            let Some(last) = committed else { continue };
            let pause = tokio::select! {
                biased;
                () = self.send_up_to(last) => continue,
                pause = self.slot.given_up() => pause,
            };
            let mut lanes = lock(&self.delivery.lanes);
            let backlog = lanes.get_mut(self.id)?;
            backlog.committed = backlog.committed.max(committed);
            return Some(pause);
        }
    }

    async fn send_up_to(&self, last: OutgoingId) {
        // From the start each time, since a notice to someone without access takes the first place.
        let mut next = OutgoingId(0);
        while let Some((number, outgoing)) = self.delivery.store.next_outgoing(self.id, next, last).await {
            self.deliver(number, &outgoing).await;
            next = number.next();
        }
    }

    async fn deliver(&self, number: OutgoingId, outgoing: &Outgoing) {
        let (mut done, slot) = (Batch::default(), Some(&self.slot));
        let quiet = |body: Body, reply_to| Post { reply_to, silent: true, ..Post::new(body) };
        let mut arrived = Vec::new();
        let outcome = match outgoing {
            Outgoing::Post(post) => self.post_parts(number, post, slot, &mut arrived, &mut done).await,
            Outgoing::File(file) => self.attachment(number, file, &mut done).await,
            Outgoing::React { message } => match self.perform(Request::React(message)).await {
                Ok(_) => Ok(()),
                Err(_) => {
                    self.post(number, &quiet(QueueNotice::Steered.into(), Some(message.clone())), slot, &mut done).await
                }
            },
            Outgoing::Revise { card, body, buttons, fallback } => {
                let message = self.delivery.store.card(self.id, *card).await;
                if buttons.is_empty() {
                    done.card(self.id, *card, None);
                }
                match (self.rewrite(message.as_deref(), body, buttons).await, fallback) {
                    (false, Some(fallback)) => self.post(number, &quiet(fallback.clone(), None), slot, &mut done).await,
                    _ => Ok(()),
                }
            }
            // Buttons that stay only say that they are out of date.
            Outgoing::RemoveButtons { message } => {
                match self.delivery.store.copy(self.id, message).await {
                    Some(text) => drop(self.rewrite(Some(message), &Body::Plain(text), &Vec::new()).await),
                    None => drop(self.perform(Request::RemoveButtons(message)).await),
                }
                Ok(())
            }
        };
        if let Err(error) = outcome {
            // It is rare and large, and unboxed it would take room in every lane of a crowd.
            let rest = if let Outgoing::Post(post) = outgoing {
                Outgoing::Post(Post { arrived, ..post.clone() })
            } else {
                outgoing.clone()
            };
            Box::pin(self.set_aside(number, rest, &error, &mut done)).await;
        }
        done.remove_outgoing(self.id, number);
        self.delivery.store.commit(done).await;
    }

    /// The refusal may be about the content alone, so a file is worth a try, and a short notice too.
    async fn set_aside(&self, number: OutgoingId, outgoing: Outgoing, error: &SendError, done: &mut Batch) {
        let reason = self.delivery.config().secrets.redact(error.cause());
        let why = String::clone(&reason);
        let notice = match (error, &outgoing) {
            (SendError::BadMarkup(_), Outgoing::Post(post)) if self.send_as_file(number, post).await => {
                Some(StatusNotice::SentAsFile { why })
            }
            // The chat has been told, as the last of the attempts.
            (SendError::MaybeSent(_), Outgoing::Post(_)) => None,
            _ => Some(StatusNotice::Undeliverable { why }),
        };
        if !matches!(notice, Some(StatusNotice::SentAsFile { .. })) {
            tracing::error!("a message cannot be delivered, and is set aside: {error}");
            done.undelivered(self.id, number, outgoing, reason);
            self.delivery.refused.send_replace(Some(self.id.clone()));
        }
        if let Some(notice) = notice {
            // The refusal is not stored yet, so the slot is kept.
            let _ = self.post(number, &Post::notice(notice), None, done).await;
        }
    }

    async fn send_as_file(&self, number: OutgoingId, post: &Post) -> bool {
        let name =
            if matches!(post.body, Body::Notice(Notice::Request(_))) { "full-request.md" } else { "full-answer.md" };
        self.upload(number, name, self.words().body(&post.body).as_bytes(), false).await.is_ok()
    }

    fn words(&self) -> Words {
        self.delivery.config().chats_on(self.id.channel()).words
    }

    async fn render(&self, text: &str, format: Format) -> Vec<Part> {
        let channel = self.delivery.open_channel(self.id.channel()).await.channel;
        rendering::render(text, move |text| channel.render(text, format)).await
    }

    async fn perform(&self, request: Request<'_>) -> Result<Option<String>, SendError> {
        self.delivery.perform(self.id, None, Some(&self.slot), request).await
    }

    fn key(&self, number: OutgoingId, piece: usize, content: &str) -> String {
        digest(&[&format!("{} {} {number} {piece}", self.delivery.store.salt, self.id), content])
    }

    async fn rewrite(&self, message: Option<&str>, body: &Body, buttons: &Buttons) -> bool {
        let words = self.words();
        let (parts, keyboard) = (self.render(&words.body(body), format_of(body)).await, keyboard(buttons, words));
        let (Some(message), Some(part)) = (message, parts.last()) else { return false };
        let mut content = Message::new(part);
        content.buttons = &keyboard;
        self.perform(Request::Edit(message, content)).await.is_ok()
    }

    async fn retire(&self, preview: &str) {
        if let Some(part) = self.render(&self.words().turn_over(), Format::Plain).await.first() {
            let _ = self.delivery.perform(self.id, None, None, Request::Retire(preview, Message::new(part))).await;
        }
    }

    async fn attachment(&self, number: OutgoingId, file: &Attachment, done: &mut Batch) -> Result<(), SendError> {
        let bytes = self.delivery.store.read_attachment(&file.file).await;
        let bytes = bytes.map_err(|error| SendError::Permanent(error.to_string()))?;
        let limit = self.delivery.open_channel(self.id.channel()).await.channel.largest_file();
        if bytes.len() > limit {
            let notice = FileNotice::OverPlatformLimit { name: file.name.clone(), megabytes: limit >> 20 };
            return Box::pin(self.post(number, &Post::notice(notice), Some(&self.slot), done)).await;
        }
        self.upload(number, &file.name, &bytes, file.image.is_some()).await
    }

    async fn upload(&self, number: OutgoingId, name: &str, bytes: &[u8], image: bool) -> Result<(), SendError> {
        self.perform(Request::Upload(Upload { name, bytes, image, key: &self.key(number, 0, name) })).await.map(drop)
    }

    async fn post(
        &self,
        number: OutgoingId,
        post: &Post,
        slot: Option<&Slot>,
        done: &mut Batch,
    ) -> Result<(), SendError> {
        self.post_parts(number, post, slot, &mut Vec::new(), done).await
    }

    /// Sends the parts that an earlier run has not. Each is recorded before the next goes, so at most one can repeat.
    async fn post_parts(
        &self,
        number: OutgoingId,
        post: &Post,
        slot: Option<&Slot>,
        arrived: &mut Vec<String>,
        done: &mut Batch,
    ) -> Result<(), SendError> {
        let words = self.words();
        let text = words.body(&post.body);
        let parts = self.render(&text, format_of(&post.body)).await;
        let forgets = self.delivery.open_channel(self.id.channel()).await.channel.abilities().forgets;
        let (store, keyboard) = (&self.delivery.store, keyboard(&post.buttons, words));
        let as_file = post.buttons.is_empty() && text.chars().nth(LONGEST_IN_CHAT).is_some();
        let (mut sent, mut outcome) = (0, Ok(()));
        if parts.len() > 1 {
            sent = store.parts_sent(self.id, number).await;
            done.parts_sent(self.id, number, None);
        }
        for (index, part) in parts.iter().enumerate() {
            let mark = if parts.len() > 1 { digest(&[&index.to_string(), &part.plain]) } else { String::new() };
            if index < sent || post.arrived.contains(&mark) {
                arrived.push(mark);
                continue;
            }
            // If the file is refused, the rest comes as messages after all.
            if as_file && index == 1 && self.send_as_file(number, post).await {
                return Ok(());
            }
            let (last, key) = (index + 1 == parts.len(), self.key(number, index, &part.plain));
            let mut message = Message::new(part);
            message.buttons = if last { &keyboard } else { &[] };
            message.reply_to = post.reply_to.as_deref().filter(|_| index == 0);
            (message.silent, message.key) = (post.silent || index > 0, &key);
            // A refusal is known to this run alone, so after one the slot is kept.
            let slot = slot.filter(|_| outcome.is_ok());
            // One part may be refused for its content, and the next still go. Two in all are a chat that is gone.
            let message = match self.delivery.perform(self.id, None, slot, Request::Send(message)).await {
                Ok(message) => {
                    arrived.push(mark);
                    message
                }
                Err(error) => std::mem::replace(&mut outcome, Err(error)).map(|()| None)?,
            };
            let mut progress = Batch::default();
            let record = if last { &mut *done } else { &mut progress };
            message.iter().filter(|_| forgets).for_each(|message| record.copy(self.id, message, &part.plain));
            match post.card {
                // A count would take the refused part for sent.
                _ if !last && outcome.is_err() => record.write(
                    self.id,
                    Write::Outgoing(number, Outgoing::Post(Post { arrived: arrived.clone(), ..post.clone() })),
                ),
                _ if !last => record.parts_sent(self.id, number, Some(index + 1)),
                Some(card) => record.card(self.id, card, message.as_deref()),
                None => {}
            }
            store.commit(progress).await;
        }
        outcome
    }
}

fn format_of(body: &Body) -> Format {
    if is_markdown(body) { Format::Markdown } else { Format::Plain }
}
