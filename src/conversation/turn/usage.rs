//! What turns use, for the ledger and the budgets. A turn that is cut off counts too.

use super::slot::Turns;
use crate::conversation::budget;
use crate::conversation::context::Context;
use crate::conversation::inbox::Drafts;
use crate::conversation::session::Sessions;
use crate::model::{Actor, Ending, Id, LedgerRow, Totals, Turn, TurnId, Usage, Write, project_name};

const BYTES_PER_TOKEN: usize = 3;

impl Turns {
    /// The gateway's own loop is spared the commit, since its turn ends right after.
    pub(super) fn note_usage(&mut self) {
        if self.slot.as_ref().is_some_and(|turn| !turn.abilities.own_loop) {
            self.keep_usage();
        }
    }

    /// Has what the turn has used so far outlast a restart.
    pub(super) fn keep_usage(&mut self) {
        if let Some(turn) = &mut self.slot {
            turn.used = self.live.usage;
            turn.used += self.live.using;
        }
    }

    /// For a turn of the gateway's own loop that runs again after a restart. Its first attempt called the model too.
    pub(super) fn record_attempt(&mut self, drafts: &Drafts, sessions: &mut Sessions, cx: &mut Context) {
        let Some(turn) = self.slot.as_mut().filter(|turn| turn.abilities.own_loop && turn.recorded_in.is_some()) else {
            return;
        };
        let (mut usage, turn) = (std::mem::take(&mut turn.used), turn.clone());
        usage += self.estimate(&turn, drafts, sessions);
        self.book_outside_turn((&turn.actor, Ending::CutOff), usage, sessions, cx);
    }

    /// For a model that was called and has reported nothing: the context as it last stood, the message, and what came back.
    fn estimate(&self, turn: &Turn, drafts: &Drafts, sessions: &Sessions) -> Usage {
        let tokens = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let context = self.gauges(sessions).context.map_or(0, |fill| fill.used);
        let asked = tokens(drafts.each(&turn.inputs).map(|draft| draft.text.len()).sum());
        Usage { input_tokens: context + asked, output_tokens: tokens(self.live.streamed().len()), cost_usd: None }
    }

    pub(super) fn record_usage(
        &mut self,
        turn: &Turn,
        ending: Ending,
        drafts: &Drafts,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) {
        let was_prompted = turn.recorded_in.is_some() || turn.inputs.is_empty();
        let reported = if turn.abilities.own_loop { self.live.usage } else { turn.used };
        let estimated =
            was_prompted && matches!(ending, Ending::Stopped | Ending::CutOff) && reported.input_tokens == 0;
        let usage = if estimated { self.estimate(turn, drafts, sessions) } else { reported };
        // After a crash nobody knows when the turn ended, and the downtime is no part of it.
        let lasted = self.live.heard_at.map_or(0, |_| cx.now.duration_since(turn.started_at).as_millis());
        let totals = Totals { turns: 1, millis: lasted.try_into().unwrap_or(0), usage };
        self.book((turn.id, &turn.actor, ending), totals, estimated, sessions, cx);
        if sessions.bound().is_some() && was_prompted {
            budget::spend(&turn.actor, totals, cx);
        }
    }

    /// It has a row of its own in the ledger, which counts as no turn.
    pub(super) fn record_side_usage(&mut self, owner: &Actor, usage: Usage, sessions: &mut Sessions, cx: &mut Context) {
        self.book_outside_turn((&owner.agent(), Ending::Completed), usage, sessions, cx);
    }

    /// Adds a row that counts as no turn. The usage of what was cut off is an estimate.
    fn book_outside_turn(
        &mut self,
        (actor, ending): (&Actor, Ending),
        usage: Usage,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) {
        let (row, totals) = (self.last_id.issue(), Totals { usage, ..Totals::default() });
        self.book((row, actor, ending), totals, ending == Ending::CutOff, sessions, cx);
        budget::spend(actor, totals, cx);
    }

    /// Adds a row to the ledger, and its figures to the totals.
    fn book(
        &mut self,
        (turn, actor, ending): (TurnId, &Actor, Ending),
        totals: Totals,
        estimated: bool,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) {
        let Some(session) = sessions.bound() else { return };
        let named = Some(session.identity.model.clone()).filter(|model| !model.is_empty());
        cx.out.write(Write::Ledger(LedgerRow {
            ended_at: cx.now,
            turn,
            session: session.id,
            provider: session.provider.clone(),
            model: named.or(self.gauges(sessions).model).unwrap_or_default(),
            actor: actor.clone(),
            ending,
            totals,
            project: project_name(&session.identity.workspace),
            estimated,
        }));
        sessions.add_totals(totals);
        self.totals += totals;
    }
}
