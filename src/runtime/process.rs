//! Drives one agent process: one reader for its whole life, and a codec between its lines and the pool.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::codec::Out;
use super::interface::{Backlog, SessionKey};
use super::launch::{Plan, codec_for, remote_script};
use super::preparation::{Preparation, Prepared};
use super::reaper;
use crate::descriptors;
use crate::model::Order;
use crate::workspace::inherited;

/// A longer line is skipped.
const LONGEST_LINE: usize = 8 << 20;
const STDERR_KEPT: usize = 2000;
/// How long the last orders may take to reach an agent that is being closed.
const LAST_OUTPUT: Duration = Duration::from_millis(200);
/// The reaper needs 5 s at most; this is for when it has itself been killed or stopped.
const LONGEST_EXIT: Duration = Duration::from_secs(10);

type Orders = mpsc::UnboundedReceiver<(SessionKey, Order)>;

pub enum AgentOutput {
    Out(Out),
    LineSkipped,
}

/// Runs the agent until it exits or `orders` closes, and returns how it ended. By then all its children are gone too.
pub async fn drive(
    plan: &Arc<Plan>,
    lock_file: &Path,
    backlog: &Backlog,
    mut orders: Orders,
    mut heard: impl FnMut(AgentOutput),
) -> io::Result<String> {
    let mut preparation = Preparation::start(plan).await.map_err(io::Error::other)?;
    let (mut child, preamble) = descriptors::wait_for_one(|| async { spawn(plan, lock_file) }).await?;
    let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let (to_agent, outgoing) = mpsc::unbounded_channel();
    let mut writer = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(write_lines(stdin, preamble, outgoing)));
    let complaints = tokio::spawn(tail(stderr));
    let (from_agent, mut lines) = mpsc::channel(4);
    tokio::spawn(read_lines(stdout, from_agent));

    let mut codec = codec_for(&plan.launch);
    loop {
        let mut out = Out::default();
        tokio::select! {
            biased;
            prepared = preparation.next() => match prepared {
                Prepared::Order(key, order) => codec.order(&key, order, &mut out),
                Prepared::Failed(key, run, failure) => out.fail(&key, run, failure),
            },
            order = orders.recv() => match order {
                Some((key, order)) => {
                    preparation.push(key, order);
                    continue;
                }
                None => break,
            },
            line = async { backlog.low().await; lines.recv().await } => match line {
                Some(Some(line)) => codec.line(line, &mut out),
                Some(None) => heard(AgentOutput::LineSkipped),
                None => break,
            },
        }
        out.lines.drain(..).for_each(|line| drop(to_agent.send(line)));
        heard(AgentOutput::Out(out));
    }

    drop((to_agent, lines));
    let _ = timeout(LAST_OUTPUT, &mut writer).await;
    drop(writer);
    let status = timeout(LONGEST_EXIT, child.wait()).await.map_err(io::Error::other)??;
    let complaints = timeout(LAST_OUTPUT, complaints).await.ok().and_then(Result::ok).unwrap_or_default();
    let last_lines: Vec<_> = complaints.lines().rev().filter(|line| !line.trim().is_empty()).take(2).collect();
    Ok(last_lines.into_iter().rev().fold(status.to_string(), |text, line| format!("{text}; {}", line.trim())))
}

/// With what has to be written to it first.
fn spawn(plan: &Plan, lock_file: &Path) -> io::Result<(Child, String)> {
    let Plan { launch, start_arguments, withheld, config, .. } = plan;
    // On Linux this still works after an upgrade has replaced the file.
    let this_program =
        if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
    let mut command = Command::new(this_program);
    command.arg0("threadline").arg(reaper::ARGUMENT).arg(lock_file).env_clear();
    let preamble = if launch.machine.is_remote() {
        let (launcher, preamble) = launch.machine.shell(&remote_script(plan));
        command.arg(reaper::LINGER).args(launcher).envs(inherited(&config.secrets));
        preamble
    } else {
        let folder = &launch.folder;
        std::fs::create_dir_all(folder)
            .map_err(|error| io::Error::other(format!("cannot make {}: {error}", folder.display())))?;
        command
            .args(&launch.command)
            .args(start_arguments)
            .current_dir(folder)
            .envs(inherited(withheld))
            .envs(&launch.env);
        String::new()
    };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Out of the gateway's group, so that a signal to that group leaves the reaper to do its work.
    Ok((command.process_group(0).kill_on_drop(false).spawn()?, preamble))
}

