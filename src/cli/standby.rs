//! A gateway on a database while it does not lead: waiting its turn, and going back to that.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::watch;

use super::client::Endpoint;
use crate::config::Config;
use crate::store::{Candidate, OpenError, Store};
use crate::{descriptors, http, paths, platform, stderr};

const ASK_EVERY: Duration = Duration::from_millis(250);
/// The variable that names the file with the config of a gateway that starts over.
const STARTED_OVER: &str = "THREADLINE_STARTED_OVER";

/// Answers the probes meanwhile. Only a gateway that has never been let in gives up when the database refuses it.
pub async fn wait_to_lead(
    candidate: &Candidate,
    config: &Config,
    listener: &TcpListener,
    address: SocketAddr,
    mut was_let_in: bool,
) -> Result<Store, OpenError> {
    // So that a command on this machine is told what this gateway is.
    let _ = Endpoint::publish(config, address);
    let reaches_database = watch::Sender::new(false);
    let ask = async {
        let mut last_said = String::new();
        loop {
            let outcome = candidate.try_to_lead().await;
            reaches_database.send_replace(matches!(outcome, Ok(_) | Err(OpenError::Led(_))));
            was_let_in |= *reaches_database.borrow();
            let state = match outcome {
                Err(OpenError::Led(holder)) => format!("standing by, while {holder} holds the lease"),
                Err(error @ OpenError::Unreachable(..)) => format!("{error}; waiting for the database"),
                Err(error @ OpenError::Refused(..)) if was_let_in => format!("{error}; waiting for the database"),
                opened => return opened.inspect(|_| tracing::info!("this gateway leads now")),
            };
            if state != last_said {
                tracing::warn!("{state}");
                last_said = state;
            }
            tokio::time::sleep(ASK_EVERY).await;
        }
    };
    tokio::select! {
        opened = ask => opened,
        never = http::serve(listener, http::standby_router(reaches_database.subscribe()), descriptors::share()) => match never {},
    }
}

/// What a gateway needs to start over, as the same process. Then nothing that it knew or began as the leader lives on.
pub struct Origin {
    program: PathBuf,
    first_config: Config,
    pub has_led: bool,
}

impl Origin {
    /// With the config to run on. Starting over is no restart, so it takes up no edit that was refused or needs one.
    pub fn find(load: impl FnOnce() -> anyhow::Result<Config>) -> anyhow::Result<(Self, Config)> {
        let (program, note) = (std::env::current_exe()?, std::env::var_os(STARTED_OVER));
        let written = note.iter().find_map(|note| std::fs::read_to_string(note).ok());
        note.iter().for_each(|note| drop(std::fs::remove_file(note)));
        let (first_config, config) = match written {
            Some(written) => Config::from_written(&written)?,
            None => load().map(|config| (config.clone(), config))?,
        };
        Ok((Self { program, first_config, has_led: note.is_some() }, config))
    }

    /// It returns only if that fails.
    pub fn start_over(&self, config: &Config) -> anyhow::Error {
        let note = config.data_dir.join("starting-over");
        let written = Config::write_down(&self.first_config, config).map_err(Into::into);
        if let Err(error) = written.and_then(|written| paths::write_private(&note, &written)) {
            tracing::warn!("the config is read anew, since {} cannot be written: {error}", note.display());
        }
        stderr::flush();
        let mut command = std::process::Command::new(&self.program);
        command.args(std::env::args_os().skip(1)).env(STARTED_OVER, note);
        let error = platform::process::replace_with(command);
        anyhow::Error::new(error).context(format!("cannot start {} again", self.program.display()))
    }
}
