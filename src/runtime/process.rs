//! Drives one agent process: one reader for its whole life, and a codec between its lines and the pool.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::agent_output::{Line, read_lines};
use super::codec::Out;
use super::interface::{Backlog, SessionKey};
use super::launch::{Plan, Start, codec_for, remote_script};
use super::preparation::{Preparation, Prepared};
use super::restraints;
use crate::model::{Order, Warning};
use crate::workspace::inherited;
use crate::workspace::sandbox::{self, Sandbox};
use crate::{descriptors, reaper};

const STDERR_KEPT: usize = 2000;
/// How long the last orders may take to reach an agent that is being closed.
const LAST_OUTPUT: Duration = Duration::from_millis(200);
/// The reaper needs 5 s at most; this is for when it has itself been killed or stopped.
const LONGEST_EXIT: Duration = Duration::from_secs(10);

type Orders = mpsc::UnboundedReceiver<(SessionKey, Order)>;

/// Runs the agent until it exits or `orders` closes, and returns how it ended. By then all its children are gone too.
pub async fn drive(
    plan: &Arc<Plan>,
    backlog: &Backlog,
    mut orders: Orders,
    mut heard: impl FnMut(Out),
) -> io::Result<String> {
    let mut preparation = Preparation::start(plan).await.map_err(io::Error::other)?;
    let start = restraints::start_of(plan).await.map_err(io::Error::other)?;
    plan.launch.machine.start(&plan.config).await.map_err(io::Error::other)?;
    let (mut child, preamble) = descriptors::wait_for_one(|| async { spawn(plan, &start) }).await?;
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
                // A panic would end the turns of every chat in this process.
                Some(Line::Json(line)) => {
                    if catch_unwind(AssertUnwindSafe(|| codec.line(line, &mut out))).is_err() {
                        out.warnings.push(Warning::LineSkipped);
                    }
                }
                Some(Line::Unreadable) => out.warnings.push(Warning::LineSkipped),
                Some(Line::Text) => out.unknown.push("a line that is not JSON".into()),
                None => break,
            },
        }
        out.lines.drain(..).for_each(|line| drop(to_agent.send(line)));
        heard(out);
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
fn spawn(plan: &Plan, start: &Start) -> io::Result<(Child, String)> {
    let Plan { launch, withheld, config, .. } = plan;
    let mut command = reaper::command(&config.data_dir, config.store.database.is_some())?;
    command.env_clear();
    let preamble = if launch.machine.is_remote() {
        let (launcher, preamble) = launch.machine.shell(&remote_script(plan, start));
        command.arg(reaper::LINGER).args(launcher).envs(inherited(&config.secrets));
        preamble
    } else {
        let folder = &launch.folder;
        std::fs::create_dir_all(folder)
            .map_err(|error| io::Error::other(format!("cannot make {}: {error}", folder.display())))?;
        let kept = inherited(withheld)
            .filter(|(name, _)| launch.sandbox.is_none() || sandbox::keeps_variable(name, launch.kind));
        command
            .args(launch.sandbox.iter().flat_map(Sandbox::launcher))
            .args(&start.command)
            .current_dir(folder)
            .envs(kept)
            .envs(&start.env);
        String::new()
    };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok((command.kill_on_drop(false).spawn()?, preamble))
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

async fn tail(mut stderr: impl AsyncRead + Unpin) -> String {
    let (mut kept, mut chunk) = (Vec::new(), [0; 4096]);
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        kept.extend(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(STDERR_KEPT));
    }
    String::from_utf8_lossy(&kept).into_owned()
}
