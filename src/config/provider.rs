//! `[providers.*]`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use reqwest::Url;
use secrecy::SecretString;

use super::kubernetes::{self, Kubernetes};
use super::secrets::public_form;
use super::table::{Read, Table};
use crate::model::{Abilities, Choice, Identity, Provider, Secrets, tidy_path, worktrees_of};
use crate::paths;

pub(super) const COMMON_KEYS: &[&str] =
    &["kind", "model", "workspace", "roots", "permissions", "instructions", "fallback"];
pub(super) const AGENT_KEYS: &[&str] = &["command", "env", "launcher", "kubernetes", "worktrees", "sandbox"];
pub(super) const OPENAI_KEYS: &[&str] = &["base_url", "api_key", "context_tokens", "delegate_to"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Claude,
    Codex,
    Gemini,
    Acp,
    OpenAi,
    Echo,
}

impl Choice for Kind {
    const NAMES: &'static [(&'static str, Self)] = &[
        ("claude", Self::Claude),
        ("codex", Self::Codex),
        ("gemini", Self::Gemini),
        ("acp", Self::Acp),
        ("openai", Self::OpenAi),
        ("echo", Self::Echo),
    ];
}

impl Kind {
    /// The agents that work with no table, in the order in which `auto` looks for them.
    pub const WELL_KNOWN: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn abilities(self) -> Abilities {
        let all = Abilities {
            own_loop: false,
            steer: true,
            review: true,
            compact: true,
            output_schema: true,
            switch_model: true,
            unchecked_under_all: false,
        };
        let few = Abilities { switch_model: true, ..Abilities::default() };
        match self {
            Self::Claude => all,
            Self::Codex => Abilities { unchecked_under_all: true, ..all },
            Self::Gemini | Self::Acp => few,
            Self::OpenAi => Abilities { own_loop: true, ..all },
            Self::Echo => Abilities { own_loop: true, steer: true, ..few },
        }
    }
}

/// The ACP agents that the gateway knows how to hold to its permissions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AcpAgent {
    Gemini,
    OpenCode,
    Qwen,
    #[default]
    Other,
}

/// How a provider is reached: the part of its table that a conversation never sees.
#[derive(Clone)]
pub struct Backend {
    pub kind: Kind,
    pub command: Vec<String>,
    /// What runs a command on the agent's machine; empty for this one.
    pub launcher: Vec<String>,
    /// With this, `launcher` is kubectl, and each conversation has a machine of its own.
    pub kubernetes: Option<Arc<Kubernetes>>,
    pub worktrees: Option<PathBuf>,
    pub sandbox: bool,
    pub env: BTreeMap<String, String>,
    pub workspace: PathBuf,
    pub base_url: Option<Url>,
    pub api_key: Option<SecretString>,
    pub context_tokens: usize,
    pub secrets: Secrets,
}

impl Backend {
    /// By the name of its program, or of the package that `npx` is given.
    pub fn acp_agent(&self) -> Option<AcpAgent> {
        let named = |word: &String| match word.rsplit('/').next()?.split('@').next()? {
            "gemini" | "gemini-cli" => Some(AcpAgent::Gemini),
            "opencode" | "opencode-ai" => Some(AcpAgent::OpenCode),
            "qwen" | "qwen-code" => Some(AcpAgent::Qwen),
            _ => None,
        };
        // A later word may be the value of an option, such as a model's name.
        let mut words =
            self.command.iter().take_while(|word| !word.starts_with('-') || ["-y", "--yes"].contains(&word.as_str()));
        match self.kind {
            Kind::Gemini => Some(AcpAgent::Gemini),
            Kind::Acp => Some(words.find_map(named).unwrap_or_default()),
            Kind::Claude | Kind::Codex | Kind::OpenAi | Kind::Echo => None,
        }
    }

    /// Where the agent, or its launcher, is installed.
    pub fn program(&self) -> Option<PathBuf> {
        let search_path = self
            .env
            .get("PATH")
            .filter(|_| self.launcher.is_empty())
            .map(Into::into)
            .or_else(|| std::env::var_os("PATH"));
        paths::find_program(self.launcher.first().or(self.command.first())?, &search_path.unwrap_or_default())
    }
}

