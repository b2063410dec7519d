//! Letting in someone whom the config does not list.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use threadline_channels::Person;

use super::state::Manager;
use crate::model::{
    Actor, AdminNotice, Audited, Button, Command, ConversationId, Decision, Guest, Label, PairAction, governs, snippet,
    typed_code,
};
use crate::random::random_code;
use crate::store::Batch;
use crate::text::speaker;

const CODE_LIFE: SignedDuration = SignedDuration::from_hours(1);
const CODE_LENGTH: usize = 8;
/// Each is a message to every admin, so this many in an hour is what strangers can cause on one channel.
const MAX_CODES: usize = 5;

pub(super) enum Application {
    New(Guest),
    Waiting,
    Closed,
}

impl Manager {
    /// A refused one has lost its code, and stays until its hour is over so that it cannot ask again at once.
    async fn recent_applicants(&self) -> impl Iterator<Item = Guest> + use<> {
        self.store.applicants().await.into_iter().filter(|guest| Timestamp::now().duration_since(guest.at) < CODE_LIFE)
    }

    pub async fn applicants(&self) -> impl Iterator<Item = Guest> + use<> {
        self.recent_applicants().await.filter(|guest| !guest.refused)
    }

    pub(super) async fn application(&self, chat: &ConversationId, person: &Person) -> Application {
        let recent: Vec<_> = self.recent_applicants().await.filter(|guest| guest.channel == chat.channel()).collect();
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
        let Guest { channel, id, code, .. } = guest;
        tracing::info!("channel {channel}: the id {id} is not in `allow`; `threadline pair {code}` lets them in");
        let button =
            |label, decision| Button::new(label, Command::Pair(PairAction::Decide { decision, whom: code.clone() }));
        let buttons = vec![vec![button(Label::LetIn, Decision::Approve), button(Label::Refuse, Decision::Deny)]];
        for (_, chat) in self.admin_chats(channel).await {
            self.notify(&chat, AdminNotice::PairingRequest { guest: Box::new(guest.clone()) }, buttons.clone()).await;
        }
    }

    /// `/pair`, typed on `channel`.
    pub(super) async fn pair_command(self: &Arc<Self>, channel: &str, action: PairAction, by: &Actor) -> AdminNotice {
        let PairAction::Decide { decision, whom } = action else {
            let ours = |guest: &Guest| governs(channel, &guest.channel);
            let waiting = self.applicants().await.filter(ours).collect();
            let paired = self.store.paired().await.into_iter().filter(ours).collect();
            return AdminNotice::PairingListing { waiting, paired };
        };
        let (Ok(reply) | Err(reply)) = self.decide_pairing(channel, decision, &whom, by).await;
        reply
    }

    /// `whom` is a code, or for a revocation an id with or without its channel.
    pub async fn decide_pairing(
        self: &Arc<Self>,
        channel: &str,
        decision: Decision,
        whom: &str,
        by: &Actor,
    ) -> Result<AdminNotice, AdminNotice> {
        let _pairing = self.pairing.lock().await;
        let (guest, mut batch) = (Box::new(self.find_guest(channel, decision, whom).await?), Batch::default());
        let (action, reply) = match decision {
            Decision::Approve => {
                batch.applicant(&guest, false);
                batch.paired(&Guest { at: Timestamp::now(), ..*guest.clone() }, true);
                ("paired", AdminNotice::Paired { guest: guest.clone() })
            }
            Decision::Deny => {
                batch.applicant(&Guest { refused: true, ..*guest.clone() }, true);
                ("refused pairing", AdminNotice::ShutOut { guest: guest.clone() })
            }
            Decision::Revoke => {
                batch.paired(&guest, false);
                ("revoked", AdminNotice::ShutOut { guest: guest.clone() })
            }
        };
        let (detail, conversation) = (format!("{}, id {}", guest.name, guest.id), Some(guest.conversation.clone()));
        batch.audit(&Audited { at: Timestamp::now(), by: speaker(by), action: action.into(), detail, conversation });
        self.store.commit(batch).await;
        self.rosters.forget().await;
        if decision == Decision::Revoke {
            self.recheck_rights().await;
        }
        if decision != Decision::Approve && self.roster(&self.config(), &guest.channel).await.0.contains_key(&guest.id)
        {
            return Err(AdminNotice::StillAllowed { guest });
        }
        if matches!(decision, Decision::Approve) {
            self.notify(&ConversationId::stored(&guest.conversation), AdminNotice::LetIn, Vec::new()).await;
        }
        Ok(reply)
    }

    async fn find_guest(&self, channel: &str, decision: Decision, whom: &str) -> Result<Guest, AdminNotice> {
        if !matches!(decision, Decision::Revoke) {
            let found = self
                .applicants()
                .await
                .find(|guest| guest.code == typed_code(whom) && governs(channel, &guest.channel));
            return found.ok_or(AdminNotice::NoSuchCode);
        }
        let whom = whom.trim().trim_matches(['"', '\'']);
        let named = |guest: &Guest| {
            [guest.id.clone(), format!("{}:{}", guest.channel, guest.id)].iter().any(|id| id.eq_ignore_ascii_case(whom))
        };
        let found: Vec<_> = self
            .store
            .paired()
            .await
            .into_iter()
            .filter(|guest| named(guest) && governs(channel, &guest.channel))
            .collect();
        <[Guest; 1]>::try_from(found)
            .map(|[guest]| guest)
            .map_err(|several| AdminNotice::NotPaired { matches: several.len() })
    }
}
