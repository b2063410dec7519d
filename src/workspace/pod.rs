//! A conversation's pod on Kubernetes. It is started when something is to run in it, and ends by itself.

use std::process::{Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use threadline_channels::Loose;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::{Instant, sleep, timeout};

use super::environment::inherited;
use super::pod_manifests::{self, LONGEST_START, OWNER_LABEL, WANTED};
use crate::config::{Backend, Config, Kubernetes};
use crate::descriptors;
use crate::model::{ConversationId, digest, snippet};

/// A file in the pod, which says that its Job has no deadline any more.
const UNLIMITED: &str = "/tmp/.threadline-unlimited";
const LONGEST_REQUEST: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(300);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// The reasons for which a container waits that more waiting will not mend.
const HOPELESS: [&str; 4] = ["ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"];

#[derive(Clone, PartialEq)]
pub struct Pod {
    kubectl: Vec<String>,
    settings: Arc<Kubernetes>,
    job: String,
    /// A chat shares it with its tasks, and among its providers.
    volume: Option<String>,
}

impl Pod {
    /// One that is for no `chat` has no lasting volume.
    pub fn of(backend: &Backend, chat: Option<&ConversationId>) -> Option<Self> {
        let settings = Arc::clone(backend.kubernetes.as_ref()?);
        let volume = chat.map(|chat| format!("threadline-{}", &digest(&[chat.root().as_str()])[..20]));
        // A pod cannot be changed, so other settings make another.
        let variant = &digest(&[&pod_manifests::job("", None, &settings).to_string()])[..8];
        let job = format!("{}-{variant}", volume.as_deref().unwrap_or("threadline-check"));
        Some(Self { kubectl: backend.launcher.clone(), settings, job, volume })
    }

    pub(super) fn launcher(&self) -> Vec<String> {
        [&self.kubectl[..], &["exec".into(), "-i".into(), format!("job/{}", self.job), "--".into()]].concat()
    }

    async fn kubectl(&self, config: &Config, arguments: &[&str], input: &str) -> Result<String, String> {
        let run = async {
            let mut command = Command::new(&self.kubectl[0]);
            command.args(&self.kubectl[1..]).args(arguments).env_clear().envs(inherited(&config.secrets));
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
            let mut child = descriptors::wait_for_one(|| std::future::ready(command.spawn())).await?;
            if let Some(mut stdin) = child.stdin.take() {
                // If it has not read this, its complaint says why.
                let _ = stdin.write_all(input.as_bytes()).await;
            }
            child.wait_with_output().await
        };
        let ran = timeout(LONGEST_REQUEST, run).await.map_err(|_| "the cluster does not answer")?;
        let Output { status, stdout, stderr } =
            ran.map_err(|error| format!("cannot run {}: {error}", self.kubectl[0]))?;
        let complaint = config.secrets.filter(String::from_utf8_lossy(&stderr).into_owned());
        match status.success() {
            true => Ok(String::from_utf8_lossy(&stdout).into_owned()),
            false => Err(snippet(complaint.trim().lines().last().unwrap_or(&status.to_string()), 400)),
        }
    }

    /// Returns once it runs, and will go on for its idle time at least. Any number of callers may do this at once.
    pub(super) async fn start(&self, config: &Config) -> Result<(), String> {
        let (job, deadline, mut pause) = (format!("job/{}", self.job), Instant::now() + LONGEST_START, FIRST_PAUSE);
        let (mut created, script) = (0, format!("touch {WANTED} && {{ ls {UNLIMITED} 2>/dev/null || :; }}"));
        loop {
            let refusal = match self
                .kubectl(config, &["exec", "--pod-running-timeout=1s", &job, "--", "sh", "-c", &script], "")
                .await
            {
                Ok(found) if found.is_empty() => break,
                Ok(_) => return Ok(()),
                Err(refusal) => refusal,
            };
            // A Job whose pod has ended is removed by the cluster, and then made anew here.
            created += usize::from(self.create_what_is_missing(config).await?);
            let (why, is_hopeless) = self.why_not_running(config).await?.unwrap_or((refusal.clone(), false));
            let is_forbidden = refusal.contains("(Forbidden)");
            if is_hopeless || is_forbidden || created > 3 || Instant::now() > deadline {
                let _ = self.kubectl(config, &["delete", &job, "--wait=false"], "").await;
                return Err(format!("its pod does not start: {}", if is_forbidden { refusal } else { why }));
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
        }
        let no_deadline = r#"--patch={"spec": {"activeDeadlineSeconds": null}}"#;
        self.kubectl(config, &["patch", &job, "--type=merge", no_deadline], "").await?;
        self.kubectl(config, &["exec", &job, "--", "touch", UNLIMITED], "").await.map(drop)
    }

    /// Returns whether the Job was missing.
    async fn create_what_is_missing(&self, config: &Config) -> Result<bool, String> {
        let claim = self
            .volume
            .iter()
            .map(|name| (format!("persistentvolumeclaim/{name}"), pod_manifests::claim(name, &self.settings)));
        let job =
            (format!("job.batch/{}", self.job), pod_manifests::job(&self.job, self.volume.as_deref(), &self.settings));
        let wanted: Vec<_> = claim.chain([job]).collect();
        let get =
            ["get", "--ignore-not-found", "--output=name"].into_iter().chain(wanted.iter().map(|(name, _)| &**name));
        let found = self.kubectl(config, &get.collect::<Vec<_>>(), "").await?;
        for (_, manifest) in wanted.iter().filter(|(name, _)| !found.lines().any(|line| line == name)) {
            match self.kubectl(config, &["create", "--validate=false", "--filename=-"], &manifest.to_string()).await {
                Err(why) if !why.contains("(AlreadyExists)") => return Err(why),
                _ => {}
            }
        }
        Ok(!found.contains("job.batch/"))
    }

    /// What the cluster says, if anything, and whether to give up.
    async fn why_not_running(&self, config: &Config) -> Result<Option<(String, bool)>, String> {
        let selector = format!("--selector=job-name={}", self.job);
        let status =
            self.kubectl(config, &["get", "pods", &selector, "--output=jsonpath={.items[*].status}"], "").await?;
        let status = serde_json::Deserializer::from_str(&status).into_iter::<Value>().flatten().last();
        let Some(status) = status else {
            return Ok(Some(("the cluster has made no pod; a quota may be used up".into(), false)));
        };
        let waiting = status["containerStatuses"].items().iter().map(|container| &container["state"]["waiting"]);
        let mut causes = waiting.chain(status["conditions"].items()).filter(|cause| cause["message"].is_string());
        Ok(causes.next().map(|cause| (cause["message"].text().into(), HOPELESS.contains(&cause["reason"].text()))))
    }

    /// With its volume, for good.
    pub async fn remove(&self, config: &Config) -> Result<(), String> {
        let Some(volume) = &self.volume else { return Ok(()) };
        let selector = format!("--selector={OWNER_LABEL}={volume}");
        self.kubectl(config, &["delete", "jobs,persistentvolumeclaims", &selector, "--wait=false"], "").await.map(drop)
    }
}
