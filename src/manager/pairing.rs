//! Letting in someone whom the config does not list.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use threadline_channels::Person;

use super::access;
use super::state::Manager;
use crate::model::{Audited, Button, ConversationId, Post, Rank, Sender, WEB, snippet, typed_code};
use crate::random::random_code;
use crate::store::{Batch, Guest};
use crate::text::{Words, for_model};

const CODE_LIFE: SignedDuration = SignedDuration::from_hours(1);
const CODE_LENGTH: usize = 8;
/// Each is a message to every admin, so this many in an hour is what strangers can cause on one channel.
const MAX_CODES: usize = 5;

pub(super) enum Application {
    New(Guest),
    Waiting,
    Closed,
}

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approve,
    Deny,
    Revoke,
}

impl Manager {
    /// A refused one has lost its code, and stays until its hour is over so that it cannot ask again at once.
    fn recent_applicants(&self) -> impl Iterator<Item = Guest> + use<> {
        self.store.applicants().filter(|guest| Timestamp::now().duration_since(guest.at) < CODE_LIFE)
    }

    pub fn applicants(&self) -> impl Iterator<Item = Guest> + use<> {
        self.recent_applicants().filter(|guest| !guest.refused)
    }

    pub(super) fn application(&self, chat: &ConversationId, person: &Person) -> Application {
        let recent: Vec<_> = self.recent_applicants().filter(|guest| guest.channel == chat.channel()).collect();
        match random_code(CODE_LENGTH) {
            _ if recent.iter().any(|guest| guest.id == person.id) => Application::Waiting,
            Ok(code) if recent.len() < MAX_CODES => Application::New(Guest {
                code,
                channel: chat.channel().into(),
                id: person.id.clone(),
                name: snippet(&self.config().secrets.redact(person.name.clone()), 64),
                conversation: chat.to_string(),
                at: Timestamp::now(),
                refused: false,
            }),
            _ => Application::Closed,
        }
    }

    pub(super) async fn present_applicant(self: &Arc<Self>, guest: &Guest) {
        let (Guest { channel, id, code, .. }, words) = (guest, self.config().chats_on(&guest.channel).words);
        tracing::info!("channel {channel}: the id {id} is not in `allow`; `threadline pair {code}` lets them in");
        let (admit, refuse) = words.pairing_labels();
        let buttons =
            vec![vec![Button::new(admit, format!("/pair {code}")), Button::new(refuse, format!("/pair deny {code}"))]];
        for admin in self.admin_chats(channel) {
            self.notify(
                &admin,
                Post { text: words.pairing_request(guest), buttons: buttons.clone(), ..Post::default() },
            )
            .await;
        }
    }

    /// `/pair`, typed on `channel`.
    pub(super) async fn pair_command(self: &Arc<Self>, channel: &str, typed: &str, by: &Sender) -> String {
        let (verb, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        let (decision, whom) = match verb.to_lowercase().as_str() {
            "" | "list" => {
                let ours = |guest: &Guest| governs(channel, guest);
                let (waiting, paired): (Vec<_>, Vec<_>) =
                    (self.applicants().filter(ours).collect(), self.store.paired().filter(ours).collect());
                return self.config().chats_on(channel).words.pairing_listing(&waiting, &paired);
            }
            "approve" => (Decision::Approve, rest),
            "deny" => (Decision::Deny, rest),
            "revoke" => (Decision::Revoke, rest),
            _ => (Decision::Approve, typed),
        };
        let (Ok(reply) | Err(reply)) = self.decide_pairing(channel, decision, whom, by).await;
        reply
    }

    /// `whom` is a code, or for a revocation an id with or without its channel.
    pub async fn decide_pairing(
        self: &Arc<Self>,
        channel: &str,
        decision: Decision,
        whom: &str,
        by: &Sender,
    ) -> Result<String, String> {
        let (_pairing, words) = (self.pairing.lock().await, self.config().chats_on(channel).words);
        let (guest, mut batch) = (self.find_guest(channel, decision, whom, words)?, Batch::default());
        let (action, reply) = match decision {
            Decision::Approve => {
                batch.applicant(&guest, false);
                batch.paired(&Guest { at: Timestamp::now(), ..guest.clone() }, true);
                ("paired", words.paired(&guest))
            }
            Decision::Deny => {
                batch.applicant(&Guest { refused: true, ..guest.clone() }, true);
                ("refused pairing", words.shut_out(&guest))
            }
            Decision::Revoke => {
                batch.paired(&guest, false);
                ("revoked", words.shut_out(&guest))
            }
        };
        let (detail, conversation) = (format!("{}, id {}", guest.name, guest.id), Some(guest.conversation.clone()));
        batch.audit(&Audited {
            at: Timestamp::now(),
            by: for_model::speaker(by),
            action: action.into(),
            detail,
            conversation,
        });
        self.store.commit(batch).await;
        let person = Sender::Person { id: guest.id.clone(), name: String::new() };
        if !matches!(decision, Decision::Approve)
            && access::rank(&self.store, &self.config(), &guest.channel, &person) > Rank::Stranger
        {
            return Err(words.still_allowed(&guest));
        }
        if matches!(decision, Decision::Approve) {
            let text = self.config().chats_on(&guest.channel).words.let_in();
            self.notify(&ConversationId::stored(&guest.conversation), Post { text, ..Post::default() }).await;
        }
        Ok(reply)
    }

    fn find_guest(&self, channel: &str, decision: Decision, whom: &str, words: Words) -> Result<Guest, String> {
        if !matches!(decision, Decision::Revoke) {
            let found = self.applicants().find(|guest| guest.code == typed_code(whom) && governs(channel, guest));
            return found.ok_or_else(|| words.no_such_code());
        }
        let whom = whom.trim().trim_matches(['"', '\'']);
        let named = |guest: &Guest| {
            [guest.id.clone(), format!("{}:{}", guest.channel, guest.id)].iter().any(|id| id.eq_ignore_ascii_case(whom))
        };
        let found: Vec<_> = self.store.paired().filter(|guest| named(guest) && governs(channel, guest)).collect();
        <[Guest; 1]>::try_from(found).map(|[guest]| guest).map_err(|several| words.not_paired(several.len()))
    }
}

/// An admin of one channel has no say on another.
fn governs(channel: &str, guest: &Guest) -> bool {
    channel == WEB || channel == guest.channel
}
