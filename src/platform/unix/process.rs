//! This process, and starting others.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit, test_kill_process};
use rustix::time::{ClockId, clock_gettime};
use tokio::process::Command;

/// The shell for scripts on this machine.
pub fn shell() -> String {
    "/bin/sh".into()
}

/// The words that start the program which is installed at `program`.
pub fn words_to_start(program: PathBuf) -> Vec<OsString> {
    vec![program.into()]
}

/// This program, in another role.
pub fn this_program() -> io::Result<Command> {
    // On Linux this still works after an upgrade has replaced the file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("threadline");
    Ok(command)
}

/// So that Ctrl-C and other signals to the gateway's group do not reach it.
pub fn set_apart(command: &mut Command) {
    command.process_group(0);
}

/// Starts `command` in this process's place. It returns only if that fails.
pub fn replace_with(mut command: std::process::Command) -> io::Error {
    command.exec()
}

/// `started` is the start time that `/proc` gives, by which a later process of the same number is told apart.
pub fn is_running(pid: i32, started: Option<&str>) -> bool {
    match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => started.is_none_or(|start| {
            stat.rsplit(')').next().and_then(|fields| fields.split_whitespace().nth(19)) == Some(start)
        }),
        Err(_) => pid > 0 && Pid::from_raw(pid).is_some_and(|pid| test_kill_process(pid).is_ok()),
    }
}

pub fn user_id() -> Option<u32> {
    Some(rustix::process::getuid().as_raw())
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// By a clock that all of this machine's processes share, and that nobody sets.
pub fn clock() -> Duration {
    // This one also counts while the machine is suspended.
    #[cfg(target_os = "linux")]
    let clock = ClockId::Boottime;
    #[cfg(not(target_os = "linux"))]
    let clock = ClockId::Monotonic;
    clock_gettime(clock).try_into().unwrap_or_default()
}

pub fn open_files_limit() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

/// As far as is allowed.
pub fn raise_open_files_limit(wanted: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(wanted).min(wanted);
    if current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}

pub fn has_too_many_files(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}
