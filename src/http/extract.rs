//! What handlers take from a request.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{FromRef, FromRequestParts, Path, Query};
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::login_codes::Codes;
use super::logins::Logins;
use super::problem::Problem;
use crate::config::Current;
use crate::manager::Manager;
use crate::model::{Choice, ConversationId, Language, snippet};
use crate::store::Store;
use crate::text::Words;
use std::time::Instant;
use tokio::sync::watch;

#[derive(Clone)]
pub struct Running {
    pub manager: Arc<Manager>,
    pub(super) codes: Codes,
    pub(super) logins: Logins,
    /// A tab that is in front of someone has had all news up to this time.
    pub(super) looked_at: watch::Sender<Instant>,
}

impl Running {
    pub async fn new(manager: Arc<Manager>, config: Current, codes: Codes) -> Self {
        Self {
            logins: Logins::load(manager.store.clone(), config).await,
            manager,
            codes,
            looked_at: watch::Sender::new(Instant::now()),
        }
    }

    /// For a request that brings new input. It is refused while the store is in trouble, and does not outwait that.
    pub(super) async fn storing<T>(&self, work: impl Future<Output = T>) -> Result<T, Problem> {
        let store = &self.manager.store;
        match store.trouble() {
            Some(trouble) => Err(trouble.into()),
            None => Ok(store.unless_stalled(work).await?),
        }
    }

    /// Notices are worded in the language of the conversation's channel.
    pub(super) fn words(&self, id: &ConversationId) -> Words {
        Words::new(self.manager.config().chats_on(id.channel()).words.language)
    }
}

impl FromRef<Running> for Store {
    fn from_ref(running: &Running) -> Self {
        running.manager.store.clone()
    }
}

pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(json).map_err(|error| Problem::invalid(snippet(&error.to_string(), 300)))
}

/// The conversation named in the path.
pub(super) struct Named(pub ConversationId);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Segments {
            id: String,
        }

        let path: Result<Path<Segments>, PathRejection> = Path::from_request_parts(parts, state).await;
        path.map_err(Problem::invalid)?.id.parse().map(Self).map_err(Problem::invalid)
    }
}

/// The language that the query asks for, if any.
#[derive(Clone, Copy)]
pub(super) struct Reader(Option<Language>);

impl Reader {
    /// For what belongs to no conversation.
    pub fn words_of_gateway(self, running: &Running) -> Words {
        self.0.map_or(running.manager.config().chats.words, Words::new)
    }

    pub fn words(self, running: &Running, id: &ConversationId) -> Words {
        self.0.map_or_else(|| running.words(id), Words::new)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Reader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Asked {
            language: Option<String>,
        }

        let Query(Asked { language }) = Query::try_from_uri(&parts.uri)?;
        Ok(Self(language.and_then(|name| Choice::named(&name))))
    }
}
