use super::capture::WithinLog;
use super::{Status, flags, output};
use crate::mock::{self, Mock};
use anyhow::{Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A file, a session id or a label
    capture: PathBuf,
    #[command(flatten)]
    session: WithinLog,
    #[command(flatten)]
    filter: flags::Filter,
    /// Serve HTTP here, not stdio: :PORT for this machine only, or HOST:PORT
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Keep the recorded delays, and hang where the server hung
    #[arg(long)]
    timing: bool,
    #[command(flatten)]
    guard: flags::Guard,
}

pub fn run(args: Args) -> Result<Status> {
    ensure!(
        args.listen.is_some() || args.capture.as_os_str() != "-",
        "stdin is the client's, so the capture must be a file"
    );
    let query = args.filter.query()?;
    let session = args.session.find(Some(&args.capture))?.load()?;
    let analysis = flags::Slow::default().analysis(session);
    let mock = Mock::new(analysis.session.clone(), analysis.filter(&query)?.calls()?, args.timing)?;
    match &args.listen {
        None => mock.serve_stdio()?,
        Some(address) => crate::transport::runtime()?.block_on(async {
            let listeners = flags::listen(address)?;
            output::note(format_args!("give your client {}/mcp (Ctrl-C stops)", listeners.origin));
            mock::http::serve(mock, listeners, args.guard.guard()).await;
            anyhow::Ok(())
        })?,
    }
    Ok(Status::Fine)
}
