//! The real binary in a folder of its own, with an empty environment and home.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use serde_json::Value;

use super::model::Model;
use super::telegram::{TOKEN, Telegram};
use super::{Chat, eventually, until};

pub const ADMIN: i64 = 1001;
pub const MEMBER: i64 = 1002;
pub const GROUP: i64 = -5;

/// The parts of a config that tests vary. `${MODEL_URL}` is the scripted model.
#[derive(Clone)]
pub struct Setup {
    /// The keys of `[providers.main]`.
    pub provider: String,
    /// More tables.
    pub tables: String,
    pub env: Vec<(String, String)>,
}

impl Default for Setup {
    fn default() -> Self {
        let provider =
            "kind = 'openai'\nbase_url = '${MODEL_URL}'\nmodel = 'model-a'\napi_key = 'first-secret-key'".into();
        Self { provider, tables: String::new(), env: Vec::new() }
    }
}

impl Setup {
    pub fn unruly() -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gateway/unruly_agent.sh");
        Self { provider: format!("kind = 'claude'\ncommand = ['{script}']"), ..Self::default() }
    }

    pub fn unruly_acp() -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gateway/unruly_acp_agent.sh");
        Self { provider: format!("kind = 'acp'\ncommand = ['{script}']"), ..Self::default() }
    }

    pub fn with(self, tables: &str) -> Self {
        Self { tables: tables.into(), ..self }
    }

    pub fn provider_key(self, line: &str) -> Self {
        Self { provider: format!("{line}\n{}", self.provider), ..self }
    }
}

pub struct Gateway {
    pub telegram: Telegram,
    pub model: Model,
    folder: tempfile::TempDir,
    env: Vec<(String, String)>,
    process: Option<Child>,
    http: reqwest::Client,
}

impl Gateway {
    pub async fn start(setup: Setup) -> Self {
        let mut gateway = Self::prepare(setup).await;
        gateway.run().await;
        gateway
    }

