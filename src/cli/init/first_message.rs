//! Learning the owner's id from their first message.

use std::sync::Mutex;

use async_trait::async_trait;
use threadline_channels::{Closed, Health, Inbound, Sink};
use tokio::sync::mpsc;

use crate::cli::{print, prompt};
use crate::config::ChannelConfig;
use crate::sync::lock;
use crate::text::snippet;

struct Doorman {
    take_anyone: bool,
    declined: Mutex<Vec<String>>,
    found: mpsc::UnboundedSender<anyhow::Result<String>>,
}

pub async fn wait_for_admin(channel: &ChannelConfig, take_anyone: bool) -> anyhow::Result<String> {
    let (opened, (found, mut admins)) = ((channel.platform.open)(channel.settings.clone())?, mpsc::unbounded_channel());
    let doorman = Doorman { take_anyone, declined: Mutex::default(), found };
    let admin = tokio::select! {
        admin = admins.recv() => admin,
        () = opened.listen(&doorman) => admins.try_recv().ok(),
    };
    admin.unwrap_or_else(|| Err(anyhow::anyhow!("the channel closed; give --admin")))
}

#[async_trait]
impl Sink for Doorman {
    /// The admin's message is left unconfirmed, so that the gateway gets it again and answers it.
    async fn accept(&self, batch: Vec<Inbound>) -> Result<(), Closed> {
        let mut declined = lock(&self.declined);
        for sender in batch.into_iter().filter(|inbound| !inbound.in_group).map(|inbound| inbound.sender) {
            if declined.contains(&sender.id) {
                continue;
            }
            let username = sender.username.iter().map(|name| format!("@{name}, ")).collect::<String>();
            let question =
                format!("{} ({username}id {}) wrote. Make them admin?", snippet(&sender.name, 64), sender.id);
            match if self.take_anyone {
                print(&format!("{question} yes")).map(|()| true)
            } else {
                prompt::confirm(&question, "--yes or --admin")
            } {
                Ok(false) => declined.push(sender.id),
                answer => {
                    let _ = self.found.send(answer.map(|_| sender.id));
                    return Err(Closed);
                }
            }
        }
        Ok(())
    }

    fn health(&self, health: Health) {
        let _ = match health {
            Health::Connected(bot) => print(&format!("Now send {bot} a direct message. Waiting…")),
            Health::Down(why) => print(&format!("{why}; retrying")),
            _ => Ok(()),
        };
    }
}
