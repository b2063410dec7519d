//! Makes the lookups that a conversation asks for, in the store and on the disk.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::state::Manager;
use crate::config::Config;
use crate::model::{ConversationId, Found, Lookup, Redacted};
use crate::paths;
use crate::random::random_code;
use crate::runtime::terminal_sessions::TerminalSessions;
use crate::store::Payer;

const TERMINAL_SESSIONS_LISTED: usize = 5;
/// Sixty bits, since whoever has it gets the session.
const LINK_CODE_LENGTH: usize = 12;
/// A workspace can be on a network drive that hangs, and the conversation's other events wait meanwhile.
const DISK_TIMEOUT: Duration = Duration::from_secs(10);

impl Manager {
    pub(super) async fn look_up(
        self: &Arc<Self>,
        config: &Arc<Config>,
        id: &ConversationId,
        lookup: Lookup,
    ) -> Redacted<Found> {
        let outside_the_store =
            matches!(lookup, Lookup::Folder { .. } | Lookup::TerminalSessions { .. } | Lookup::TerminalSession { .. });
        let (manager, own_config, id) = (Arc::clone(self), Arc::clone(config), id.clone());
        let finding = tokio::task::spawn_blocking(move || manager.find(&own_config, &id, lookup));
        let found = match outside_the_store {
            true => tokio::time::timeout(DISK_TIMEOUT, finding).await.ok(),
            false => Some(finding.await),
        };
        config.secrets.redact(found.and_then(Result::ok).flatten().unwrap_or(Found::Nothing))
    }

    fn find(&self, config: &Arc<Config>, id: &ConversationId, lookup: Lookup) -> Option<Found> {
        let store = &self.store;
        let terminals = |provider: &str| TerminalSessions::of(config.providers.backend(provider)?);
        Some(match lookup {
            Lookup::Spent { person, day } => Found::Totals(
                store.spent(&person.map_or_else(|| Payer::conversation(id), |person| Payer::person(id, &person)), day),
            ),
            Lookup::PastSessions { limit } => Found::Sessions(store.past_sessions(id).take(limit).collect()),
            Lookup::PastSession(session) => Found::Sessions(vec![store.past_session(id, session)?]),
            Lookup::Transcript(excerpt) => Found::Entries(excerpt.select(store.transcript(id, ..).rev())),
            Lookup::Folder { base, typed } => {
                // A name that is not UTF-8 could not be stored.
                let usable = |folder: &PathBuf| folder.is_dir() && folder.to_str().is_some();
                Found::Folder(Some(paths::real(&paths::expand(&base, &typed))).filter(usable)?)
            }
            Lookup::TerminalSessions { provider, workspace } => {
                let unclaimed = |runtime_id: &str| !store.is_claimed(runtime_id);
                Found::TerminalSessions(terminals(&provider)?.sessions(&workspace, unclaimed, TERMINAL_SESSIONS_LISTED))
            }
            Lookup::TerminalSession { provider, workspace, runtime_id } => {
                let terminals = terminals(&provider)?;
                Found::TerminalSession {
                    open: terminals.is_open(&runtime_id),
                    last_words: terminals.last_words(&workspace, &runtime_id),
                }
            }
            Lookup::Claimed { runtime_id } => store.is_claimed(&runtime_id).then_some(Found::Claimed)?,
            Lookup::NewLinkCode => Found::Code(random_code(LINK_CODE_LENGTH).ok()?),
            Lookup::LinkOwner { code } => Found::Conversation(store.linked(&code)?),
            Lookup::Undelivered => Found::Count(store.undelivered(id)),
            Lookup::Chat => Found::Chat(Box::new(store.state(&id.root())?)),
            Lookup::Roster { channel } => Found::Roster(self.roster(config, &channel)),
            Lookup::ReachableAdmins => {
                Found::People(self.admin_chats(id.channel()).into_iter().map(|(admin, _)| admin).collect())
            }
        })
    }
}
