//! `threadline attach`: a chat's session in the agent's own terminal UI.

use anyhow::{Context, ensure};
use serde_json::Value;
use threadline_channels::Loose;
use tokio::process::Command;

use super::client::Client;
use crate::config::{Config, Kind};
use crate::manager::terminal_lock;
use crate::model::ConversationId;
use crate::paths;
use crate::platform::signals;
use crate::workspace::inherited;

pub async fn run(config: &Config, id: &ConversationId, extra: &[String]) -> anyhow::Result<()> {
    let (client, lock) = (Client::to_gateway(&config.data_dir)?, terminal_lock(&config.data_dir, id)?);
    lock.try_lock().ok().with_context(|| format!("{id} is open in another terminal"))?;
    let session = client.post(id, "attach", &Value::Null).await?;
    let backend = config
        .providers
        .backend(session["provider"].text())
        .context("the config no longer has the session's provider")?;
    let (program, arguments) = backend.command.split_first().context("its provider has no command")?;
    let words = paths::words_to_start(program.as_ref(), backend.env.get("PATH"));
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    match backend.kind {
        // Its background server would keep the session after the terminal has closed.
        Kind::Codex => {
            command.args(arguments.iter().filter(|word| *word != "app-server")).args(["resume", "--no-daemon"])
        }
        _ => command.args(arguments).arg("--resume"),
    };
    command
        .arg(session["runtime_id"].text())
        .args(session["model"].given().map(|model| format!("--model={model}")))
        .args(extra);
    let workspace = session["workspace"].text();
    command
        .current_dir(workspace)
        .env_clear()
        .envs(inherited(&config.secrets.without(&backend.secrets)))
        .envs(&backend.env);
    // Ctrl-C is for the agent. This process has to outlast it, since it holds the lock.
    let _ignored = signals::ignore_keyboard()?;
    let status = command.status().await.with_context(|| format!("cannot run {program} in {workspace}"))?;
    ensure!(status.success(), "{program} ended with {status}; the session is back in {id}");
    Ok(())
}
