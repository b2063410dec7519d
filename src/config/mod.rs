//! `config.toml`, read and checked as a whole.

mod channel;
pub mod editing;
mod operations;
mod provider;
mod reload;
mod secrets;
mod source;
mod table;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use secrecy::{ExposeSecret, SecretString};
use toml::de::DeTable;

pub use self::channel::{Approvers, ChannelConfig, People};
pub use self::operations::{Log, Retention};
pub use self::provider::{Backend, Kind};
pub use self::reload::{Edit, follow};
pub use self::secrets::Secrets;
use self::source::{Files, Source};
pub use self::source::{locate, usual_place};
pub use self::table::Mistake;
use self::table::{Read, Table};
use crate::conversation::{Choice, Policy, Provider, Rules};
use crate::id::ConversationId;
use crate::text::Words;

const TOP_KEYS: &[&str] = &[
    "provider",
    "data_dir",
    "language",
    "timezone",
    "budgets",
    "retention",
    "log",
    "server",
    "conversations",
    "pool",
    "transcription",
    "providers",
    "channels",
];
const TRANSCRIPTION_KEYS: &[&str] = &["base_url", "api_key", "model", "language"];
const SERVER_KEYS: &[&str] = &["listen", "api_token", "public_url", "shutdown_seconds"];
const CONVERSATION_KEYS: &[&str] =
    &["on_busy", "on_drift", "on_restart", "queue_limit", "silence_seconds", "approval_seconds"];
const POOL_KEYS: &[&str] = &["max_processes", "idle_seconds"];
const WEEK: u32 = 7 * 24 * 3600;

/// The config in force, which a reload replaces as a whole.
pub type Current = tokio::sync::watch::Receiver<Arc<Config>>;

#[derive(Clone)]
pub struct Config {
    /// `None` for the built-in default.
    pub path: Option<PathBuf>,
    files: Files,
    pub data_dir: PathBuf,
    pub server: Server,
    pub pool: Pool,
    pub retention: Retention,
    pub log: Log,
    /// Each key by its whole name, with its value as it is written.
    pub outline: BTreeMap<String, String>,
    pub transcription: Option<Transcription>,
    pub providers: Providers,
    /// Why the default provider is the default.
    pub chosen_because: &'static str,
    /// For conversations on no platform, and where a channel says nothing else.
    pub chats: Chats,
    pub channels: BTreeMap<String, ChannelConfig>,
    pub secrets: Secrets,
}

#[derive(Clone)]
pub struct Server {
    pub listen: SocketAddr,
    pub api_token: Option<SecretString>,
    pub public_url: Option<String>,
    pub shutdown_grace: Duration,
}

#[derive(Clone, Copy)]
pub struct Pool {
    pub max_processes: usize,
    pub idle: Duration,
}

#[derive(Clone)]
pub struct Transcription {
    pub base_url: reqwest::Url,
    pub api_key: Option<SecretString>,
    pub model: String,
    pub language: Option<String>,
}

/// How the conversations of one channel behave.
#[derive(Clone)]
pub struct Chats {
    /// An index into [`Providers`].
    provider: usize,
    pub rules: Rules,
    pub words: Words,
}

/// Two lists in step.
#[derive(Clone, Default)]
pub struct Providers {
    public: Vec<Provider>,
    backends: Vec<Arc<Backend>>,
}

impl Config {
    /// `None` loads the built-in default.
    pub fn load(path: Option<&Path>) -> anyhow::Result<Self> {
        let path = path.map(std::path::absolute).transpose()?;
        let files = path.as_deref().map(Files::read).transpose()?.unwrap_or_default();
        Ok(Self::parse(path, files)?)
    }

    /// What these would mean as the config at `path` and the `.env` beside it.
    pub fn from_texts(path: &Path, config: &str, dotenv: &str) -> Result<Self, Mistake> {
        Self::parse(Some(path.into()), Files { config: config.into(), dotenv: dotenv.into() })
    }

    /// The data folder of a config that has a mistake elsewhere, and may still have a gateway running.
    pub fn data_dir_of(path: &Path) -> Option<PathBuf> {
        let path = std::path::absolute(path).ok()?;
        let Files { config, dotenv } = Files::read(&path).ok()?;
        let line = config.lines().find(|line| line.trim().to_lowercase().replace('-', "_").starts_with("data_dir"));
        Some(Self::from_texts(&path, line.unwrap_or_default(), &dotenv).ok()?.data_dir)
    }