async fn write_lines(
    mut stdin: ChildStdin,
    preamble: String,
    mut lines: mpsc::UnboundedReceiver<Value>,
) -> io::Result<()> {
    stdin.write_all(preamble.as_bytes()).await?;
    while let Some(line) = lines.recv().await {
        stdin.write_all(format!("{line}\n").as_bytes()).await?;
    }
    Ok(())
}

/// Sends `None` for a line that is too long. It reads to the end even when nobody listens, so the agent never blocks.
async fn read_lines(stdout: impl AsyncRead + Unpin, lines: mpsc::Sender<Option<Value>>) -> io::Result<()> {
    let (mut stdout, mut skipping) = (BufReader::new(stdout), false);
    loop {
        let mut line = Vec::new();
        if (&mut stdout).take(LONGEST_LINE as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let unfinished = line.len() == LONGEST_LINE && !line.ends_with(b"\n");
        match (std::mem::replace(&mut skipping, unfinished), unfinished) {
            (true, _) => {}
            (false, true) => drop(lines.send(None).await),
            (false, false) => {
                match serde_json::from_slice(&line).or_else(|_| serde_json::from_str(&mend_surrogates(&line))) {
                    Ok(line) => drop(lines.send(Some(line)).await),
                    Err(_) => tracing::debug!("skipped a line from an agent that is not JSON"),
                }
            }
        }
    }
}

/// JavaScript writes half an emoji as a lone `\ud83d`, which is no JSON to serde. The rest of the line still matters.
fn mend_surrogates(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let surrogate = |at: usize| {
        line.get(at..at + 6)?
            .strip_prefix("\\u")
            .and_then(|hex| u16::from_str_radix(hex, 16).ok())
            .filter(|unit| (0xd800..0xe000).contains(unit))
    };
    let (mut mended, mut at) = (String::with_capacity(line.len()), 0);
    while let Some(escape) = line[at..].find('\\').map(|offset| at + offset) {
        let (keep_to, next) = match (surrogate(escape), surrogate(escape + 6)) {
            (Some(..0xdc00), Some(0xdc00..)) => (escape + 12, escape + 12),
            (Some(_), _) => (escape, escape + 6),
            (None, _) => (line.ceil_char_boundary(escape + 2), line.ceil_char_boundary(escape + 2)),
        };
        mended += &line[at..keep_to];
        mended.extend((keep_to < next).then_some(char::REPLACEMENT_CHARACTER));
        at = next;
    }
    mended + &line[at..]
}

async fn tail(mut stderr: impl AsyncRead + Unpin) -> String {
    let (mut kept, mut chunk) = (Vec::new(), [0; 4096]);
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        kept.extend(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(STDERR_KEPT));
    }
    String::from_utf8_lossy(&kept).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn bad_lines_cost_only_themselves() {
        let huge = format!("\"{}\"", "x".repeat(20 << 20));
        let output = format!("not json\n{huge}\n[\"\\ud83d \\ud83d\\ude00 \\\\ud83d\"]\r\n{{\"last\":1}}");
        let (sender, mut lines) = mpsc::channel(9);
        read_lines(output.as_bytes(), sender).await.unwrap();
        let mut read = Vec::new();
        lines.recv_many(&mut read, 9).await;
        assert_eq!(read, [None, Some(json!(["\u{fffd} 😀 \\ud83d"])), Some(json!({"last": 1}))]);
    }
}
