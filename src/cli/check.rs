//! `mcpsnoop check`.

use super::flags::{self, FindingsFormat};
use super::output::Output;
use super::status::Status;
use crate::analysis::check::{Gate, rules};
use crate::app::Workspace;
use crate::app::check::{self, Checked, Request};
use crate::view::{self, Line, Page, Table, Tone};
use anyhow::Result;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    captures: flags::Captures,
    #[command(flatten)]
    judge: flags::Judge,
    /// Report tools that differ from those in this capture, or in this folder of baselines
    #[arg(long, value_name = "CAPTURE|FOLDER")]
    baseline: Option<PathBuf>,
    /// Fail if a call takes longer than this
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    max_duration: Option<Duration>,
    /// Fail if a tool call takes longer than this, not counting its waits for the client's input. 0 is no limit
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    max_server_duration: Option<Duration>,
    /// Fail if a tool call takes more requests than this. 0 is no limit
    #[arg(long, value_name = "COUNT")]
    max_round_trips: Option<usize>,
    /// Fail unless this tool was called
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    expect_tool: Vec<String>,
    /// Fail if this tool was called
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    forbid_tool: Vec<String>,
    /// List the rules, and check nothing
    #[arg(long, conflicts_with_all = CHECKING_FLAGS)]
    rules: bool,
    #[command(flatten)]
    slow: flags::Slow,
}

const CHECKING_FLAGS: [&str; 15] = [
    "capture",
    "since",
    "with_earlier",
    "session",
    "format",
    "json",
    "fail_on",
    "allow",
    "baseline",
    "max_duration",
    "max_server_duration",
    "max_round_trips",
    "expect_tool",
    "forbid_tool",
    "slow",
];

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let mut out = Output::new();
    if args.rules {
        out.page(&rule_table(out.full_width()))?;
        return Ok(Status::Success);
    }
    let format = args.judge.format();
    let request = Request {
        captures: args.captures.selection(),
        gate: Gate(args.judge.fail_on),
        allowed: args.judge.allow,
        baseline: args.baseline,
        max_duration: args.max_duration,
        max_server_duration: args.max_server_duration.filter(|limit| !limit.is_zero()),
        max_round_trips: args.max_round_trips.filter(|&limit| limit > 0),
        expected_tools: args.expect_tool,
        forbidden_tools: args.forbid_tool,
    };
    let checked = check::run(&args.slow.apply_to(workspace), &request)?;
    let printed = print(&checked, &request.gate, format, &mut out);
    Status::of_verdict(checked.verdict, printed)
}

fn print(checked: &Checked, gate: &Gate, format: FindingsFormat, out: &mut Output) -> io::Result<()> {
    let findings = &checked.findings;
    match format {
        FindingsFormat::Text => {
            let mut page = Page::new(out.report_width());
            view::findings::report(findings, &checked.verdict, &mut page);
            out.page(&page)
        }
        FindingsFormat::Json => out.json(findings),
        FindingsFormat::Sarif => out.json(&view::ci::sarif(findings, gate, &checked.captures)),
        FindingsFormat::Junit => out.xml(&view::ci::junit(findings, gate).map_err(io::Error::other)?),
    }
}

fn rule_table(width: usize) -> Page {
    let mut table = Table::new(["RULE", "SIGNAL", "FINDS"]);
    for rule in rules() {
        table.row([Line::of(Tone::Key, rule.name), rule.signal.name().into(), rule.about.into()]);
    }
    let mut page = Page::new(width);
    page.table(table);
    page
}
