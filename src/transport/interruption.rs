//! Ctrl-C, and the other signals that ask a listening command to stop.

use mcpcap::Signal;
use std::io;
#[cfg(unix)]
use tokio::signal::unix::{self, SignalKind};
#[cfg(windows)]
use tokio::signal::windows;

/// Catches the signals from the moment it is made.
#[cfg(unix)]
pub struct Interruption {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hangup: unix::Signal,
}

#[cfg(unix)]
impl Interruption {
    pub fn watch() -> io::Result<Self> {
        Ok(Self {
            interrupt: unix::signal(SignalKind::interrupt())?,
            terminate: unix::signal(SignalKind::terminate())?,
            hangup: unix::signal(SignalKind::hangup())?,
        })
    }

    pub async fn wait(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::new(libc::SIGINT, "SIGINT"),
            _ = self.terminate.recv() => Signal::new(libc::SIGTERM, "SIGTERM"),
            _ = self.hangup.recv() => Signal::new(libc::SIGHUP, "SIGHUP"),
        }
    }
}

/// Catches Ctrl-C, Ctrl-Break and the closing of the window from the moment it is made.
#[cfg(windows)]
pub struct Interruption {
    ctrl_c: windows::CtrlC,
    ctrl_break: windows::CtrlBreak,
    close: windows::CtrlClose,
}

#[cfg(windows)]
impl Interruption {
    pub fn watch() -> io::Result<Self> {
        Ok(Self {
            ctrl_c: windows::ctrl_c()?,
            ctrl_break: windows::ctrl_break()?,
            close: windows::ctrl_close()?,
        })
    }

    pub async fn wait(&mut self) -> Signal {
        const SIGHUP: i32 = 1;
        const SIGINT: i32 = 2;
        tokio::select! {
            _ = self.ctrl_c.recv() => Signal::new(SIGINT, "SIGINT"),
            _ = self.ctrl_break.recv() => Signal::new(SIGINT, "SIGINT"),
            _ = self.close.recv() => Signal::new(SIGHUP, "SIGHUP"),
        }
    }
}
