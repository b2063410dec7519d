//! What every part is given while one event is handled.

use jiff::{SignedDuration, Timestamp};

use super::access;
use super::access::Permit;
use super::lookups::Lookups;
use super::output::Output;
use crate::model::{Actor, Moment, Notice, Policy, Right};

pub struct Context<'a> {
    pub now: Timestamp,
    pub policy: &'a Policy<'a>,
    pub lookups: Lookups<'a>,
    pub out: Output<'a>,
}

impl Context<'_> {
    pub fn permit(&self, actor: &Actor, right: Right) -> Result<Permit, Notice> {
        access::permit(actor, right, self.policy.roster)
    }

    pub fn holds(&self, actor: &Actor, right: Right) -> bool {
        access::holds(actor, right, self.policy.roster)
    }

    pub fn after(&self, wait: SignedDuration) -> Timestamp {
        after(self.now, wait)
    }

    pub fn moment(&self, time: Timestamp) -> Moment {
        Moment::new(time, self.now, &self.policy.rules.timezone)
    }
}

pub fn after(time: Timestamp, wait: SignedDuration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}
