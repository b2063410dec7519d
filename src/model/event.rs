//! What comes into a conversation.

use super::actor::Actor;
use super::button::Buttons;
use super::conversation_id::ConversationId;
use super::desk::DeskCall;
use super::forward::Payload;
use super::ids::{OutgoingId, SessionId};
use super::input::{Input, Mail};
use super::job::JobResult;
use super::notice::FileNotice;
use super::notice::Notice;
use super::order::Run;
use super::outgoing::Outgoing;
use super::report::Report;

#[derive(Clone, Debug)]
pub enum Event {
    Input(Input),
    Mail(Mail),
    /// A person sent something that cannot be used, or that the platform kept back.
    Unusable {
        message: String,
        why: FileNotice,
    },
    /// A person changed the text of the message with this id.
    Edited {
        message: String,
        text: String,
    },
    Report {
        session: SessionId,
        run: Run,
        report: Report,
    },
    JobDone(JobResult),
    /// From another conversation.
    Forwarded(Payload),
    /// From the gateway itself.
    Notify(Notice, Buttons),
    /// An admin wants all that was said here gone.
    Erase,
    /// A terminal wants the session.
    Attach,
    Desk(Box<DeskCall>),
    /// The hook with this ticket no longer waits.
    HookGone(String),
    /// This admin wants the open requests, in that chat.
    ShowRequests(Actor, ConversationId),
    /// An admin wants what was set aside under this number sent again.
    Resend(OutgoingId, Outgoing),
    /// Someone may have lost a right that is in use here.
    RightsChanged,
    /// The conversation's next deadline has come.
    Tick,
    /// The gateway has started, and found unfinished work here.
    Recover,
    /// Handling the previous event panicked.
    Fault,
}