    pub async fn prepare(Setup { provider, tables, mut env }: Setup) -> Self {
        let (telegram, model) = (Telegram::start().await, Model::start().await);
        // Codex refuses to set itself up under the system's temporary folder.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let config = format!(
            "provider = 'main'\n[server]\nlisten = '127.0.0.1:0'\n\n[providers.main]\nworkspace = 'work'\n{provider}\n\n\
             [channels.telegram]\ntoken = '${{BOT_TOKEN}}'\napi_url = '{}'\nallow = [{ADMIN}, {MEMBER}]\nadmins = [{ADMIN}]\n\
             sends_per_second = 1000\nchat_sends_per_second = 1000\n\n{tables}\n",
            telegram.url
        );
        fs::write(folder.path().join("config.toml"), config).unwrap();
        ["home", "work"].iter().for_each(|name| fs::create_dir(folder.path().join(name)).unwrap());
        let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
        let basics = [
            ("HOME", path("home")),
            ("PATH", "/usr/bin:/bin".into()),
            ("BOT_TOKEN", TOKEN.into()),
            ("MODEL_URL", model.url.clone()),
        ];
        // The ceiling keeps git from finding the checkout that the folder lies in.
        env.splice(
            ..0,
            basics
                .into_iter()
                .chain([("GIT_CEILING_DIRECTORIES", path(""))])
                .map(|(name, value)| (name.to_owned(), value)),
        );
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_built_in_root_certs(false)
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        Self { telegram, model, folder, env, process: None, http }
    }

    /// A second gateway with the same config, workspace and home folder, and a data folder of its own.
    pub fn twin(&self) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (telegram, model, env, http) =
            (self.telegram.clone(), self.model.clone(), self.env.clone(), self.http.clone());
        let twin = Self { telegram, model, folder, env, process: None, http };
        std::os::unix::fs::symlink(self.path("work"), twin.path("work")).unwrap();
        ["config.toml", ".env"].iter().for_each(|file| twin.write(file, &self.read(file)));
        twin
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_threadline"));
        command.args(arguments).current_dir(self.folder.path()).env_clear().envs(self.env.clone());
        command
    }

    /// The gateway, started by `launcher` and then a shell that runs `script` first.
    pub fn after(&self, launcher: &[&str], script: &str) -> Command {
        let mut command = Command::new("/usr/bin/env");
        command.args(launcher).args([
            "sh",
            "-ec",
            &format!("{script}; exec \"$0\" \"$@\""),
            env!("CARGO_BIN_EXE_threadline"),
        ]);
        command.current_dir(self.folder.path()).env_clear().envs(self.env.clone());
        command
    }

    /// While this is on, every write to a file fails. That includes the log.
    pub fn refuse_writes(&self, refuse: bool) {
        prlimit(Some(self.pid()), Resource::Fsize, Rlimit { current: refuse.then_some(0), maximum: None }).unwrap();
    }

    pub async fn health_is(&self, status: &str) {
        let probe = async || {
            let reply = self.request(reqwest::Method::GET, "/healthz", false).send().await.unwrap();
            (reply.json::<Value>().await.unwrap()["status"] == status).then_some(())
        };
        eventually(probe).await.unwrap_or_else(|| panic!("never {status}:\n{}", self.read("log")));
    }

    pub async fn metric(&self, name: &str) -> f64 {
        let page = self.request(reqwest::Method::GET, "/metrics", true).send().await.unwrap().text().await.unwrap();
        let value = page.lines().find_map(|line| line.strip_prefix(&format!("threadline_{name} ")));
        value.unwrap_or_else(|| panic!("no {name} in {page}")).parse().unwrap()
    }

    /// The files under `folder` that have `text` in them.
    pub fn files_with(&self, folder: &str, text: &str) -> Vec<PathBuf> {
        let found = Command::new("grep").args(["-rlaF", text]).arg(self.path(folder)).output().unwrap().stdout;
        String::from_utf8(found).unwrap().lines().map(PathBuf::from).collect()
    }

    /// A command that has to succeed, and what it prints.
    pub async fn ok(&self, arguments: &[&str]) -> String {
        let (succeeded, output, error) = self.cli(arguments, "").await;
        assert!(succeeded, "{arguments:?}: {output}{error}");
        output
    }

    /// A command that has to fail, and all that it prints.
    pub async fn fails(&self, arguments: &[&str], saying: &str) -> String {
        let (succeeded, output, error) = self.cli(arguments, "").await;
        let said = output + &error;
        assert!(!succeeded && said.contains(saying), "{arguments:?}: {said}");
        said
    }

    /// Runs a command of the binary to its end.
    pub async fn cli(&self, arguments: &[&str], stdin: &str) -> (bool, String, String) {
        self.write("stdin", stdin);
        let mut command = self.command(arguments);
        command.stdin(File::open(self.path("stdin")).unwrap());
        let finished =
            tokio::time::timeout(super::PATIENCE, tokio::process::Command::from(command).kill_on_drop(true).output());
        let Output { status, stdout, stderr } =
            finished.await.unwrap_or_else(|_| panic!("{arguments:?} hangs")).unwrap();
        (status.success(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    }

    pub async fn run(&mut self) {
        self.run_as(self.command(&[])).await;
    }

    pub async fn run_as(&mut self, command: Command) {
        self.run_until(command, "Listening on").await;
    }

    /// Starts it while another gateway leads.
    pub async fn stand_by(&mut self) {
        self.run_until(self.command(&[]), "standing by").await;
    }

    pub async fn run_until(&mut self, mut command: Command, logged: &str) {
        let starts = self.read("log").matches(logged).count();
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        self.process = Some(command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        self.logs(logged, starts + 1).await;
    }

    /// The status that a probe gets, if it gets any.
    pub async fn probe(&self, route: &str) -> Option<u16> {
        let request = self.request(reqwest::Method::GET, route, false).timeout(std::time::Duration::from_secs(10));
        Some(request.send().await.ok()?.status().as_u16())
    }

    pub async fn leads(&self) {
        let ready = eventually(async || self.probe("/readyz").await.filter(|status| *status == 200)).await;
        ready.unwrap_or_else(|| panic!("it never leads:\n{}", self.read("log")));
    }

    /// Starts it with a stderr that only the caller reads.
    pub async fn run_with_piped_log(&mut self) -> std::process::ChildStderr {
        let mut process =
            self.command(&[]).stdout(File::create(self.path("log")).unwrap()).stderr(Stdio::piped()).spawn().unwrap();
        let stderr = process.stderr.take().unwrap();
        self.process = Some(process);
        self.logs("Listening on", 1).await;
        stderr
    }

    pub async fn logs(&self, text: &str, times: usize) {
        let seen = eventually(async || (self.read("log").matches(text).count() >= times).then_some(())).await;
        seen.unwrap_or_else(|| panic!("the log never had {text:?} {times} times:\n{}", self.read("log")));
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(self.process.as_ref().unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Returns whether it exited cleanly.
    pub async fn exited(&mut self) -> bool {
        let mut process = self.process.take().unwrap();
        eventually(async || process.try_wait().unwrap()).await.expect("the gateway exits").success()
    }

    pub async fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.exited().await;
    }

    /// Kills it once the platform has been told of every message, and starts it again.
    pub async fn crash(&mut self) {
        until("every update is confirmed", || self.telegram.records().unconfirmed.is_empty()).await;
        self.kill().await;
        self.run().await;
    }

    /// Replaces `old` in the config, and waits for the reload.
    pub async fn edit(&self, old: &str, new: &str) {
        let (config, reloads) = (self.read("config.toml"), self.read("log").matches("config reloaded").count());
        assert!(config.contains(old), "{old} is not in {config}");
        self.write("config.toml", &config.replace(old, new));
        self.logs("config reloaded", reloads + 1).await;
    }

    /// Waits until the gateway serves the config as it is on disk.
    pub async fn reloaded(&self) {
        let reloads = self.read("log").matches("config reloaded").count();
        self.signal(Signal::HUP);
        self.logs("config reloaded", reloads + 1).await;
    }

    pub fn in_group(&self, user: i64) -> Chat {
        Chat { id: GROUP, ..self.chat(user) }
    }

    pub fn chat(&self, user: i64) -> Chat {
        Chat { telegram: self.telegram.clone(), id: user, user, log: self.path("log"), read: Default::default() }
    }

    pub fn request(&self, method: reqwest::Method, route: &str, authorized: bool) -> reqwest::RequestBuilder {
        let endpoint: Value = serde_json::from_str(&self.read("data/gateway.json")).unwrap();
        let request = self.http.request(method, format!("{}{route}", endpoint["url"].as_str().unwrap()));
        if authorized { request.bearer_auth(endpoint["token"].as_str().unwrap()) } else { request }
    }

    /// The reply to a request that states a body of that length and never sends it.
    pub async fn announces_body(&self, route: &str, length: usize) -> String {
        use tokio::io::{AsyncBufReadExt, AsyncWriteExt};
        let url = self.request(reqwest::Method::POST, route, false).build().unwrap().url().clone();
        let (mut socket, mut reply) = (tokio::net::TcpStream::connect(url.authority()).await.unwrap(), String::new());
        socket
            .write_all(format!("POST {route} HTTP/1.1\r\nhost: x\r\ncontent-length: {length}\r\n\r\n").as_bytes())
            .await
            .unwrap();
        tokio::time::timeout(super::PATIENCE, tokio::io::BufReader::new(socket).read_line(&mut reply))
            .await
            .unwrap()
            .unwrap();
        reply
    }

    pub async fn login_link(&self) -> String {
        self.cli(&["open"], "").await.1.lines().next().unwrap().into()
    }

    pub async fn get(&self, route: &str) -> Value {
        self.request(reqwest::Method::GET, &format!("/api/v1/{route}"), true)
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap()
    }

    pub fn posting(&self, route: &str, body: Value) -> reqwest::RequestBuilder {
        self.request(reqwest::Method::POST, &format!("/api/v1/conversations/{route}"), true).json(&body)
    }

    pub async fn post(&self, route: &str, body: Value) -> Value {
        self.posting(route, body).send().await.unwrap().json().await.unwrap()
    }

    /// Waits until the conversation's view is as `wanted`, and returns it.
    pub async fn view(&self, id: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let route = format!("conversations/{id}");
        match eventually(async || Some(self.get(&route).await).filter(&wanted)).await {
            Some(view) => view,
            None => {
                panic!("{id} stays {:#}\n{:#}", self.get(&route).await, self.get(&format!("{route}/transcript")).await)
            }
        }
    }

    pub async fn has_sent_all(&self) -> bool {
        self.metric("outbox").await == 0.0
    }

    pub async fn idle(&self, id: &str) -> Value {
        self.view(id, |view| view["id"] == id && view["turn"].is_null()).await
    }

    /// The texts of the transcript's entries in that role.
    pub async fn said(&self, id: &str, role: &str) -> Vec<String> {
        let transcript = self.get(&format!("conversations/{id}/transcript?limit=1000")).await;
        let entries = transcript["entries"].as_array().unwrap().iter().filter(|entry| entry["role"] == role);
        entries.map(|entry| entry["text"].as_str().unwrap().to_owned()).collect()
    }

    /// The command lines of the live processes whose folder is this gateway's workspace.
    pub fn processes(&self) -> Vec<(Pid, String)> {
        let in_workspace = |process: &Path| {
            fs::read_link(process.join("cwd")).is_ok_and(|folder| folder.starts_with(self.path("work")))
        };
        let describe = |process: PathBuf| {
            let command = fs::read_to_string(process.join("cmdline")).ok()?.replace('\0', " ");
            Some((Pid::from_raw(process.file_name()?.to_str()?.parse().ok()?)?, command))
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.path())
            .filter(|process| in_workspace(process))
            .filter_map(describe)
            .collect()
    }

    pub fn running(&self, command: &str) -> usize {
        self.processes().iter().filter(|(_, line)| line.starts_with(command)).count()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}
