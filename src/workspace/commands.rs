//! Runs a person's command to its end, and leaves nothing of it behind.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::sync::CancellationToken;

use super::machine::{COMPLAINT_BYTES, Machine, read};
use crate::config::Config;
use crate::model::{CommandEnd, MAX_COMMAND_MINUTES, snippet};

/// The end of the output that is kept, in bytes.
const KEPT: usize = 1 << 20;
const EXIT: &str = "threadline-exit ";
/// A daemon that it has started can keep the pipes open.
const LAST_OUTPUT: Duration = Duration::from_millis(200);
const TIME_TO_STOP: Duration = Duration::from_secs(5);

impl Machine {
    /// Returns how `script` ended, and what it printed. It has no input.
    pub async fn run_for_person(
        &self,
        config: &Config,
        script: &str,
        stop: &CancellationToken,
    ) -> (CommandEnd, String) {
        // Its process group ends when the gateway's side of stdin closes, also on another machine or after a crash.
        let script = format!(
            r#"exec 3<&0; trap '' HUP
export NO_COLOR=1 TERM=dumb PAGER=cat GIT_TERMINAL_PROMPT=0
{{ trap '' TERM; cat <&3; kill 0; sleep 1; kill -s KILL 0; }} >/dev/null 2>&1 &
({script}
) </dev/null 3<&- 2>&1
echo "{EXIT}$?" >&2; kill 0"#
        );
        let mut printed = VecDeque::new();
        let end = self.follow(config, &script, stop, &mut printed).await.unwrap_or_else(CommandEnd::Failed);
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(printed.make_contiguous())).to_string();
        // A progress bar rewrites its line.
        let lines = text.lines().map(|line| line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default());
        (end, config.secrets.filter(lines.collect::<Vec<_>>().join("\n")))
    }

    async fn follow(
        &self,
        config: &Config,
        script: &str,
        stop: &CancellationToken,
        printed: &mut VecDeque<u8>,
    ) -> Result<CommandEnd, String> {
        let (mut child, orders) = self.spawn(config, script, true).await?;
        let (Some(mut stdin), Some(mut stdout), stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("it has no pipes".into());
        };
        let complaint = tokio::spawn(read(stderr, COMPLAINT_BYTES));
        let collect = async {
            let mut piece = vec![0; 16 << 10];
            while let Ok(length @ 1..) = stdout.read(&mut piece).await {
                printed.extend(&piece[..length]);
                printed.drain(..printed.len().saturating_sub(KEPT));
            }
        };
        let wait = async {
            let finish = async {
                let _ = stdin.write_all(orders.as_bytes()).await;
                child.wait().await
            };
            let cut_short = tokio::select! {
                _ = finish => None,
                () = stop.cancelled() => Some(CommandEnd::Stopped),
                () = tokio::time::sleep(Duration::from_mins(MAX_COMMAND_MINUTES)) => Some(CommandEnd::TimedOut),
            };
            drop(stdin);
            let _ = tokio::time::timeout(TIME_TO_STOP, child.wait()).await;
            cut_short
        };
        let (mut wait, mut collect) = (std::pin::pin!(wait), std::pin::pin!(collect));
        let cut_short = tokio::select! {
            () = &mut collect => wait.await,
            end = &mut wait => (tokio::time::timeout(LAST_OUTPUT, collect).await, end).1,
        };
        let complaint =
            tokio::time::timeout(TIME_TO_STOP, complaint).await.ok().and_then(Result::ok).unwrap_or_default();
        let complaint = String::from_utf8_lossy(&complaint);
        let code = complaint.lines().find_map(|line| line.strip_prefix(EXIT)?.parse().ok());
        cut_short.or(code.map(CommandEnd::Exited)).ok_or_else(|| snippet(&complaint, 300))
    }
}
