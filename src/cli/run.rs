//! `threadline run`: wiring, start-up and shutdown.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::client::Endpoint;
use super::log::Log;
use super::output::{invocation, print};
use super::standby::Origin;
use super::{check, standby};
use crate::config::{self, Config};
use crate::manager::{Channels, Manager};
use crate::platform::signals::{Reload, Stop};
use crate::random::random_token;
use crate::store::{API_TOKEN, Candidate, OpenError, Store};
use crate::{descriptors, http, paths};

const RETRY_EVERY: Duration = Duration::from_secs(5);

pub async fn serve(load: impl FnOnce() -> anyhow::Result<Config>) -> anyhow::Result<()> {
    let (origin, mut config) = Origin::find(load)?;
    let (mut stop, hangup) = (Stop::listen()?, Reload::listen()?);
    let data_dir = config.data_dir.clone();
    let log = Log::start(&config);
    tracing::info!("threadline {} is starting", env!("CARGO_PKG_VERSION"));
    descriptors::raise_limit();
    let Opened { store, token, listener, address } = tokio::select! {
        opened = open(&config, origin.has_led) => opened?,
        () = stop.asked() => return Ok(()),
    };
    if store.is_in_database() {
        // It may have stood by for weeks. A refused edit is reported once the config is followed.
        config = config.up_to_date();
    }
    config.default_api_token(&token);
    log.follow(&config);
    let published = Endpoint::publish(&config, address);
    crate::runtime::mcp::listen_at(format!("http://{address}/mcp"))?;
    let codes = http::Codes::default();
    let _ = print(&format!("{}\n{}", check::describe(&config), welcome(&config, address, &codes.issue()?)));

    let (reload, current) = watch::channel(Arc::new(config));
    let start = async {
        let manager = Manager::new(store.clone(), current.clone()).await;
        let running = http::Running::new(Arc::clone(&manager), current.clone(), codes).await;
        http::start_background_work(&running);
        manager.serve().await;
        // On a full disk this waits, and the gateway must still come up to say so.
        let _ = manager.store.unless_stalled(manager.audit_config()).await;
        (manager, running)
    };
    let lost_lead = async || {
        let why = store.lost_lead().await;
        tracing::error!("this gateway no longer leads, because {why}");
    };
    let (manager, running) = tokio::select! {
        biased;
        () = stop.asked() => return Ok(()),
        started = start => started,
        () = lost_lead() => return Err(origin.start_over(&current.borrow())),
    };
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
    tokio::spawn(async move { http::serve(&listener, router, descriptors::share()).await });
    // A signal comes first, or starting over would lose it.
    let has_lost_lead = tokio::select! {
        biased;
        () = stop.asked() => false,
        () = lost_lead() => true,
        () = config::follow(reload, token, hangup, edited) => false,
        () = Channels::new(Arc::clone(&manager)).run() => false,
    };
    if has_lost_lead {
        return tokio::select! {
            biased;
            () = stop.asked() => Ok(()),
            () = manager.end_agents() => Err(origin.start_over(&manager.config())),
        };
    }

    tracing::info!("stopping once the running turns have had their grace period; signal again to stop at once");
    tokio::select! {
        () = manager.drain() => {}
        () = lost_lead() => {}
        () = stop.asked() => {}
    }
    manager.stop().await;
    Endpoint::withdraw(&data_dir);
    Ok(())
}

struct Opened {
    store: Store,
    token: SecretString,
    listener: TcpListener,
    address: SocketAddr,
}

async fn open(config: &Config, has_led: bool) -> anyhow::Result<Opened> {
    let (data_dir, listen) = (&config.data_dir, config.server.listen);
    let bind = async || {
        let listener = TcpListener::bind(listen).await;
        let listener = listener
            .with_context(|| format!("cannot listen on {listen}; free that port, or change `listen` under [server]"))?;
        anyhow::Ok((reachable(listener.local_addr()?), listener))
    };
    let Some(database) = &config.store.database else {
        let ((store, token), (address, listener)) = (open_once_there_is_room(data_dir).await?, bind().await?);
        return Ok(Opened { store, token, listener, address });
    };
    let (candidate, (address, listener)) = (Candidate::new(data_dir, database)?, bind().await?);
    loop {
        let store = standby::wait_to_lead(&candidate, config, &listener, address, has_led).await?;
        if let Ok(token) = store.unless_stalled(kept_token(&store, data_dir)).await {
            return Ok(Opened { store, token: token?, listener, address });
        }
    }
}

/// Only a new store, an upgrade and an erasure that was cut off need room to open.
async fn open_once_there_is_room(data_dir: &Path) -> anyhow::Result<(Store, SecretString)> {
    let open = async || {
        let store = Store::open(data_dir).await?;
        kept_token(&store, data_dir).await.map(|token| (store, token))
    };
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

async fn kept_token(store: &Store, data_dir: &Path) -> anyhow::Result<SecretString> {
    let file = data_dir.join(API_TOKEN);
    let kept = std::fs::read_to_string(&file).unwrap_or_default().trim().to_owned();
    let token = store.shared_token(if kept.is_empty() { random_token()? } else { kept.clone() }).await;
    if token != kept {
        paths::write_private(&file, &token).with_context(|| format!("cannot write {}", file.display()))?;
    }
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
