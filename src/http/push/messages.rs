//! What a notification says.

use serde::Serialize;
use tokio_stream::StreamExt;

use crate::http::extract::Running;
use crate::http::views;
use crate::manager::{Occasion, Wanted};
use crate::model::{Choice, ConversationId, Ending, Entry, PushTarget, Role, clip, snippet};
use crate::store::Direction;
use crate::text::Words;

/// A push holds under 4 KB, and a lock screen shows less.
const BODY_CHARS: usize = 200;
/// How many entries are looked through for a turn's last words.
const REACH: usize = 50;

/// The service worker reads it.
#[derive(Serialize)]
pub struct Message {
    pub title: String,
    pub body: String,
    /// The chat to open. A later message of the same kind for it takes this one's place.
    pub chat: Option<ConversationId>,
    pub urgent: bool,
}

pub fn words(target: &PushTarget) -> Words {
    Words::new(Choice::named(&target.language).unwrap_or_default())
}

/// `None` if there is nothing to say any more.
pub async fn about(
    running: &Running,
    Wanted { conversation: id, what, .. }: &Wanted,
    target: &PushTarget,
) -> Option<Message> {
    let (store, words, chat) = (&running.manager.store, words(target), id.root());
    let name = views::name(store, &chat, &store.state(&chat).await?).await.unwrap_or_else(|| chat.to_string());
    let (title, body) = match *what {
        Occasion::Request(number) => {
            let state = store.state(id).await?;
            let request = state.requests.iter().chain(&state.desk_requests).find(|request| request.id == number)?;
            (words.needs_you(&name), request.card.content())
        }
        Occasion::TurnEnded(turn) => {
            let is_its_end =
                |entry: &Entry| entry.turn == Some(turn) && (entry.role == Role::Assistant || entry.ending.is_some());
            let last = store.transcript(id, .., Direction::Backwards).take(REACH).filter(is_its_end).next().await;
            let ending = last.as_ref().and_then(|last| last.ending).unwrap_or(Ending::Completed);
            // Whoever has stopped it knows.
            (ending != Ending::Stopped).then_some(())?;
            let said = last.map(|last| words.body(&last.body).into_owned()).unwrap_or_default();
            (words.turn_ended(&name, ending == Ending::Completed), said)
        }
    };
    let (body, urgent) = (snippet(&clip(&body, 10 * BODY_CHARS), BODY_CHARS), matches!(what, Occasion::Request(_)));
    Some(Message { title, body, chat: Some(chat), urgent })
}
