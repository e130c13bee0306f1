//! Ctrl-C, for a command that has a server to end.

use anyhow::Result;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// The flag is set by Ctrl-C and its like, so that the server can be ended in good order.
pub fn catch() -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
    }
    Ok(interrupted)
}
