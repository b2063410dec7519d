//! Reads what was said while nobody listened, on a platform that keeps history and not events.
//!
//! A place is what the platform pages by: a chat or a thread. A position grows with time, across all places.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Notify;

use crate::backoff::backoff;
use crate::inbound::{Closed, Inbound, Sink};
use crate::outbound::SendError;
use crate::pauses::after_pauses;
use crate::storage::{Changes, Stored, record};
use crate::sync::lock;

/// So that a long outage is stored in steps.
const BATCH: usize = 100;
/// Both platforms want a press confirmed within three seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct Post {
    pub place: String,
    pub position: u64,
    pub inbound: Inbound,
}

#[derive(Default)]
pub(crate) struct Missed {
    pub posts: Vec<Post>,
    /// The place's threads, each with the position of its last message.
    pub threads: Vec<(String, u64)>,
}

#[async_trait]
pub(crate) trait History: Sync {
    /// Where to look, given the cursors that there are and the groups that the bot answers in.
    async fn places(&self, cursors: &[(String, u64)], groups: &[String]) -> Result<Vec<String>, SendError>;

    async fn after(&self, place: &str, position: u64) -> Result<Missed, SendError>;
}

pub(crate) struct Cursors<'a> {
    stored: &'a Stored,
    /// Begins each stored name, so that another bot in the same channel table starts afresh.
    account: String,
    state: Mutex<State>,
    gap_began: Notify,
}

struct State {
    /// The last message taken from each place.
    places: HashMap<String, u64>,
    /// Nothing before this was missed anywhere. A place with no cursor is read from here.
    heard: u64,
    gap: Option<Gap>,
}

#[derive(Default)]
struct Gap {
    /// Grows when the connection is lost again before all is read.
    round: u64,
    read: HashSet<String>,
    /// Live messages that must not overtake what was missed.
    held: BTreeMap<String, Vec<Post>>,
}

impl State {
    fn cursor(&self, place: &str) -> u64 {
        self.places.get(place).copied().unwrap_or(self.heard)
    }

    fn gap_in(&mut self, round: u64) -> Option<&mut Gap> {
        self.gap.as_mut().filter(|gap| gap.round == round)
    }
}

impl<'a> Cursors<'a> {
    /// A bot's first start reads nothing from before `now`.
    pub async fn load(stored: &'a Stored, account: &str, now: u64) -> Result<Self, Closed> {
        let records = stored.under(&format!("{account}/place/")).await.into_iter();
        let places = records.filter_map(|(place, position)| Some((place, position.parse().ok()?))).collect();
        let (heard, gap_began) = (stored.get(&format!("{account}/heard")).await, Notify::new());
        if heard.is_none() {
            stored.write(vec![record(format!("{account}/heard"), &now)]).await?;
        }
        let gap = stored.get::<bool>(&format!("{account}/gap")).await.map(|_| Gap::default());
        gap_began.notify_one();
        let state = Mutex::new(State { places, heard: heard.unwrap_or(now), gap });
        Ok(Self { stored, account: account.into(), state, gap_began })
    }

    /// To be called once a new connection receives, and before any of its messages is taken.
    pub async fn note_gap(&self) -> Result<(), Closed> {
        {
            let mut state = lock(&self.state);
            let gap = state.gap.get_or_insert_default();
            gap.round += 1;
            gap.read.clear();
        }
        self.stored.write(vec![record(self.name("gap"), &true)]).await?;
        self.gap_began.notify_one();
        Ok(())
    }

    /// Hands a live message on, and stores `also` with its cursor. False if it is held, and so not on disk yet.
    pub async fn take(&self, post: Post, sink: &dyn Sink, mut also: Changes) -> Result<bool, Closed> {
        // A cursor in a group that is not listed would have all of its talk read after each gap.
        if post.inbound.in_group && !sink.groups().contains(&post.inbound.address.chat) {
            return sink.accept(vec![post.inbound]).await.map(|()| true);
        }
        let (place, position) = (post.place.clone(), post.position);
        let due = {
            let state = &mut *lock(&self.state);
            match state.gap.as_mut().filter(|gap| !gap.read.contains(&place)) {
                Some(gap) => {
                    gap.held.entry(place.clone()).or_default().push(post);
                    // After a crash, only its cursor may say that this place exists.
                    let cursor =
                        state.places.entry(place.clone()).or_insert(state.heard.min(position.saturating_sub(1)));
                    also.push(record(self.name_of(&place), cursor));
                    None
                }
                None => Some(post.inbound),
            }
        };
        let Some(inbound) = due else { return self.stored.write(also).await.map(|()| false) };
        sink.accept(vec![inbound]).await?;
        {
            let mut state = lock(&self.state);
            also.push(self.advance(&mut state, &place, position));
            if state.gap.is_none() {
                state.heard = state.heard.max(position);
                also.push(record(self.name("heard"), &state.heard));
            }
        }
        self.stored.write(also).await.map(|()| true)
    }

