//! Whether a provider is ready, found out without a request to its model.

use threadline_channels::{Finding, Loose};

use super::openai::list_models;
use crate::config::{Backend, Config, Kind};
use crate::model::{Choice, Permissions, Provider, nearest, snippet};
use crate::workspace::sandbox::{Sandbox, invocation_in, misplaced_config};
use crate::workspace::{Machine, Ran, invocation, quote};

const OLLAMAS_PORT: u16 = 11434;
const LARGEST_LISTING: usize = 16 << 20;

pub async fn provider(config: &Config, provider: &Provider, backend: &Backend) -> Vec<Finding> {
    match backend.kind {
        Kind::Echo => vec![Finding::Warning(
            "it only repeats each message; install Claude Code, Codex or Gemini CLI, or name a model".into(),
        )],
        Kind::OpenAi => {
            server(backend, &provider.identity.model).await.unwrap_or_else(|problem| vec![Finding::Failure(problem)])
        }
        Kind::Claude | Kind::Codex | Kind::Gemini | Kind::Acp => {
            let agent = Agent { config, backend };
            let mut findings = agent.examine().await.unwrap_or_else(|problem| vec![Finding::Failure(problem)]);
            findings.push(agent.workspace().await.unwrap_or_else(Finding::Failure));
            if backend.sandbox {
                findings.push(agent.sandbox().await.unwrap_or_else(Finding::Failure));
            }
            if backend.kind == Kind::Codex && findings.iter().all(|finding| !matches!(finding, Finding::Failure(_))) {
                findings.extend(
                    agent
                        .own_sandbox(provider.permissions)
                        .await
                        .unwrap_or_else(|problem| Some(Finding::Failure(problem))),
                );
            }
            findings
        }
    }
}

/// Why bubblewrap does not work here, if it does not.
pub async fn sandbox_problem(config: &Config) -> Option<String> {
    let command = [Sandbox::new(config, None, Vec::new()).launcher(), vec!["true".into()]].concat();
    match Machine::local().run(config, &invocation(&Default::default(), &command), &[], 0).await {
        Ok(ran) => (ran.code != Some(0)).then_some(ran.complaint),
        Err(problem) => Some(problem),
    }
}

async fn server(backend: &Backend, model: &str) -> Result<Vec<Finding>, String> {
    let (status, listing) = list_models(backend).await?;
    let models: Vec<_> = listing["data"].items().iter().map(|model| model["id"].text()).collect();
    let finding = match (status, nearest(model, models.iter().copied())) {
        (401, _) => return Err("the server refuses the key; fix api_key".into()),
        _ if models.contains(&model) => Finding::Fine(format!("the server answers, and has {model}")),
        (_, Some(nearest)) => Finding::Warning(format!(
            "the server does not list {model}; is `model` meant to be {}?",
            snippet(nearest, 100)
        )),
        (_, None) => {
            Finding::Warning(format!("the server lists no models (HTTP {status}); base_url usually ends in /v1"))
        }
    };
    let is_ollama = backend.base_url.as_ref().and_then(|url| url.port()) == Some(OLLAMAS_PORT)
        || listing["data"].items().iter().any(|model| model["owned_by"] == "library");
    let tokens = backend.context_tokens;
    let cuts = Finding::Warning(format!(
        "Ollama cuts a conversation at its own context length, often 4,096 tokens, and does not say so; start it with OLLAMA_CONTEXT_LENGTH={tokens}, or lower context_tokens to its length"
    ));
    Ok([finding].into_iter().chain(is_ollama.then_some(cuts)).collect())
}

struct Agent<'a> {
    config: &'a Config,
    backend: &'a Backend,
}

