//! The shell around one conversation: handle, commit, then act. It decides nothing, and waits only on the disk.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tracing::span::EnteredSpan;

use super::news::Before;
use super::state::{DedupKey, Manager, QueuedEvent};
use crate::config::Config;
use crate::conversation::Conversation;
use crate::model::{
    ConversationId, Ending, Event, LedgerRow, Order, OutgoingId, Policy, Progress, Receipt, State, Step, StoreNotice,
    Totals, TurnId, WEB, Write,
};
use crate::store::{Batch, Seen};
use crate::sync::lock;
use crate::text::speaker;

struct ConversationActor {
    manager: Arc<Manager>,
    id: ConversationId,
    conversation: Conversation,
    preview: Option<watch::Sender<Progress>>,
    working: bool,
}

/// A step's writes, ready to commit.
#[derive(Default)]
struct Staged {
    batch: Batch,
    last_outgoing: Option<OutgoingId>,
    ledger: Vec<LedgerRow>,
}

pub(super) async fn run(
    manager: Arc<Manager>,
    id: ConversationId,
    mut events: mpsc::UnboundedReceiver<Box<QueuedEvent>>,
) {
    let mut actor = Box::pin(ConversationActor::load(manager, id)).await;
    while let Some(queued) = actor.next(&mut events).await {
        if let Event::Report { report, .. } = &queued.event {
            actor.manager.backlog.remove(report);
        }
        if actor.manager.stopped.load(Ordering::SeqCst) {
            continue;
        }
        let receipt = Box::pin(actor.handle(queued.event, queued.dedup)).await;
        let _ = queued.done.map(|done| done.send(receipt));
        let State { turn, requests, .. } = actor.conversation.state();
        actor.count_as_working(turn.is_some() && requests.is_empty());
    }
}

impl ConversationActor {
    async fn load(manager: Arc<Manager>, id: ConversationId) -> Box<Self> {
        let (conversation, lost) = manager.conversation(&id).await;
        let notice = lost.then(|| StoreNotice::StateLost { session_kept: conversation.state().session.is_some() });
        let mut actor = Box::new(Self { manager, id, conversation, preview: None, working: false });
        if let Some(notice) = notice {
            tracing::error!("its state was lost to damage, and it goes on from its transcript");
            Box::pin(actor.handle(Event::Notify(notice.into(), Vec::new()), None)).await;
        }
        actor
    }

    /// `None` retires the actor.
    async fn next(&self, events: &mut mpsc::UnboundedReceiver<Box<QueuedEvent>>) -> Option<Box<QueuedEvent>> {
        if self.conversation.state().turn.is_none() && self.conversation.next_deadline().is_none() {
            // The router sends under this lock, so no event can slip in between the check and the removal.
            let mut actors = lock(&self.manager.actors);
            return events.try_recv().inspect_err(|_| drop(actors.remove(&self.id))).ok();
        }
        let Some(deadline) = self.conversation.next_deadline() else { return events.recv().await };
        let wait = deadline.duration_since(Timestamp::now()).max(jiff::SignedDuration::ZERO).unsigned_abs();
        let tick = || Some(Box::new(QueuedEvent { event: Event::Tick, dedup: None, done: None }));
        if self.manager.stopped.load(Ordering::SeqCst) {
            return events.recv().await;
        }
        // A runtime that never stops talking must not put the deadline off.
        if wait == std::time::Duration::ZERO {
            return tick();
        }
        tokio::time::timeout(wait.max(std::time::Duration::from_millis(1)), events.recv())
            .await
            .unwrap_or_else(|_| tick())
    }

    async fn handle(&mut self, event: Event, dedup: Option<DedupKey>) -> Option<Receipt> {
        let (manager, id) = (Arc::clone(&self.manager), self.id.clone());
        if let Some(dedup) = &dedup
            && let Some(seen) = manager.store.seen(&id, &dedup.key).await
        {
            return seen.answered.filter(|(digest, _)| Some(*digest) == dedup.digest).map(|(_, receipt)| receipt);
        }
        self.count_as_working(true);
        let (config, now, erases) = (manager.config(), Timestamp::now(), matches!(event, Event::Erase));
        let before = Before::of(&id, self.conversation.state());
        let (Step { orders, jobs, receipt, .. }, Staged { mut batch, last_outgoing, ledger }) =
            Box::pin(self.storable_step(&config, now, event)).await;
        receipt.iter().for_each(|receipt| manager.metrics.count_input(id.channel(), &receipt.verdict));
        // What left no trace, such as a group's own talk, can safely come twice.
        if let Some(DedupKey { key, digest, route }) = dedup.filter(|dedup| dedup.digest.is_some() || !batch.is_empty())
        {
            route.iter().for_each(|route| batch.route(&id, route));
            batch.seen(&id, &key, Seen { at: now, answered: digest.zip(receipt.clone()) });
        }
        let has_changed = !batch.is_empty();
        // The log is written while the drive syncs.
        tokio::join!(biased; manager.store.commit(batch), async { ledger.iter().for_each(log_ending) });

        if orders.iter().any(|(_, order)| matches!(order, Order::Prompt(_) | Order::Steer { .. })) {
            Box::pin(manager.store.fetch_attachments(&id)).await;
        }
        for (kind, order) in orders {
            manager.runtimes.order(&kind, &id, order, &config);
        }
        for job in jobs {
            Box::pin(manager.run_job(&id, job)).await;
        }
        if let Some(number) = last_outgoing {
            manager.delivery.wake(&id, number);
        }
        if erases {
            Box::pin(manager.delivery.abandon(&id)).await;
            Box::pin(manager.store.remove_erased(&id)).await;
        }
        manager.feeds.publish(&id, &self.conversation);
        if has_changed {
            manager.news.tell(&id, before, self.conversation.state());
        }
        self.show_progress();
        receipt
    }

