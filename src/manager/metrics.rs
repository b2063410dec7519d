//! Prometheus metrics. No label is a person or a conversation.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use crate::model::{LedgerRow, Verdict};

type Counters = Family<[(&'static str, String); 2], Counter>;

pub(super) struct Metrics {
    pub inputs: Counters,
    pub turns: Counters,
    pub tokens: Counters,
    pub turn_seconds: Histogram,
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
        self.tokens.get_or_create(&with("direction", "in".into())).inc_by(totals.usage.input_tokens);
        self.tokens.get_or_create(&with("direction", "out".into())).inc_by(totals.usage.output_tokens);
        if totals.turns > 0 {
            self.turns.get_or_create(&with("ending", format!("{ending:?}").to_lowercase())).inc();
            self.turn_seconds.observe(totals.millis as f64 / 1000.0);
        }
    }
}
