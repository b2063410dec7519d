//! The numbers that name things within one conversation. Each counts from 1.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl Id for $name {
            fn new(number: u64) -> Self {
                Self(number)
            }

            fn number(self) -> u64 {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}

ids! {
    SessionId,
    TurnId,
    DraftId,
    RequestId,
    /// An entry's place in the transcript.
    EntryId,
    /// An item's place in the outbox.
    OutgoingId,
    ForwardId,
    TaskId,
    ScheduleId,
    /// A message that will be rewritten, such as an approval's.
    CardId,
}

pub trait Id: Copy {
    fn new(number: u64) -> Self;
    fn number(self) -> u64;

    fn next(self) -> Self {
        Self::new(self.number().saturating_add(1))
    }

    /// Advances a counter of the last id given out, and returns the new id.
    fn issue(&mut self) -> Self {
        *self = self.next();
        *self
    }
}

impl CardId {
    /// This keeps a task's cards apart from the chat's own, and from those of its other tasks.
    pub fn in_the_chat_of(self, task: TaskId) -> Self {
        Self(task.0 << 32 | self.0)
    }
}