    /// For a press or a slash command, which is in no history and so cannot be held. It waits for as long as it may.
    pub async fn let_missed_go_first(&self, place: &str) {
        let read = async {
            while lock(&self.state).gap.as_ref().is_some_and(|gap| !gap.read.contains(place)) {
                tokio::time::sleep(LONGEST_WAIT / 100).await;
            }
        };
        let _ = tokio::time::timeout(LONGEST_WAIT, read).await;
    }

    /// Fills each gap, for as long as the gateway takes input.
    pub async fn catch_up(&self, history: &dyn History, sink: &dyn Sink) -> Result<Infallible, Closed> {
        loop {
            self.gap_began.notified().await;
            let round = lock(&self.state).gap.as_ref().map(|gap| gap.round);
            if let Some(round) = round {
                self.fill(round, history, sink).await?;
            }
        }
    }

    async fn fill(&self, round: u64, history: &dyn History, sink: &dyn Sink) -> Result<(), Closed> {
        let (cursors, groups): (Vec<_>, _) = (lock(&self.state).places.clone().into_iter().collect(), sink.groups());
        let places = until_answered("its chats", || history.places(&cursors, &groups)).await;
        let (mut places, mut gone) = (VecDeque::from(places.unwrap_or_default()), HashSet::new());
        let changes = loop {
            let (place, cursor) = {
                let mut state = lock(&self.state);
                let Some(gap) = state.gap_in(round) else { return Ok(()) };
                // Someone is waiting where a message is held.
                let unread = || std::iter::from_fn(|| places.pop_front()).find(|place| !gap.read.contains(place));
                match gap.held.keys().next().cloned().or_else(unread) {
                    Some(place) => (place.clone(), state.cursor(&place)),
                    None => break self.end_gap(&mut state, &gone),
                }
            };
            let missed = until_answered(&place, || history.after(&place, cursor)).await;
            gone.extend(missed.is_none().then(|| place.clone()));
            let Missed { posts, threads } = missed.unwrap_or_default();
            let has_news = |(thread, last): &(String, u64)| *last > lock(&self.state).cursor(thread);
            places.extend(threads.into_iter().filter(has_news).map(|(thread, _)| thread));
            self.hand_on(round, &place, posts, sink).await?;
        };
        self.stored.write(changes).await
    }

    async fn hand_on(&self, round: u64, place: &str, mut posts: Vec<Post>, sink: &dyn Sink) -> Result<(), Closed> {
        loop {
            {
                let mut state = lock(&self.state);
                let Some(gap) = state.gap_in(round) else { return Ok(()) };
                posts.extend(gap.held.remove(place).unwrap_or_default());
                if posts.is_empty() {
                    gap.read.insert(place.into());
                    return Ok(());
                }
            }
            posts.sort_by_key(|post| post.position);
            posts.dedup_by(|a, b| a.inbound.key == b.inbound.key);
            for batch in std::mem::take(&mut posts).chunks(BATCH) {
                sink.accept(batch.iter().map(|post| post.inbound.clone()).collect()).await?;
                let cursor = self.advance(&mut lock(&self.state), place, batch[batch.len() - 1].position);
                self.stored.write(vec![cursor]).await?;
            }
        }
    }

    /// A place that was not worth reading, or is gone, loses its cursor.
    fn end_gap(&self, state: &mut State, gone: &HashSet<String>) -> Changes {
        let (read, heard) = (state.gap.take().unwrap_or_default().read, state.heard);
        let stale = state
            .places
            .extract_if(|place, cursor| *cursor <= heard && (gone.contains(place) || !read.contains(place)));
        stale.map(|(place, _)| self.name_of(&place)).chain([self.name("gap")]).map(|name| (name, None)).collect()
    }

    fn advance(&self, state: &mut State, place: &str, position: u64) -> (String, Option<String>) {
        let cursor = state.places.entry(place.into()).or_default();
        *cursor = position.max(*cursor);
        record(self.name_of(place), cursor)
    }

    fn name(&self, what: &str) -> String {
        format!("{}/{what}", self.account)
    }

    fn name_of(&self, place: &str) -> String {
        format!("{}/place/{place}", self.account)
    }
}

/// `None` if the platform refuses for good.
async fn until_answered<T, F: Future<Output = Result<T, SendError>>>(what: &str, read: impl Fn() -> F) -> Option<T> {
    let mut failures = 0u32;
    loop {
        match after_pauses(&read).await {
            Ok(answer) => return Some(answer),
            Err(SendError::NotSent(why) | SendError::MaybeSent(why)) => {
                failures = failures.saturating_add(1);
                if failures.is_power_of_two() {
                    tracing::warn!("the history of {what} cannot be read yet: {why}");
                }
                tokio::time::sleep(backoff(failures)).await;
            }
            Err(error) => {
                tracing::warn!(
                    "the history of {what} cannot be read, so what was sent there while the gateway was away is lost: {}",
                    error.cause()
                );
                return None;
            }
        }
    }
}
