//! The table of commands. Parsing, `/help`, the platforms' menus, buttons and the gate all read it.

use std::fmt;

use serde::{Deserialize, Serialize};

use self::Reach::*;
use super::arguments::{
    Addressed, Approval, Arguments, Exactly, Message, Misuse, Named, Numbered, Page, PairAction, Picked, QueueAction,
    ScheduleAction, SettingsAction, TasksAction,
};
use super::folder_arguments::{CommitAction, DiffRequest, ShellLine};
use super::parse::{Shape, reference, shape_of};
use super::team_arguments::{PeopleAction, Switch, UsageScope};
use super::turn_arguments::{Continuation, PlanAction};
use crate::model::actor::Right;
use crate::model::ids::{RequestId, SessionId, TaskId, TurnId};
use crate::model::provider::Permissions;
use crate::model::strings::{first_word, nearest};

macro_rules! commands {
    ($($command:ident($arguments:ty) $names:tt $reach:ident $right:expr;)*) => {
        /// A command with its arguments. It is displayed as a person would type it.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Command {
            $($command($arguments),)*
        }

        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum CommandName {
            $($command,)*
        }

        impl CommandName {
            pub const ALL: &[Self] = &[$(Self::$command),*];

            /// The first is the one that help shows.
            pub fn spellings(self) -> &'static [&'static str] {
                match self { $(Self::$command => &$names,)* }
            }

            pub fn reach(self) -> Reach {
                match self { $(Self::$command => $reach,)* }
            }

            pub fn read(self, arguments: &str) -> Result<Command, Misuse> {
                match self { $(Self::$command => <$arguments>::read(arguments).map(Command::$command),)* }
            }

            #[cfg(test)]
            pub fn examples(self) -> &'static [&'static str] {
                match self { $(Self::$command => <$arguments>::EXAMPLES,)* }
            }
        }

        impl Command {
            pub fn name(&self) -> CommandName {
                match self { $(Self::$command(_) => CommandName::$command,)* }
            }

            pub fn right(&self) -> Right {
                match self { $(Self::$command(arguments) => Need::<$arguments>::right(&$right, arguments),)* }
            }

            /// Whether its arguments become a draft, which waits for the rest of a long paste by itself.
            pub fn makes_a_draft(&self) -> bool {
                match self { $(Self::$command(arguments) => arguments.is_message(),)* }
            }

            /// What it makes no use of, in the arguments that it was read from.
            pub fn unused<'t>(&self, typed: &'t str) -> &'t str {
                match self { $(Self::$command(arguments) => arguments.unused(typed),)* }
            }

            fn spelled_arguments(&self) -> String {
                match self { $(Self::$command(arguments) => arguments.spell(),)* }
            }
        }
    };
}

