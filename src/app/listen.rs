//! Where the proxy and the mock take HTTP requests.

use super::Workspace;
use crate::transport::guard::Guard;
use crate::transport::listen::Listeners;
use anyhow::Result;

pub struct Listen {
    /// `:PORT` for this machine only, or `HOST:PORT`.
    pub address: String,
    /// The values of `Host` and `Origin` to accept, besides this machine's own.
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
}

impl Listen {
    /// It must be called inside the async runtime.
    pub(super) fn bind(self, workspace: &Workspace) -> Result<(Listeners, Guard)> {
        let listeners = Listeners::bind(&self.address)?;
        if listeners.is_public {
            workspace.warn(format_args!(
                "{} is open to other machines, without TLS; whoever reaches it can call the server",
                self.address
            ));
        }
        Ok((listeners, Guard { hosts: self.allowed_hosts, origins: self.allowed_origins }))
    }
}
