//! The config as a whole: reading it, and what follows from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use toml::de::DeTable;

use super::channel::ChannelConfig;
use super::chats::Chats;
use super::general::{Pool, Server, Transcription};
use super::mistake::Mistake;
use super::operations::{Log, Retention, Storage};
use super::providers::Providers;
use super::source::{Files, Source};
use super::table::{Read, TOP_KEYS, Table};
use super::{channel, general, operations, provider};
use crate::model::{ConversationId, Policy, Provider, RequestId, Roster, Secrets, WEB};
use crate::text::Words;

/// The config in force, which a reload replaces as a whole.
pub type Current = tokio::sync::watch::Receiver<Arc<Config>>;

#[derive(Clone)]
pub struct Config {
    /// `None` for the built-in default.
    pub path: Option<PathBuf>,
    pub(super) files: Files,
    pub data_dir: PathBuf,
    pub server: Server,
    pub pool: Pool,
    pub retention: Retention,
    pub store: Storage,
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

    pub(super) fn parse(path: Option<PathBuf>, files: Files) -> Read<Self> {
        let source = Source::new(path.as_deref(), &files)?;
        // The error's own text quotes the line, which may hold a secret.
        let document = DeTable::parse(&source.text).map_err(|error| {
            source.syntax_mistake(error.span().map_or(0, |at| at.start), error.message().trim().replace('\n', "; "))
        })?;
        let top = Table::new(&source, String::new(), 0, Some(document.get_ref()));
        top.only(TOP_KEYS)?;

        let roots = top.list("roots")?.iter().flatten().map(|root| top.resolve(root)).collect();
        let mut providers = Providers { roots, ..Providers::default() };
        for (name, table) in top.named_tables("providers")? {
            let add = if table.has("roots") { Providers::add_with_own_roots } else { Providers::add };
            add(&mut providers, provider::read(&name, &table)?);
        }
        let (provider, chosen_because) = providers.choose(&top)?;
        for (name, table) in top.named_tables("providers")? {
            providers.check_named(&name, &table)?;
        }
        let words = Words::new(top.choice("language")?.unwrap_or_default());
        let chats = Chats { provider, rules: general::rules(&top)?, words };

        let server = general::server(&top.table("server")?)?;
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
        let pool = general::pool(&top.table("pool")?)?;
        let transcription = top
            .has("transcription")
            .then(|| general::transcription(&top.table("transcription")?, &mut secrets))
            .transpose()?;
        Ok(Self {
            retention: operations::retention(&top.table("retention")?)?,
            store: operations::storage(&top.table("store")?, &mut secrets)?,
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

    /// Whether there is a store to look into. A database counts as one.
    pub fn has_store(&self) -> bool {
        self.store.database.is_some() || ["store", "format"].iter().any(|part| self.data_dir.join(part).exists())
    }

    pub fn needs_restart_for(&self, new: &Self) -> bool {
        (&self.data_dir, self.server.listen, &self.store.database)
            != (&new.data_dir, new.server.listen, &new.store.database)
    }

    pub fn chats_on(&self, channel: &str) -> &Chats {
        self.channels.get(channel).map_or(&self.chats, |channel| &channel.chats)
    }

    pub fn provider_on(&self, channel: &str) -> &Provider {
        &self.providers.public[self.chats_on(channel).provider]
    }

    /// A topic and a task count as their chat does.
    pub fn is_group(&self, id: &ConversationId) -> bool {
        self.channels.get(id.channel()).is_some_and(|channel| channel.groups.contains(&id.root().address().chat))
    }

    pub fn policy<'a>(&'a self, id: &'a ConversationId, roster: &'a Roster) -> Policy<'a> {
        let Chats { provider, rules, .. } = self.chats_on(id.channel());
        Policy {
            id,
            providers: &self.providers.public,
            provider: &self.providers.public[*provider],
            rules,
            secrets: &self.secrets,
            roster,
            channel_gone: id.channel() != WEB && !self.channels.contains_key(id.channel()),
            request_floor: RequestId::default(),
            draining: false,
            drained: false,
            is_group: self.is_group(id),
        }
    }
}
