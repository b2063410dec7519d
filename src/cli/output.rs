//! Printing to the terminal.

use std::io::Write;

use crate::config;
use crate::config::Config;

/// How to run this program again, on the same config.
pub(super) fn invocation(config: &Config) -> String {
    let (program, found) = (std::env::args().next().unwrap_or("threadline".into()), config::locate());
    match &config.path {
        Some(path) if found.and_then(|found| std::path::absolute(found).ok()).as_ref() != Some(path) => {
            format!("{program} --config '{}'", path.display())
        }
        _ => program,
    }
}

/// Prints a line. Text from people and agents stays text: it cannot drive the terminal.
pub(super) fn print(text: &str) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", printable(text))?)
}

pub(super) fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
