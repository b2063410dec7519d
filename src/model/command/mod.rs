//! The chat commands: their table, their arguments, and telling them from prompts.

mod arguments;
mod parse;
mod table;

pub use self::arguments::*;
pub use self::parse::*;
pub use self::table::*;
