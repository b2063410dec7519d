//! The only retry loop for sends.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use threadline_channels::{Address, Channel, Format, Message, SendError, Upload, backoff};

use super::slot::Slot;
use super::state::{Delivery, OpenChannel};
use crate::model::{ConversationId, StatusNotice};
use crate::store::Batch;
use crate::sync::lock;

/// A reaction or a tidy-up is not worth holding up the answers behind it for longer.
const TRIES_FOR_COSMETICS: u32 = 3;
/// A line too slow for a file, or a card that breaks the server, would otherwise stop the chat for good.
const TRIES_IN_DOUBT: u32 = 5;

const SHORT_PAUSE: Duration = Duration::from_secs(3);
const LONG_PAUSE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(super) enum Request<'a> {
    Send(Message<'a>),
    Upload(Upload<'a>),
    Edit(&'a str, Message<'a>),
    RemoveButtons(&'a str),
    Retire(&'a str, Message<'a>),
    React(&'a str),
}

/// The attempts at one message whose fate is unknown. Each may have shown, so they must end, but not for an outage.
#[derive(Default)]
struct Doubts {
    count: u32,
    /// Those since whose predecessor another message has arrived.
    while_others_arrived: u32,
    confirmed: Option<u64>,
    told: bool,
}

impl Doubts {
    /// When it is time to give up, returns whether the channel has been seen to work meanwhile.
    fn add(&mut self, confirmed: u64) -> Option<bool> {
        self.count += 1;
        self.while_others_arrived +=
            u32::from(self.confirmed.replace(confirmed).is_some_and(|before| before < confirmed));
        let others_arrive = self.while_others_arrived >= TRIES_IN_DOUBT;
        (others_arrive || self.count.is_multiple_of(TRIES_IN_DOUBT + 1)).then_some(others_arrive)
    }
}

impl Delivery {
    /// One attempt. If this arrives and the message still fails, the trouble is that message's and no outage.
    async fn tell_of_doubt(&self, id: &ConversationId, channel: &dyn Channel, to: &Address, error: &SendError) -> bool {
        let config = self.config();
        let notice = StatusNotice::InDoubt { why: config.secrets.filter(error.cause()) };
        let parts = channel.render(&config.chats_on(id.channel()).words.notice(&notice.into()), Format::Plain);
        let (Some(part), key) = (parts.first(), format!("{:032x}", fastrand::u128(..))) else { return false };
        let mut message = Message::new(part);
        message.key = &key;
        channel.send(to, &message).await.is_ok()
    }

    /// Makes `request` until it succeeds or cannot, and returns the id of a message that it sent. `address` stands
    /// in for the stored one. `slot` is given up if that takes long while other chats wait.
    pub(super) async fn perform(
        &self,
        id: &ConversationId,
        address: Option<&Address>,
        slot: Option<&Slot>,
        mut request: Request<'_>,
    ) -> Result<Option<String>, SendError> {
        let (mut failures, mut doubts) = (0u32, Doubts::default());
        loop {
            // Looked up each time, so that a mended token or proxy, or a newer route, takes over in mid-retry.
            let OpenChannel { channel, pacer } = self.open_channel(id.channel()).await;
            let to = &match address {
                Some(address) => address.clone(),
                None => self.store.address(id).await,
            };
            let permit = pacer.admit(&to.chat, channel.pace(to)).await;
            let result = match &request {
                Request::Send(message) => channel.send(to, message).await,
                Request::Upload(upload) => channel.send_file(to, upload).await.map(|()| None),
                Request::Edit(id, message) => channel.edit(to, id, message).await.map(|()| None),
                Request::RemoveButtons(id) => channel.remove_buttons(to, id).await.map(|()| None),
                Request::Retire(id, last) => channel.retire(to, id, last).await.map(|()| None),
                Request::React(id) => channel.react(to, id).await.map(|()| None),
            };
            drop(permit);
            if matches!(request, Request::Send(_)) {
                lock(&pacer.failures).note(&to.chat, &result);
            }
            match (&result, request) {
                (Ok(_), Request::Send(_)) => drop(pacer.confirmed.fetch_add(1, Relaxed)),
                (Err(error @ SendError::MaybeSent(_)), Request::Send(_)) => {
                    if doubts.told {
                        return result;
                    }
                    if let Some(others_arrive) = doubts.add(pacer.confirmed.load(Relaxed)) {
                        doubts.told = self.tell_of_doubt(id, &*channel, to, error).await || others_arrive;
                        // An outage may have ended just now, so there is one more attempt.
                        if doubts.told {
                            continue;
                        }
                    }
                }
                _ => {}
            }
            match (result, &mut request) {
                (Ok(id), _) => return Ok(id),
                (Err(SendError::RetryAfter(pause)), request) => {
                    pacer.hold(&to.chat, pause.max(backoff(1)));
                    if pause > LONG_PAUSE {
                        tracing::warn!("the platform asks for a pause of {} s", pause.as_secs());
                        if matches!(request, Request::React(_) | Request::Retire(..) | Request::RemoveButtons(_)) {
                            return Err(SendError::RetryAfter(pause));
                        }
                    }
                    if let Some(slot) = slot.filter(|_| pause > SHORT_PAUSE) {
                        slot.give_way(pause).await;
                    }
                }
                (Err(SendError::Moved(chat)), _) if chat != to.chat => {
                    let mut batch = Batch::default();
                    batch.moved(id.channel(), &id.address().chat, &chat);
                    self.store.commit(batch).await;
                }
                (Err(SendError::BadMarkup(why)), Request::Send(message) | Request::Edit(_, message))
                    if !message.plain =>
                {
                    tracing::warn!("markup was refused, so this part goes as plain text: {why}");
                    message.plain = true;
                }
                (Err(error @ (SendError::NotSent(_) | SendError::MaybeSent(_))), request) => {
                    failures = failures.saturating_add(1);
                    let tries = match (request, &error) {
                        (Request::Upload(_) | Request::Edit(..), SendError::MaybeSent(_)) => Some(TRIES_IN_DOUBT),
                        (Request::Send(_) | Request::Edit(..) | Request::Upload(_), _) => None,
                        _ => Some(TRIES_FOR_COSMETICS),
                    };
                    if tries.is_some_and(|tries| failures >= tries) {
                        return Err(error);
                    }
                    if failures.is_power_of_two() {
                        tracing::warn!(failures, "a send failed and will be retried: {error}");
                    }
                    // By now, whatever has a limit on its tries has reached it.
                    if let Some(slot) = slot.filter(|_| failures >= TRIES_IN_DOUBT) {
                        slot.give_way(backoff(failures)).await;
                    }
                    tokio::time::sleep(backoff(failures)).await;
                }
                (Err(error), _) => return Err(error),
            }
        }
    }
}
