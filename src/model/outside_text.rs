//! Where outside text lies in what comes into the gateway.
//!
//! Every field and variant is named here, so a new one does not compile until it has been classed.

use serde_json::Value;
use threadline_channels::RemoteFile;

use super::actor::Actor;
use super::attachment::{FileProblem, PendingDownloads};
use super::catalogue::{Catalogue, ListedModel};
use super::checkpoint::{NoSnapshot, Restoration, Snapshot};
use super::desk::{DeskCall, DeskNeed};
use super::draft::{MailOrigin, Settings};
use super::event::Event;
use super::gauges::Reading;
use super::input::{Input, Mail};
use super::job::{Fetched, JobResult};
use super::lookup::Found;
use super::notice::{Notice, TurnNotice};
use super::provider::Change;
use super::report::{Activity, Failure, Outcome, Question, Report, Subject, ToolUse, Warning};
use super::secrets::OutsideText;
use super::session::{LastWords, TerminalSession};
use super::shell::CommandEnd;
use super::side_work::SideJob;
use super::tools::{Call, ServerFields};

/// The fields before the `;` hold outside text. Those after it hold ids, numbers, or the gateway's own words.
macro_rules! outside_text {
    ($($name:ident { $($outside:ident),*; $($other:ident),* })*) => {$(
        impl OutsideText for $name {
            fn visit(&mut self, each: &impl Fn(&mut String)) {
                let Self { $($outside,)* $($other: _,)* } = self;
                $($outside.visit(each);)*
            }
        }
    )*};
}

outside_text! {
    Input {
        text, actor, settings, output_schema, quote, downloads;
        source, mode, expected_turn, forwarded, in_group, overheard, attachments, series, by_hand, may_answer }
    Settings { provider, model, workspace; permissions, on_busy }
    PendingDownloads { files, quoted_files; quote, unread }
    Mail { text, actor, origin; }
    MailOrigin { from; schedule, trigger_turn, folder }
    LastWords { prompt, answer; }
    Fetched { heard, quote, problems; attachments, all_files_failed }
    Call { name, arguments, server_fields; ticket }
    ServerFields { of_message, of_call; }
    ToolUse { target, detail, rules; action, effects }
    SideJob { name; id, kind, owner }
    Question { text, options; multiple }
    TerminalSession { title; runtime_id, folder, at }
    Change { values; field }
    DeskCall { need; ticket, session, agent, folder }
    Catalogue { models, efforts; }
    ListedModel { id, full_id, efforts; is_default }
    Snapshot { left_out; tree, head, second }
    Restoration { kept, out_of_reach; restored, head_moved }

}

impl OutsideText for Event {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Input(input) => input.visit(each),
            Self::Mail(mail) => mail.visit(each),
            Self::Desk(call) => call.visit(each),
            Self::Edited { message: _, text } => each(text),
            Self::JobDone(result) => result.visit(each),
            Self::Report { session: _, run: _, report } => report.visit(each),
            Self::Notify(notice, _) => notice.visit(each),
            // What these carry was blanked when it first came in.
            Self::Forwarded(_) | Self::Resend(..) | Self::ShowRequests(..) => {}
            Self::Unusable { message: _, why: _ }
            | Self::RightsChanged
            | Self::HookGone(_)
            | Self::Erase
            | Self::Attach
            | Self::Tick
            | Self::Recover
            | Self::Fault => {}
        }
    }
}

impl OutsideText for FileProblem {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Failed { name, why } => [name, why].into_iter().for_each(each),
            Self::TooLarge { name }
            | Self::NotInWorkspace { name }
            | Self::Private { name }
            | Self::Empty { name }
            | Self::IsFolder { name } => each(name),
            Self::TooMany | Self::NoTranscription | Self::NothingHeard | Self::QuoteUnread | Self::PartUnread => {}
        }
    }
}

impl OutsideText for Report {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Said(text, _) | Self::ToolStarted { id: _, what: text } | Self::ToolEnded { id: _, output: text } => {
                each(text)
            }
            Self::Offers(texts) | Self::Suggests(texts) => texts.visit(each),
            Self::Doing(activity) => activity.visit(each),
            Self::Asks { ticket: _, side_job: _, subject } => subject.visit(each),

            Self::Calls(call) => call.visit(each),
            Self::ServerFields(fields) => fields.visit(each),
            Self::SideWork(jobs) => jobs.visit(each),
            Self::Measured(Reading::Model(what)) | Self::BrokeReadOnly(what) | Self::SubAgentDone(what) => each(what),
            Self::Warning(warning) => warning.visit(each),
            Self::Ended(Outcome::Failed(failure)) => failure.visit(each),
            // A secret can lie across two pieces, so a preview is filtered whole when it is shown. None is stored.
            Self::Delta(_) => {}
            Self::Ready
            | Self::Lost
            | Self::Bound(_)
            | Self::Rewound
            | Self::Measured(Reading::Context(_) | Reading::Allowance(_))
            | Self::Marked(_)
            | Self::FolderMade(_)
            | Self::Began(_)
            | Self::Alive
            | Self::Answered
            | Self::Consumed(_)
            | Self::Withdrawn(_)
            | Self::Used(_)
            | Self::Using(_)
            | Self::SideWorkLost
            | Self::SideUsed(..)
            | Self::Ended(Outcome::Completed | Outcome::Stopped) => {}
        }
    }
}

impl OutsideText for Subject {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Plan(text) => each(text),
            Self::Tool(tool) => tool.visit(each),
            Self::Questions(questions) => questions.visit(each),
        }
    }
}

