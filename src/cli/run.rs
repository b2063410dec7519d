//! `threadline run`: wiring, start-up and shutdown.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use axum::serve::ListenerExt;
use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing_subscriber::EnvFilter;

use super::check;
use super::client::Endpoint;
use crate::config::{self, Config, Current};
use crate::manager::{Channels, Healths, Manager};
use crate::store::Store;
use crate::{http, paths};

pub async fn serve(mut config: Config) -> anyhow::Result<()> {
    let filter =
        EnvFilter::try_from_env("THREADLINE_LOG").unwrap_or_else(|_| EnvFilter::new("warn,threadline=info,sled=error"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    log.with_ansi(std::io::stderr().is_terminal()).init();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let hangup = signal(SignalKind::hangup())?;
    let mut signalled = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };

    let (data_dir, listen) = (config.data_dir.clone(), config.server.listen);
    let store = Store::open(&data_dir)?;
    let listener = TcpListener::bind(listen).await;
    let listener = listener
        .with_context(|| format!("cannot listen on {listen}; free that port, or change `listen` under [server]"))?;
    let address = reachable(listener.local_addr()?);
    let token = kept_token(&data_dir.join("api_token"))?;
    config.default_api_token(&token);
    Endpoint::publish(&config, address)?;
    let codes = http::Codes::default();
    let _ = super::print(&format!("{}\n{}", check::describe(&config), welcome(&config, address, &codes.issue()?)));

    let (reload, current) = watch::channel(Arc::new(config));
    let (manager, healths) = (Manager::start(store.clone(), current.clone()), Healths::default());
    let router = http::router(
        http::Running { manager: Arc::clone(&manager), store, healths: Arc::clone(&healths), codes },
        current.clone(),
    );
    tokio::spawn(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).into_future());
    tokio::select! {
        () = config::follow(reload, token, hangup) => {}
        () = Channels::new(Arc::clone(&manager), healths).run() => {}
        () = republish(current, address) => {}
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

/// A reload can change the token.
async fn republish(mut current: Current, address: SocketAddr) {
    while current.changed().await.is_ok() {
        if let Err(error) = Endpoint::publish(&current.borrow(), address) {
            tracing::warn!("the command line may not reach this gateway: {error:#}");
        }
    }
    std::future::pending().await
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
    let token = crate::id::random_token()?;
    paths::write_private(file, &token).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(token.into())
}

fn welcome(config: &Config, address: SocketAddr, login: &str) -> String {
    let program = std::env::args().next().unwrap_or("threadline".into());
    let elsewhere = config
        .path
        .as_ref()
        .filter(|path| config::locate().and_then(|found| std::path::absolute(found).ok()).as_ref() != Some(path));
    let option = elsewhere.map(|path| format!(" --config '{}'", path.display())).unwrap_or_default();
    let mut text = format!(
        "\nListening on http://{address}\nOpen this link to chat. It works once, within 15 minutes:\n\n    http://{address}{login}\n\n\
         `{program}{option} open` makes another, and `{program}{option} chat` chats in a terminal.\n"
    );
    if config.channels.is_empty() {
        let place = config.path.as_ref().map_or("a config.toml here, and start again".into(), |path| {
            format!("{} (no restart needed)", path.display())
        });
        text += &format!(
            "\nTo add Telegram, get a bot token from @BotFather and put this into {place}:\n\n    [channels.telegram]\n    \
             token = \"<the token>\"\n    allow = []   # write to the bot, and it tells you the id to put here\n"
        );
    }
    text
}
