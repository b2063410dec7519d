//! The chat commands: their table, their arguments, and telling them from prompts.

mod arguments;
mod folder_arguments;
mod parse;
mod table;
mod team_arguments;
mod turn_arguments;

pub use self::arguments::*;
pub use self::folder_arguments::*;
pub use self::parse::*;
pub use self::table::*;
pub use self::team_arguments::*;
pub use self::turn_arguments::*;
