//! What admins ask about a team, and what they are told unasked.

mod alerts;
mod directory;
mod overview;
mod people;
mod usage;
mod why;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use self::usage::group_of;
use super::state::Manager;
use crate::model::{Actor, Choice, ConversationId, Event, Grouping, JobResult, TeamJob, TeamNotice};

/// For how many chats `/admin` brings the requests' cards.
const MOST_CARDS: usize = 10;

impl Manager {
    pub(super) async fn run_team_job(self: &Arc<Self>, id: &ConversationId, job: TeamJob, by: &Actor) {
        let (channel, mut asking) = (id.channel(), Vec::new());
        let (notice, buttons) = match job {
            TeamJob::Usage { days } => {
                let since = Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days));
                let all: Vec<_> = Grouping::NAMES.iter().map(|(_, by)| *by).collect();
                (TeamNotice::Usage { days, groups: self.usage_by(channel, since, &all).await }.into(), Vec::new())
            }
            TeamJob::Overview => {
                let overview = Box::new(self.overview_with_people(channel).await);
                // A reply reaches only the chats of its own channel, and a card can quote a private message.
                let repliable = overview.running.iter().filter(|one| one.requests > 0 && one.chat.channel() == channel);
                asking.extend(repliable.map(|one| one.chat.clone()).take(if self.config().is_group(id) {
                    0
                } else {
                    MOST_CARDS
                }));
                (TeamNotice::Overview { overview }.into(), Vec::new())
            }
            TeamJob::People(action) => self.people(id, action, by).await.unwrap_or_else(|notice| (notice, Vec::new())),
            TeamJob::Why(typed) => (self.why(channel, &typed).await.into(), Vec::new()),
        };
        self.post(id, Event::JobDone(JobResult::Offer(notice, buttons)));
        asking.iter().for_each(|chat| self.post(chat, Event::ShowRequests(by.clone(), id.clone())));
    }
}
