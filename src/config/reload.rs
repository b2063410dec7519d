//! Following edits to the config. Comparing bytes is indifferent to how an editor saves.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use secrecy::SecretString;
use tokio::sync::watch;

use super::source::Files;
use super::whole::Config;
use crate::descriptors;
use crate::platform::files::make_private_folder;
use crate::platform::signals::Reload;
use crate::store::is_in_use;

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
    mut reload: Reload,
    noticed: impl AsyncFn(Edit),
) {
    let running = Arc::clone(&current.borrow());
    let Some(path) = running.path.clone() else { return std::future::pending().await };
    let read = async || loop {
        match Files::read(&path) {
            // That says nothing about the file.
            Err(error) if descriptors::ran_out(error.as_ref()) => tokio::time::sleep(CHECK_EVERY).await,
            files => break files.map_err(|error| format!("{error:#}")),
        }
    };
    let mut seen = Ok(running.files.clone());
    loop {
        let forced = tokio::select! {
            () = reload.asked() => true,
            () = tokio::time::sleep(CHECK_EVERY) => false,
        };
        let mut files = read().await;
        if files == seen && !forced {
            continue;
        }
        loop {
            tokio::time::sleep(SETTLE).await;
            if std::mem::replace(&mut files, read().await) == files {
                break;
            }
        }
        seen = files.clone();
        match files.map_err(anyhow::Error::msg).and_then(|files| successor(&running, files)) {
            Ok(mut config) => {
                let needs_restart = running.needs_restart_for(&config);
                if needs_restart {
                    tracing::warn!(
                        "a change of data_dir, listen or the database needs a restart; the rest of the edit applies now"
                    );
                    if config.data_dir != running.data_dir {
                        leave_forwarding_note(&config.data_dir, &running.data_dir);
                    }
                    config = config.in_place_of(&running);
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

const FORWARDING_NOTE: &str = "running-in";

/// The command line reads the edited config, and would look for this gateway in the new folder.
fn leave_forwarding_note(new: &Path, running: &Path) {
    let made = make_private_folder(new);
    let _ = made.and_then(|()| std::fs::write(new.join(FORWARDING_NOTE), running.to_string_lossy().as_bytes()));
}

impl Config {
    /// With what only a restart changes, as `running` has it.
    fn in_place_of(mut self, running: &Self) -> Self {
        (self.data_dir, self.server.listen) = (running.data_dir.clone(), running.server.listen);
        self.store.database = running.store.database.clone();
        self
    }

    /// After any valid edit that has been made since it was read.
    pub fn up_to_date(self) -> Self {
        let edited = self.path.as_deref().and_then(|path| successor(&self, Files::read(path).ok()?).ok());
        edited.map(|edited| edited.in_place_of(&self)).unwrap_or(self)
    }

    /// For a process that takes this one's place and is no restart: the config at the start, and the last good one.
    pub fn write_down(first: &Self, last: &Self) -> serde_json::Result<String> {
        serde_json::to_string(&(&first.path, [first, last].map(|config| (&config.files.config, &config.files.dotenv))))
    }

    /// Gives those two back.
    pub fn from_written(written: &str) -> anyhow::Result<(Self, Self)> {
        let (path, both): (Option<PathBuf>, [_; 2]) = serde_json::from_str(written)?;
        let [first, last] = both.map(|(config, dotenv)| Self::parse(path.clone(), Files { config, dotenv }));
        let first = first?;
        Ok((first.clone(), last?.in_place_of(&first)))
    }

    /// With the data folder of the gateway that runs on it, if that has not taken up an edit of `data_dir`.
    pub fn with_running_data_dir(self) -> Self {
        let earlier = std::fs::read_to_string(self.data_dir.join(FORWARDING_NOTE)).map(PathBuf::from).ok();
        let earlier = earlier.filter(|folder| is_in_use(folder) && !is_in_use(&self.data_dir));
        Self { data_dir: earlier.unwrap_or(self.data_dir), ..self }
    }
}
