//! `threadline hooks`: the hooks by which sessions in a terminal reach a chat.

mod settings;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use tokio::time::timeout;

use self::settings::Settings;
use super::client::Client;
use super::output::print;
use crate::paths;
use crate::runtime::hooks::OWN_AGENT;
use crate::workspace::quote;

/// A gateway that hangs holds the terminal up no longer than this at first, and no longer than the second later on.
const FIRST_SIGN: Duration = Duration::from_secs(1);
const NEXT_SIGN: Duration = Duration::from_secs(5);
/// Each agent, the variable that moves its folder, its usual folder, and the file that has its hooks.
const AGENTS: [[&str; 4]; 2] =
    [["claude", "CLAUDE_CONFIG_DIR", ".claude", "settings.json"], ["codex", "CODEX_HOME", ".codex", "hooks.json"]];

#[derive(clap::Subcommand)]
pub enum Action {
    /// Add the hooks to this user's settings of Claude Code and Codex
    Install,
    /// Take them out again
    Remove,
    /// What the agents run
    #[command(hide = true)]
    Relay { agent: String, data_dir: PathBuf },
}

pub async fn run(action: Action, data_dir: impl FnOnce() -> anyhow::Result<PathBuf>) -> anyhow::Result<()> {
    match action {
        Action::Install => install(&std::path::absolute(data_dir()?)?),
        Action::Remove => all_settings()?.into_iter().try_for_each(|(_, settings)| {
            let file = settings.file.display().to_string();
            print(&if settings.remove()? {
                format!("Removed the hooks from {file}")
            } else {
                format!("{file} had no hooks of threadline")
            })
        }),
        // Whatever goes wrong, the terminal goes on as if there were no hook.
        Action::Relay { agent, data_dir } => relay(&agent, &data_dir).await.or(Ok(())),
    }
}

/// Both are read before either is written.
fn all_settings() -> anyhow::Result<Vec<(&'static str, Settings)>> {
    let read = |[agent, variable, usual, name]: [&'static str; 4]| {
        let folder = std::env::var_os(variable)
            .filter(|folder| !folder.is_empty())
            .map_or_else(|| paths::home().join(usual), PathBuf::from);
        let file = folder.join(name);
        Ok((
            agent,
            Settings::read(&file).with_context(|| format!("cannot read {}, so nothing was changed", file.display()))?,
        ))
    };
    AGENTS.into_iter().map(read).collect()
}

fn install(data_dir: &Path) -> anyhow::Result<()> {
    let (program, data_dir) = (quote(std::env::current_exe()?), quote(data_dir));
    for (agent, settings) in all_settings()? {
        let file = settings.file.display().to_string();
        // An exit code of 2 would mean "no" to the agent, even if it only says that this program is gone.
        let command = format!(r#"[ -n "${OWN_AGENT}" ] || {program} hooks relay {agent} {data_dir} || true"#);
        settings.install(&command).with_context(|| format!("cannot write {file}"))?;
        print(&format!("Added the hooks to {file}"))?;
    }
    print("Start your sessions anew; Codex asks once whether to trust the hooks. Then send /away in your chat.")
}

async fn relay(agent: &str, data_dir: &Path) -> anyhow::Result<()> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let client = Client::to_gateway(data_dir)?;
    let (mut response, mut output) =
        (timeout(FIRST_SIGN, client.post_for_stream(&["desk", agent], input)).await??, Vec::new());
    while let Some(piece) = timeout(NEXT_SIGN, response.chunk()).await?? {
        output.extend(if output.is_empty() { piece.trim_ascii_start() } else { &piece });
    }
    Ok(std::io::Write::write_all(&mut std::io::stdout(), &output)?)
}
