//! Sums the ledger by person, project or model.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tokio::task::spawn_blocking;

use crate::manager::state::Manager;
use crate::model::{Actor, ConversationId, Grouping, LedgerRow, Totals, UsageRow, governs, shown_name};
use crate::store::blocking;

/// A row's key, and its name.
pub fn group_of(by: Grouping, id: &ConversationId, row: &LedgerRow) -> (String, String) {
    match (by, row.actor.principal()) {
        (Grouping::Person, Actor::Person { id: person, name }) => {
            (format!("{}:{person}", id.channel()), shown_name(name))
        }
        (Grouping::Person, Actor::Page) => ("web".into(), String::new()),
        (Grouping::Person, _) => ("API".into(), String::new()),
        (Grouping::Project, _) => (row.project.clone(), String::new()),
        (Grouping::Model, _) => (format!("{} {}", row.provider, row.model).trim_end().into(), String::new()),
    }
}

impl Manager {
    /// What an admin on `channel` may see. In each group, the most tokens come first.
    pub async fn usage_by(
        &self,
        channel: &str,
        since: Timestamp,
        groupings: &[Grouping],
    ) -> Vec<(Grouping, Vec<UsageRow>)> {
        let (ledger, channel) = (self.store.ledger(since), channel.to_owned());
        let mut groups: Vec<_> = groupings.iter().map(|by| (*by, BTreeMap::new())).collect();
        let sum = move || {
            for (id, row) in blocking(ledger).filter(|(id, _)| governs(&channel, id.channel())) {
                for (by, rows) in &mut groups {
                    let (key, name) = group_of(*by, &id, &row);
                    let empty =
                        UsageRow { key: key.clone(), name: String::new(), totals: Totals::default(), estimated: 0 };
                    let sum = rows.entry(key).or_insert(empty);
                    (sum.name, sum.estimated) = (name, sum.estimated + u64::from(row.estimated));
                    sum.totals += row.totals;
                }
            }
            let sorted = |(by, rows): (_, BTreeMap<_, UsageRow>)| {
                let mut rows: Vec<_> = rows.into_values().collect();
                rows.sort_by_key(|row| {
                    std::cmp::Reverse(row.totals.usage.input_tokens.saturating_add(row.totals.usage.output_tokens))
                });
                (by, rows)
            };
            groups.into_iter().map(sorted).collect()
        };
        spawn_blocking(sum).await.unwrap_or_default()
    }
}