    fn parse(path: Option<PathBuf>, files: Files) -> Read<Self> {
        let source = Source::new(path.as_deref(), &files)?;
        // The error's own text quotes the line, which may hold a secret.
        let document = DeTable::parse(&source.text).map_err(|error| {
            source.mistake(error.span().map_or(0, |at| at.start), error.message().trim().replace('\n', "; "))
        })?;
        let top = Table::new(&source, String::new(), 0, Some(document.get_ref()));
        top.only(TOP_KEYS)?;

        let mut providers = Providers::default();
        for (name, table) in top.named_tables("providers")? {
            providers.add(provider::read(&name, &table)?);
        }
        let (provider, chosen_because) = providers.choose(&top)?;
        for (name, table) in top.named_tables("providers")? {
            providers.check_delegates(&name, &table)?;
        }
        let words = Words { language: top.choice("language")?.unwrap_or_default() };
        let chats = Chats { provider, rules: rules(&top)?, words };

        let server = server(&top.table("server")?)?;
        let mut secrets = Secrets::default();
        server.api_token.iter().for_each(|token| secrets.add(token.expose_secret()));
        providers.backends.iter().for_each(|backend| secrets.extend(&backend.secrets));
        let mut channels = BTreeMap::new();
        for (name, table) in top.named_tables("channels")? {
            let channel =
                channel::read(&name, &table, (&chats, server.public_url.as_deref()), &mut providers, &mut secrets)?;
            channels.insert(name, channel);
        }

        let default_data_dir = || match path {
            Some(_) => top.resolve("data"),
            None => crate::paths::usual_data_dir(),
        };
        let data_dir = top.path("data_dir")?.unwrap_or_else(default_data_dir);
        let pool = pool(&top.table("pool")?)?;
        let transcription =
            top.has("transcription").then(|| transcription(&top.table("transcription")?, &mut secrets)).transpose()?;
        Ok(Self {
            retention: operations::retention(&top.table("retention")?)?,
            log: operations::log(&top.table("log")?)?,
            outline: top.outline().into_iter().chain([(".env".into(), files.dotenv.clone())]).collect(),
            path,
            files,
            data_dir,
            server,
            pool,
            transcription,
            providers,
            chosen_because,
            chats,
            channels,
            secrets,
        })
    }

    /// Uses `token` unless the config sets its own.
    pub fn default_api_token(&mut self, token: &SecretString) {
        self.secrets.add(token.expose_secret());
        self.server.api_token.get_or_insert_with(|| token.clone());
    }

    /// What no chat may be sent, and no workspace should hold.
    pub fn private_paths(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.path.iter().flat_map(|path| [path.clone(), path.with_file_name(".env")]);
        let files = files.flat_map(|file| [file.with_added_extension("bak"), file]);
        files.chain([self.data_dir.clone()]).map(|path| crate::paths::real(&path))
    }

    pub fn needs_restart_for(&self, new: &Self) -> bool {
        (&self.data_dir, self.server.listen) != (&new.data_dir, new.server.listen)
    }

    pub fn chats_on(&self, channel: &str) -> &Chats {
        self.channels.get(channel).map_or(&self.chats, |channel| &channel.chats)
    }

    pub fn provider_on(&self, channel: &str) -> &Provider {
        &self.providers.public[self.chats_on(channel).provider]
    }

    pub fn policy<'a>(&'a self, id: &'a ConversationId, draining: bool) -> Policy<'a> {
        let Chats { provider, rules, words } = self.chats_on(id.channel());
        Policy {
            id,
            providers: &self.providers.public,
            provider: &self.providers.public[*provider],
            rules,
            words: *words,
            draining,
        }
    }
}

impl Providers {
    pub fn iter(&self) -> impl Iterator<Item = (&Provider, &Arc<Backend>)> {
        self.public.iter().zip(&self.backends)
    }

    pub fn backend(&self, name: &str) -> Option<&Arc<Backend>> {
        self.position(name).map(|index| &self.backends[index])
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.public.iter().position(|provider| provider.name == name)
    }

    fn add(&mut self, (provider, backend): (Provider, Backend)) -> usize {
        self.public.push(provider);
        self.backends.push(Arc::new(backend));
        self.public.len() - 1
    }

    /// A well-known agent needs no table here either, and then works where the one that delegates does.
    fn check_delegates(&mut self, name: &str, table: &Table<'_>) -> Read<()> {
        let Some(own) = self.position(name).map(|index| self.public[index].clone()) else { return Ok(()) };
        for delegate in &own.delegates {
            if self.position(delegate).is_none() && Kind::WELL_KNOWN.iter().any(|kind| kind.name() == delegate) {
                let (mut provider, mut backend) = provider::read(delegate, &table.empty())?;
                (provider.identity.workspace, provider.roots) = (own.identity.workspace.clone(), own.roots.clone());
                backend.workspace.clone_from(&own.identity.workspace);
                self.add((provider, backend));
            }
            if self.position(delegate).is_none() || delegate == name {
                return Err(
                    table.mistake("delegate_to", "takes the names of other providers, as [\"claude\", \"codex\"]")
                );
            }
        }
        Ok(())
    }