commands! {
    // command(arguments)               names                       reach       right
    New(Message)                        ["new", "clear", "reset"]   Here        Right::Chat;
    Stop(Option<TurnId>)                ["stop", "cancel"]          AlsoTasks   Right::Chat;
    Status(())                          ["status"]                  AlsoTasks   Right::Chat;
    Queue(QueueAction)                  ["queue"]                   AlsoTasks   Right::Chat;
    Steer(Message)                      ["steer"]                   Here        Right::Chat;
    Retry(Option<TurnId>)               ["retry"]                   AlsoTasks   Right::Chat;
    Continue(Continuation)              ["continue"]                AlsoTasks   Right::Chat;
    Approve(Approval)                   ["approve"]                 Anywhere    Right::Approve;
    Deny(Addressed<RequestId>)          ["deny"]                    Anywhere    Right::Approve;
    Answer(Addressed<RequestId>)        ["answer"]                  Anywhere    Right::Approve;
    Review(Message)                     ["review"]                  Here        Right::Chat;
    Plan(PlanAction)                    ["plan"]                    Here        Right::Chat;
    Compact(Message)                    ["compact"]                 Here        Right::Chat;
    Sessions(Page)                      ["sessions"]                Here        Right::Chat;
    Search(Named)                       ["search"]                  Here        Right::Chat;
    Name(Named)                         ["name"]                    Here        Right::Chat;
    Resume(Numbered<SessionId>)         ["resume"]                  Here        Right::Chat;
    Carry(Option<SessionId>)            ["carry"]                   AlsoTasks   Right::Chat;
    Exit(())                            ["exit"]                    AlsoTasks   Right::Chat;
    Settings(SettingsAction)            ["settings"]                Here        Right::Chat;
    Provider(Named)                     ["provider"]                Here        Right::Chat;
    Model(Named)                        ["model"]                   Here        Right::Chat;
    Effort(Named)                       ["effort"]                  Here        Right::Chat;
    Project(Named)                      ["project", "projects"]     ChatsOnly   to_change_folder;
    Cd(Named)                           ["cd"]                      Here        to_change_folder;
    Permissions(Picked<Permissions>)    ["permissions"]             Here        Right::Chat;
    Get(Named)                          ["get"]                     Here        Right::Chat;
    Ls(Named)                           ["ls"]                      Here        Right::Chat;
    Diff(DiffRequest)                   ["diff"]                    AlsoTasks   Right::Chat;
    Undo(Exactly<Option<TurnId>>)       ["undo"]                    AlsoTasks   Right::Chat;
    Redo(Exactly<Option<TurnId>>)       ["redo"]                    AlsoTasks   Right::ChangeFiles;
    Commit(CommitAction)                ["commit"]                  AlsoTasks   Right::ChangeFiles;
    Run(ShellLine)                      ["run"]                     AlsoTasks   Right::ChangeFiles;
    Background(Addressed<TaskId>)       ["bg"]                      ChatsOnly   Right::Chat;
    Tasks(TasksAction)                  ["tasks"]                   Here        Right::Chat;
    Schedule(ScheduleAction)            ["schedule", "schedules"]   ChatsOnly   Right::Chat;
    Link(Named)                         ["link"]                    ChatsOnly   Right::Chat;
    Away(Exactly<()>)                   ["away"]                    ChatsOnly   Right::TerminalSessions;
    Back(Exactly<()>)                   ["back"]                    ChatsOnly   Right::TerminalSessions;
    Pair(PairAction)                    ["pair"]                    Here        Right::Pair;
    Admin(Exactly<()>)                  ["admin"]                   ChatsOnly   Right::ManageTeam;
    People(PeopleAction)                ["people"]                  ChatsOnly   Right::ManageTeam;
    Why(Named)                          ["why"]                     ChatsOnly   Right::ManageTeam;
    Mentions(Picked<Switch>)            ["mentions"]                ChatsOnly   to_switch;
    For(Redirect)                       ["for"]                     Here        to_redirect;
    Usage(UsageScope)                   ["usage"]                   Here        to_see_usage;
    WhoAmI(())                          ["whoami"]                  Here        Right::Chat;
    Help(())                            ["help", "start"]           Here        Right::Chat;
}

/// Where a command can be used.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Reach {
    /// In a chat, and never in a background task.
    ChatsOnly,
    /// In the conversation where it is typed.
    Here,
    /// Also in the chat's tasks, by `/for #N`.
    AlsoTasks,
    /// Also in another chat, by `/for CHAT`.
    Anywhere,
}

/// A row's last column: a right, or a function that finds one from the arguments.
trait Need<A> {
    fn right(&self, arguments: &A) -> Right;
}

impl<A> Need<A> for Right {
    fn right(&self, _: &A) -> Right {
        *self
    }
}

impl<A, F: Fn(&A) -> Right> Need<A> for F {
    fn right(&self, arguments: &A) -> Right {
        self(arguments)
    }
}

fn to_change_folder(Named(folder): &Named) -> Right {
    if folder.is_some() { Right::ChangeFolder } else { Right::Chat }
}

fn to_see_usage(scope: &UsageScope) -> Right {
    if *scope == UsageScope::Own { Right::Chat } else { Right::ManageTeam }
}

fn to_switch(Picked(switch): &Picked<Switch>) -> Right {
    if switch.is_some() { Right::ManageTeam } else { Right::Chat }
}

/// The receiver checks the right for what is passed on.
fn to_redirect(redirect: &Redirect) -> Right {
    match redirect.target {
        Target::Task(_) => Right::Chat,
        Target::Chat(_) => Right::ReplyElsewhere,
    }
}

