//! What comes into a conversation.

use super::forward::Payload;
use super::ids::{OutgoingId, SessionId};
use super::input::{Input, Mail};
use super::job::JobResult;
use super::order::Run;
use super::outgoing::Outgoing;
use super::report::Report;

#[expect(clippy::large_enum_variant, reason = "an event is moved once, and boxing would cost each message more")]
pub enum Event {
    Input(Input),
    Mail(Mail),
    /// A person sent something that cannot be used, or that the platform kept back.
    Unusable {
        message: String,
        withheld: bool,
    },
    /// A person changed the text of the message with this id.
    Edited {
        message: String,
        text: String,
    },
    JobDone(JobResult),
    /// From another conversation, or from the gateway itself.
    Forwarded(Payload),
    /// An admin wants all that was said here gone.
    Erase,
    /// A terminal wants the session.
    Attach,
    /// An admin wants what was set aside under this number sent again.
    Resend(OutgoingId, Outgoing),
    Report {
        session: SessionId,
        run: Run,
        report: Report,
    },
    /// The conversation's next deadline has come.
    Tick,
    /// The gateway has started, and found unfinished work here.
    Recover,
    /// Handling the previous event panicked, and the conversation was loaded afresh.
    Fault,
}
