//! `mcpsnoop export`.

use super::flags;
use super::output::{self, Output};
use super::status::Status;
use crate::app::Workspace;
use crate::app::export::{self, Collector, Format, Request};
use crate::text::units;
use anyhow::{Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: flags::Capture,
    /// What to write [default: by the ending of the output's name]
    #[arg(short = 'T', long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    filter: flags::Filter,
    /// Post a span for each call to this OTLP/HTTP collector
    #[arg(long, value_name = "URL", conflicts_with = "output")]
    otlp_endpoint: Option<String>,
    /// Add the header 'Name: value' to each post
    #[arg(long, value_name = "HEADER", requires = "otlp_endpoint")]
    otlp_header: Vec<String>,
    /// Also trust the certificates in this PEM file
    #[arg(long, value_name = "FILE", requires = "otlp_endpoint")]
    ca: Option<PathBuf>,
    /// Go on posting until the session ends
    #[arg(long, requires = "otlp_endpoint")]
    follow: bool,
    #[command(flatten)]
    slow: flags::Slow,
    #[command(flatten)]
    redact: flags::Redact,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let workspace = &args.slow.apply_to(workspace);
    let request = Request { query: args.filter.query()?, redaction: args.redact.redaction() };
    match &args.otlp_endpoint {
        Some(url) => post(workspace, &args, &request, url)?,
        None => write(workspace, &args, &request)?,
    }
    Ok(Status::Success)
}

fn write(workspace: &Workspace, args: &Args, request: &Request) -> Result<()> {
    let path = args.output.as_deref().filter(|path| path.as_os_str() != "-");
    let format = export::choose_format(args.format, path)?;
    let capture = workspace.find(&args.capture.name())?;
    match path {
        Some(path) => export::to_file(workspace, &capture, request, format, path).map(drop),
        None => export::to_stream(workspace, &capture, request, format, Output::new()),
    }
}

fn post(workspace: &Workspace, args: &Args, request: &Request, url: &str) -> Result<()> {
    ensure!(matches!(args.format, None | Some(Format::Otlp)), "--otlp-endpoint goes with -T otlp");
    let collector = Collector::new(url, &args.otlp_header, args.ca.as_deref())?;
    let capture = workspace.find(&args.capture.name())?;
    let spans = if args.follow {
        export::post_live(workspace, &capture, request, &collector)?
    } else {
        export::post(workspace, &capture, request, &collector)?
    };
    output::note(format_args!("posted {} to {}", units::count(spans, "span"), collector.url()));
    Ok(())
}
