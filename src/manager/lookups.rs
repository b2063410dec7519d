//! Makes the lookups that a conversation asks for, in the store and on the disk.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio_stream::StreamExt;

use super::state::Manager;
use crate::config::Config;
use crate::model::{ConversationId, Found, Lookup, Redacted};
use crate::paths;
use crate::random::random_code;
use crate::runtime::terminal_sessions::TerminalSessions;
use crate::store::{Direction, Payer, blocking};
use crate::workspace::Machine;

const TERMINAL_SESSIONS_LISTED: usize = 10;
/// Sixty bits, since whoever has it gets the session.
const LINK_CODE_LENGTH: usize = 12;
/// A workspace can be on a network drive that hangs, and the conversation's other events wait meanwhile.
const DISK_TIMEOUT: Duration = Duration::from_secs(10);
/// `/status` must answer also when the agent's machine does not.
const STATUS_TIMEOUT: Duration = Duration::from_secs(2);

impl Manager {
    pub(super) async fn look_up(&self, config: &Arc<Config>, id: &ConversationId, lookup: Lookup) -> Redacted<Found> {
        config.secrets.redact(self.find(config, id, lookup).await.unwrap_or(Found::Nothing))
    }

    async fn find(&self, config: &Arc<Config>, id: &ConversationId, lookup: Lookup) -> Option<Found> {
        let (store, own_config) = (&self.store, Arc::clone(config));
        Some(match lookup {
            Lookup::Spent { holder, period, start } => {
                let payer = Payer::of(id.channel(), &holder);
                Found::Spent(store.spent(&payer, period, start).await, store.top_ups(&payer, start).await)
            }
            Lookup::RequestsElsewhere => {
                let busy = self.busy_chats(id.channel()).await;
                Found::Count(
                    busy.iter()
                        .filter(|(other, _)| other.root() != id.root())
                        .map(|(_, state)| state.requests.len())
                        .sum(),
                )
            }
            Lookup::PastSessions { limit } => Found::Sessions(store.past_sessions(id).take(limit).collect().await),
            Lookup::PastSession(session) => Found::Sessions(vec![store.past_session(id, session).await?]),
            Lookup::Transcript(excerpt) => {
                let newest_first = store.transcript(id, .., Direction::Backwards);
                Found::Entries(spawn_blocking(move || excerpt.select(blocking(newest_first))).await.ok()?)
            }
            Lookup::Folder { base, typed } => {
                // A name that is not UTF-8 could not be stored.
                let usable = |folder: &PathBuf| folder.is_dir() && folder.to_str().is_some();
                Found::Folder(
                    on_the_disk(move || Some(paths::real(&paths::expand(&base, &typed))).filter(usable)).await?,
                )
            }
            Lookup::InRepository(folder) => {
                on_the_disk(move || folder.ancestors().any(|above| above.join(".git").exists()).then_some(Found::Yes))
                    .await?
            }
            Lookup::GitStatus(folder) => {
                let machine = Machine::of(config.providers.backend(&folder.provider)?, Some(id));
                Found::GitStatus(
                    tokio::time::timeout(STATUS_TIMEOUT, machine.status(config, &folder.path)).await.ok()??,
                )
            }
            Lookup::Catalogue(provider) => {
                Found::Catalogue(self.runtimes.known_catalogue(config.providers.backend(&provider)?)?)
            }
            Lookup::Repositories(roots) => {
                let list = move || {
                    // A link could lead out of the roots.
                    let inside = roots
                        .iter()
                        .flat_map(|root| root.read_dir())
                        .flatten()
                        .flatten()
                        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                    Some(
                        inside
                            .map(|entry| entry.path())
                            .filter(|path| path.to_str().is_some() && path.join(".git").exists())
                            .collect(),
                    )
                };
                Found::Folders(on_the_disk(list).await?)
            }
            Lookup::TerminalSessions { provider, folders } => {
                let (store, runtime) = (store.clone(), tokio::runtime::Handle::current());
                let unclaimed = move |runtime_id: &str| !runtime.block_on(store.is_claimed(runtime_id));
                let list = move || {
                    Some(terminals(&own_config, &provider)?.sessions(&folders, unclaimed, TERMINAL_SESSIONS_LISTED))
                };
                Found::TerminalSessions(on_the_disk(list).await?)
            }
            Lookup::TerminalSession { provider, workspace, runtime_id } => {
                let look = move || {
                    let terminals = terminals(&own_config, &provider)?;
                    Some((terminals.is_open(&runtime_id), terminals.last_words(&workspace, &runtime_id)))
                };
                let (open, last_words) = on_the_disk(look).await?;
                Found::TerminalSession { open, last_words }
            }
            Lookup::Claimed { runtime_id } => store.is_claimed(&runtime_id).await.then_some(Found::Yes)?,
            Lookup::NewLinkCode => Found::Code(random_code(LINK_CODE_LENGTH).ok()?),
            Lookup::LinkOwner { code } => Found::Conversation(store.linked(&code).await?),
            Lookup::Undelivered => Found::Count(store.undelivered(id).await),
            Lookup::Chat => Found::Chat(Box::new(store.state(&id.root()).await?)),
            Lookup::Roster { channel } => Found::Roster(self.roster(config, &channel).await),
            Lookup::ReachableAdmins => {
                Found::People(self.admin_chats(id.channel()).await.into_iter().map(|(admin, _)| admin).collect())
            }
        })
    }
}

fn terminals(config: &Config, provider: &str) -> Option<TerminalSessions> {
    TerminalSessions::of(config.providers.backend(provider)?)
}

async fn on_the_disk<T: Send + 'static>(look: impl FnOnce() -> Option<T> + Send + 'static) -> Option<T> {
    tokio::time::timeout(DISK_TIMEOUT, spawn_blocking(look)).await.ok()?.ok()?
}
