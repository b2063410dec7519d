//! `threadline run`: wiring, start-up and shutdown.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use super::check;
use super::client::Endpoint;
use super::log::Log;
use super::output::{invocation, print};
use crate::config::{self, Config};
use crate::manager::{Channels, Manager};
use crate::random::random_token;
use crate::store::{OpenError, Store};
use crate::{descriptors, http, paths};

const RETRY_EVERY: Duration = Duration::from_secs(5);

pub async fn serve(mut config: Config) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let hangup = signal(SignalKind::hangup())?;
    // Past a limit on file sizes, a write then fails as on a full disk, instead of ending the process.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    let mut signalled = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };

    let (data_dir, listen) = (config.data_dir.clone(), config.server.listen);
    let log = Log::start(&config);
    tracing::info!("threadline {} is starting", env!("CARGO_PKG_VERSION"));
    descriptors::raise_limit();
    let (store, token) = tokio::select! {
        opened = open_once_there_is_room(&data_dir) => opened?,
        () = signalled() => return Ok(()),
    };
    let listener = TcpListener::bind(listen).await;
    let listener = listener
        .with_context(|| format!("cannot listen on {listen}; free that port, or change `listen` under [server]"))?;
    let address = reachable(listener.local_addr()?);
    config.default_api_token(&token);
    log.follow(&config);
    let published = Endpoint::publish(&config, address);
    crate::runtime::mcp::listen_at(format!("http://{address}/mcp"))?;
    let codes = http::Codes::default();
    let _ = print(&format!("{}\n{}", check::describe(&config), welcome(&config, address, &codes.issue()?)));

    let (reload, current) = watch::channel(Arc::new(config));
    let manager = Manager::new(store, current.clone()).await;
    let running = http::Running::new(Arc::clone(&manager), current.clone(), codes).await;
    http::start_background_work(&running);
    manager.serve().await;
    // On a full disk this waits, and the gateway must still come up to say so.
    let _ = manager.store.unless_stalled(manager.audit_config()).await;
    if let Err(error) = published {
        tracing::warn!("the command line cannot reach this gateway yet: {error:#}");
        tokio::spawn(keep_publishing(Arc::clone(&manager), address));
    }
    let router = http::router(running, current);
    let edited = async |edit| {
        log.follow(&manager.config());
        // An edit can change the token.
        if let Err(error) = Endpoint::publish(&manager.config(), address) {
            tracing::warn!("the command line may not reach this gateway: {error:#}");
        }
        manager.config_edited(edit).await;
    };
    tokio::spawn(http::serve(listener, router, descriptors::share()));
    tokio::select! {
        () = config::follow(reload, token, hangup, edited) => {}
        () = Channels::new(Arc::clone(&manager)).run() => {}
        () = signalled() => {}
    }

    tracing::info!("stopping once the running turns have had their grace period; signal again to stop at once");
    tokio::select! {
        () = manager.drain() => {}
        () = signalled() => {}
    }
    manager.stop().await;
    Endpoint::withdraw(&data_dir);
    Ok(())
}

/// Only a new store, an upgrade and an erasure that was cut off need room to open.
async fn open_once_there_is_room(data_dir: &Path) -> anyhow::Result<(Store, SecretString)> {
    let open = async || anyhow::Ok((Store::open(data_dir).await?, kept_token(&data_dir.join("api_token"))?));
    loop {
        match open().await {
            Err(error) if lacks_room(&error) => tracing::error!("{error:#}; the gateway waits for room"),
            opened => return opened,
        }
        tokio::time::sleep(RETRY_EVERY).await;
    }
}

fn lacks_room(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<OpenError>().map_or_else(|| error.downcast_ref(), OpenError::cause);
    cause.is_some_and(|cause| matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}

async fn keep_publishing(manager: Arc<Manager>, address: SocketAddr) {
    while Endpoint::publish(&manager.config(), address).is_err() {
        tokio::time::sleep(RETRY_EVERY).await;
    }
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

fn kept_token(file: &Path) -> anyhow::Result<SecretString> {
    if let Some(token) = std::fs::read_to_string(file).ok().filter(|token| !token.trim().is_empty()) {
        return Ok(token.trim().into());
    }
    let token = random_token()?;
    paths::write_private(file, &token).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(token.into())
}

fn welcome(config: &Config, address: SocketAddr, login: &str) -> String {
    let program = invocation(config);
    let mut text = format!(
        "\nListening on http://{address}\nOpen this link to chat. It works once, within 15 minutes:\n\n    http://{address}{login}\n\n\
         `{program} open` makes another, and `{program} chat` chats in a terminal.\n"
    );
    if config.channels.is_empty() {
        let place = config.path.as_ref().map_or("a config.toml here, and start again".into(), |path| {
            format!("{} (no restart needed)", path.display())
        });
        text += &format!(
            "\n`{program} init` sets up a chat platform. By hand, get a Telegram bot token from @BotFather and put this into {place}:\n\n    [channels.telegram]\n    \
             token = \"<the token>\"\n    allow = []   # write to the bot, and it tells you the id to put here\n"
        );
    }
    text
}