pub(super) fn read(name: &str, table: &Table<'_>) -> Read<(Provider, Backend)> {
    table.only(&[COMMON_KEYS, AGENT_KEYS, OPENAI_KEYS].concat())?;
    let kind = Kind::NAMES[table.kind_among(name, &Kind::names())?].1;
    let own_keys = match kind {
        Kind::OpenAi => OPENAI_KEYS,
        Kind::Echo => &[],
        Kind::Claude | Kind::Codex | Kind::Gemini | Kind::Acp => AGENT_KEYS,
    };
    if let Some(key) =
        [AGENT_KEYS, OPENAI_KEYS].concat().into_iter().find(|key| table.has(key) && !own_keys.contains(key))
    {
        let hint = if own_keys == AGENT_KEYS { "; an agent takes its endpoint and key from `env`" } else { "" };
        return Err(table.mistake(key, format!("is no key of a provider of kind {}{hint}", kind.name())));
    }

    let (mut base_url, mut model) = (table.url("base_url", &["http", "https"])?, table.text("model")?);
    if kind == Kind::OpenAi {
        model = Some(table.required("model", "the server's name for the model")?);
        base_url = base_url.or_else(openai_url);
    }
    let (launcher, kubernetes) = machine(table)?;
    let remote = !launcher.is_empty();
    let sandbox = table.flag("sandbox")?.unwrap_or(false);
    if sandbox && (remote || !cfg!(target_os = "linux")) {
        return Err(table.mistake("sandbox", "works only on Linux, and not with a `launcher` or on Kubernetes"));
    }
    if remote && cfg!(windows) {
        let key = if kubernetes.is_some() { "kubernetes" } else { "launcher" };
        return Err(table.mistake(key, "does not work on Windows, whose paths differ; run the gateway under WSL"));
    }
    let place = |key, typed: &str| match remote {
        false => Ok(table.resolve(typed)),
        true if typed.trim().starts_with('/') => Ok(tidy_path(typed.trim().as_ref())),
        true => Err(table.mistake(key, "should be a whole path on the launcher's machine, as /home/me/app")),
    };
    // Not named after the table, since renaming a table is no drift.
    let usual =
        kubernetes.as_ref().map_or("~/threadline-workspace".into(), |pods| format!("{}/work", pods.home.display()));
    let workspace = place("workspace", &table.text("workspace")?.unwrap_or(usual))?;
    if let Some(pods) = kubernetes.as_ref().filter(|pods| !workspace.starts_with(&pods.home)) {
        return Err(table.mistake(
            "workspace",
            format!("should be in {}, since the rest of a pod does not last", pods.home.display()),
        ));
    }
    let mut roots = table.list("roots")?.iter().flatten().map(|root| place("roots", root)).collect::<Read<Vec<_>>>()?;
    let worktrees = table.flag("worktrees")?.unwrap_or(false).then(|| worktrees_of(&workspace));
    for folder in worktrees.iter().chain([&workspace]) {
        if !roots.iter().any(|root| folder.starts_with(root)) {
            roots.insert(0, folder.clone());
        }
    }
    let (command, delegates) = (command(kind, table, remote)?, table.list("delegate_to")?.unwrap_or_default());
    let delegates =
        delegates.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_lowercase()).collect();

    let (env, api_key) = (table.map("env")?, table.text("api_key")?);
    let mut secrets = Secrets::default();
    secrets.add(api_key.as_deref().unwrap_or_default());
    base_url.iter().for_each(|url| secrets.add_url(url));
    env.iter().for_each(|(name, value)| secrets.add_variable(name, value));

    let identity = Identity {
        kind: kind.name().into(),
        model: model.unwrap_or_default(),
        base_url: base_url.as_ref().map(public_form).unwrap_or_default(),
        command: [&launcher[..], &command].concat(),
        workspace: workspace.clone(),
        instructions: table.text("instructions")?.unwrap_or_default(),
        endpoints: endpoints(&env),
    };
    let backend = Backend {
        kind,
        command,
        launcher,
        kubernetes,
        worktrees: worktrees.clone(),
        sandbox,
        env,
        workspace,
        base_url,
        api_key: api_key.map(Into::into),
        context_tokens: table.number("context_tokens", 256..=10_000_000)?.unwrap_or(32_000),
        secrets,
    };
    let (permissions, mut abilities) = (table.choice("permissions")?.unwrap_or_default(), kind.abilities());
    abilities.unchecked_under_all |= backend.acp_agent() == Some(AcpAgent::OpenCode);
    let fallback = table.text("fallback")?.map(|name| name.trim().to_lowercase());
    Ok((
        Provider { name: name.into(), identity, permissions, abilities, roots, worktrees, remote, delegates, fallback },
        backend,
    ))
}

