//! `mcpsnoop http`.

use super::flags;
use super::status::Status;
use crate::app::Workspace;
use crate::app::record::{self, ProxyRequest};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The server's URL
    #[arg(long, value_name = "URL")]
    target: String,
    /// Where the proxy listens: :PORT for this machine only, or HOST:PORT
    #[arg(long, value_name = "ADDR", default_value = ":7000")]
    listen: String,
    #[command(flatten)]
    upstream: flags::Upstream,
    #[command(flatten)]
    allow: flags::Allow,
    /// Make the server's OAuth metadata name the proxy as its resource, so that SDK clients can sign in
    #[arg(long)]
    rewrite_resource: bool,
    #[command(flatten)]
    record: flags::Record,
    #[command(flatten)]
    spans: flags::Spans,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let request = ProxyRequest {
        target: args.target,
        listen: args.allow.listen_on(args.listen),
        headers: args.upstream.header,
        authority_file: args.upstream.ca,
        rewrite_resource: args.rewrite_resource,
        spans: args.spans.endpoint(),
    };
    record::http(workspace, request, args.record.options())?;
    Ok(Status::Success)
}
