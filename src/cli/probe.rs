//! `mcpsnoop probe`.

use super::flags::{self, FindingsFormat};
use super::interruption;
use super::output::Output;
use super::status::Status;
use crate::analysis::check::Gate;
use crate::app::Workspace;
use crate::app::probe::{self, Address, Probed, Request};
use crate::app::wrap::Client;
use crate::view::{self, Page};
use anyhow::{Context, Result};
use std::io;
use std::time::Duration;

#[derive(clap::Args)]
#[command(mut_arg("command", |command| command.help("The server's command and its arguments")))]
#[command(mut_arg("target", |target| target.help("The server's URL. With a command too, that is started first")))]
pub struct Args {
    #[command(flatten)]
    server: flags::Server,
    /// Also call each tool that is marked read-only, with arguments made up from its schema
    #[arg(long)]
    call: bool,
    /// Report only on this client, and fail unless it gets all the tools: claude-desktop, claude-code, cursor,
    /// vscode, windsurf, codex, gemini-cli, zed, opencode, copilot-cli, cline or goose
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = Client::named)]
    client: Vec<&'static Client>,
    /// How long the server's start, a list or a call may take [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    judge: flags::Judge,
    #[command(flatten)]
    record: flags::Record,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let format = args.judge.format();
    let server = args.server.given()?;
    let request = Request {
        address: Address::given(server.url, server.command)
            .context("name the server with -- CMD or --target URL")?,
        settings: server.settings,
        record: args.record.options(),
        timeout: args.timeout.unwrap_or(probe::DEFAULT_TIMEOUT),
        calls_tools: args.call,
        clients: args.client,
        gate: Gate(args.judge.fail_on),
        allowed: args.judge.allow,
    };
    let interrupted = interruption::catch()?;
    let probed = probe::run(workspace, &request, &interrupted)?;
    let printed = print(&probed, &request.gate, format, &mut Output::new());
    Status::of_verdict(probed.verdict, printed)
}

fn print(probed: &Probed, gate: &Gate, format: FindingsFormat, out: &mut Output) -> io::Result<()> {
    let findings = &probed.report.findings;
    match format {
        FindingsFormat::Text => {
            let mut page = Page::new(out.report_width());
            view::probe::report(&probed.report, &probed.verdict, &mut page);
            out.page(&page)
        }
        FindingsFormat::Json => out.json(&probed.report),
        FindingsFormat::Sarif => out.json(&view::ci::sarif(findings, gate, &probed.captures)),
        FindingsFormat::Junit => {
            out.xml(&view::ci::junit_of_probe(&probed.report, gate).map_err(io::Error::other)?)
        }
    }
}
