//! The small process between the gateway and an agent, which sees that nothing outlives either.
//!
//! Agents start commands in sessions of their own, out of reach of a process group. As a subreaper this process
//! inherits them all. It shares the agent's stdin, whose far end closes however the gateway ends, `kill -9` included.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};

use crate::lease_file;

/// The first argument that selects this role. A lock file and the agent's command follow.
pub const ARGUMENT: &str = "--reap";
/// Before the command, if that is a launcher: its exit is the only sign that the remote agent has gone, so it gets longer.
pub const LINGER: &str = "--linger";
/// Before the lock file, with the file that says when the gateway's lease ends. The agent ends then too.
pub const LEASE: &str = "--lease";
const TIME_TO_EXIT_FAR: Duration = Duration::from_secs(3);
const TIME_TO_EXIT: Duration = Duration::from_millis(500);
const TIME_AFTER_SIGTERM: Duration = Duration::from_millis(1500);
const SIGKILL_EVERY: Duration = Duration::from_millis(50);

enum News {
    GatewayGone,
    LeaseEnded,
    AgentExited(u8),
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
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
    let agent = match Command::new(program).args(arguments).process_group(0).spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(error) => {
            eprintln!("cannot run {}: {error}", program.display());
            return ExitCode::from(127);
        }
    };

    let (news, heard) = mpsc::channel();
    let (alive, all_reaped) = mpsc::channel::<()>();
    if let Some(lease) = lease {
        let news = news.clone();
        thread::spawn(move || {
            // A sleep does not count the time for which the machine is suspended, so none is long.
            while let Some(left) = lease_file::time_left(&lease) {
                thread::sleep(left.min(Duration::from_secs(1)));
            }
            news.send(News::LeaseEnded)
        });
    }
    let hangup = news.clone();
    thread::spawn(move || {
        while poll(&mut [PollFd::new(&std::io::stdin(), PollFlags::HUP)], None) == Err(Errno::INTR) {}
        hangup.send(News::GatewayGone)
    });
    thread::spawn(move || {
        let _alive = alive;
        loop {
            match wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == agent => {
                    let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                    let _ = news.send(News::AgentExited(code.and_then(|code| code.try_into().ok()).unwrap_or(1)));
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return,
            }
        }
    });

    let last_news = match heard.recv() {
        Ok(News::GatewayGone) => heard.recv_timeout(time_to_exit).ok(),
        news => news.ok(),
    };
    signal_all(agent, Signal::TERM);
    let mut silence_timeout = TIME_AFTER_SIGTERM;
    while all_reaped.recv_timeout(silence_timeout) == Err(RecvTimeoutError::Timeout) {
        signal_all(agent, Signal::KILL);
        silence_timeout = SIGKILL_EVERY;
    }
    if let Some(News::AgentExited(code)) = last_news { code.into() } else { ExitCode::FAILURE }
}

/// Where there is no `/proc`, the agent's process group is all that can be reached.
fn signal_all(agent: Pid, signal: Signal) {
    let Ok(processes) = std::fs::read_dir("/proc") else {
        let _ = kill_process_group(agent, signal);
        return;
    };
    let parentage = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let parent = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        Some((pid, Pid::from_raw(parent)?))
    };
    let processes: Vec<(Pid, Pid)> = processes.flatten().filter_map(parentage).collect();
    let mut parents = vec![getpid()];
    while let Some(parent) = parents.pop() {
        for (child, _) in processes.iter().filter(|(_, of)| *of == parent) {
            let _ = kill_process(*child, signal);
            parents.push(*child);
        }
    }
}
