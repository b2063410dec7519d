//! The agent's sub-agents and background commands. They run beside the turn in the slot, and can outlast it.

use std::mem::take;

use super::slot::Turns;
use crate::conversation::context::Context;
use crate::conversation::session::Sessions;
use crate::model::{JobLabel, Order, Permissions, Right, RunningJob, SideJob, TurnNotice, snippet};

const NAME_SHOWN: usize = 120;

impl Turns {
    pub fn side_work(&self) -> Vec<JobLabel> {
        self.side_jobs.iter().map(|running| running.job.label()).collect()
    }

    pub(super) fn side_job(&self, id: &str) -> Option<&RunningJob> {
        self.side_jobs.iter().find(|running| running.job.id == id)
    }

    /// The running turn keeps the level that it began with.
    pub(super) fn level_now(&self, sessions: &Sessions, cx: &Context) -> Permissions {
        let of_session = || sessions.bound().map_or(Permissions::ReadOnly, |session| session.permissions);
        self.running().map_or_else(|| sessions.effective(cx).permissions.min(of_session()), |turn| turn.permissions)
    }

    /// Takes the runtime's list in place of the one before.
    pub(super) fn follow_side_work(&mut self, jobs: Vec<SideJob>, sessions: &Sessions, cx: &mut Context) {
        let level = sessions.bound().map_or(Permissions::ReadOnly, |session| session.permissions);
        let adopt = |job: SideJob| {
            let (permissions, stopping) =
                self.side_job(&job.id).map_or((level, false), |known| (known.permissions, known.stopping));
            RunningJob { job: SideJob { name: snippet(&job.name, NAME_SHOWN), ..job }, permissions, stopping }
        };
        self.side_jobs = jobs.into_iter().map(adopt).collect();
        self.lapse_side_requests(cx);
    }

    /// `/stop`. Returns whether there was any side work.
    pub fn stop_side_work(&mut self, cx: &mut Context) -> bool {
        let jobs = self.stop_where(|_| true, cx);
        let any = !jobs.is_empty();
        any.then(|| cx.out.say(TurnNotice::SideWorkStopped { jobs }));
        any
    }

    fn stop_where(&mut self, which: impl Fn(&RunningJob) -> bool, cx: &mut Context) -> Vec<JobLabel> {
        let chosen = self.side_jobs.iter_mut().filter(|running| which(running));
        let (ids, labels): (Vec<_>, Vec<_>) = chosen
            .map(|running| {
                running.stopping = true;
                (running.job.id.clone(), running.job.label())
            })
            .unzip();
        if !ids.is_empty() {
            cx.out.order(Order::StopSideWork(ids));
            self.lapse_side_requests(cx);
        }
        labels
    }

    /// Stops the jobs of people who have lost their access, and those that would not ask before doing more than the chat
    /// may now.
    pub fn stop_revoked_side_work(&mut self, sessions: &Sessions, cx: &mut Context) {
        if self.side_jobs.is_empty() {
            return;
        }
        let (level, unchecked) = (
            self.level_now(sessions, cx),
            sessions.bound().is_some_and(|session| session.abilities.unchecked_under_all),
        );
        let too_loose = |had| had > level && (level == Permissions::ReadOnly || had == Permissions::All && unchecked);
        let revoked = self.side_jobs.iter().filter(|running| {
            !running.stopping && (too_loose(running.permissions) || !cx.holds(&running.job.owner, Right::Chat))
        });
        let ids: Vec<_> = revoked.map(|running| running.job.id.clone()).collect();
        let jobs = self.stop_where(|running| ids.contains(&running.job.id), cx);
        if !jobs.is_empty() {
            cx.out.say(TurnNotice::SideWorkRevoked { jobs });
        }
    }

    /// The process has gone, or has been released.
    pub fn lose_side_work(&mut self, cx: &mut Context) {
        let unexpected = take(&mut self.side_jobs).into_iter().filter(|running| !running.stopping);
        let jobs: Vec<_> = unexpected.map(|running| running.job.label()).collect();
        self.lapse_side_requests(cx);
        if !jobs.is_empty() {
            cx.out.say(TurnNotice::SideWorkLost { jobs });
        }
    }

    fn lapse_side_requests(&mut self, cx: &mut Context) {
        let ended = |id: &String| self.side_job(id).is_none_or(|running| running.stopping);
        for id in self.requests.ids(|request| request.side_job.as_ref().is_some_and(ended)) {
            self.lapse(id, cx);
        }
    }
}
