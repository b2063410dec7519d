//! The flags of `init`, one for each of its questions.

use std::collections::BTreeMap;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use threadline_channels::{Key, Need, PLATFORMS};

#[derive(Args)]
pub struct Options {
    /// claude, codex, gemini, openai or echo [default: the first agent found]
    #[arg(long)]
    pub provider: Option<String>,
    /// The folder that an agent works in
    #[arg(long, value_name = "FOLDER")]
    pub workspace: Option<String>,
    /// A folder that holds your repositories, for /project. Give it once for each
    #[arg(long, value_name = "FOLDER")]
    pub roots: Vec<String>,
    /// For openai: the server, up to and including /v1
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// For openai
    #[arg(long)]
    pub model: Option<String>,
    /// For openai
    #[arg(long, value_name = "KEY")]
    pub api_key: Option<String>,
    /// telegram, feishu, dingtalk, slack, discord, matrix, wecom or none [default: the first whose credentials are given]
    #[arg(long)]
    pub channel: Option<String>,
    #[command(flatten)]
    pub credentials: Credentials,
    /// For feishu: create the app by scanning a QR code, in place of giving its credentials
    #[arg(long)]
    pub qr: bool,
    /// The platform's address, as for Lark
    #[arg(long, value_name = "URL")]
    pub api_url: Option<String>,
    /// A proxy for the platform, or `direct`
    #[arg(long, value_name = "URL")]
    pub proxy: Option<String>,
    /// The admin's id, in place of waiting for their first message
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    pub admin: Option<String>,
    /// Where the page and the API listen
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8787")]
    pub listen: String,
    /// Take every default. With no --admin, the admin is whoever sends the bot the code that is printed
    #[arg(long, short)]
    pub yes: bool,
    /// Replace an existing config, which is kept as a .bak file
    #[arg(long)]
    pub force: bool,
}

/// By the names of the platforms' keys.
pub struct Credentials(pub BTreeMap<&'static str, String>);

pub fn flag(key: &Key) -> String {
    key.name.replace('_', "-")
}

fn keys() -> impl Iterator<Item = (&'static str, &'static Key)> {
    let all = PLATFORMS.iter().flat_map(|platform| platform.keys.iter().map(|key| (platform.kind, key)));
    all.filter(|(_, key)| key.need == Need::Always)
}

impl Args for Credentials {
    fn augment_args(command: Command) -> Command {
        // Two platforms can have a key of the same name, and then share its flag.
        keys().fold(command, |command, (_, key)| {
            let uses = keys()
                .filter(|(_, other)| other.name == key.name)
                .map(|(kind, key)| format!("For {kind}: {}", key.about));
            let argument =
                Arg::new(key.name).long(flag(key)).value_name("VALUE").help(uses.collect::<Vec<_>>().join(". "));
            if command.get_arguments().any(|known| known.get_id() == key.name) {
                command
            } else {
                command.arg(argument)
            }
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Credentials {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(keys().filter_map(|(_, key)| Some((key.name, matches.get_one::<String>(key.name)?.clone()))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| self.0.extend(given.0))
    }
}
