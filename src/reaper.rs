//! The small process between the gateway and an agent, which sees that nothing outlives either.
//!
//! It shares the agent's stdin, whose far end closes however the gateway ends, `kill -9` included.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::platform::process;
use crate::platform::tree::Tree;
use crate::{lease_file, paths};

/// The first argument that selects this role. A lock file and the agent's command follow.
pub const ARGUMENT: &str = "--reap";
/// Before the command, if that is a launcher: its exit is the only sign that the remote agent has gone, so it gets longer.
pub const LINGER: &str = "--linger";
/// Before the lock file, with the file that says when the gateway's lease ends. The agent ends then too.
const LEASE: &str = "--lease";
const TIME_TO_EXIT_FAR: Duration = Duration::from_secs(3);
const TIME_TO_EXIT: Duration = Duration::from_millis(500);

enum News {
    GatewayGone,
    LeaseEnded,
    AgentExited(u8),
}

/// The reapers hold it until their agents are gone.
pub fn lock_file(data_dir: &Path) -> PathBuf {
    data_dir.join("agents.lock")
}

/// A reaper, to which the command has to be added. With `leased`, that ends with the gateway's lease.
pub fn command(data_dir: &Path, leased: bool) -> std::io::Result<tokio::process::Command> {
    let mut command = process::this_program()?;
    command.arg(ARGUMENT);
    if leased {
        command.arg(LEASE).arg(lease_file::path(data_dir));
    }
    command.arg(lock_file(data_dir));
    // Out of the gateway's group, so that a signal to that group leaves the reaper to do its work.
    process::set_apart(&mut command);
    Ok(command)
}

pub fn run(arguments: &[OsString]) -> ExitCode {
    let (lease, arguments) = match arguments {
        [flag, file, arguments @ ..] if flag == LEASE => (Some(PathBuf::from(file)), arguments),
        _ => (None, arguments),
    };
    if lease.as_deref().is_some_and(|lease| lease_file::time_left(lease).is_none()) {
        eprintln!("the gateway no longer leads");
        return ExitCode::FAILURE;
    }
    let (lock_file, time_to_exit, program, arguments) = match arguments {
        [lock_file, flag, program, arguments @ ..] if flag == LINGER => {
            (lock_file, TIME_TO_EXIT_FAR, program, arguments)
        }
        [lock_file, program, arguments @ ..] => (lock_file, TIME_TO_EXIT, program, arguments),
        _ => return ExitCode::FAILURE,
    };
    // The next gateway waits for this lock before it resumes a session, so that none ever has two processes.
    let _lock = File::open(Path::new(lock_file)).inspect(|file| drop(file.lock_shared()));
    let mut words = paths::words_to_start(program, None).into_iter();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).args(arguments);
    let (news, heard) = mpsc::channel();
    let (hangup, exit) = (news.clone(), news.clone());
    let gateway_gone = move || _ = hangup.send(News::GatewayGone);
    let agent = match Tree::start(command, gateway_gone, move |code| _ = exit.send(News::AgentExited(code))) {
        Ok(agent) => agent,
        Err(error) => {
            eprintln!("cannot run {}: {error}", program.display());
            return ExitCode::from(127);
        }
    };
    if let Some(lease) = lease {
        thread::spawn(move || {
            // A sleep does not count the time for which the machine is suspended, so none is long.
            while let Some(left) = lease_file::time_left(&lease) {
                thread::sleep(left.min(Duration::from_secs(1)));
            }
            news.send(News::LeaseEnded)
        });
    }

    let last_news = match heard.recv() {
        Ok(News::GatewayGone) => heard.recv_timeout(time_to_exit).ok(),
        news => news.ok(),
    };
    agent.end();
    if let Some(News::AgentExited(code)) = last_news { code.into() } else { ExitCode::FAILURE }
}
