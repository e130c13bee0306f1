use super::capture::Capture;
use super::output::Output;
use super::{Status, flags};
use crate::analysis::stats::Stats;
use crate::view;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    #[command(flatten)]
    filter: flags::Filter,
    /// Print one object
    #[arg(long)]
    json: bool,
    /// Count the tokens of each tool's definition and results
    #[arg(long)]
    tokens: bool,
    #[command(flatten)]
    slow: flags::Slow,
}

pub fn run(args: &Args) -> Result<Status> {
    let query = args.filter.query()?;
    let analysis = args.slow.analysis(args.capture.load()?);
    let filter = analysis.filter(&query)?;
    let (mut stats, mut out) = (Stats::of(&filter)?, Output::new());
    if args.tokens {
        stats.count_tokens(&filter)?;
    }
    match args.json {
        true => out.json(&stats)?,
        false => out.page(&view::stats::page(
            &stats,
            &analysis.session,
            analysis.timing,
            analysis.quick_findings().transpose()?,
            out.report_width(),
        ))?,
    }
    Ok(Status::Fine)
}
