//! What becomes of a turn that a usage limit has failed: it waits for the reset, or another provider takes it over.

use jiff::{SignedDuration, Timestamp};

use super::slot::Turns;
use crate::conversation::access::Permit;
use crate::conversation::context::{Context, after};
use crate::conversation::inbox::Inbox;
use crate::conversation::session::Sessions;
use crate::model::{
    Button, Buttons, Command, Continuation, Continue, ControlNotice, Ending, Label, Notice, OnLimit, ReachedLimit,
    Right, TaskNews, TurnNotice,
};

/// Clocks differ.
const AFTER_THE_RESET: SignedDuration = SignedDuration::from_secs(2);
/// The first wait for a reset that is unknown, or that should have come. Each further one is twice as long.
const FIRST_GUESS: SignedDuration = SignedDuration::from_mins(30);
const FIRST_WAIT_IF_LATE: SignedDuration = SignedDuration::from_mins(1);
/// Spent credit never resets, so after this many turns the chat is asked.
const MOST_UNASKED: u32 = 6;

impl Turns {
    /// Holds what waits, since each message would run into the same error. Returns the buttons for the failure's notice.
    pub(super) fn reach_limit(&mut self, inbox: &mut Inbox, sessions: &Sessions, cx: &mut Context) -> Buttons {
        self.return_steers(true, inbox, cx);
        let (Some(turn), Some(session)) = (&self.slot, sessions.bound()) else { return Vec::new() };
        let earlier = self.limit.as_ref().map_or(0, |limit| limit.earlier + 1);
        let resets = self
            .live
            .allowance
            .filter(|allowance| allowance.percent_used >= 100)
            .and_then(|allowance| allowance.resets);
        // Another message may have run into the limit before anyone has chosen what to do.
        let (mut turns, mut held) = self.limit.take().map(|limit| (limit.turns, limit.held)).unwrap_or_default();
        turns.retain(|id| self.broken_off.iter().any(|earlier| earlier.id == *id));
        turns.push(turn.id);
        held.retain(|draft| inbox.queue.has(*draft));
        held.extend(inbox.queue.unheld());
        let (actor, provider) = (turn.actor.clone(), session.provider.clone());
        self.limit = Some(ReachedLimit { turns, actor, provider, resets, earlier, held, paused_until: None });
        let how = match cx.policy.rules.on_limit {
            // The agent that started this task hears of the failure, and decides.
            _ if self.reports_to_agent || turn.inputs.is_empty() => None,
            OnLimit::Wait if earlier < MOST_UNASKED => Some(Continue::Then),
            // Two providers that are each other's fallback must not pass the turn back and forth.
            OnLimit::Switch if earlier == 0 => sessions.effective(cx).fallback.map(Continue::On),
            OnLimit::Ask | OnLimit::Wait | OnLimit::Switch => None,
        };
        self.to_continue = how.map(|how| (turn.actor.clone(), how));
        if self.to_continue.is_some() || turn.inputs.is_empty() { Vec::new() } else { self.limit_buttons(sessions, cx) }
    }

    fn limit_buttons(&self, sessions: &Sessions, cx: &Context) -> Buttons {
        let Some(limit) = &self.limit else { return Vec::new() };
        let button =
            |label, how| Button::new(label, Command::Continue(Continuation { turn: limit.turns.last().copied(), how }));
        let wait =
            button(if limit.resets.is_some() { Label::ContinueThen } else { Label::ContinueLater }, Continue::Then);
        let switch = sessions
            .effective(cx)
            .fallback
            .map(|name| button(Label::ContinueOn { provider: name.clone() }, Continue::On(name)));
        vec![[wait].into_iter().chain(switch.filter(Button::fits)).collect()]
    }

    /// `/continue then` and `/continue on NAME`
    pub fn continue_past_limit(
        &mut self,
        permit: &Permit,
        Continuation { turn, how }: Continuation,
        inbox: &mut Inbox,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let limit = self
            .limit
            .clone()
            .filter(|limit| turn.is_none_or(|turn| limit.turns.contains(&turn)))
            .ok_or(ControlNotice::NoLimitReached)?;
        if self.is_busy() {
            return Err(TurnNotice::StopFirst.into());
        }
        // Someone who has chosen to wait may change their mind. The turn is at the head of the queue by then.
        let again =
            limit.turns.iter().filter_map(|turn| self.draft_again(permit, Some(*turn), true, &inbox.drafts, cx).ok());
        let again: Vec<_> = again.collect();
        if again.is_empty() && limit.paused_until.is_none() {
            return Err(ControlNotice::NoLimitReached.into());
        }
        let paused_until = match how {
            Continue::On(name) if name != sessions.effective(cx).name => {
                sessions.hand_over(permit, &name, cx).map(|()| None)?
            }
            Continue::On(_) | Continue::Now => None,
            Continue::Then => {
                let longer = |first: SignedDuration| cx.after(first * (1 << limit.earlier.min(5)));
                let until = match limit.resets {
                    Some(resets) if resets > cx.now || limit.earlier == 0 => after(resets, AFTER_THE_RESET),
                    Some(_) => longer(FIRST_WAIT_IF_LATE),
                    None => longer(FIRST_GUESS),
                };
                (until > cx.now).then(|| {
                    cx.out.say(ControlNotice::Paused { until: cx.moment(until), is_guess: limit.resets.is_none() })
                });
                Some(until)
            }
        };
        for (turn, draft) in again.into_iter().rev() {
            self.forget_broken_off(turn);
            inbox.queue.push_first(inbox.drafts.add(draft), None);
        }
        inbox.queue.release_where(|draft| limit.held.contains(&draft));
        cx.out.send_news(TaskNews::Running);
        self.limit = Some(ReachedLimit { paused_until, ..limit });
        Ok(())
    }

    /// Does what `on_limit` says, and ends a wait whose time has come or whose provider the chat has left.
    pub fn follow_limit(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        if let Some((actor, how)) = self.to_continue.take() {
            let continuation = Continuation { turn: None, how };
            let permit = cx.permit(&actor, Right::Chat);
            if let Err(notice) =
                permit.and_then(|permit| self.continue_past_limit(&permit, continuation, inbox, sessions, cx))
            {
                cx.out.offer(notice, self.limit_buttons(sessions, cx));
                self.report_result(Ending::Failed, &actor, cx);
            }
        }
        if inbox.queue.unheld().next().is_none() {
            self.call_off_pause(cx);
        }
        if let Some(ReachedLimit { provider, paused_until: pause @ Some(_), .. }) = &mut self.limit
            && (pause.is_some_and(|until| until <= cx.now) || *provider != sessions.effective(cx).name)
        {
            *pause = None;
            cx.out.say_quietly(None, ControlNotice::PauseOver { provider: provider.clone() }, Vec::new());
        }
    }

    pub fn paused_until(&self) -> Option<Timestamp> {
        self.limit.as_ref()?.paused_until
    }

    /// A task counts as running for as long as it waits.
    pub fn call_off_pause(&mut self, cx: &mut Context) {
        if let (true, Some(limit)) = (self.end_pause(), &self.limit) {
            self.report_result(Ending::Stopped, &limit.actor, cx);
        }
    }

    /// Returns whether the chat was waiting.
    pub fn end_pause(&mut self) -> bool {
        self.limit.as_mut().and_then(|limit| limit.paused_until.take()).is_some()
    }
}
