//! Keeps a turn's readings, and warns once of a context or a usage limit that is nearly used up.

use jiff::SignedDuration;

use super::slot::Turns;
use crate::conversation::context::Context;
use crate::conversation::session::Sessions;
use crate::model::{Allowance, Button, Command, ControlNotice, Gauges, Label, Message, Turn, TurnKind};

/// In percent. Agents compact by themselves soon after this.
const CONTEXT_NEARLY_FULL: u64 = 80;
const LIMIT_IS_NEAR: u64 = 80;
/// For a limit that does not say when it resets.
const WARNING_LASTS: SignedDuration = SignedDuration::from_hours(5);

impl Turns {
    /// With what the running turn has read so far.
    pub fn gauges(&self, sessions: &Sessions) -> Gauges {
        sessions.bound().map(|session| session.gauges.updated(&self.live.gauges)).unwrap_or_default()
    }

    pub(super) fn keep_readings(&mut self, turn: &Turn, sessions: &mut Sessions, cx: &mut Context) {
        let nearly_full = |gauges: &Gauges| {
            gauges.context.map(|fill| fill.percent()).filter(|percent| *percent >= CONTEXT_NEARLY_FULL)
        };
        let before = sessions.update_gauges(&self.live.gauges);
        match nearly_full(&self.live.gauges) {
            _ if turn.kind == TurnKind::Compact => sessions.forget_context_fill(),
            // The gateway's own loop says when it leaves messages out, and nobody can compact a task.
            Some(percent)
                if nearly_full(&before).is_none() && !turn.abilities.own_loop && cx.policy.id.task().is_none() =>
            {
                let can_compact = turn.abilities.compact;
                let button =
                    can_compact.then(|| Button::new(Label::Compact, Command::Compact(Message(String::new()))).alone());
                cx.out.say_quietly(
                    None,
                    ControlNotice::ContextNearlyFull { percent, can_compact },
                    button.unwrap_or_default(),
                );
            }
            _ => {}
        }
        if let (Some(Allowance { percent_used: percent @ LIMIT_IS_NEAR..100, resets }), Some(session)) =
            (self.live.allowance, sessions.bound())
            && self.limit_warned_until.is_none_or(|until| until <= cx.now)
        {
            let resets = resets.filter(|resets| *resets > cx.now);
            self.limit_warned_until = Some(resets.unwrap_or(cx.after(WARNING_LASTS)));
            let (provider, resets) = (session.provider.clone(), resets.map(|at| cx.moment(at)));
            cx.out.say_quietly(None, ControlNotice::LimitIsNear { provider, percent, resets }, Vec::new());
        }
    }
}
