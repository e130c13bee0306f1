use super::{Status, flags, output};
use crate::record::proxy::{self, Proxy};
use anyhow::Result;
use mcpcap::Traits;

#[derive(clap::Args)]
pub struct Args {
    /// The server's URL
    #[arg(long, value_name = "URL")]
    target: String,
    /// :PORT for this machine only, or HOST:PORT
    #[arg(long, value_name = "ADDR", default_value = ":7000")]
    listen: String,
    #[command(flatten)]
    upstream: flags::Upstream,
    #[command(flatten)]
    guard: flags::Guard,
    /// Make OAuth metadata name the proxy as its resource, so that SDK clients can sign in
    #[arg(long)]
    rewrite_resource: bool,
    #[command(flatten)]
    record: flags::Record,
}

pub fn run(args: Args) -> Result<Status> {
    let upstream = args.upstream.to(&args.target)?;
    let runtime = crate::transport::runtime()?;
    let listeners = runtime.block_on(async { flags::listen(&args.listen) })?;
    let (url, target) =
        (format!("{}{}", listeners.origin, upstream.target.path.path()), upstream.target.to_string());
    let proxy = Proxy::start(upstream, args.record.recording(), Traits::empty(), args.rewrite_resource);
    output::note(format_args!("give your client {url} (forwarding to {target}; Ctrl-C stops)"));
    proxy::run(runtime, listeners, args.guard.guard(), proxy);
    Ok(Status::Fine)
}
