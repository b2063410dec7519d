//! A program and all that it starts, as seen from the process that has started it for no other purpose.
//!
//! Agents start commands in sessions of their own, out of reach of a process group. As a subreaper this process
//! inherits them all.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};

const TIME_AFTER_SIGTERM: Duration = Duration::from_millis(1500);
const SIGKILL_EVERY: Duration = Duration::from_millis(50);

pub struct Tree {
    root: Pid,
    all_reaped: Receiver<()>,
}

impl Tree {
    /// The program shares this process's input. `exited` is given its exit code.
    pub fn start(
        mut command: Command,
        input_closed: impl FnOnce() + Send + 'static,
        exited: impl Fn(u8) + Send + 'static,
    ) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(getpid()));
        let (root, (alive, all_reaped)) = (Pid::from_child(&command.process_group(0).spawn()?), mpsc::channel());
        thread::spawn(move || {
            while poll(&mut [PollFd::new(&io::stdin(), PollFlags::HUP)], None) == Err(Errno::INTR) {}
            input_closed();
        });
        thread::spawn(move || {
            let _alive = alive;
            loop {
                match wait(WaitOptions::empty()) {
                    Ok(Some((pid, status))) if pid == root => {
                        let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                        exited(code.and_then(|code| code.try_into().ok()).unwrap_or(1));
                    }
                    Ok(_) | Err(Errno::INTR) => {}
                    Err(_) => return,
                }
            }
        });
        Ok(Self { root, all_reaped })
    }

    /// This process has to exit next.
    pub fn end(self) {
        signal_all(self.root, Signal::TERM);
        let mut patience = TIME_AFTER_SIGTERM;
        while self.all_reaped.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
            signal_all(self.root, Signal::KILL);
            patience = SIGKILL_EVERY;
        }
    }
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
