//! Recording a server: on stdio with the shim, or on HTTP with the proxy.

pub use crate::record::Destination;

use super::{Listen, Redaction, Workspace};
use crate::record::proxy::{self, Proxy};
use crate::record::{Recording, shim};
use crate::transport::{self, client::Upstream};
use anyhow::Result;
use mcpcap::Traits;
use std::convert::Infallible;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Options {
    /// What to call the server. By default that is taken from its command or URL.
    pub label: Option<String>,
    pub destination: Destination,
    pub redaction: Redaction,
}

impl Options {
    pub(super) fn into_recording(self, workspace: &Workspace) -> Recording {
        let Self { label, destination, redaction } = self;
        let store = workspace.store.clone();
        Recording { store, label, destination, redaction, reads_project_file: false, opened: None }
    }
}

/// Runs the server, and then ends this process the way that the server ended.
pub fn stdio(
    workspace: &Workspace,
    program: OsString,
    arguments: Vec<OsString>,
    options: Options,
) -> Result<Infallible> {
    let exit = shim::run(program, arguments, options.into_recording(workspace))?;
    shim::exit_like(&exit)
}

pub struct ProxyRequest {
    /// The server's URL.
    pub target: String,
    pub listen: Listen,
    /// `Name: value` lines to add to each request. They are never recorded.
    pub headers: Vec<String>,
    /// A PEM file of further certificates to trust.
    pub authority_file: Option<PathBuf>,
    /// Make OAuth metadata name the proxy as its resource.
    pub rewrite_resource: bool,
}

/// Runs the proxy until it is stopped.
pub fn http(workspace: &Workspace, request: ProxyRequest, options: Options) -> Result<()> {
    let target = request.target.parse()?;
    let headers = transport::parse_headers(&request.headers)?;
    let upstream = Upstream::new(target, headers, request.authority_file.as_deref())?;
    let runtime = transport::runtime()?;
    let (listeners, guard) = runtime.block_on(async { request.listen.bind(workspace) })?;
    let url = format!("{}{}", listeners.origin, upstream.target.path.path());
    let target = upstream.target.to_string();
    let proxy =
        Proxy::start(upstream, options.into_recording(workspace), Traits::empty(), request.rewrite_resource);
    workspace.note(format_args!("give your client {url} (forwarding to {target}; Ctrl-C stops)"));
    proxy::run(runtime, listeners, guard, proxy);
    Ok(())
}
