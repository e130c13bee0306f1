//! A server on HTTP that we start ourselves, for as long as it is needed.

use super::address::{Address, ServerSettings};
use super::process;
use crate::record::shim;
use crate::session::ending;
use crate::text::units;
use crate::transport::Target;
use anyhow::{Result, anyhow, bail, ensure};
use std::io;
use std::net::{TcpStream, ToSocketAddrs};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

const PORT_POLL: Duration = Duration::from_millis(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// Dropping it ends the server.
pub struct LocalServer(Child);

impl LocalServer {
    /// Returns once the URL's port takes connections, or with `None` if there is nothing to start. What the
    /// server prints goes to our stderr.
    pub fn start(
        address: &Address,
        settings: &ServerSettings,
        timeout: Duration,
        cancelled: &AtomicBool,
    ) -> Result<Option<Self>> {
        let Address::Url { url, command: Some(server) } = address else { return Ok(None) };
        let target: Target = url.parse()?;
        let address = format!("{}:{}", target.authority.host(), target.port());
        ensure!(
            !is_listening(&address),
            "something already listens on {address}, so the command would not be tested"
        );

        let mut command = process::command(server, &settings.variables)?;
        command.stdin(Stdio::piped()).stdout(io::stderr());
        let not_started = |error| anyhow!(shim::why_not_started(server.words[0].as_ref(), &error).1);
        let mut local = Self(command.spawn().map_err(not_started)?);

        let started = Instant::now();
        while !is_listening(&address) {
            if let Some(status) = local.0.try_wait()? {
                bail!("{} before it listened on {address}", ending::of_exit(&shim::exit_of(status)));
            }
            ensure!(!cancelled.load(Ordering::Relaxed), "stopped while waiting for {address}");
            ensure!(
                started.elapsed() < timeout,
                "nothing listens on {address} after {}",
                units::duration(timeout)
            );
            thread::sleep(PORT_POLL);
        }
        Ok(Some(local))
    }
}

impl Drop for LocalServer {
    fn drop(&mut self) {
        process::stop(&mut self.0, Duration::ZERO, |_| {});
        let _ = self.0.wait();
    }
}

fn is_listening(address: &str) -> bool {
    let Ok(mut addresses) = address.to_socket_addrs() else { return false };
    addresses.any(|address| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT).is_ok())
}