/// The launcher, and the pods that it reaches if it is kubectl.
fn machine(table: &Table<'_>) -> Read<(Vec<String>, Option<Arc<Kubernetes>>)> {
    let program = |table: &Table<'_>, key| {
        table
            .list(key)?
            .filter(|words| !words.is_empty())
            .map(|words| command_line(key, words, table, false))
            .transpose()
    };
    match (program(table, "launcher")?, table.has("kubernetes")) {
        (launcher, false) => Ok((launcher.unwrap_or_default(), None)),
        (Some(_), true) => Err(table.mistake("launcher", "does not go with `kubernetes`; take one of them out")),
        (None, true) => {
            let table = table.table("kubernetes")?;
            let mut kubectl = program(&table, "kubectl")?.unwrap_or(vec!["kubectl".into()]);
            let namespace = table.text("namespace")?.map(|name| name.to_lowercase());
            if namespace.iter().flat_map(|name| name.chars()).any(|c| !c.is_ascii_alphanumeric() && c != '-') {
                return Err(table.mistake("namespace", "should be letters, digits and `-`"));
            }
            kubectl.extend(namespace.map(|name| format!("--namespace={name}")));
            Ok((kubectl, Some(Arc::new(kubernetes::read(&table)?))))
        }
    }
}

pub(super) fn openai_url() -> Option<Url> {
    Url::parse("https://api.openai.com/v1").ok()
}

fn command(kind: Kind, table: &Table<'_>, remote: bool) -> Read<Vec<String>> {
    let words = match (table.list("command")?, kind) {
        (Some(words), _) => words,
        (None, Kind::OpenAi | Kind::Echo) => return Ok(Vec::new()),
        (None, Kind::Acp) => Vec::new(),
        (None, Kind::Claude | Kind::Codex | Kind::Gemini) => vec![kind.name().into()],
    };
    command_line("command", words, table, remote)
}

fn command_line(key: &str, mut words: Vec<String>, table: &Table<'_>, remote: bool) -> Read<Vec<String>> {
    let example = match key {
        "launcher" => r#"["ssh", "my-host"]"#,
        "kubectl" => r#"["kubectl", "--context=work"]"#,
        _ => r#"["my-agent", "--acp"]"#,
    };
    let Some(program) = words.first_mut().filter(|program| !program.trim().is_empty()) else {
        return Err(table.mistake(key, format!("should be a program and its arguments, as {example}")));
    };
    *program = program.trim().to_owned();
    if program.contains(" -") || program.contains(' ') && !program.contains('/') {
        return Err(table.mistake(key, format!("should have each argument as an item of its own, as {example}")));
    }
    // Only the folder is resolved: the program itself is often a link that moves with each upgrade.
    if let Some((folder, file)) = program.rsplit_once('/').filter(|_| !remote) {
        *program = table.resolve(&format!("{folder}/")).join(file).to_string_lossy().into_owned();
    }
    Ok(words)
}

fn endpoints(env: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let picks = |name: &str| name.ends_with("_BASE_URL") || name.ends_with("_MODEL");
    let web_address = |value: &str| Url::parse(value).ok().filter(|url| url.scheme().starts_with("http"));
    let spelling = |value: &String| web_address(value).as_ref().map_or_else(|| value.clone(), public_form);
    env.iter()
        .filter(|(name, value)| picks(name) && !value.is_empty())
        .map(|(name, value)| (name.clone(), spelling(value)))
        .collect()
}
