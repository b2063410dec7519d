//! Questions to the person at the terminal. Each names the flag that answers it in a script.

use std::io::{IsTerminal, stdin};

use anyhow::ensure;

use super::output::printable;

pub fn line(question: &str, default: &str, flag: &str) -> anyhow::Result<String> {
    let (mut answer, hint) = (String::new(), if default.is_empty() { String::new() } else { format!(" [{default}]") });
    eprint!("{}{hint} ", printable(question));
    ensure!(stdin().read_line(&mut answer)? > 0, "there is nobody to ask, so give {flag}");
    Ok(Some(answer.trim()).filter(|answer| !answer.is_empty()).unwrap_or(default).into())
}

pub fn secret(question: &str, flag: &str) -> anyhow::Result<String> {
    match stdin().is_terminal() {
        true => Ok(dialoguer::Password::new()
            .with_prompt(format!("{question} (hidden)"))
            .allow_empty_password(true)
            .interact()?),
        false => line(question, "", flag),
    }
}

pub fn confirm(question: &str, flag: &str) -> anyhow::Result<bool> {
    Ok(["y", "yes"].contains(&line(question, "y/N", flag)?.to_lowercase().as_str()))
}
