//! The command line.

mod check;
mod client;
mod inspect;
mod run;
mod talk;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use threadline_channels::Loose;

use self::client::Client;
use crate::config::{self, Config};
use crate::id::ConversationId;

/// Puts a coding agent behind a chat, and keeps each chat's session.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The config file [default: ./config.toml, else the one in the platform's config folder, else built in]
    #[arg(long, global = true, env = "THREADLINE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve until SIGINT or SIGTERM (the default)
    Run,
    /// Check the config and say what it means
    Check,
    /// Print a link that logs in to the web page, once
    Open,
    /// Use the terminal as a chat
    Chat {
        #[arg(default_value = "web:terminal")]
        conversation: ConversationId,
    },
    /// Send a message to a conversation
    Send {
        conversation: ConversationId,
        /// The message, or - to read it from stdin
        text: String,
        /// Print the answer, and fail if the turn does
        #[arg(long)]
        wait: bool,
        /// What to do if a turn is running [default: the conversation's on_busy]
        #[arg(long, value_parser = ["start_or_steer", "start_if_idle", "steer", "queue"])]
        mode: Option<String>,
    },
    /// Leave mail for a conversation's next turn
    Mail {
        conversation: ConversationId,
        /// The mail, or - to read it from stdin
        text: String,
        /// Start a turn for it once the conversation is idle
        #[arg(long)]
        trigger: bool,
        /// The origin that the agent is told
        #[arg(long)]
        from: Option<String>,
    },
    /// List the conversations
    Conversations {
        #[arg(long)]
        json: bool,
    },
    /// Print a conversation
    Transcript {
        conversation: ConversationId,
        #[arg(long)]
        json: bool,
    },
    /// Tokens, cost and time, by conversation and model
    Usage {
        /// How far back to look
        #[arg(long, default_value_t = 30)]
        days: u16,
        #[arg(long)]
        json: bool,
    },
}

pub fn main() -> anyhow::Result<ExitCode> {
    let Arguments { config, command } = Arguments::parse();
    let config = Config::load(config.or_else(config::locate).as_deref())?;
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match command.unwrap_or(Command::Run) {
            Command::Run => run::serve(config).await,
            Command::Check => print(&check::describe(&config)),
            Command::Open => {
                let client = Client::to_gateway(&config)?;
                let path =
                    client.send(reqwest::Method::POST, &["login-links"], &serde_json::Value::Null).await?["path"]
                        .take();
                [&client.endpoint.url]
                    .into_iter()
                    .chain(&config.server.public_url)
                    .try_for_each(|base| print(&format!("{base}{}", path.text())))
            }
            Command::Chat { conversation } => talk::chat(&Client::to_gateway(&config)?, &conversation).await,
            Command::Send { conversation, text, wait, mode } => {
                talk::send(&Client::to_gateway(&config)?, &conversation, text, mode, wait).await
            }
            Command::Mail { conversation, text, trigger, from } => {
                talk::mail(&Client::to_gateway(&config)?, &conversation, text, from, trigger).await
            }
            Command::Conversations { json } => inspect::conversations(&Client::to_store(config).await?, json).await,
            Command::Transcript { conversation, json } => {
                inspect::transcript(&Client::to_store(config).await?, &conversation, json).await
            }
            Command::Usage { days, json } => inspect::usage(&Client::to_store(config).await?, days, json).await,
        }
    });
    // A read of stdin cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    outcome.map(|()| ExitCode::SUCCESS)
}

/// Prints a line. Text from people and agents stays text: it cannot drive the terminal.
fn print(text: &str) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", printable(text))?)
}

fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
