//! `open` and `logins`.

use anyhow::ensure;
use reqwest::Method;
use serde_json::Value;
use threadline_channels::Loose;

use super::client::Client;
use super::inspect::{cell, minute, table};
use super::output::print;

/// How much of a login's id the listing shows.
const ID_SHOWN: usize = 8;

#[derive(clap::Subcommand)]
pub enum Action {
    /// End a login for good
    Revoke {
        /// Its id in the listing, or `all`
        id: String,
    },
}

pub async fn open(client: &Client) -> anyhow::Result<()> {
    let link = client.send(Method::POST, &["login-links"], &Value::Null).await?;
    let mut bases = [client.endpoint.url.as_str()].into_iter().chain(link["public_url"].as_str());
    bases.try_for_each(|base| print(&format!("{base}{}", link["path"].text())))?;
    // Scripts read the links, so the rest goes to stderr.
    match link["phone_url"].as_str() {
        Some(url) => eprintln!(
            "{}Scan this with a phone to log it in. It works once, within 15 minutes.",
            crate::qr::for_a_terminal(url)
        ),
        None => {
            eprintln!("For a QR code that logs a phone in, set public_url under [server]. docs/users/web.md shows how.")
        }
    }
    Ok(())
}

pub async fn run(client: &Client, action: Option<Action>, as_json: bool) -> anyhow::Result<()> {
    let listing = client.get(&["logins"], &[]).await?;
    let logins = listing["logins"].items().iter();
    let Some(Action::Revoke { id }) = action else {
        let row = |login: &Value| {
            [
                cell(&login["id"]).chars().take(ID_SHOWN).collect(),
                cell(&login["device"]),
                minute(&login["at"]),
                minute(&login["used_at"]),
            ]
        };
        return if as_json {
            print(&format!("{listing:#}"))
        } else {
            table(["ID", "DEVICE", "SINCE (UTC)", "LAST USED"], logins.map(row))
        };
    };
    let typed = id.trim().to_lowercase();
    let is_meant = |login: &&Value| typed == "all" || typed.len() >= ID_SHOWN && login["id"].text().starts_with(&typed);
    let meant: Vec<_> = logins.filter(is_meant).collect();
    ensure!(typed == "all" || !meant.is_empty(), "no login has the id {id}; `logins` lists them");
    for login in &meant {
        client.send(Method::DELETE, &["logins", login["id"].text()], &Value::Null).await?;
    }
    print(&format!("Logins ended: {}.", meant.len()))
}
