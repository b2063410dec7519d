//! Keeps track of what is wrong with each bot's set-up on its platform.

use std::time::Duration;

use threadline_channels::{Channel, Sink};
use tokio::time::sleep;

use super::intake::Intake;
use super::state::Manager;
use crate::sync::lock;

/// Not every change is announced by the platform.
const EVERY: Duration = Duration::from_secs(600);
const WHILE_WRONG_EVERY: Duration = Duration::from_secs(30);
/// However often it is asked for.
const AT_MOST_EVERY: Duration = Duration::from_secs(2);

impl Manager {
    pub(super) async fn watch_setup(&self, channel: &dyn Channel, intake: &Intake) {
        let (name, mut config) = (&intake.channel, self.config.clone());
        loop {
            config.mark_unchanged();
            let found = channel.setup_problems(&intake.groups()).await;
            let problems: Vec<_> = found.into_iter().map(|text| self.config().secrets.filter(text)).collect();
            let before =
                std::mem::replace(&mut lock(&self.healths).entry(name.clone()).or_default().problems, problems.clone());
            problems
                .iter()
                .filter(|text| !before.contains(text))
                .for_each(|text| tracing::warn!("channel {name}: {text}"));
            if problems.is_empty() && !before.is_empty() {
                tracing::info!("channel {name}: its set-up is in order again");
            }
            sleep(AT_MOST_EVERY).await;
            tokio::select! {
                () = intake.setup_changed.notified() => {}
                Ok(()) = config.changed() => {}
                () = sleep(if problems.is_empty() { EVERY } else { WHILE_WRONG_EVERY }) => {}
            }
        }
    }
}