    /// Resolves the `provider` key of `table`, and says why it came out so.
    fn choose(&mut self, table: &Table<'_>) -> Read<(usize, &'static str)> {
        let name = table.text("provider")?.map_or("auto".into(), |name| name.to_lowercase());
        let built_in = |kind: Kind| provider::read(kind.name(), &table.empty());
        if let Some(index) = self.position(&name) {
            return Ok((index, "named in the config"));
        }
        if name != "auto" {
            let kind = Kind::named(&name).filter(|kind| *kind == Kind::Echo || Kind::WELL_KNOWN.contains(kind));
            let configured = self.public.iter().map(|provider| provider.name.as_str());
            let names: BTreeSet<_> =
                configured.chain(["auto", "echo"]).chain(Kind::WELL_KNOWN.map(Kind::name)).collect();
            let unknown = || {
                let nearest = crate::text::nearest(&name, names.iter().copied()).unwrap_or_default();
                let names = Vec::from_iter(names.iter().copied()).join(", ");
                table.mistake("provider", format!("should be one of: {names}; did you mean `{nearest}`?"))
            };
            return Ok((self.add(built_in(kind.ok_or_else(unknown)?)?), "named in the config"));
        }

        if self.public.len() == 1 {
            return Ok((0, "the only one configured"));
        }
        if let Some(index) = self.backends.iter().position(|backend| backend.program().is_some()) {
            return Ok((index, "the first agent found"));
        }
        for kind in Kind::WELL_KNOWN {
            let candidate = built_in(kind)?;
            if self.position(kind.name()).is_none() && candidate.1.program().is_some() {
                return Ok((self.add(candidate), "the first agent found on PATH"));
            }
        }
        let echo = match self.backends.iter().position(|backend| backend.kind == Kind::Echo) {
            Some(index) => index,
            None => self.add(built_in(Kind::Echo)?),
        };
        Ok((echo, "no agent was found on PATH; install Claude Code, Codex or Gemini CLI, or name a provider"))
    }
}

fn server(table: &Table<'_>) -> Read<Server> {
    table.only(SERVER_KEYS)?;
    let listen = table.text("listen")?.unwrap_or("127.0.0.1:8787".into());
    let listen = listen.to_socket_addrs().ok().and_then(|found| found.min());
    let api_token = if table.lacks_variable("api_token") { None } else { table.text("api_token")? };
    if api_token.as_ref().is_some_and(|token| !token.chars().all(|c| c.is_ascii_graphic())) {
        return Err(table.mistake("api_token", "should be ASCII with no spaces, since it goes into a header"));
    }
    Ok(Server {
        listen: listen.ok_or_else(|| table.mistake("listen", "should be an address and a port, as 127.0.0.1:8787"))?,
        api_token: api_token.map(Into::into),
        public_url: table.url("public_url", &["https", "http"])?.as_ref().map(secrets::public_form),
        shutdown_grace: Duration::from_secs(table.number("shutdown_seconds", 0..=3600)?.unwrap_or(10)),
    })
}

fn rules(top: &Table<'_>) -> Read<Rules> {
    let (table, [person_budget, conversation_budget]) =
        (top.table("conversations")?, operations::budgets(&top.table("budgets")?)?);
    table.only(CONVERSATION_KEYS)?;
    let seconds = |key| Ok(table.number(key, 1..=WEEK)?.map(|seconds| SignedDuration::from_secs(seconds.into())));
    let default = Rules::default();
    Ok(Rules {
        on_busy: table.choice("on_busy")?.unwrap_or(default.on_busy),
        on_drift: table.choice("on_drift")?.unwrap_or(default.on_drift),
        on_restart: table.choice("on_restart")?.unwrap_or(default.on_restart),
        queue_limit: table.number("queue_limit", 1..=1000)?.unwrap_or(default.queue_limit),
        silence_timeout: seconds("silence_seconds")?.unwrap_or(default.silence_timeout),
        approval_timeout: seconds("approval_seconds")?.unwrap_or(default.approval_timeout),
        timezone: operations::timezone(top)?,
        person_budget,
        conversation_budget,
    })
}

fn pool(table: &Table<'_>) -> Read<Pool> {
    table.only(POOL_KEYS)?;
    Ok(Pool {
        max_processes: table.number("max_processes", 1..=1000)?.unwrap_or(8),
        idle: Duration::from_secs(table.number("idle_seconds", 1..=WEEK)?.unwrap_or(900).into()),
    })
}

fn transcription(table: &Table<'_>, secrets: &mut Secrets) -> Read<Transcription> {
    table.only(TRANSCRIPTION_KEYS)?;
    let (base_url, api_key) = (table.url("base_url", &["http", "https"])?, table.text("api_key")?);
    let base_url = base_url.or_else(provider::openai_url).ok_or_else(|| table.mistake("base_url", "is missing"))?;
    secrets.add(api_key.as_deref().unwrap_or_default());
    secrets.add_url(&base_url);
    let (model, language) = (table.text("model")?.unwrap_or("whisper-1".into()), table.text("language")?);
    Ok(Transcription { base_url, api_key: api_key.map(Into::into), model, language })
}
