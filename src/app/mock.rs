//! Serving a capture as an MCP server.

pub use crate::mock::{Fault, Matching, Options};

use super::{CaptureName, Listen, Workspace};
use crate::mock::{self, Mock};
use crate::query::Query;
use crate::transport;
use anyhow::{Result, ensure};
use std::path::Path;

pub struct Request {
    pub capture: CaptureName,
    /// The calls to answer. The handshake and the lists are always answered.
    pub query: Query,
    pub options: Options,
    /// `None` to serve on stdio.
    pub listen: Option<Listen>,
}

/// Serves until stdin ends, or over HTTP until it is stopped.
pub fn run(workspace: &Workspace, request: Request) -> Result<()> {
    let is_from_stdin = request.capture.name.as_deref() == Some(Path::new("-"));
    ensure!(
        request.listen.is_some() || !is_from_stdin,
        "stdin is the client's, so the capture must be a file"
    );
    let analysis = workspace.find(&request.capture)?.analyze(workspace)?;
    let calls = analysis.filter(&request.query)?.calls()?;
    let mock = Mock::new(analysis.session, calls, request.options)?;
    let Some(listen) = request.listen else { return mock.serve_stdio() };
    transport::runtime()?.block_on(async {
        let (listeners, guard) = listen.bind(workspace)?;
        workspace.note(format_args!("give your client {}/mcp (Ctrl-C stops)", listeners.origin));
        mock::http::serve(mock, listeners, guard).await;
        Ok(())
    })
}
