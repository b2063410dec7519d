//! threadline: a gateway that puts a coding agent behind a chat. `docs/contributors/architecture.md` is the map.

mod cli;
mod config;
mod conversation;
mod delivery;
mod descriptors;
mod disk;
mod files;
#[cfg(test)]
#[path = "../fuzz/target.rs"]
mod fuzzing;
mod http;
mod lease_file;
mod manager;
mod model;
mod paths;
mod platform;
mod qr;
mod random;
mod reaper;
mod rendering;
mod runtime;
mod stderr;
mod store;
mod sync;
mod text;
mod workspace;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|role| role == reaper::ARGUMENT) {
        return reaper::run(&arguments[2..]);
    }
    let code = cli::main().map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        // As in `threadline transcript … | head`.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        stderr::write(format!("error: {error:#}\n"));
        ExitCode::FAILURE
    });
    stderr::flush();
    code
}
