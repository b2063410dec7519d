//! `threadline doctor`: a live check of the store, every provider and every channel.

use anyhow::ensure;
use futures_util::future::join_all;
use serde_json::{Value, json};
use threadline_channels::{Checkup, Finding, Loose, describe_error};

use super::check;
use super::client::Client;
use super::output::print;
use crate::config::{ChannelConfig, Config};
use crate::disk::Room;
use crate::manager::{Unrecorded, loosened_by_nobody, stranded};
use crate::model::{Choice, megabytes};
use crate::platform::files::can_write_to;
use crate::store::{self, OpenError, REPORT, Store};
use crate::{http, runtime};

const LOW_DISK: u64 = 500 << 20;

pub async fn run(config: &Config, as_json: bool) -> anyhow::Result<()> {
    let running = store::is_in_use(&config.data_dir);
    let states = async { Client::to_gateway(&config.data_dir)?.get(&["channels"], &[]).await };
    let states = if running { Some(states.await) } else { None };
    let live =
        states.as_ref().and_then(|states| states.as_ref().ok()).map_or(&[][..], |states| states["channels"].items());
    let overview = async { Client::to_gateway(&config.data_dir)?.get(&["overview"], &[]).await };
    let overview = if running { overview.await.unwrap_or_default() } else { Value::Null };
    let providers = config.providers.iter().map(async |(provider, backend)| {
        let mut findings = runtime::check::provider(config, provider, backend).await;
        let trouble = overview["providers"].items().iter().filter(|trouble| trouble["name"] == provider.name);
        findings.extend(
            trouble.map(|trouble| Finding::Warning(format!("its last turn failed: {}", trouble["error"].text()))),
        );
        (format!("provider {}", provider.name), findings)
    });
    let channels = config.channels.iter().map(async |(name, settings)| {
        let mut findings = channel(settings, running || config.store.database.is_some()).await;
        let trouble = live.iter().filter(|state| state["name"] == **name).filter_map(|state| state["error"].given());
        findings.extend(trouble.map(|why| Finding::Failure(format!("the running gateway says: {why}"))));
        // Some can only be seen with the channel's stored keys.
        let problems = live.iter().filter(|state| state["name"] == **name).flat_map(|state| state["problems"].items());
        let unsaid: Vec<_> = problems
            .map(|text| Finding::Failure(text.text().into()))
            .filter(|found| !findings.contains(found))
            .collect();
        findings.extend(unsaid);
        (format!("channel {name}"), findings)
    });
    let (providers, channels) = tokio::join!(join_all(providers), join_all(channels));
    let own = [
        ("config".into(), check::warnings(config).into_iter().map(Finding::Warning).collect()),
        ("gateway".into(), [gateway(config, states.as_ref())].into_iter().chain(live_warnings(&overview)).collect()),
        ("store".into(), data(config, running).await),
    ];

    let parts = own.into_iter().chain(providers).chain(channels);
    let rows: Vec<_> = parts
        .flat_map(|(part, findings)| findings.into_iter().map(move |finding| (part.clone(), graded(finding))))
        .collect();
    let row = |(part, (result, text)): &(String, (&str, String))| {
        json!({
            "part": part,
            "result": result,
            "text": config.secrets.filter(text.clone()),
        })
    };
    let rows: Vec<_> = rows.iter().map(row).collect();
    match as_json {
        true => print(&format!("{:#}", json!({"findings": rows})))?,
        false => rows.iter().try_for_each(|row| {
            print(&format!("{:8} {}: {}", row["result"].text(), row["part"].text(), row["text"].text()))
        })?,
    }
    let failures = rows.iter().filter(|row| row["result"] == "FAILED").count();
    ensure!(failures == 0, "{failures} of the checks failed");
    Ok(())
}

pub fn graded(finding: Finding) -> (&'static str, String) {
    match finding {
        Finding::Fine(text) => ("ok", text),
        Finding::Warning(text) => ("warning", text),
        Finding::Failure(text) => ("FAILED", text),
    }
}

pub async fn channel(channel: &ChannelConfig, in_use: bool) -> Vec<Finding> {
    let mut checkup = Checkup::default();
    (checkup.groups, checkup.in_use) = (!channel.groups.is_empty(), in_use);
    match (channel.platform.open)(channel.settings.clone()) {
        Ok(opened) => {
            let mut findings = opened.check(checkup).await;
            if !findings.iter().any(|finding| matches!(finding, Finding::Failure(_))) {
                findings.extend(opened.setup_problems(&channel.groups).await.into_iter().map(Finding::Failure));
            }
            findings
        }
        Err(error) => vec![Finding::Failure(format!("{}; fix `proxy`", describe_error(error)))],
    }
}

