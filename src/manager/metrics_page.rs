//! The text that `/metrics` serves.

use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use threadline_channels::Health;

use super::state::Manager;
use crate::stderr;
use crate::store::count;

impl Manager {
    pub async fn metrics(&self) -> Result<String, std::fmt::Error> {
        let (outbox, undelivered) = (count(self.store.outbox()).await, count(self.store.set_aside()).await);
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
        registry.register(
            "log_lines_dropped",
            "Lines that stderr had no room for",
            ConstCounter::new(stderr::dropped()),
        );
        registry.register(
            "agent_messages_unknown",
            "Messages from agents that were not understood",
            self.runtimes.unknown_messages(),
        );
        let up = Family::<[(&str, String); 1], Gauge>::default();
        for (name, condition) in &self.conditions() {
            up.get_or_create(&[("channel", name.clone())])
                .set(matches!(condition.health, Some(Health::Connected(_))).into());
        }
        registry.register("channel_up", "Whether the channel is receiving", up);
        let levels = [
            ("turns_working", "Turns that are running and wait for no person", *self.working.borrow()),
            ("agent_processes", "Agent processes", self.runtimes.processes().len()),
            ("outbox", "Messages that wait to be sent", outbox),
            ("intake_paused", "Whether the store keeps new input out", self.store.trouble().is_some().into()),
            ("undelivered", "Messages that a platform refused for good", undelivered),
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
