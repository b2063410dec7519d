//! The real Claude Code, Codex, Gemini CLI, OpenCode and Qwen Code from the pinned install, against `tests/agents/fake_model.py`.

mod ahead;
mod cards;
mod claude;
mod cluster;
mod codex;
mod contract;
mod controls;
mod day;
mod desk;
mod gemini;
mod handoff;
mod matrix;
mod permissions;
mod sandbox;
mod side_work;
mod sshd;
mod takeover;
mod terminal;
mod undo;

use std::io::{BufRead, BufReader};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Gateway, Setup};

pub const CHAT: &str = "telegram:1001";

#[derive(Clone, Copy, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    OpenCode,
    Qwen,
    OpenAi,
}

impl Agent {
    fn speaks_acp(self) -> bool {
        matches!(self, Self::Gemini | Self::OpenCode | Self::Qwen)
    }
}

/// Runs each test on each agent, in a module of the agent's name.
macro_rules! on_agents {
    ($tests:tt on $($module:ident: $agent:ident),*) => { $(on_agents!($module, $agent, $tests);)* };
    ($module:ident, $agent:ident, [$($test:ident),*]) => {
        mod $module {
            $(
                #[tokio::test]
                #[ignore = "needs the pinned agents: run tests/run-real"]
                async fn $test() {
                    super::$test(crate::agents::Agent::$agent).await;
                }
            )*
        }
    };
}
use on_agents;

/// A gateway whose provider is `agent`, and that agent's model.
pub struct Stage {
    agent: Agent,
    gateway: Gateway,
    fake_model: Option<Child>,
    sshd: Option<sshd::Sshd>,
    /// The workspace, from the gateway's folder.
    work: &'static str,
}

thread_local! {
    /// Set by a test, which has its thread to itself.
    static THROUGH_SSH: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

fn search_path() -> String {
    let node = std::env::split_paths(&std::env::var_os("PATH").unwrap()).find(|folder| folder.join("node").exists());
    format!("/usr/bin:/bin:{}", node.unwrap().display())
}

fn pinned() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agents")
}

impl Stage {
    pub async fn start(agent: Agent) -> Self {
        Self::with(agent, |setup| setup).await
    }

    pub async fn unasked(agent: Agent) -> Self {
        Self::with(agent, |setup| setup.provider_key("permissions = 'all'")).await
    }

    pub async fn with(agent: Agent, adjust: impl FnOnce(Setup) -> Setup) -> Self {
        let mut stage = Self::prepare(agent, adjust).await;
        stage.run().await;
        stage
    }

    pub async fn prepare(agent: Agent, adjust: impl FnOnce(Setup) -> Setup) -> Self {
        let mut stage = Self::prepare_here(agent, adjust).await;
        if THROUGH_SSH.get() {
            stage.work = "work/it's far";
            stage.sshd = Some(sshd::Sshd::in_front_of(&stage.gateway, stage.work).await);
        }
        stage
    }

    pub fn work(&self, file: &str) -> PathBuf {
        self.path(self.work).join(file)
    }

