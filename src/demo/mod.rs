//! A small client and server, joined by the real shim. Both are this program.

mod client;
pub mod server;

use anyhow::{Result, bail};
use client::Client;
use std::path::Path;
use std::time::Duration;

pub const LABEL: &str = "demo";

/// The pause before each request, so that a viewer can follow.
const WATCHED_PACE: Duration = Duration::from_millis(300);

/// `home` is the state folder, if the shim would not find it by itself.
pub fn record(home: Option<&Path>, file: &Path) -> Result<()> {
    let mut client = Client::start(home, Some(file), Duration::ZERO)?;
    client.play()?;
    // The shim only warns if it cannot record, but here the recording is the whole job.
    let stderr = client.finish()?;
    if let Some(warning) = stderr.lines().find_map(|line| line.strip_prefix("mcpsnoop: warning: ")) {
        bail!("{}", warning.trim_end_matches("; traffic is not affected"));
    }
    Ok(())
}

/// The client stays connected, with one call hanging, until this process ends.
pub fn start_in_background(home: Option<&Path>) -> Result<()> {
    let mut client = Client::start(home, None, WATCHED_PACE)?;
    std::thread::spawn(move || {
        if client.play().is_ok() {
            loop {
                std::thread::park();
            }
        }
    });
    Ok(())
}
