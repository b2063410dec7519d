//! Following edits to the config. Comparing bytes is indifferent to how an editor saves.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use secrecy::SecretString;
use tokio::signal::unix::Signal;
use tokio::sync::watch;

use super::{Config, Files};

const CHECK_EVERY: Duration = Duration::from_secs(1);
/// A file must read the same this much later, or it may be half-written.
const SETTLE: Duration = Duration::from_millis(150);

pub enum Edit {
    Applied { before: Arc<Config>, needs_restart: bool },
    Refused(String),
}

/// Publishes each valid edit. An invalid one is logged once, and the last good config keeps serving.
pub async fn follow(
    current: watch::Sender<Arc<Config>>,
    kept_token: SecretString,
    mut hangup: Signal,
    noticed: impl AsyncFn(Edit),
) {
    let running = Arc::clone(&current.borrow());
    let Some(path) = running.path.clone() else { return std::future::pending().await };
    let read = || Files::read(&path).map_err(|error| format!("{error:#}"));
    let mut seen = Ok(running.files.clone());
    loop {
        let forced = tokio::select! {
            _ = hangup.recv() => true,
            () = tokio::time::sleep(CHECK_EVERY) => false,
        };
        let mut files = read();
        if files == seen && !forced {
            continue;
        }
        loop {
            tokio::time::sleep(SETTLE).await;
            if std::mem::replace(&mut files, read()) == files {
                break;
            }
        }
        seen = files.clone();
        match files.map_err(anyhow::Error::msg).and_then(|files| successor(&running, files)) {
            Ok(mut config) => {
                let needs_restart = running.needs_restart_for(&config);
                if needs_restart {
                    tracing::warn!("a change of data_dir or listen needs a restart; the rest of the edit applies now");
                    (config.data_dir, config.server.listen) = (running.data_dir.clone(), running.server.listen);
                }
                config.default_api_token(&kept_token);
                noticed(Edit::Applied { before: current.send_replace(Arc::new(config)), needs_restart }).await;
                tracing::info!("config reloaded");
            }
            Err(error) => {
                noticed(Edit::Refused(format!("{error:#}"))).await;
                tracing::error!("the edit was refused, and the last good config keeps serving: {error:#}");
            }
        }
    }
}

fn successor(running: &Config, files: Files) -> anyhow::Result<Config> {
    // An empty file is valid, and would end every session; far more often it is a save in progress.
    ensure!(!files.config.trim().is_empty(), "the file is empty");
    Ok(Config::parse(running.path.clone(), files)?)
}
