//! A program and all that it starts, as seen from the process that has started it for no other purpose.
//!
//! This process joins a job object, which its descendants inherit. Windows ends them all when it exits.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;

use win32job::{ExtendedLimitInfo, Job};

pub struct Tree;

impl Tree {
    pub fn start(
        mut command: Command,
        input_closed: impl FnOnce() + Send + 'static,
        exited: impl Fn(u8) + Send + 'static,
    ) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        job.assign_current_process()?;
        // Closing it would end this process too, before it has given its exit code.
        std::mem::forget(job);
        let mut child = command.stdin(Stdio::piped()).spawn()?;
        let (mut stdin, (pieces, waiting)) =
            (child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?, mpsc::channel::<Vec<u8>>());
        // Only reading shows that a pipe has closed, and that must go on while the program reads nothing.
        thread::spawn(move || {
            let mut piece = vec![0; 64 << 10];
            while let Ok(length @ 1..) = io::stdin().read(&mut piece) {
                let _ = pieces.send(piece[..length].into());
            }
            input_closed();
        });
        thread::spawn(move || waiting.iter().try_for_each(|piece| stdin.write_all(&piece)));
        thread::spawn(move || exited(child.wait().ok().and_then(|status| status.code()?.try_into().ok()).unwrap_or(1)));
        Ok(Self)
    }

    pub fn end(self) {}
}
