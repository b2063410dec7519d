//! An agent's real terminal UI, in tmux.

use std::process::Command;

use serde_json::json;

use super::Stage;
use crate::support::{eventually, until};

pub struct Terminal(std::path::PathBuf, #[expect(dead_code, reason = "it holds the socket")] tempfile::TempDir);

impl Terminal {
    /// With the gateway's empty environment, and what the agent needs in order to reach the scripted model.
    pub fn open(stage: &Stage, command: &[&str]) -> Self {
        let work = stage.work("").display().to_string().trim_end_matches('/').to_owned();
        let onboarded = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": ["first-secret-key"]},
            "projects": {&work: {"hasTrustDialogAccepted": true}},
        });
        stage.write("home/.claude.json", &onboarded.to_string());
        let codex = stage.read("home/.codex/config.toml");
        if !codex.contains(&work) {
            stage.write("home/.codex/config.toml", &format!("{codex}[projects.'{work}']\ntrust_level = 'trusted'\n"));
        }
        let folder = tempfile::tempdir().unwrap();
        let (terminal, like) = (Self(folder.path().join("tmux"), folder), stage.command(&[]));
        let mut tmux = terminal.tmux(&["new", "-d", "-x", "150", "-c", &work]);
        tmux.args(command).env_clear().envs(like.get_envs().map(|(name, value)| (name, value.unwrap())));
        tmux.env("ANTHROPIC_BASE_URL", stage.read(".env").trim().trim_start_matches("FAKE="))
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        assert!(
            tmux.envs(["ANTHROPIC_API_KEY", "FAKE_API_KEY"].map(|name| (name, "first-secret-key")))
                .status()
                .unwrap()
                .success()
        );
        terminal
    }

    pub fn tmux(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.0).args(arguments);
        command
    }

    pub fn screen(&self) -> String {
        String::from_utf8(self.tmux(&["capture-pane", "-p"]).output().unwrap().stdout).unwrap()
    }

    pub async fn shows(&self, text: &str) {
        eventually(async || self.screen().contains(text).then_some(()))
            .await
            .unwrap_or_else(|| panic!("no {text:?} on:\n{}", self.screen()));
    }

    /// As a paste, since fast keys and the Enter after them are taken for one.
    pub async fn ask(&self, text: &str, answer: &str) {
        self.tmux(&["set-buffer", text, ";", "paste-buffer", "-p"]).status().unwrap();
        self.shows(text).await;
        self.tmux(&["send-keys", "Enter"]).status().unwrap();
        self.shows(answer).await;
    }

    /// Waits for the last thread of each process, since a session's lock outlasts the process's command line and folder.
    pub async fn close(self) {
        let printed = |command: &mut Command| String::from_utf8(command.output().unwrap().stdout).unwrap();
        let pane = printed(&mut self.tmux(&["display", "-p", "#{pane_pid}"]));
        let processes = printed(Command::new("pgrep").args(["--session", pane.trim()]));
        assert!(!processes.is_empty());
        drop(self);
        let has_ended = |pid: &str| {
            let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok();
            status.is_none_or(|status| status.contains("State:\tZ") && status.contains("Threads:\t1\n"))
        };
        until("the terminal has closed", || processes.lines().all(has_ended)).await;
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.tmux(&["kill-server"]).output();
    }
}