impl Agent<'_> {
    async fn run(&self, arguments: &[&str]) -> Result<Ran, String> {
        let command: Vec<_> =
            self.backend.command.iter().cloned().chain(arguments.iter().map(|word| word.to_string())).collect();
        // A sandbox that cannot start has a finding of its own.
        let sandbox = (self.backend.sandbox && sandbox_problem(self.config).await.is_none())
            .then(|| Sandbox::new(self.config, None, Vec::new()));
        self.script(&format!("{} </dev/null", invocation_in(sandbox.as_ref(), self.backend, &command))).await
    }

    async fn script(&self, script: &str) -> Result<Ran, String> {
        let ran = Machine::of(self.backend, None).run(self.config, script, &[], LARGEST_LISTING).await;
        ran.map_err(|why| format!("{why}; try its `command` and `launcher` in a terminal"))
    }

    async fn examine(&self) -> Result<Vec<Finding>, String> {
        let name = self.backend.kind.name();
        // No flag of an unknown agent is known to be harmless.
        if self.backend.kind == Kind::Acp {
            let program = self
                .backend
                .program()
                .ok_or("its program is not there; install it, or set `command` to its whole path")?;
            return Ok(vec![Finding::Fine(format!(
                "{} is there; its version and login are not checked",
                program.display()
            ))]);
        }
        let Ran { code, output: stdout, complaint } = self.run(&["--version"]).await?;
        if code != Some(0) {
            return Err(format!("{name} does not start ({complaint}); install it, or set `command` to its whole path"));
        }
        Ok(vec![
            Finding::Fine(format!("version {}", snippet(&String::from_utf8_lossy(&stdout), 80))),
            self.login().await?,
        ])
    }

    async fn login(&self) -> Result<Finding, String> {
        let set = |name: &str| self.backend.env.contains_key(name) || std::env::var_os(name).is_some();
        let has_gemini_key = ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI"].into_iter().any(set);
        Ok(match self.backend.kind {
            Kind::Claude if self.run(&["auth", "status"]).await?.code != Some(0) => Finding::Failure(
                "it is not logged in; run `claude auth login`, or put ANTHROPIC_API_KEY into its `env`".into(),
            ),
            Kind::Codex if self.run(&["login", "status"]).await?.code != Some(0) => Finding::Warning(
                "it is not logged in; run `codex login`, unless it uses a model provider of your own".into(),
            ),
            Kind::Gemini if !has_gemini_key && !crate::paths::home().join(".gemini/oauth_creds.json").exists() => {
                Finding::Warning(
                    "no login was found; run `gemini` once to log in, or put GEMINI_API_KEY into its `env`".into(),
                )
            }
            _ => Finding::Fine("it has a login or a key".into()),
        })
    }

    /// Tries, from inside, all that the sandbox is to prevent.
    async fn sandbox(&self) -> Result<Finding, String> {
        if let Some(problem) = sandbox_problem(self.config).await {
            return Err(format!(
                "its sandbox cannot start ({problem}); install bubblewrap and allow user namespaces, or set sandbox = false"
            ));
        }
        if let Some(why) = misplaced_config(self.config, &self.backend.workspace) {
            return Err(why);
        }
        let (workspace, gateway) = (&self.backend.workspace, std::process::id());
        let private: String = self.config.private_paths().map(|path| format!(" {}", quote(path))).collect();
        let attempts = format!(
            r#"for path in{private}; do [ -f "$path" ] || [ -n "$(ls -A "$path" 2>/dev/null)" ] && echo "read $path"; done
            grep -qs threadline /proc/{gateway}/comm && echo "see the gateway's process"
            [ -w {0} ] && echo "write to the workspace under read-only"; true"#,
            quote(workspace)
        );
        let sandbox = Sandbox::new(self.config, None, vec![workspace.clone()]);
        let ran =
            self.script(&invocation_in(Some(&sandbox), self.backend, &["sh".into(), "-c".into(), attempts])).await?;
        match String::from_utf8_lossy(&ran.output).lines().next() {
            _ if ran.code != Some(0) => Err(format!("its sandbox cannot start ({})", ran.complaint)),
            Some(leak) => Err(format!("in its sandbox it can still {leak}")),
            None => Ok(Finding::Fine(
                "in its sandbox it cannot read the config, .env, the data folder or the gateway's environment, or write to the workspace under read-only".into(),
            )),
        }
    }

    /// Codex runs every command in one, except under `all`.
    async fn own_sandbox(&self, level: Permissions) -> Result<Option<Finding>, String> {
        let ran = self.run(&["sandbox", "--", "true"]).await?;
        let text = format!(
            "Codex's own sandbox cannot start ({}), so its commands fail except under permissions = \"all\". It needs user namespaces: \
             give `docker run` the options --security-opt seccomp=unconfined --security-opt apparmor=unconfined, or rely on the container and use \"all\"",
            ran.complaint
        );
        let finding = if level == Permissions::All { Finding::Warning(text) } else { Finding::Failure(text) };
        Ok((ran.code != Some(0)).then_some(finding))
    }

    async fn workspace(&self) -> Result<Finding, String> {
        let folder = &self.backend.workspace;
        let script = format!(
            r#"at={}; [ -e "$at" ] || echo new; until [ -e "$at" ]; do at=${{at%/*}}; at=${{at:-/}}; done; [ -d "$at" ] && [ -w "$at" ]"#,
            quote(folder)
        );
        let (ran, folder) = (self.script(&script).await?, folder.display());
        match ran.code {
            Some(0) if ran.output.is_empty() => Ok(Finding::Fine(format!("it works in {folder}"))),
            Some(0) => Ok(Finding::Warning(format!(
                "{folder} does not exist, and will be made; if that is a mistake, fix `workspace`"
            ))),
            Some(1) => Err(format!("{folder} is no folder that it can write to; fix `workspace`")),
            _ => Err(format!("its machine cannot be reached ({}); fix `launcher`", ran.complaint)),
        }
    }
}
