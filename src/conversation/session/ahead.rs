//! Starts the agent as soon as a chat has chosen a session, since the next message would otherwise wait for that.

use super::binding::Sessions;
use crate::conversation::context::Context;
use crate::model::{Actor, Job, Opening, Run};

/// Call it only while no turn runs.
pub fn open_ahead(actor: &Actor, sessions: &Sessions, cx: &mut Context) {
    let (provider, session) = (sessions.effective(cx), sessions.bound());
    // Grants stand on an agent's command line, and only a turn checks that they still hold.
    let has_grants = session.is_some_and(|session| !session.grants.is_empty());
    let is_held_back = sessions.is_attached() || cx.policy.draining || cx.policy.drained;
    if provider.abilities.own_loop || has_grants || is_held_back || !sessions.pending_changes(cx).is_empty() {
        return;
    }
    let effort = sessions.effort(cx);
    cx.out.start_job(Job::OpenAhead(Box::new(Opening {
        run: Run::NONE,
        session: session.map_or(sessions.next_id(), |session| session.id),
        actor: actor.clone(),
        provider: provider.name,
        identity: provider.identity,
        permissions: provider.permissions,
        resume: session.and_then(|session| session.runtime_id.clone()),
        rules: Vec::new(),
        output_schema: None,
        delegates: provider.delegates,
        rewind: None,
        tuned: effort.is_some() || session.is_some_and(|session| session.tuned),
        effort,
    })));
}