fn gateway(config: &Config, answer: Option<&anyhow::Result<Value>>) -> Finding {
    let listen = config.server.listen;
    match answer {
        Some(Ok(_)) => Finding::Fine("it is running".into()),
        Some(Err(error)) if error.to_string() == http::STANDING_BY => {
            Finding::Fine("it is running, and stands by".into())
        }
        Some(Err(error)) if error.to_string() == http::NO_DATABASE => Finding::Failure(error.to_string()),
        Some(Err(error)) => Finding::Failure(format!("it holds the store, and does not answer ({error}); restart it")),
        None => match std::net::TcpListener::bind(listen) {
            Ok(_) => Finding::Fine(format!("it is not running, and {listen} is free")),
            Err(error) => {
                Finding::Failure(format!("cannot listen on {listen} ({error}); free that port, or change `listen`"))
            }
        },
    }
}

fn live_warnings(overview: &Value) -> impl Iterator<Item = Finding> {
    let undelivered = overview["undelivered"].items().iter().map(|one| {
        format!(
            "answers that could not be delivered to {}: {}; the web page can send them again",
            one["conversation"].text(),
            one["messages"]
        )
    });
    let drained = (overview["drained"] == true)
        .then(|| "it is drained, so no turn starts; restart it, or run `threadline drain --cancel`".into());
    undelivered.chain(drained).map(Finding::Warning)
}

async fn data(config: &Config, running: bool) -> Vec<Finding> {
    let folder = &config.data_dir;
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(folder);
    let (mut loosened, mut waiting) = (Vec::new(), Vec::new());
    let place = config.store.database.as_ref().map_or(folder.display().to_string(), ToString::to_string);
    let store = match () {
        () if running => {
            let listing = async { Client::to_gateway(folder)?.get(&["unrecorded"], &[]).await }.await;
            // A gateway that does not answer has a finding of its own.
            loosened = serde_json::from_value(listing.unwrap_or_default()["unrecorded"].take()).unwrap_or_default();
            let listing = async { Client::to_gateway(folder)?.get(&["undelivered"], &[]).await }.await;
            waiting = serde_json::from_value(listing.unwrap_or_default()["stranded"].take()).unwrap_or_default();
            Finding::Fine(match config.store.database {
                Some(_) => format!("the config names {place}"),
                None => format!("{place} is open in the gateway"),
            })
        }
        () if config.has_store() => match Store::open_briefly(folder, config.store.database.as_ref()).await {
            Ok(store) if let Err(error) = store.check().await => {
                Finding::Failure(format!("it cannot be checked or repaired: {error}"))
            }
            Ok(store) => {
                (loosened, waiting) = (loosened_by_nobody(&store, config).await, stranded(&store, config).await);
                let conversations = store::count(store.conversations(None)).await;
                store.hand_over().await;
                Finding::Fine(format!("{place}; conversations in it: {conversations}"))
            }
            Err(OpenError::Led(holder)) => Finding::Fine(format!("{place} answers, and {holder} leads")),
            Err(error) => Finding::Failure(error.to_string()),
        },
        () if existing.is_dir() && can_write_to(existing) => {
            Finding::Fine(format!("the first start makes it in {}", folder.display()))
        }
        () => {
            Finding::Failure(format!("{} is no folder that this user can write to; fix `data_dir`", existing.display()))
        }
    };
    let room = Room::at(existing);
    let low = match megabytes(room.free) {
        free if room.free < room.reserve() => {
            Some(Finding::Failure(format!("only {free} are free, so no new message is taken; make room on this disk")))
        }
        free if room.free < LOW_DISK => {
            Some(Finding::Warning(format!("only {free} are free; make room, or shorten [retention]")))
        }
        _ => None,
    };
    let repairs = store::set_aside_folders(folder).into_iter().map(|folder| {
        Finding::Warning(format!(
            "it has been damaged and repaired; {} says what was lost",
            folder.join(REPORT).display()
        ))
    });
    let waiting = waiting.iter().map(|stranded| Finding::Warning(stranded.to_string()));
    [store].into_iter().chain(low).chain(repairs).chain(waiting).chain(loosened.into_iter().map(unrecorded)).collect()
}

fn unrecorded(Unrecorded { conversation, permissions, folder, grants }: Unrecorded) -> Finding {
    let what = [
        permissions.map(|level| format!("permissions {}", level.name())),
        folder.map(|folder| format!("the folder {}", folder.display())),
        (grants > 0).then(|| "\"Always allow\" grants".into()),
    ];
    Finding::Warning(format!(
        "{conversation} has {} from before authors were recorded, which no change of `admins` will end. To end it, \
         run `threadline send {conversation} '/settings reset'`, and then the same with /new",
        what.into_iter().flatten().collect::<Vec<_>>().join(" and ")
    ))
}
