//! What a config means, in words and without its secrets.

use crate::config::{AcpAgent, Backend, ChannelConfig, Config};
use crate::model::{Choice, Provider, WEB};
use crate::platform::files::is_open_to_others;
use crate::workspace::sandbox::misplaced_config;

pub fn describe(config: &Config) -> String {
    let source = config
        .path
        .as_ref()
        .map_or("built in, since no config.toml was found".into(), |path| path.display().to_string());
    let (rules, server) = (&config.chats.rules, &config.server);
    let public = server.public_url.as_ref().map(|url| format!(", public at {url}")).unwrap_or_default();
    let mut lines = vec![
        format!("Config     {source}"),
        format!("Data       {}", config.data_dir.display()),
        format!("API        {}{public}", server.listen),
        format!(
            "Chats      on_busy {}, on_drift {}, on_restart {}",
            rules.on_busy.name(),
            rules.on_drift.name(),
            rules.on_restart.name()
        ),
        format!("Default    {} ({})", config.provider_on(WEB).name, config.chosen_because),
    ];
    lines.extend(config.store.database.iter().map(|database| format!("Store      {database}")));
    lines.extend(
        config
            .providers
            .iter()
            .map(|(provider, backend)| format!("Provider   {}", describe_provider(provider, backend))),
    );
    lines.extend(
        config.channels.iter().map(|(name, channel)| format!("Channel    {}", describe_channel(config, name, channel))),
    );
    lines.extend(warnings(config).into_iter().map(|warning| format!("Warning    {warning}")));
    config.secrets.filter(lines.join("\n"))
}

fn describe_provider(Provider { name, identity, permissions, abilities, .. }: &Provider, backend: &Backend) -> String {
    let facts = [
        (*name != identity.kind).then(|| format!("kind {}", identity.kind)),
        backend.program().map(|program| {
            format!("{}{}", if backend.launcher.is_empty() { "" } else { "through " }, program.display())
        }),
        (!identity.model.is_empty()).then(|| format!("model {}", identity.model)),
        (!identity.base_url.is_empty()).then(|| format!("at {}", identity.base_url)),
        (!abilities.own_loop)
            .then(|| format!("works in {}, permissions {}", identity.workspace.display(), permissions.name())),
        backend.sandbox.then(|| "in a sandbox".into()),
        backend.kubernetes.as_ref().map(|pods| format!("in a pod of {} for each conversation", pods.image)),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    format!("{name}: {}", if facts.is_empty() { "a wiring check that repeats each message" } else { &facts })
}

fn describe_channel(config: &Config, name: &str, channel: &ChannelConfig) -> String {
    let (allowed, provider) = (channel.allow.count(), &config.provider_on(name).name);
    let admins = channel.admins.as_ref().map_or("all".into(), |admins| admins.count().to_string());
    let transport = match (&channel.settings.hook_url, channel.settings.webhook) {
        (Some(url), _) => format!("webhook at {url}"),
        (None, true) => format!("webhook at /hooks/{name}"),
        (None, false) => channel.platform.outgoing_transport.into(),
    };
    let (kind, groups) = (channel.platform.kind, channel.groups.len());
    format!(
        "{name}: {kind} by {transport}, {allowed} allowed, admins: {admins}, groups: {groups}, answered by {provider}"
    )
}

pub fn warnings(config: &Config) -> Vec<String> {
    let mut warnings = Vec::new();
    for (Provider { name, roots, abilities, .. }, backend) in config.providers.iter() {
        if let Some(program) =
            backend.launcher.iter().chain(&backend.command).next().filter(|_| backend.program().is_none())
        {
            warnings.push(format!("{name}: {program} is not installed, or not on PATH"));
        }
        if backend.acp_agent() == Some(AcpAgent::Other) {
            let rest = if backend.sandbox {
                "Only its workspace is safe under read-only"
            } else {
                "Under read-only it is stopped once it is seen to write, which is after the fact; sandbox = true prevents that"
            };
            warnings.push(format!(
                "{name}: the gateway cannot promise that this ACP agent asks before it edits or runs anything. {rest}"
            ));
        }
        if let Some(why) = misplaced_config(config, &backend.workspace).filter(|_| backend.sandbox) {
            warnings.push(format!("{name} cannot start: {why}"));
        }
        let private = config
            .private_paths()
            .filter(|path| path.exists() || *path == config.data_dir)
            .filter(|path| !path.ends_with(".env"));
        for path in private.filter(|path| {
            !abilities.own_loop
                && !backend.sandbox
                && backend.launcher.is_empty()
                && roots.iter().any(|root| path.starts_with(root))
        }) {
            warnings.push(format!(
                "{name}: its workspace holds {}, so the agent can read the gateway's secrets",
                path.display()
            ));
        }
    }
    let dotenv = config.path.as_ref().map(|path| path.with_file_name(".env")).filter(|file| file.is_file());
    if let Some(file) = dotenv.filter(|file| is_open_to_others(file)) {
        warnings.push(format!("other users can read {0}; run chmod 600 {0}", file.display()));
    }
    for (name, ChannelConfig { allow, admins, settings, .. }) in &config.channels {
        if admins.as_ref().is_some_and(|admins| admins.count() == 0) {
            warnings.push(format!("{name}: `admins` is empty, so requests can be approved only on the web page"));
        }
        if allow.count() == 0 {
            warnings.push(format!("{name}: `allow` is empty, so nobody gets in; write to the bot to learn your id"));
        }
        if admins
            .as_ref()
            .is_some_and(|admins| !admins.ids.is_subset(&allow.ids) || !admins.names.is_subset(&allow.names))
        {
            warnings.push(format!(
                "{name}: someone in `admins` is not listed that way in `allow`, and only `allow` lets people in"
            ));
        }
        if settings.hook_url.as_ref().is_some_and(|url| url.starts_with("http:")) {
            warnings.push(format!("{name}: its webhook is not on HTTPS, so its requests can be read and forged"));
        }
    }
    warnings
}