    async fn prepare_here(agent: Agent, adjust: impl FnOnce(Setup) -> Setup) -> Self {
        let (kind, keys) = match agent {
            Agent::OpenAi => {
                return Self {
                    agent,
                    gateway: Gateway::prepare(adjust(Setup::default())).await,
                    fake_model: None,
                    sshd: None,
                    work: "work",
                };
            }
            Agent::Claude => (
                "claude",
                "model = 'sonnet'\n[providers.main.env]\nANTHROPIC_BASE_URL = '${FAKE}'\nANTHROPIC_API_KEY = 'first-secret-key'\n\
                 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = 1\nCLAUDE_CODE_MAX_RETRIES = 1\nENABLE_TOOL_SEARCH = false",
            ),
            Agent::Codex => ("codex", "model = 'fake-model'\n[providers.main.env]\nFAKE_API_KEY = 'first-secret-key'"),
            Agent::Gemini => (
                "gemini",
                "model = 'gemini-2.5-flash'\n[providers.main.env]\nGOOGLE_GEMINI_BASE_URL = '${FAKE}'\nGEMINI_API_KEY = 'first-secret-key'",
            ),
            Agent::OpenCode => (
                "opencode",
                "model = 'fake/model-a'\n[providers.main.env]\nFAKE_API_KEY = 'first-secret-key'\nOPENCODE_DISABLE_MODELS_FETCH = 1\n\
                 OPENCODE_DISABLE_DEFAULT_PLUGINS = 1\nOPENCODE_DISABLE_LSP_DOWNLOAD = 1\nnpm_config_offline = true",
            ),
            // It looks for the gateway's tools in the background, and the fake model would answer before it has them.
            Agent::Qwen => (
                "qwen",
                "model = 'model-a'\n[providers.main.env]\nFAKE_API_KEY = 'first-secret-key'\nQWEN_CODE_LEGACY_MCP_BLOCKING = 1",
            ),
        };
        let program = pinned().join("node_modules/.bin").join(kind);
        assert!(program.exists(), "{} is missing; run these tests with tests/run-real", program.display());

        let (kind, argument) = match agent {
            Agent::OpenCode => ("acp", ", 'acp'"),
            Agent::Qwen => ("acp", ", '--acp'"),
            _ => (kind, ""),
        };
        let setup = Setup {
            provider: format!("kind = '{kind}'\ncommand = ['{}'{argument}]\n{keys}", program.display()),
            env: vec![("PATH".into(), search_path())],
            ..Setup::default()
        };
        let gateway = Gateway::prepare(adjust(setup)).await;

        let mut python = Command::new("python3");
        python.arg(pinned().join("fake_model.py")).arg("--log").arg(gateway.path("requests.jsonl"));
        let mut fake_model = python.stdout(Stdio::piped()).spawn().unwrap();
        let url = format!(
            "http://127.0.0.1:{}",
            BufReader::new(fake_model.stdout.take().unwrap()).lines().next().unwrap().unwrap()
        );
        gateway.write(".env", &format!("FAKE={url}\n"));
        let codex = format!(
            "model_provider = 'fake'\n[analytics]\nenabled = false\n[features]\nplugins = false\n[model_providers.fake]\nname = 'fake'\n\
             base_url = '{url}/v1'\nwire_api = 'responses'\nenv_key = 'FAKE_API_KEY'\nrequest_max_retries = 0\nstream_max_retries = 1\n"
        );
        gateway.write("home/.codex/config.toml", &codex);
        let gemini = r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
            "general": {"maxAttempts": 2, "enableAutoUpdate": false, "enableAutoUpdateNotification": false}}"#;
        gateway.write("home/.gemini/settings.json", gemini);
        let server = json!({"baseURL": format!("{url}/v1"), "apiKey": "{env:FAKE_API_KEY}"});
        let model = json!({"modalities": {"input": ["text", "image"], "output": ["text"]}});
        let fake = json!({"npm": "@ai-sdk/openai-compatible", "options": server, "models": {"model-a": model, "model-b": model}});
        let opencode = json!({"provider": {"fake": fake}, "enabled_providers": ["fake"], "autoupdate": false, "share": "disabled", "agent": {"title": {"disable": true}}});
        gateway.write("home/.config/opencode/opencode.json", &opencode.to_string());
        let model = |id| json!({"id": id, "baseUrl": format!("{url}/v1"), "envKey": "FAKE_API_KEY", "generationConfig": {"maxRetries": 0, "modalities": {"image": true}}});
        let qwen = json!({
            "security": {"auth": {"selectedType": "openai"}},
            "model": {"name": "model-a"},
            "modelProviders": {"openai": [model("model-a"), model("model-b")]},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false},
            "memory": {"enableManagedAutoMemory": false},
            "ui": {"enableFollowupSuggestions": false},
        });
        gateway.write("home/.qwen/settings.json", &qwen.to_string());
        // Or the agents would take the checkout around the folder for their project.
        assert!(Command::new("git").args(["init", "-q"]).arg(gateway.path("work")).status().unwrap().success());
        Self { agent, gateway, fake_model: Some(fake_model), sshd: None, work: "work" }
    }

    /// The body of the latest request to the model that holds `text`.
    pub fn request_with(&self, text: &str) -> Option<Value> {
        let logged = self.read("requests.jsonl");
        let logged = logged.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).map(|mut line| {
            // Gemini's API has the model in the path.
            if line["body"]["model"].is_null() {
                line["body"]["model"] = line["path"].clone();
            }
            line["body"].take()
        });
        logged.chain(self.model.requests()).rfind(|body| body.to_string().contains(text))
    }

    pub async fn model_hears(&self, text: &str) {
        crate::support::until(text, || self.request_with(text).is_some()).await;
    }

    /// Runs `script` in the workspace, as a person at the desk would.
    pub fn sh(&self, script: &str) -> String {
        self.write("home/.gitconfig", "[user]\nname = a\nemail = a@example.com\n[init]\ndefaultBranch = main\n");
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script])
            .current_dir(self.work(""))
            .env_clear()
            .env("PATH", search_path())
            .env("HOME", self.path("home"));
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Adds `more` to the top level of a JSON file.
    pub fn add_settings(&self, file: &str, more: Value) {
        let mut settings: serde_json::Map<_, _> = serde_json::from_str(&self.read(file)).unwrap_or_default();
        settings.extend(more.as_object().unwrap().clone());
        self.write(file, &json!(settings).to_string());
    }

    /// Sends `text`, and waits for the end of its turn, whatever that says.
    pub async fn complete(&self, text: &str) {
        let turn = self.post(&format!("{CHAT}/messages"), json!({"text": text})).await;
        assert_eq!(turn["verdict"], "started");
        self.idle(CHAT).await;
    }

    pub async fn session(&self) -> Value {
        self.idle(CHAT).await["session"].clone()
    }

    /// A prompt that makes the agent write `text` to `file` with its editing tool.
    pub fn write_file(&self, file: &Path, text: &str) -> String {
        let patch =
            format!("apply_patch <<'P'\n*** Begin Patch\n*** Add File: {}\n+{text}\n*** End Patch\nP", file.display());
        match self.agent {
            Agent::Codex => format!("tool exec_command {}", json!({"cmd": patch})),
            Agent::OpenCode => format!("tool write {}", json!({"filePath": file, "content": text})),
            Agent::Gemini | Agent::Qwen => format!("tool write_file {}", json!({"file_path": file, "content": text})),
            Agent::Claude | Agent::OpenAi => {
                format!("tool Write {}", json!({"file_path": file, "content": text}))
            }
        }
    }
}

impl Deref for Stage {
    type Target = Gateway;

    fn deref(&self) -> &Gateway {
        &self.gateway
    }
}

impl DerefMut for Stage {
    fn deref_mut(&mut self) -> &mut Gateway {
        &mut self.gateway
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some(model) = &mut self.fake_model {
            let _ = model.kill();
            let _ = model.wait();
        }
        let log = self.read("log");
        let unknown: Vec<_> = log.lines().filter(|line| line.contains("this version does not know")).collect();
        assert!(unknown.is_empty() || std::thread::panicking(), "{unknown:#?}");
    }
}
