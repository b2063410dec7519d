//! The ways in which the gateway is asked to stop, or to read its config again.

use std::io;

use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

pub struct Stop(CtrlC, CtrlBreak, CtrlClose);

impl Stop {
    pub fn listen() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?))
    }

    pub async fn asked(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
            _ = self.2.recv() => {}
        }
    }
}

/// There is no such signal here. An edit is noticed within two seconds all the same.
pub struct Reload;

impl Reload {
    pub fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub async fn asked(&mut self) {
        std::future::pending().await
    }
}

pub fn ignore_keyboard() -> io::Result<impl Sized> {
    Ok((ctrl_c()?, ctrl_break()?))
}
