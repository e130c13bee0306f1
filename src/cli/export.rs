use super::capture::Capture;
use super::output::{self, Output};
use super::{Status, flags};
use crate::export::otlp::{self, Collector};
use crate::export::{Export, Format};
use crate::files::draft;
use crate::progress::Progress;
use crate::session::Loader;
use crate::text::units;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    /// What to write [default: by the ending of the output's name]
    #[arg(short = 'T', long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    filter: flags::Filter,
    /// Post the spans to this OTLP/HTTP collector
    #[arg(long, value_name = "URL", conflicts_with = "output")]
    otlp_endpoint: Option<String>,
    /// Add 'Name: value' to each post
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

pub fn run(args: Args) -> Result<Status> {
    let (query, rules) =
        (args.filter.query()?, args.redact.redaction().rules(crate::cli::store().ok().as_ref())?);
    if let Some(url) = &args.otlp_endpoint {
        ensure!(matches!(args.format, None | Some(Format::Otlp)), "--otlp-endpoint goes with -T otlp");
        let (collector, opened) =
            (Collector::new(url, &args.otlp_header, args.ca.as_deref())?, args.capture.open()?);
        let spans = if args.follow {
            let mut loader = Loader::new(opened.file);
            let mut follower = otlp::Follower::new(rules);
            let mut posted = 0;
            loop {
                loader.catch_up()?;
                let analysis = args.slow.analysis(loader.session.clone());
                let ended = follower.take_ended(&analysis.session);
                if !ended.is_empty() {
                    posted += follower.post(&ended, &analysis.filter(&query)?, &collector)?;
                }
                if analysis.session.state != crate::session::State::Live {
                    break posted;
                }
                std::thread::sleep(std::time::Duration::from_millis(250));
            }
        } else {
            let analysis = args.slow.analysis(opened.redacted(rules)?.load()?);
            otlp::post(&Export::of(&analysis.filter(&query)?)?, &collector)?
        };
        output::note(format_args!("posted {} to {}", units::count(spans, "span"), collector.url()));
        return Ok(Status::Fine);
    }

    let path = args.output.filter(|path| path.as_os_str() != "-");
    ensure!(
        !path.as_deref().is_some_and(crate::share::names_copy),
        "an export is no capture; `mcpsnoop share` writes .mcpcap and .zip"
    );
    let format = args
        .format
        .or_else(|| Format::of_path(path.as_ref()?))
        .context("say what to write with -T json, text, html, har or otlp")?;
    let opened = args.capture.open()?;
    path.iter().try_for_each(|path| crate::store::ensure_spares(&opened.path, path))?;
    let analysis = args.slow.analysis(opened.redacted(rules)?.load()?);
    let export = Export::of(&analysis.filter(&query)?)?;
    if export.frames.is_empty() && !query.is_empty() {
        output::note("no frame matches the filter");
    }
    match &path {
        Some(path) => draft::replace(path, |file| {
            crate::app::export::write(
                &analysis,
                &export,
                format,
                file,
                &Progress::new("exporting", export.frames.len()),
            )
        })?,
        None => crate::app::export::write(&analysis, &export, format, Output::new(), &Progress::hidden())?,
    }
    Ok(Status::Fine)
}
