//! Learning the owner's id from their first message.

use async_trait::async_trait;
use threadline_channels::{Closed, Content, Health, Inbound, Person, Sink};
use tokio::sync::mpsc;

use crate::cli::output::print;
use crate::cli::prompt;
use crate::config::ChannelConfig;
use crate::model::{snippet, typed_code};
use crate::random::random_code;

struct AdminListener {
    /// With nobody to ask, this proves the sender: an old message from anyone may be waiting.
    code: Option<String>,
    found: mpsc::UnboundedSender<anyhow::Result<String>>,
}

pub async fn wait_for_admin(channel: &ChannelConfig, unattended: bool) -> anyhow::Result<String> {
    let (opened, (found, mut admins)) = ((channel.platform.open)(channel.settings.clone())?, mpsc::unbounded_channel());
    let listener = AdminListener { code: unattended.then(|| random_code(6)).transpose()?, found };
    let admin = tokio::select! {
        admin = admins.recv() => admin,
        () = opened.listen(&listener) => admins.try_recv().ok(),
    };
    admin.unwrap_or_else(|| Err(anyhow::anyhow!("the channel closed; give --admin")))
}

impl AdminListener {
    fn admits(&self, Person { id, username, name, .. }: &Person, text: &str) -> anyhow::Result<bool> {
        let username: String = username.iter().map(|name| format!("@{name}, ")).collect();
        let wrote = format!("{} ({username}id {id}) wrote “{}”.", snippet(name, 64), snippet(text, 60));
        let admitted = match &self.code {
            Some(code) => typed_code(text).contains(code),
            None => prompt::confirm(&format!("{wrote} Make them admin?"), "--admin")?,
        };
        print(&if admitted {
            format!("The admin is {}, id {id}.", snippet(name, 64))
        } else {
            "Waiting for another message…".into()
        })?;
        Ok(admitted)
    }
}

#[async_trait]
impl Sink for AdminListener {
    /// The admin's message is left unconfirmed, so that the gateway gets it again and answers it.
    async fn accept(&self, batch: Vec<Inbound>) -> Result<(), Closed> {
        for Inbound { sender, content, .. } in batch.into_iter().filter(|inbound| !inbound.in_group) {
            let admitted = self.admits(&sender, if let Content::Text(text) = &content { text } else { "" });
            if !matches!(admitted, Ok(false)) {
                let _ = self.found.send(admitted.map(|_| sender.id));
                return Err(Closed);
            }
        }
        Ok(())
    }

    /// Anyone may turn out to be the admin.
    async fn allows(&self, _: &str) -> bool {
        true
    }

    fn health(&self, health: Health) {
        let wanted = self.code.as_ref().map_or("a direct message".into(), |code| format!("the code {code}"));
        let _ = match health {
            Health::Connected(bot) => print(&format!("Now send {bot} {wanted}. Waiting…")),
            Health::Down(why) => print(&format!("{why}; retrying")),
            _ => Ok(()),
        };
    }
}