impl CommandName {
    /// The command that `word` names, in lower case.
    pub fn spelled(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|command| command.spellings().contains(&word))
    }

    /// Whether an agent's own command of this name comes first. People had such commands before the gateway did.
    pub fn yields_to_agent(self) -> bool {
        use CommandName::*;
        matches!(
            self,
            Search
                | Name
                | Project
                | Ls
                | Undo
                | Redo
                | Commit
                | Run
                | Effort
                | Plan
                | Away
                | Back
                | Admin
                | People
                | Why
                | Mentions
        )
    }

    /// The name that is one keystroke from `word`. Anything further, such as `/tmp`, is more likely a path.
    pub fn mistyped_as(word: &str) -> Option<&'static str> {
        Self::nearest(word).filter(|name| word.len() > 2 && strsim::damerau_levenshtein(word, name) == 1)
    }

    /// The name that `word` is most likely a slip for.
    pub fn nearest(word: &str) -> Option<&'static str> {
        let names = Self::ALL.iter().flat_map(|command| command.spellings()).copied();
        // A far-fetched guess is one tap from doing something.
        let near =
            |name: &&str| name.starts_with(word) || strsim::damerau_levenshtein(word, name) <= name.len().div_ceil(3);
        let one_slip = |name: &&str| strsim::damerau_levenshtein(word, name) == 1;
        nearest(word, names.clone().filter(one_slip).filter(near)).or_else(|| nearest(word, names.filter(near)))
    }
}

impl Command {
    /// Whether the files that come with it go on to the agent.
    pub fn takes_files(&self) -> bool {
        matches!(self, Self::New(_) | Self::Plan(PlanAction::Make(_)) | Self::Background(_))
    }

    /// For a reply to a request: the place where it names that request.
    pub fn request_mut(&mut self) -> Option<&mut Option<RequestId>> {
        match self {
            Self::Approve(Approval { id, .. })
            | Self::Deny(Addressed { id, .. })
            | Self::Answer(Addressed { id, .. }) => Some(id),
            _ => None,
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(format!("/{} {}", self.name().spellings()[0], self.spelled_arguments()).trim_end())
    }
}

/// Something that a person could type. It is stored as it is typed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Typed {
    Command(Command),
    Text(String),
}

impl From<String> for Typed {
    fn from(text: String) -> Self {
        let command = shape_of(&text).command().and_then(|(word, rest)| CommandName::spelled(word)?.read(rest).ok());
        command.map_or(Self::Text(text), Self::Command)
    }
}

impl From<Typed> for String {
    fn from(typed: Typed) -> Self {
        typed.to_string()
    }
}

impl fmt::Display for Typed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(command) => command.fmt(formatter),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}

/// The arguments of `/for`, which hold another command.
#[derive(Clone, Debug, PartialEq)]
pub struct Redirect {
    pub target: Target,
    pub typed: Box<Typed>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Task(TaskId),
    /// A conversation's id without its channel.
    Chat(String),
}

impl Arguments for Redirect {
    #[cfg(test)]
    const EXAMPLES: &[&str] = &["#1 TEXT", "#1 /approve", "#2 /stop", "#1 /retry", "CHAT /approve", "CHAT /deny"];

    fn read(text: &str) -> Result<Self, Misuse> {
        let (place, rest) = first_word(text);
        let (target, needed) = match reference(place) {
            (Some(task), _) => (Target::Task(task), AlsoTasks),
            (None, _) => (Target::Chat(place.into()), Anywhere),
        };
        let typed = match shape_of(rest) {
            Shape::Prompt(_) if needed == AlsoTasks && !rest.is_empty() => Typed::Text(rest.into()),
            Shape::Prompt(_) => return Err(Misuse::Usage),
            Shape::Command { word, arguments } => {
                let name = CommandName::spelled(&word).filter(|name| name.reach() >= needed).ok_or(Misuse::Usage)?;
                Typed::Command(name.read(arguments)?)
            }
        };
        Ok(Self { target, typed: Box::new(typed) })
    }

    fn spell(&self) -> String {
        match &self.target {
            Target::Task(number) => format!("#{number} {}", self.typed),
            Target::Chat(chat) => format!("{chat} {}", self.typed),
        }
    }
}
