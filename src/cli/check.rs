use super::capture::{Capture, Opened};
use super::output::Output;
use super::{Status, flags};
use crate::analysis::check::Gate;
use crate::analysis::check::{self, Expectations, Findings, Signal};
use crate::session::ItemKind;
use crate::view;
use crate::view::{Line, Page, Table, Tone};
use anyhow::{Result, ensure};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
    Sarif,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// The signals that make it exit with 1
    #[arg(long, value_name = "SIGNAL", value_enum, value_delimiter = ',', ignore_case = true, default_values_t = Signal::FAILING)]
    fail_on: Vec<Signal>,
    /// Leave out this rule's findings
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// Report tools that differ from those of this capture
    #[arg(long, value_name = "CAPTURE")]
    baseline: Option<PathBuf>,
    /// Fail if a call takes longer
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    max_duration: Option<Duration>,
    /// Fail unless this tool was called
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    expect_tool: Vec<String>,
    /// Fail if this tool was called
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    forbid_tool: Vec<String>,
    /// List the rules
    #[arg(long, exclusive = true)]
    rules: bool,
    #[command(flatten)]
    slow: flags::Slow,
}

pub fn run(args: Args) -> Result<Status> {
    let mut out = Output::new();
    if args.rules {
        let (mut page, mut table) =
            (Page::new(out.columns.unwrap_or(usize::MAX)), Table::new(["RULE", "SIGNAL", "FINDS"]));
        check::rules().for_each(|rule| {
            table.row([Line::of(Tone::Key, rule.name), rule.signal.name().into(), rule.about.into()])
        });
        page.table(table);
        out.page(&page)?;
        return Ok(Status::Fine);
    }
    let allowed =
        args.allow.iter().map(|name| Ok(check::rule_named(name)?.name)).collect::<Result<Vec<_>>>()?;
    let baseline = args.baseline.map(|name| Opened::find(Some(&name))?.load()).transpose()?;
    let has_tools =
        baseline.as_ref().is_none_or(|baseline| baseline.catalog.listing(ItemKind::Tool).is_some());
    ensure!(has_tools, "the baseline holds no list of tools to compare with");
    let expectations = Expectations {
        baseline,
        max_duration: args.max_duration,
        called: args.expect_tool,
        not_called: args.forbid_tool,
    };

    let opened = args.capture.open()?;
    let session = opened.load()?;
    let (mut findings, gate) =
        (Findings::against(&session, args.slow.timing(&session), &expectations)?, Gate(args.fail_on));
    findings.findings.retain(|finding| !allowed.contains(&finding.rule));
    for name in
        expectations.not_called.iter().filter(|name| session.catalog.get(ItemKind::Tool, name).is_none())
    {
        super::output::note(format_args!("warning: --forbid-tool {name} names no tool that was listed"));
    }
    let verdict = gate.verdict(&findings);
    let printed = match if args.json { Format::Json } else { args.format } {
        Format::Text => {
            let mut page = Page::new(out.report_width());
            view::findings::report(&findings, &verdict, &mut page);
            out.page(&page)
        }
        Format::Json => out.json(&findings),
        Format::Sarif => out.json(&view::ci::sarif(&findings, &gate, &opened.name())),
        Format::Junit => out
            .stream
            .write_all(view::ci::junit(&findings, &gate, &session.start.label)?.as_bytes())
            .and_then(|()| out.flush()),
    };
    Status::of_verdict(verdict, printed)
}
