//! One conversation's outbox, sent in order. This is the only retry loop for sends.

use std::sync::Arc;

use jiff::Timestamp;
use threadline_channels::{Address, Format, Message, SendError, backoff};

use super::{Delivery, Outlet, keyboard};
use crate::conversation::{Outgoing, Post};
use crate::id::ConversationId;
use crate::store::{Batch, Undelivered};
use crate::sync::lock;

/// A reaction or a tidy-up is not worth holding up the answers behind it for longer.
const TRIES_FOR_COSMETICS: u32 = 3;

struct Lane {
    delivery: Arc<Delivery>,
    id: ConversationId,
    to: Address,
}

#[derive(Clone, Copy)]
enum Request<'a> {
    Send(Message<'a>),
    Edit(&'a str, Message<'a>),
    RemoveButtons(&'a str),
    Delete(&'a str),
    React(&'a str),
}

pub(super) async fn run(delivery: Arc<Delivery>, id: ConversationId) {
    let lane = Lane { delivery, to: id.address(), id };
    let (mut next, mut committed) = (0, 0);
    loop {
        let stale = {
            let mut lanes = lock(&lane.delivery.lanes);
            let Some(backlog) = lanes.get_mut(&lane.id) else { return };
            committed = committed.max(backlog.committed);
            match (next > committed).then(|| backlog.stale_previews.pop()) {
                Some(None) => return drop(lanes.remove(&lane.id)),
                stale => stale.flatten(),
            }
        };
        if let Some(stale) = stale {
            let _ = lane.perform(Request::Delete(&stale)).await;
            let mut batch = Batch::default();
            batch.preview(&lane.id, &stale, false);
            lane.delivery.store.commit(batch).await;
        }
        while let Some((number, outgoing)) = lane.delivery.store.next_outgoing(&lane.id, next, committed) {
            lane.deliver(number, outgoing).await;
            next = number + 1;
        }
        next = committed + 1;
    }
}

impl Lane {
    async fn deliver(&self, number: u64, outgoing: Outgoing) {
        let mut done = Batch::default();
        let outcome = match &outgoing {
            Outgoing::Post(post) => self.post(number, post, &mut done).await,
            Outgoing::React { message, fallback } => match self.perform(Request::React(message)).await {
                Ok(_) => Ok(()),
                Err(_) => {
                    let post = Post {
                        text: fallback.clone(),
                        reply_to: Some(message.clone()),
                        silent: true,
                        ..Post::default()
                    };
                    self.post(number, &post, &mut done).await
                }
            },
            // A card or message that the person has deleted needs no update.
            Outgoing::Revise { card, markdown, buttons } => {
                let parts = self.delivery.outlet(&self.id).await.channel.render(markdown, Format::Markdown);
                if let Some((message, part)) = self.delivery.store.card(&self.id, *card).zip(parts.last()) {
                    let (keyboard, mut content) = (keyboard(buttons), Message::new(part));
                    content.buttons = &keyboard;
                    let _ = self.perform(Request::Edit(&message, content)).await;
                }
                if buttons.is_empty() {
                    done.card(&self.id, *card, None);
                }
                Ok(())
            }
            Outgoing::RemoveButtons { message } => {
                let _ = self.perform(Request::RemoveButtons(message)).await;
                Ok(())
            }
        };
        if let Err(error) = outcome {
            tracing::error!(conversation = %self.id, "a message cannot be delivered, and is set aside: {error}");
            done.undelivered(
                &self.id,
                number,
                &Undelivered { at: Timestamp::now(), outgoing, reason: error.to_string() },
            );
        }
        done.remove_outgoing(&self.id, number);
        self.delivery.store.commit(done).await;
    }

    /// Sends the parts that an earlier run has not. Each is recorded before the next goes, so at most one can repeat.
    async fn post(&self, number: u64, post: &Post, done: &mut Batch) -> Result<(), SendError> {
        let format = if post.markdown { Format::Markdown } else { Format::Plain };
        let parts = self.delivery.outlet(&self.id).await.channel.render(&post.text, format);
        let (store, keyboard) = (&self.delivery.store, keyboard(&post.buttons));
        let mut sent = 0;
        if parts.len() > 1 {
            sent = store.parts_sent(&self.id, number);
            done.parts_sent(&self.id, number, None);
        }
        for (index, part) in parts.iter().enumerate().skip(sent) {
            let last = index + 1 == parts.len();
            let mut message = Message::new(part);
            message.buttons = if last { &keyboard } else { &[] };
            message.reply_to = post.reply_to.as_deref().filter(|_| index == 0);
            message.silent = post.silent || index > 0;
            let message = self.perform(Request::Send(message)).await?;
            if !last {
                let mut progress = Batch::default();
                progress.parts_sent(&self.id, number, Some(index + 1));
                store.commit(progress).await;
            } else if let Some(card) = post.card {
                done.card(&self.id, card, message.as_deref());
            }
        }
        Ok(())
    }

    /// Makes `request` until it succeeds or cannot, and returns the id of a message that it sent.
    async fn perform(&self, mut request: Request<'_>) -> Result<Option<String>, SendError> {
        let (to, mut failures) = (&self.to, 0u32);
        loop {
            // Looked up each time, so that a mended token or proxy takes over in mid-retry.
            let Outlet { channel, pacer } = self.delivery.outlet(&self.id).await;
            let permit = pacer.admit(&to.chat, channel.pace(to)).await;
            let result = match &request {
                Request::Send(message) => channel.send(to, message).await.map(Some),
                Request::Edit(id, message) => channel.edit(to, id, message).await.map(|()| None),
                Request::RemoveButtons(id) => channel.remove_buttons(to, id).await.map(|()| None),
                Request::Delete(id) => channel.delete(to, id).await.map(|()| None),
                Request::React(id) => channel.react(to, id).await.map(|()| None),
            };
            drop(permit);
            match (result, &mut request) {
                (Ok(id), _) => return Ok(id),
                (Err(SendError::RetryAfter(pause)), _) => pacer.hold(&to.chat, pause.max(backoff(1))),
                (Err(SendError::BadMarkup(why)), Request::Send(message) | Request::Edit(_, message))
                    if !message.plain =>
                {
                    tracing::warn!(conversation = %self.id, "markup was refused, so this part goes as plain text: {why}");
                    message.plain = true;
                }
                (Err(error @ (SendError::NotSent(_) | SendError::MaybeSent(_))), request) => {
                    failures += 1;
                    if failures >= TRIES_FOR_COSMETICS && !matches!(request, Request::Send(_) | Request::Edit(..)) {
                        return Err(error);
                    }
                    if failures.is_power_of_two() {
                        tracing::warn!(conversation = %self.id, failures, "a send failed and will be retried: {error}");
                    }
                    tokio::time::sleep(backoff(failures)).await;
                }
                (Err(error), _) => return Err(error),
            }
        }
    }
}
