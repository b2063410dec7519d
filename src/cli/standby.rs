//! A gateway on a database while it does not lead: waiting its turn, and going back to that.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use tokio::net::TcpListener;

use super::client::Endpoint;
use crate::config::Config;
use crate::store::{Candidate, OpenError, Store};
use crate::{descriptors, http, platform, stderr};

const ASK_EVERY: Duration = Duration::from_millis(250);

/// Answers the probes meanwhile.
pub async fn wait_to_lead(
    candidate: &Candidate,
    config: &Config,
    listener: &TcpListener,
    address: SocketAddr,
) -> Result<Store, OpenError> {
    // So that a command on this machine is told what this gateway is.
    let _ = Endpoint::publish(config, address);
    let ask = async {
        let mut last_said = String::new();
        loop {
            let state = match candidate.try_to_lead().await {
                Err(OpenError::Led(holder)) => format!("standing by, while the gateway on {holder} leads"),
                Err(error @ OpenError::Unreachable(..)) => format!("{error}; waiting for the database"),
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
        never = http::serve(listener, http::standby_router(), descriptors::share()) => match never {},
    }
}

/// Starts `program` again as the same process, so that nothing that a former leader knew or began lives on. It returns
/// only if that fails.
pub fn start_over(program: &Path) -> anyhow::Error {
    stderr::flush();
    let error = platform::process::replace_with(program);
    anyhow::Error::new(error).context(format!("cannot start {} again", program.display()))
}
