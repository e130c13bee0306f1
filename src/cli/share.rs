use super::capture::Capture;
use super::output::{self, Output};
use super::{Status, flags};
use crate::redact::Rules;
use crate::share::{self, Shared};
use crate::view::{Line, Page, Tone};

use anyhow::{Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    /// The copy: NAME.mcpcap, NAME.zip for GitHub, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    filter: flags::Filter,
    /// A note for whoever opens it
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// Also drop the values of all arguments and results, and the text of stderr
    #[arg(long)]
    structure_only: bool,
    #[command(flatten)]
    slow: flags::Slow,
    #[command(flatten)]
    redact: flags::Redact,
}

pub fn run(args: Args) -> Result<Status> {
    let (mut out, to_stdout) = (Output::new(), args.output.as_os_str() == "-");
    ensure!(!to_stdout || out.columns.is_none(), "a capture is not for a terminal; give -o a file");
    ensure!(
        args.output.extension().is_none() || share::names_copy(&args.output),
        "a copy's name ends in .mcpcap or .zip; `mcpsnoop export` writes other formats"
    );
    let has_own_rules = !Rules { secrets: false, ..args.redact.redaction().given }.is_empty();
    let query = args.filter.query()?;
    let mut options = share::Options {
        rules: args.redact.redaction().rules(crate::cli::store().ok().as_ref())?,
        comment: args.comment,
    };
    options.rules.structure_only = args.structure_only;
    let opened = args.capture.open()?;
    crate::store::ensure_spares(&opened.path, &args.output)?;
    let analysis = args.slow.analysis(opened.load()?);
    let shared = Shared::of(&analysis.filter(&query)?, options, &share::progress(&analysis.session))?;

    let mut page = Page::new(out.report_width());
    page.line(
        Line::of(Tone::Good, format!("Wrote {}", args.output.display()))
            .and(Tone::Plain, format!(": {}", shared.report.extent)),
    );
    shared.report.describe(&mut page);
    if to_stdout {
        shared.write_to(&mut out.stream)?;
        output::aside(&page);
    } else {
        shared.save(&args.output)?;
        out.page(&page)?;
    }
    if has_own_rules && !args.structure_only && !shared.report.has_requested_removals() {
        output::note("warning: your --redact rules removed nothing");
    }
    Ok(Status::Fine)
}
