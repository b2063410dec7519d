//! A running turn's typing sign and its one live message.
//!
//! This runs beside the lane and on spare budget only, so it never delays an answer. It retries nothing.

use std::sync::Arc;
use std::time::Duration;

use threadline_channels::{Address, Format, Message, SendError};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::state::{Delivery, OpenChannel, keyboard};
use crate::model::{Activity, Button, Command, ConversationId, Label, Progress};
use crate::store::Batch;
use crate::text::escape_markdown;

const TICK: Duration = Duration::from_millis(400);
/// The end of the streamed text, in bytes.
const TEXT_SHOWN: usize = 1500;
const TYPING_EVERY: Duration = Duration::from_secs(4);
/// A turn that ends sooner gets no live message.
const FIRST_SHOWN_AFTER: Duration = Duration::from_millis(1500);
/// Where there is no live message, a turn this long gets one line.
const SIGN_OF_LIFE_AFTER: Duration = Duration::from_secs(10);
/// Edits come further apart as the turn goes on, between these bounds.
const EDIT_EVERY: (Duration, Duration) = (Duration::from_millis(1500), Duration::from_secs(10));
/// The elapsed time alone is worth an edit this often. A Telegram draft goes after 30 seconds without one.
const CLOCK_EVERY: Duration = Duration::from_secs(25);

struct Preview {
    delivery: Arc<Delivery>,
    id: ConversationId,
    to: Address,
    began: Instant,
    typed_at: Option<Instant>,
    shown: Option<(Progress, Instant)>,
    message: Option<String>,
    /// A first send that failed may still have arrived, and a second would make two.
    given_up: bool,
    /// The platform refuses live messages here.
    refused: bool,
}

impl Delivery {
    /// Shows the turn for as long as the returned sender lives.
    pub fn preview(self: &Arc<Self>, id: &ConversationId, progress: Progress) -> watch::Sender<Progress> {
        let (sender, updates) = watch::channel(progress);
        let preview = Preview {
            delivery: Arc::clone(self),
            id: id.clone(),
            to: Address::default(),
            began: Instant::now(),
            typed_at: None,
            shown: None,
            message: None,
            given_up: false,
            refused: false,
        };
        tokio::spawn(preview.run(updates));
        sender
    }
}

impl Preview {
    async fn run(mut self, updates: watch::Receiver<Progress>) {
        let mut ending = updates.clone();
        let mut ended = std::pin::pin!(async move { while ending.changed().await.is_ok() {} });
        loop {
            tokio::select! {
                biased;
                () = &mut ended => break,
                () = sleep(TICK) => {}
            }
            let progress = updates.borrow().clone();
            // Boxed, so that the many turns that end within a tick do not pay for its size.
            Box::pin(self.update(progress)).await;
        }
        if let Some(message) = self.message {
            self.delivery.remove_preview(&self.id, message);
        }
    }

    async fn update(&mut self, progress: Progress) {
        let Some(open_channel) = self.delivery.open_channels.borrow().get(self.id.channel()).cloned() else { return };
        self.to = self.delivery.store.address(&self.id).await;
        let first_after =
            if open_channel.channel.abilities().live && !self.refused { FIRST_SHOWN_AFTER } else { SIGN_OF_LIFE_AFTER };
        let working = progress.activity != Activity::WaitingForPerson;
        let due = match &self.shown {
            _ if self.given_up => false,
            None => working && self.began.elapsed() >= first_after,
            Some((shown, at)) if *shown == progress => working && at.elapsed() >= CLOCK_EVERY,
            Some((_, at)) => at.elapsed() >= (self.began.elapsed() / 15).clamp(EDIT_EVERY.0, EDIT_EVERY.1),
        };
        let mut result = Ok(());
        if due
            && let Some(_permit) =
                open_channel.pacer.admit_spare(&self.to.chat, Some(open_channel.channel.pace(&self.to)))
        {
            result = self.show(&open_channel, progress).await;
        } else if working
            && self.typed_at.is_none_or(|at| at.elapsed() >= TYPING_EVERY)
            && let Some(_permit) = open_channel.pacer.admit_spare(&self.to.chat, None)
        {
            self.typed_at = Some(Instant::now());
            result = open_channel.channel.typing(&self.to).await;
        }
        if let Err(SendError::RetryAfter(pause)) = result {
            open_channel.pacer.hold(&self.to.chat, pause);
        }
    }

    async fn show(&mut self, OpenChannel { channel, .. }: &OpenChannel, progress: Progress) -> Result<(), SendError> {
        let (config, key) = (self.delivery.config(), format!("{:032x}", fastrand::u128(..)));
        let words = config.chats_on(self.id.channel()).words;
        if !channel.abilities().live || self.refused {
            self.given_up = true;
            let Some(part) = channel.render(&words.still_working(), Format::Plain).pop() else { return Ok(()) };
            let mut message = Message::new(&part);
            message.key = &key;
            return channel.send(&self.to, &message).await.map(drop);
        }
        let head = words.progress(&progress.activity, self.began.elapsed().try_into().unwrap_or_default());
        let text = config.secrets.filter(progress.text.clone());
        let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(TEXT_SHOWN))..];
        let markdown = format!("{}\n\n{tail}", escape_markdown(&head));
        let parts = channel.render(&markdown, Format::Markdown);
        let Some(part) = parts.first() else { return Ok(()) };
        let buttons = keyboard(&Button::new(Label::Stop, Command::Stop(Some(progress.turn))).alone(), words);
        let mut message = Message::new(part);
        (message.buttons, message.silent, message.live, message.key) = (&buttons, true, true, &key);

        self.shown = Some((progress, Instant::now()));
        if let Some(id) = &self.message {
            return channel.edit(&self.to, id, &message).await;
        }
        let sent = channel.send(&self.to, &message).await;
        self.given_up = matches!(sent, Ok(None) | Err(SendError::MaybeSent(_)));
        if let Err(SendError::Permanent(why)) = &sent {
            tracing::warn!(conversation = %self.id, "a live message was refused: {why}");
            (self.refused, self.shown) = (true, None);
        }
        let Some(id) = sent? else { return Ok(()) };
        // Its id alone is stored, so that a restart can take it out of the chat.
        let mut batch = Batch::default();
        batch.preview(&self.id, self.message.insert(id), true);
        self.delivery.store.commit(batch).await;
        Ok(())
    }
}
