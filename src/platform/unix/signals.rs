//! The ways in which the gateway is asked to stop, or to read its config again.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Stop {
    terminate: Signal,
    interrupt: Signal,
}

impl Stop {
    pub fn listen() -> io::Result<Self> {
        // Past a limit on file sizes, a write then fails as on a full disk, instead of ending the process.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    pub async fn asked(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

pub struct Reload(Signal);

impl Reload {
    pub fn listen() -> io::Result<Self> {
        signal(SignalKind::hangup()).map(Self)
    }

    pub async fn asked(&mut self) {
        self.0.recv().await;
    }
}

/// While the result is kept, Ctrl-C and its like reach only the program that this one has started.
pub fn ignore_keyboard() -> io::Result<impl Sized> {
    Ok((signal(SignalKind::interrupt())?, signal(SignalKind::quit())?))
}
