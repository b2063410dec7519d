//! This process, and starting others.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::process::Command;

use crate::platform::npm_shim;

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
/// `ERROR_TOO_MANY_OPEN_FILES` and `WSAEMFILE`
const TOO_MANY_FILES: [i32; 2] = [4, 10024];

/// That of Git for Windows, which puts only its `cmd` folder on `PATH`.
pub fn shell() -> String {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let with_git = std::env::split_paths(&search_path).filter(|folder| folder.join("git.exe").is_file());
    let shell = with_git.filter_map(|folder| Some(folder.parent()?.join(r"bin\sh.exe"))).find(|shell| shell.is_file());
    shell.map_or("sh".into(), |shell| shell.to_string_lossy().into())
}

/// `cmd.exe` cannot pass on an argument with a line break, so an npm shim is read and not run.
pub fn words_to_start(program: PathBuf) -> Vec<OsString> {
    let is_shim = program.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cmd"));
    let shim = is_shim.then(|| std::fs::read_to_string(&program).ok()).flatten().unwrap_or_default();
    let Some((target, needs_node)) = npm_shim::target(&shim) else { return vec![program.into()] };
    let node = Some(program.with_file_name("node.exe")).filter(|node| node.is_file()).unwrap_or("node".into());
    needs_node.then_some(node).into_iter().chain([program.with_file_name(target)]).map(Into::into).collect()
}

pub fn this_program() -> io::Result<Command> {
    std::env::current_exe().map(Command::new)
}

pub fn set_apart(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// A process cannot be replaced here, and a second one could not take this one's port and folder while it lives.
pub fn replace_with(_: std::process::Command) -> io::Error {
    io::Error::other("on Windows, whatever has started it has to do that")
}

pub fn is_running(pid: i32, _: Option<&str>) -> bool {
    let listed = std::process::Command::new("tasklist").args(["/fi", &format!("PID eq {pid}"), "/fo", "csv"]).output();
    listed.is_ok_and(|listed| String::from_utf8_lossy(&listed.stdout).contains(&format!(r#","{pid}","#)))
}

pub fn user_id() -> Option<u32> {
    None
}

pub fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

/// std has no steady clock that processes share, so setting the time can end a lease early or late.
pub fn clock() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub fn open_files_limit() -> Option<u64> {
    None
}

pub fn raise_open_files_limit(_: u64) {}

pub fn has_too_many_files(error: &io::Error) -> bool {
    error.raw_os_error().is_some_and(|code| TOO_MANY_FILES.contains(&code))
}
