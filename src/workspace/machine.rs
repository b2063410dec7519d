//! Running a script on the machine where a provider works.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::environment::inherited;
use super::pod::Pod;
use crate::config::{Backend, Config};
use crate::model::{ConversationId, snippet};
use crate::platform::process;
use crate::{descriptors, reaper};

pub(super) const TIMEOUT: Duration = Duration::from_secs(120);
pub(super) const COMPLAINT_BYTES: usize = 64 << 10;

/// Takes its orders from the first line of stdin, so that no key stands on a command line and no launcher's quoting
/// matters. `read` takes that line and no more.
pub(super) const BOOTSTRAP: &str = r#"IFS= read -r line && eval "$(printf %b "$line")""#;

#[derive(Clone, PartialEq)]
pub struct Machine {
    pub(super) launcher: Vec<String>,
    /// Its agent runs in a sandbox, and so must whatever that agent can have planted.
    pub(super) sandboxed: bool,
    pod: Option<Pod>,
}

/// How a script ended.
pub struct Ran {
    /// `None` if it was cut off for printing too much.
    pub code: Option<i32>,
    pub output: Vec<u8>,
    pub complaint: String,
}

/// One word of a shell script.
pub fn quote(word: impl AsRef<Path>) -> String {
    format!("'{}'", word.as_ref().to_string_lossy().replace('\'', r"'\''").replace('\0', ""))
}

/// A script's line that runs `command` with `env` added.
pub fn invocation(env: &BTreeMap<String, String>, command: &[String]) -> String {
    let exports: String =
        env.iter().map(|(name, value)| format!("export {}; ", quote(format!("{name}={value}")))).collect();
    exports + &command.iter().map(quote).collect::<Vec<_>>().join(" ")
}

impl Machine {
    /// `chat` is whose work it is, if anyone's.
    pub fn of(backend: &Backend, chat: Option<&ConversationId>) -> Self {
        let pod = Pod::of(backend, chat);
        let launcher = pod.as_ref().map_or_else(|| backend.launcher.clone(), Pod::launcher);
        Self { launcher, sandboxed: backend.sandbox, pod }
    }

    pub fn local() -> Self {
        Self { launcher: Vec::new(), sandboxed: false, pod: None }
    }

    /// It is one conversation's alone, and the cluster limits how many there are.
    pub fn is_pod(&self) -> bool {
        self.pod.is_some()
    }

    /// Returns once its launcher can be used.
    pub async fn start(&self, config: &Config) -> Result<(), String> {
        match &self.pod {
            Some(pod) => Box::pin(pod.start(config)).await,
            None => Ok(()),
        }
    }

    pub fn is_remote(&self) -> bool {
        !self.launcher.is_empty()
    }

    pub fn shell_program(&self) -> String {
        if self.is_remote() { "sh".into() } else { process::shell() }
    }

    /// A command line for a shell there, and the line of stdin that has it run `script`.
    pub fn shell(&self, script: &str) -> (Vec<String>, String) {
        // ssh joins its arguments and hands them to a shell. Other launchers pass them on as they are.
        let rereads = self.launcher.iter().any(|word| Path::new(word).file_name().is_some_and(|name| name == "ssh"));
        let shell = [self.shell_program(), "-c".into(), if rereads { quote(BOOTSTRAP) } else { BOOTSTRAP.into() }];
        ([&self.launcher[..], &shell].concat(), script.replace('\\', r"\\").replace('\n', r"\n") + "\n")
    }

    /// Starts a shell, and returns it with the line that has it run `script`.
    pub(super) async fn spawn(
        &self,
        config: &Config,
        script: &str,
        own_group: bool,
    ) -> Result<(Child, String), String> {
        self.start(config).await?;
        let (words, orders) = self.shell(script);
        // A person's command can run for long, and must not go on beside the next leader's work.
        let leased = own_group && config.store.database.is_some();
        let mut command = match leased {
            true => reaper::command(&config.data_dir, true).map_err(|error| error.to_string())?,
            false => Command::new(&words[0]),
        };
        // A repository's own config can make git run programs, and those must not see the gateway's secrets.
        command.args(&words[usize::from(!leased)..]).env_clear().envs(inherited(&config.secrets)).kill_on_drop(!leased);
        if own_group {
            process::set_apart(&mut command);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = descriptors::wait_for_one(|| std::future::ready(command.spawn())).await;
        Ok((spawned.map_err(|error| format!("cannot run {}: {error}", words[0]))?, orders))
    }

    /// Runs `script` on `input`, and reads up to `limit` bytes and one more.
    pub async fn run(&self, config: &Config, script: &str, input: &[u8], limit: usize) -> Result<Ran, String> {
        let (mut child, orders) = self.spawn(config, script, false).await?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let complaint = tokio::spawn(read(stderr, COMPLAINT_BYTES));
        let work = async {
            let write = async { stdin?.write_all(&[orders.as_bytes(), input].concat()).await.ok() };
            let (_, output) = tokio::join!(write, read(stdout, limit));
            if output.len() > limit {
                return Ok(Ran { code: None, output, complaint: String::new() });
            }
            let status = child.wait().await.map_err(|error| error.to_string())?;
            let complaint =
                config.secrets.filter(String::from_utf8_lossy(&complaint.await.unwrap_or_default()).into_owned());
            let complaint = if complaint.trim().is_empty() { status.to_string() } else { snippet(&complaint, 300) };
            Ok(Ran { code: Some(status.code().unwrap_or(-1)), output, complaint })
        };
        tokio::time::timeout(TIMEOUT, work).await.map_err(|_| "no answer in time")?
    }

    /// For a script that has to succeed, and prints little.
    pub(super) async fn perform(&self, config: &Config, script: &str, input: &[u8]) -> Result<Vec<u8>, String> {
        let ran = self.run(config, script, input, COMPLAINT_BYTES).await?;
        if ran.code == Some(0) { Ok(ran.output) } else { Err(ran.complaint) }
    }
}

pub(super) async fn read(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let _ = pipe.take(limit as u64 + 1).read_to_end(&mut bytes).await;
    }
    bytes
}