impl OutsideText for DeskNeed {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Asks(subject) => subject.visit(each),
            Self::Finished(text) => each(text),
        }
    }
}

impl OutsideText for Activity {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Tool(text) | Self::Retrying(text) => each(text),
            Self::Starting
            | Self::WaitingForProcess
            | Self::Thinking
            | Self::Writing
            | Self::Waiting
            | Self::Compacting
            | Self::WaitingForPerson
            | Self::Stopping => {}
        }
    }
}

impl OutsideText for Warning {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Error(text)
            | Self::Refused(text)
            | Self::NotShown(text)
            | Self::FromAgent(text)
            | Self::EndedEarly(text)
            | Self::FileUnread(text)
            | Self::FileCut(text) => each(text),
            Self::HistoryTrimmed
            | Self::HistoryExpired
            | Self::SharedFolder
            | Self::FolderReplaced
            | Self::LineSkipped
            | Self::CutShort => {}
        }
    }
}

impl OutsideText for Failure {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Missing(text)
            | Self::LoggedOut(text)
            | Self::CannotStart(text)
            | Self::Model(text)
            | Self::InputRefused { why: text, by_filter: _ }
            | Self::LimitReached(text)
            | Self::Died(text) => each(text),
            Self::OpenElsewhere
            | Self::FolderGone(_)
            | Self::OverBudget
            | Self::NothingToReview
            | Self::Unavailable
            | Self::Revoked
            | Self::Internal => {}
        }
    }
}

impl OutsideText for NoSnapshot {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Failed(why) => each(why),
            Self::NoRepository | Self::CutOff | Self::Pruned => {}
        }
    }
}

impl OutsideText for u64 {
    fn visit(&mut self, _: &impl Fn(&mut String)) {}
}

impl OutsideText for RemoteFile {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        self.name.visit(each);
        self.transcript.visit(each);
    }
}

impl OutsideText for Value {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::String(text) => each(text),
            Self::Array(items) => items.visit(each),
            Self::Object(fields) => {
                let mut pairs: Vec<_> = std::mem::take(fields).into_iter().collect();
                pairs.visit(each);
                fields.extend(pairs);
            }
            Self::Null | Self::Bool(_) | Self::Number(_) => {}
        }
    }
}

impl OutsideText for String {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        each(self);
    }
}

impl<T: OutsideText> OutsideText for Option<T> {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        self.iter_mut().for_each(|item| item.visit(each));
    }
}

impl<T: OutsideText> OutsideText for Box<T> {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        T::visit(self, each);
    }
}

impl<T: OutsideText> OutsideText for Vec<T> {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        self.iter_mut().for_each(|item| item.visit(each));
    }
}

impl<A: OutsideText, B: OutsideText> OutsideText for (A, B) {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        self.0.visit(each);
        self.1.visit(each);
    }
}

impl OutsideText for JobResult {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Fetched(_, fetched) => fetched.visit(each),
            Self::Catalogue { provider: _, purpose: _, found: Ok(catalogue) } => catalogue.visit(each),
            Self::Catalogue { provider: _, purpose: _, found: Err(why) } => each(why),
            Self::CommitShown { offer: _, summary, again: _ } => summary.visit(each),
            Self::CommandEnded { end, output, whole: _ } => {
                each(output);
                if let CommandEnd::Failed(why) = end {
                    each(why);
                }
            }
            Self::Snapshot(_, Ok(snapshot)) | Self::Compared(_, Ok((snapshot, _))) => snapshot.visit(each),
            Self::Restored(_, Ok(restoration)) => restoration.visit(each),
            Self::Snapshot(_, Err(why)) | Self::Compared(_, Err(why)) | Self::Restored(_, Err(why)) => why.visit(each),
            Self::Got { file: Err(problem), call: _ } => problem.visit(each),
            Self::Diffed { summary: notice, patch: _ } | Self::Say(notice) | Self::Offer(notice, _) => {
                notice.visit(each)
            }
            Self::Got { file: Ok(_), call: _ } | Self::TerminalClosed | Self::Forwarded { id: _, reply: _ } => {}
        }
    }
}

impl OutsideText for Found {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::TerminalSessions(sessions) => sessions.visit(each),
            Self::Catalogue(catalogue) => catalogue.visit(each),
            Self::GitStatus(status) => each(&mut status.branch),
            Self::TerminalSession { open: _, last_words } => last_words.visit(each),
            // These come from the store and the config.
            Self::Nothing
            | Self::Spent(..)
            | Self::Sessions(_)
            | Self::Entries(_)
            | Self::Folder(_)
            | Self::Folders(_)
            | Self::Yes
            | Self::Code(_)
            | Self::Conversation(_)
            | Self::Count(_)
            | Self::Chat(_)
            | Self::Roster(_)
            | Self::People(_) => {}
        }
    }
}

impl OutsideText for Actor {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        match self {
            Self::Person { id: _, name } => each(name),
            Self::Agent(principal) => principal.visit(each),
            Self::Operator | Self::Page | Self::Unrecorded => {}
        }
    }
}

/// Few notices come from outside a conversation, so going through JSON to reach all of their text costs little.
impl OutsideText for Notice {
    fn visit(&mut self, each: &impl Fn(&mut String)) {
        fn visit_values(value: &mut Value, each: &impl Fn(&mut String)) {
            match value {
                Value::Object(fields) => fields.values_mut().for_each(|field| visit_values(field, each)),
                other => other.visit(each),
            }
        }
        let visited = serde_json::to_value(&*self).and_then(|mut json| {
            visit_values(&mut json, each);
            serde_json::from_value(json)
        });
        *self = visited.unwrap_or(TurnNotice::Fault.into());
    }
}
