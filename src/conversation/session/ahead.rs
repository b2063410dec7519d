//! Starts the agent as soon as a chat has chosen a session, since the next message would otherwise wait for that.

use super::binding::Sessions;
use crate::conversation::context::Context;
use crate::model::{Actor, Job, Opening, Run};

/// Call it only while no turn runs.
pub fn open_ahead(actor: &Actor, sessions: &Sessions, cx: &mut Context) {
    // A session that is not bound yet has no number of its own, and nothing would release it.
    let (provider, Some(session)) = (sessions.effective(cx), sessions.bound()) else { return };
    // Grants stand on an agent's command line, and only a turn checks that they still hold.
    let has_grants = !session.grants.is_empty();
    let is_held_back = sessions.is_attached() || cx.policy.draining || cx.policy.drained;
    if provider.abilities.own_loop || has_grants || is_held_back || !sessions.pending_changes(cx).is_empty() {
        return;
    }
    let effort = sessions.effort(cx);
    cx.out.start_job(Job::OpenAhead(Box::new(Opening {
        run: Run::NONE,
        session: session.id,
        actor: actor.clone(),
        provider: provider.name,
        identity: provider.identity,
        permissions: provider.permissions,
        resume: session.runtime_id.clone(),
        rules: Vec::new(),
        output_schema: None,
        delegates: provider.delegates,
        rewind: None,
        tuned: effort.is_some() || session.tuned,
        effort,
    })));
}
