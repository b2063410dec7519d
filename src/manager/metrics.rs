//! Prometheus metrics. No label is a person or a conversation.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use threadline_channels::Health;

use super::Manager;
use crate::model::{LedgerRow, Verdict};
use crate::sync::lock;

type Counters = Family<[(&'static str, String); 2], Counter>;

pub(super) struct Metrics {
    inputs: Counters,
    turns: Counters,
    tokens: Counters,
    turn_seconds: Histogram,
    pub config_refused: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            inputs: Counters::default(),
            turns: Counters::default(),
            tokens: Counters::default(),
            turn_seconds: Histogram::new(exponential_buckets(0.25, 4.0, 8)),
            config_refused: Gauge::default(),
        }
    }
}

impl Metrics {
    pub fn count_input(&self, channel: &str, verdict: &Verdict) {
        self.inputs.get_or_create(&[("channel", channel.into()), ("verdict", verdict.name().into())]).inc();
    }

    pub fn count_turn(&self, LedgerRow { provider, ending, totals, .. }: &LedgerRow) {
        let with = |name, value: String| [("provider", provider.clone()), (name, value)];
        self.turns.get_or_create(&with("ending", format!("{ending:?}").to_lowercase())).inc();
        self.tokens.get_or_create(&with("direction", "in".into())).inc_by(totals.usage.input_tokens);
        self.tokens.get_or_create(&with("direction", "out".into())).inc_by(totals.usage.output_tokens);
        self.turn_seconds.observe(totals.millis as f64 / 1000.0);
    }
}

impl Manager {
    pub fn metrics(&self) -> Result<String, std::fmt::Error> {
        let (mut registry, metrics) = (Registry::with_prefix("threadline"), &self.metrics);
        registry.register("inputs", "Messages, commands and mail", metrics.inputs.clone());
        registry.register("turns", "Turns that have ended", metrics.turns.clone());
        registry.register("tokens", "Tokens of those turns", metrics.tokens.clone());
        registry.register("turn_seconds", "How long they took", metrics.turn_seconds.clone());
        registry.register(
            "config_refused",
            "Whether the last edit of the config was refused",
            metrics.config_refused.clone(),
        );
        let up = Family::<[(&str, String); 1], Gauge>::default();
        for (name, condition) in lock(&self.healths).iter() {
            up.get_or_create(&[("channel", name.clone())])
                .set(matches!(condition.health, Some(Health::Connected(_))).into());
        }
        registry.register("channel_up", "Whether the channel is receiving", up);
        let levels = [
            ("turns_working", "Turns that are running and wait for no person", *self.working.borrow()),
            ("agent_processes", "Agent processes", self.runtimes.processes().len()),
            ("outbox", "Messages that wait to be sent", self.store.outbox().count()),
            ("undelivered", "Messages that a platform refused for good", self.store.set_aside().count()),
            (
                "tasks",
                "Asynchronous tasks in the gateway",
                tokio::runtime::Handle::current().metrics().num_alive_tasks(),
            ),
        ];
        levels
            .into_iter()
            .for_each(|(name, about, level)| registry.register(name, about, ConstGauge::new(level as i64)));
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map(|()| text)
    }
}
