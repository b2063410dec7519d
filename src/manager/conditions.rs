//! Each channel's condition in both directions.

use std::collections::BTreeMap;

use threadline_channels::Health;

use super::health::Condition;
use super::state::Manager;
use crate::sync::lock;

impl Manager {
    /// By the channel's name. One that receives and cannot send is down.
    pub fn conditions(&self) -> BTreeMap<String, Condition> {
        let (config, mut conditions) = (self.config(), lock(&self.healths).clone());
        for (name, condition) in &mut conditions {
            let failures = self.delivery.send_failures(name);
            condition.send_error = failures.last.clone().map(|(at, why)| (at, config.secrets.filter(why)));
            if let (Some(Health::Connected(_)), Some((_, why)), true) =
                (&condition.health, &condition.send_error, failures.is_outage())
            {
                condition.health = Some(Health::Down(format!("it receives, and cannot send: {why}")));
            }
        }
        conditions
    }
}
