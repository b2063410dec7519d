//! The command line.

mod admin;
mod attach;
mod check;
mod client;
mod doctor;
mod hooks;
mod init;
mod inspect;
mod log;
mod logins;
mod output;
mod prompt;
mod run;
mod service;
mod standby;
mod talk;
mod team;

use std::io::Write;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use self::client::Client;
use self::output::print;
use crate::config::{self, Config};
use crate::model::ConversationId;
use crate::store;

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
    /// Set up an agent and a chat platform, step by step
    Init(Box<init::Options>),
    /// Check the config and say what it means
    Check {
        /// Also list the conversations whose session would drift
        #[arg(long)]
        diff: bool,
    },
    /// Try the store, every agent and every channel, and say how to mend what fails
    Doctor {
        #[arg(long)]
        json: bool,
    },
    /// Open a conversation's session in the agent's own terminal UI; the chat waits meanwhile
    Attach {
        conversation: ConversationId,
        /// More arguments for the agent
        #[arg(last = true)]
        arguments: Vec<String>,
    },
    /// Put a backup into the data folder, or into the database
    Restore {
        file: PathBuf,
        /// Move an existing store aside
        #[arg(long)]
        force: bool,
    },
    /// Read the whole store, mend what is damaged, and name what is lost
    Repair,
    /// Run the gateway as a service of this user
    Service(service::Options),
    /// Have Claude Code and Codex in a terminal reach your chat after /away
    #[command(subcommand)]
    Hooks(hooks::Action),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(flatten)]
    Live(Live),
    #[command(flatten)]
    Stored(Stored),
}

/// These need a running gateway.
#[derive(Subcommand)]
enum Live {
    /// Print a link that logs in to the web page once, and its QR code for a phone
    Open,
    /// List the browsers that are logged in to the web page
    Logins {
        #[command(subcommand)]
        action: Option<logins::Action>,
        #[arg(long)]
        json: bool,
    },
    /// Let running turns finish while new messages are stored and wait, before a restart
    Drain {
        /// Let turns start again, with no restart
        #[arg(long)]
        cancel: bool,
    },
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
}

/// These work with the gateway running or stopped.
#[derive(Subcommand)]
enum Stored {
    /// List who asks to get in; `pair CODE` lets them, `pair deny CODE` refuses, and `pair revoke ID` shuts them out
    Pair {
        words: Vec<String>,
        #[arg(long)]
        json: bool,
    },
    /// Write all conversations and attachments to a file
    Backup { file: PathBuf },
    /// Erase a conversation, with its transcript, sessions and attachments
    Erase {
        conversation: ConversationId,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Approvals, and changes of access or config
    Audit {
        /// How far back to look
        #[arg(long, default_value_t = 30)]
        days: u16,
        #[arg(long)]
        json: bool,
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
    /// What became of someone's recent messages
    Why {
        /// An id, a username or a name
        #[arg(allow_hyphen_values = true)]
        person: String,
        #[arg(long)]
        json: bool,
    },
    /// Tokens, cost and time, by conversation and model
    Usage {
        /// Sum by this instead
        #[arg(long, value_parser = ["person", "project", "model"], ignore_case = true)]
        by: Option<String>,
        /// For a spreadsheet
        #[arg(long, requires = "by", conflicts_with = "json")]
        csv: bool,
        /// How far back to look
        #[arg(long, default_value_t = 30)]
        days: u16,
        #[arg(long)]
        json: bool,
    },
}

pub fn main() -> anyhow::Result<()> {
    let Arguments { config, command } = Arguments::parse();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command.unwrap_or(Command::Run).run(config));
    // A read of stdin cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    outcome
}

impl Command {
    async fn run(self, named: Option<PathBuf>) -> anyhow::Result<()> {
        let path = named.clone().or_else(config::locate);
        let config = || Config::load(path.as_deref()).map(Config::with_running_data_dir);
        // A gateway keeps running through a bad edit, so it stays within reach.
        let despite = |mistake| {
            path.as_deref().and_then(Config::data_dir_of).filter(|folder| store::is_in_use(folder)).ok_or(mistake)
        };
        match self {
            Self::Run => run::serve(config).await,
            Self::Init(options) => init::run(named, *options).await,
            Self::Check { diff } => {
                let config = config()?;
                print(&check::describe(&config))?;
                if diff { inspect::drifts(config).await } else { Ok(()) }
            }
            Self::Doctor { json } => doctor::run(&config()?, json).await,
            Self::Attach { conversation, arguments } => attach::run(&config()?, &conversation, &arguments).await,
            Self::Restore { file, force } => {
                let config = Config::load(path.as_deref())?;
                log::Log::for_a_command(&config);
                admin::restore(&file, &config, force).await
            }
            Self::Hooks(action) => hooks::run(action, || Ok(config()?.data_dir)).await,
            Self::Repair => admin::repair(config()?).await,
            Self::Service(options) => service::run(&config()?, options),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "threadline", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
            Self::Live(command) => {
                command.run(&Client::to_gateway(&config().map(|config| config.data_dir).or_else(despite)?)?).await
            }
            Self::Stored(command) => match config() {
                Ok(config) => Client::with_store(config, async |client| command.run(client).await).await,
                Err(mistake) => command.run(&Client::to_gateway(&despite(mistake)?)?).await,
            },
        }
    }
}

impl Live {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        match self {
            Self::Open => logins::open(client).await,
            Self::Logins { action, json } => logins::run(client, action, json).await,
            Self::Drain { cancel } => team::drain(client, cancel).await,
            Self::Chat { conversation } => talk::chat(client, &conversation).await,
            Self::Send { conversation, text, wait, mode } => talk::send(client, &conversation, text, mode, wait).await,
            Self::Mail { conversation, text, trigger, from } => {
                talk::mail(client, &conversation, text, from, trigger).await
            }
        }
    }
}

impl Stored {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        match self {
            Self::Pair { words, json } => admin::pair(client, &words, json).await,
            Self::Backup { file } => admin::back_up(client, &file).await,
            Self::Erase { conversation, yes } => admin::erase(client, &conversation, yes).await,
            Self::Audit { days, json } => inspect::audit(client, days, json).await,
            Self::Conversations { json } => inspect::conversations(client, json).await,
            Self::Transcript { conversation, json } => inspect::transcript(client, &conversation, json).await,
            Self::Usage { days, json, by: None, .. } => inspect::usage(client, days, json).await,
            Self::Usage { days, json, by: Some(by), csv } => {
                team::usage(client, days, &by.to_lowercase(), json, csv).await
            }
            Self::Why { person, json } => team::why(client, person, json).await,
        }
    }
}
