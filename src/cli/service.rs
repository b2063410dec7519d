//! `threadline service`: a systemd user unit, a launchd agent, or a script in the Startup folder of Windows.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};

use super::output::print;
use crate::config::Config;
use crate::paths;

const LABEL: &str = "threadline";

#[derive(Args)]
pub struct Options {
    action: Action,
    /// [default: launchd on macOS, startup on Windows, else systemd]
    #[arg(long)]
    manager: Option<Init>,
    /// Only write or remove the file
    #[arg(long)]
    no_start: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Action {
    Install,
    Uninstall,
    /// Print the file
    Show,
}

#[derive(Clone, Copy, ValueEnum)]
enum Init {
    Systemd,
    Launchd,
    Startup,
}

/// What a service does not inherit from this shell.
struct Service {
    command: Vec<String>,
    search_path: String,
    stop_seconds: u64,
}

pub fn run(config: &Config, Options { action, manager, no_start }: Options) -> anyhow::Result<()> {
    let init = manager.unwrap_or(match std::env::consts::OS {
        "macos" => Init::Launchd,
        "windows" => Init::Startup,
        _ => Init::Systemd,
    });
    let mut command = vec![std::env::current_exe()?.to_string_lossy().into_owned()];
    command.extend(config.path.iter().flat_map(|path| ["--config".into(), path.to_string_lossy().into_owned()]));
    command.push("run".into());
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let search_path = std::env::join_paths(std::env::split_paths(&folders).filter(|folder| folder.is_absolute()))?;
    let service = Service {
        command,
        search_path: search_path.to_string_lossy().into(),
        stop_seconds: config.server.shutdown_grace.as_secs() + 20,
    };
    let (file, text) = match init {
        Init::Systemd => (
            dirs::config_dir().unwrap_or_else(paths::home).join(format!("systemd/user/{LABEL}.service")),
            service.unit(),
        ),
        Init::Launchd => (paths::home().join(format!("Library/LaunchAgents/{LABEL}.plist")), service.plist()),
        Init::Startup => (
            dirs::config_dir()
                .unwrap_or_else(paths::home)
                .join(format!("Microsoft/Windows/Start Menu/Programs/Startup/{LABEL}.cmd")),
            service.batch_file(),
        ),
    };
    match action {
        Action::Show => print(text.trim_end()),
        Action::Install => {
            file.parent().map(std::fs::create_dir_all).transpose()?;
            std::fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))?;
            print(&format!(
                "Wrote {}. It has this shell's PATH and no other variable, so keep secrets in .env.",
                file.display()
            ))?;
            if no_start { Ok(()) } else { init.start(file) }
        }
        Action::Uninstall => {
            ensure!(file.exists(), "there is no {}", file.display());
            if !no_start {
                init.stop()?;
            }
            std::fs::remove_file(&file)?;
            print(&format!("Removed {}.", file.display()))
        }
    }
}

impl Init {
    fn start(self, file: PathBuf) -> anyhow::Result<()> {
        match self {
            Self::Systemd => {
                [&["daemon-reload"][..], &["enable", LABEL], &["restart", LABEL]]
                    .iter()
                    .try_for_each(|step| call("systemctl", &[&["--user"], *step].concat()))?;
                print(
                    "Started. `journalctl --user -u threadline` has its log, and `loginctl enable-linger` keeps it up after you log out.",
                )
            }
            Self::Startup => {
                print("It starts in a window of its own when you next log in. Open that file to start it now.")
            }
            Self::Launchd => {
                let _ = self.stop();
                call("launchctl", &["bootstrap", &launchd_domain(), &file.to_string_lossy()])?;
                print("Started. Its log is ~/Library/Logs/threadline.log.")
            }
        }
    }

    fn stop(self) -> anyhow::Result<()> {
        match self {
            Self::Systemd => call("systemctl", &["--user", "disable", "--now", LABEL]),
            Self::Startup => print("If it is running, close its window."),
            Self::Launchd => call("launchctl", &["bootout", &format!("{}/{LABEL}", launchd_domain())]),
        }
    }
}

fn launchd_domain() -> String {
    format!("gui/{}", crate::platform::process::user_id().unwrap_or_default())
}

fn call(program: &str, arguments: &[&str]) -> anyhow::Result<()> {
    let shown = format!("`{program} {}`", arguments.join(" "));
    let output = Command::new(program).args(arguments).output().with_context(|| format!("cannot run {shown}"))?;
    ensure!(output.status.success(), "{shown} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

impl Service {
    /// `mixed` sends SIGTERM to the gateway alone, so that running turns get their grace period, and then kills the
    /// rest.
    fn unit(&self) -> String {
        let quoted = |text: &str| {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%"))
        };
        let command = self.command.iter().map(|word| quoted(&word.replace('$', "$$"))).collect::<Vec<_>>().join(" ");
        let (path, seconds) = (quoted(&format!("PATH={}", self.search_path)), self.stop_seconds);
        format!(
            "[Unit]\nDescription=threadline, a gateway from chats to coding agents\nStartLimitIntervalSec=0\n\n\
             [Service]\nExecStart={command}\nEnvironment={path}\nRestart=on-failure\nRestartSec=5\nKillMode=mixed\nOOMPolicy=continue\nTimeoutStopSec={seconds}\n\n\
             [Install]\nWantedBy=default.target\n"
        )
    }

    /// It starts the gateway again after a failure, as the other two do.
    fn batch_file(&self) -> String {
        let quoted = |text: &str| format!("\"{}\"", text.replace('%', "%%"));
        let (path, command) =
            (quoted(&format!("PATH={}", self.search_path)), self.command.iter().map(|word| quoted(word)));
        let command = command.collect::<Vec<_>>().join(" ");
        // The file is UTF-8, which `cmd.exe` has to be told.
        format!("@echo off\r\nchcp 65001 >nul\r\nset {path}\r\n:start\r\n{command} || (timeout 5 & goto start)\r\n")
    }

    fn plist(&self) -> String {
        let string = |text: &str| {
            format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
        };
        let command: String = self.command.iter().map(|word| string(word)).collect();
        let (path, seconds) = (string(&self.search_path), self.stop_seconds);
        let log = string(&paths::home().join(format!("Library/Logs/{LABEL}.log")).to_string_lossy());
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key><array>{command}</array>
  <key>EnvironmentVariables</key><dict><key>PATH</key>{path}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>{seconds}</integer>
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict></plist>
"#
        )
    }
}
