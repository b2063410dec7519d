//! Converting between a working type and its record.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use threadline_channels::Series;

use crate::model::*;

pub trait Stored {
    type Record: Serialize + DeserializeOwned;

    fn into_record(self) -> Self::Record;
    fn from_record(record: Self::Record) -> Self;
}

/// Declares a record, field by field. The conversions name every field, so a new field of the working type does not
/// compile until it has a place in the record. A field under `optional` is left out while it has its default.
macro_rules! record {
    ($(#[$attribute:meta])* struct $record:ident for $working:ident {
        $($field:ident: $type:ty,)* $(; optional $($optional:ident: $optional_type:ty,)*)?
    }) => {
        $(#[$attribute])*
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct $record {
            $($field: $type,)*
            $($(#[serde(default, skip_serializing_if = "super::stored::is_default")] $optional: $optional_type,)*)?
        }

        impl Stored for $working {
            type Record = $record;

            fn into_record(self) -> $record {
                let Self { $($field,)* $($($optional,)*)? } = self;
                $record { $($field: $field.into_record(),)* $($($optional: $optional.into_record(),)*)? }
            }

            fn from_record(record: $record) -> Self {
                Self {
                    $($field: Stored::from_record(record.$field),)*
                    $($($optional: Stored::from_record(record.$optional),)*)?
                }
            }
        }
    };
}
pub(super) use record;

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! stored_as_they_are {
    ($($type:ty),* $(,)?) => {$(
        impl Stored for $type {
            type Record = Self;

            fn into_record(self) -> Self {
                self
            }

            fn from_record(record: Self) -> Self {
                record
            }
        }
    )*};
}

stored_as_they_are! {
    Usage,
    FinishedAtDesk,
    Gauges, ReachedLimit, OpenPlan,
    RunningCommand, CommitOffer,
    Checkpoint,
    bool, u32, u64, std::path::PathBuf, String, Value, Timestamp, SignedDuration, Series,
    ConversationId, SessionId, TurnId, DraftId, RequestId, EntryId, OutgoingId, ForwardId, TaskId, ScheduleId, CardId,
    Abilities, Actor, Attachment, Awaited, Body, Button, Call, Card, Cause, Chosen<Level>, Chosen<OnBusy>,
    Chosen<String>, ChosenFolder, Ending, Exchange, Fate, Framing, Grant, Identity, Link, Loosening, MailOrigin, Mode,
    OnBusy, Question,
    PassedOn, PendingDownloads, Permissions, Recipient, Role, Run, RunningJob, Settings, Stage, TaskNews, Totals, TurnKind, Typed,
    Verdict, When,
}

impl<T: Stored> Stored for Vec<T> {
    type Record = Vec<T::Record>;

    fn into_record(self) -> Self::Record {
        self.into_iter().map(T::into_record).collect()
    }

    fn from_record(record: Self::Record) -> Self {
        record.into_iter().map(T::from_record).collect()
    }
}

impl<T: Stored> Stored for Option<T> {
    type Record = Option<T::Record>;

    fn into_record(self) -> Self::Record {
        self.map(T::into_record)
    }

    fn from_record(record: Self::Record) -> Self {
        record.map(T::from_record)
    }
}

impl<T: Stored> Stored for Box<T> {
    type Record = Box<T::Record>;

    fn into_record(self) -> Self::Record {
        Box::new(T::into_record(*self))
    }

    fn from_record(record: Self::Record) -> Self {
        Box::new(T::from_record(*record))
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    type Record = (A::Record, B::Record);

    fn into_record(self) -> Self::Record {
        (self.0.into_record(), self.1.into_record())
    }

    fn from_record((a, b): Self::Record) -> Self {
        (A::from_record(a), B::from_record(b))
    }
}