    /// If a step's writes could not be read back, it is undone and the turn ends instead.
    async fn storable_step(&mut self, config: &Arc<Config>, now: Timestamp, mut event: Event) -> (Step, Staged) {
        loop {
            let is_fault = matches!(event, Event::Fault);
            let mut step = self.step(config, now, event).await;
            let mut staged = Staged::default();
            for write in std::mem::take(&mut step.writes) {
                match &write {
                    // The transcript is all the delivery that a web chat has.
                    Write::Outgoing(..) if self.id.channel() == WEB => continue,
                    Write::Outgoing(number, _) => staged.last_outgoing = Some(*number),
                    Write::Ledger(row) => staged.ledger.push(row.clone()),
                    _ => {}
                }
                self.observe(&write, config);
                self.manager.store.stage(&mut staged.batch, &self.id, write).await;
            }
            let Some(what) = &staged.batch.unstorable else { return (step, staged) };
            tracing::error!("this cannot be stored, so the step that made it is undone: {what}");
            (self.conversation, event) = (self.manager.conversation(&self.id).await.0, Event::Fault);
            if is_fault {
                return Default::default();
            }
        }
    }

    fn observe(&self, write: &Write, config: &Config) {
        self.manager.watch_provider(&self.id, write);
        let words = config.chats_on(self.id.channel()).words;
        match write {
            Write::Entry(entry) if entry.ending == Some(Ending::Failed) => {
                let _turn = entry.turn.map(in_turn);
                tracing::warn!("{}", words.body(&entry.body));
            }
            Write::Entry(entry) if config.log.message_text => {
                let _turn = entry.turn.map(in_turn);
                tracing::info!(role = ?entry.role, person = entry.actor.as_ref().map(speaker), text = &*words.body(&entry.body), "said");
            }
            Write::Ledger(row) => self.manager.metrics.count_turn(row),
            _ => {}
        }
    }

    /// Handles `event`, with the lookups that it turns out to need. A panic ends this conversation's turn alone.
    async fn step(&mut self, config: &Arc<Config>, now: Timestamp, event: Event) -> Step {
        let Self { manager, id, conversation, .. } = self;
        let (mut event, mut found) = (config.secrets.redact(event), Vec::new());
        loop {
            let roster = manager.roster(config, id.channel()).await;
            let draining = manager.is_draining() || !manager.serving.load(Ordering::SeqCst);
            let policy = Policy {
                draining,
                drained: manager.drained.load(Ordering::SeqCst),
                request_floor: manager.request_floor,
                ..config.policy(id, &roster)
            };
            match catch_unwind(AssertUnwindSafe(|| conversation.handle(now, &policy, &event, &found))) {
                Ok(Ok(step)) => return step,
                Ok(Err(lookups)) => {
                    for lookup in lookups {
                        found.push((lookup.clone(), Box::pin(manager.look_up(config, id, lookup)).await));
                    }
                }
                Err(panic) if matches!(*event, Event::Fault) => std::panic::resume_unwind(panic),
                Err(_) => event = config.secrets.redact(Event::Fault),
            }
        }
    }

    fn show_progress(&mut self) {
        let Some(progress) =
            (self.id.channel() != WEB && self.id.task().is_none()).then(|| self.conversation.progress()).flatten()
        else {
            return self.preview = None;
        };
        match &self.preview {
            Some(preview) if preview.borrow().turn == progress.turn => drop(preview.send_replace(progress)),
            _ => self.preview = Some(self.manager.delivery.preview(&self.id, progress)),
        }
    }

    fn count_as_working(&mut self, working: bool) {
        if std::mem::replace(&mut self.working, working) != working {
            self.manager.working.send_modify(|count| *count = if working { *count + 1 } else { *count - 1 });
        }
    }
}

fn in_turn(id: TurnId) -> EnteredSpan {
    tracing::error_span!("turn", id = id.0).entered()
}

fn log_ending(row: &LedgerRow) {
    let Totals { turns: 1.., millis, usage, .. } = row.totals else { return };
    let (_turn, provider, tokens_in, tokens_out) =
        (in_turn(row.turn), &row.provider, usage.input_tokens, usage.output_tokens);
    tracing::info!(person = speaker(row.actor.principal()), ending = ?row.ending, provider, millis, tokens_in, tokens_out, "turn ended");
}
