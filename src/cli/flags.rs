//! Flags that several commands share.

use crate::analysis::check::Signal;
use crate::analysis::diff;
use crate::app::record::{self, Destination};
use crate::app::replay::{ServerOptions, ServerSettings};
use crate::app::{self, CaptureName, JsonPath, Listen, Redaction, Rules, Selection, Workspace};
use crate::query::Query;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Capture {
    /// A capture's file, - for stdin, a session's id or the start of it, or a server's label. LABEL~1 is
    /// the session before that label's newest [default: the newest session]
    capture: Option<PathBuf>,
    #[command(flatten)]
    log: LogSession,
}

impl Capture {
    pub fn name(&self) -> CaptureName {
        self.log.within(self.capture.clone())
    }
}

#[derive(clap::Args)]
pub struct Captures {
    /// A capture's file, a folder of them, - for stdin, a session's id or the start of it, or a server's
    /// label. LABEL~1 is the session before that label's newest [default: the newest session]
    capture: Vec<PathBuf>,
    /// Take all saved sessions that were active within this time, such as 10m or 2h
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    #[arg(conflicts_with_all = ["capture", "session"])]
    since: Option<Duration>,
    /// Also take a file's earlier sessions: those that -w renamed to NAME.1.mcpcap and so on, or the rest of a log
    #[arg(long, requires = "capture", conflicts_with = "session")]
    with_earlier: bool,
    #[command(flatten)]
    log: LogSession,
}

impl Captures {
    pub fn is_given(&self) -> bool {
        self.since.is_some() || !self.capture.is_empty()
    }

    pub fn selection(&self) -> Selection {
        if let Some(age) = self.since {
            return Selection::Since(age);
        }
        if self.capture.is_empty() {
            return Selection::Named(vec![self.log.within(None)]);
        }
        let names = self.capture.iter().map(|name| self.log.within(Some(name.clone()))).collect();
        if self.with_earlier { Selection::WithEarlier(names) } else { Selection::Named(names) }
    }
}

#[derive(clap::Args)]
pub struct LogSession {
    /// Which session of a file that holds several: a server's host in a HAR, or an id in a log of the Go
    /// program that is also called mcpsnoop. The start of it is enough [default: the newest]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

impl LogSession {
    pub fn within(&self, name: Option<PathBuf>) -> CaptureName {
        CaptureName { name, log_session: self.session.clone() }
    }
}

#[derive(clap::Args)]
pub struct Filter {
    /// Only what matches, as in 'tool:search status:err' or 'dur:>500ms -method:ping'
    #[arg(short, long, value_name = "QUERY", allow_hyphen_values = true)]
    filter: Vec<String>,
}

impl Filter {
    pub fn query(&self) -> Result<Query> {
        app::parse_query(&self.filter.join(" ")).context("bad query")
    }
}

#[derive(clap::Args)]
pub struct Slow {
    /// A call that takes longer than this counts as slow, or as hung if it has no answer [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    slow: Option<Duration>,
}

impl Slow {
    pub fn is_given(&self) -> bool {
        self.slow.is_some()
    }

    pub fn apply_to(&self, workspace: &Workspace) -> Workspace {
        workspace.with_slow(self.slow)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FindingsFormat {
    Text,
    Json,
    Junit,
    Sarif,
}

#[derive(clap::Args)]
pub struct Judge {
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: FindingsFormat,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Exit with 1 if there is a finding of one of these kinds, which are called signals
    #[arg(long, value_name = "SIGNAL", value_enum, value_delimiter = ',', ignore_case = true)]
    #[arg(default_values_t = Signal::FAILING)]
    pub fail_on: Vec<Signal>,
    /// Leave out this rule's findings
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    pub allow: Vec<String>,
}

impl Judge {
    pub fn format(&self) -> FindingsFormat {
        if self.json { FindingsFormat::Json } else { self.format }
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum TextOrJson {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct ReportFormat {
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl ReportFormat {
    pub fn is_json(&self) -> bool {
        self.json || self.format == TextOrJson::Json
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Redacting")]
pub struct Redact {
    /// Remove credentials: strings that look random, and values under a secret's name
    #[arg(long)]
    redact_secrets: bool,
    /// Remove the values under this JSON key, in any spelling (apiKey is also api_key)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    redact_key: Vec<String>,
    /// Remove the text that matches this regular expression
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, value_parser = super::parse::pattern)]
    redact_value: Vec<regex::bytes::Regex>,
    /// Remove the values at this path, as in '$.params.arguments.card'
    #[arg(long, value_name = "JSONPATH")]
    redact_path: Vec<JsonPath>,
    /// Do not take the text that matches this regular expression for a credential
    #[arg(long, value_name = "REGEX")]
    keep_value: Vec<regex::bytes::Regex>,
    /// Ignore the redaction rules in config.toml and .mcpsnoop.toml
    #[arg(long)]
    no_redact: bool,
}

impl Redact {
    pub fn redaction(&self) -> Redaction {
        let given = Rules {
            secrets: self.redact_secrets,
            keys: self.redact_key.iter().map(|key| key.trim().to_owned()).collect(),
            values: self.redact_value.clone(),
            paths: self.redact_path.iter().map(|path| path.0.clone()).collect(),
            kept: self.keep_value.clone(),
            ..Rules::default()
        };
        Redaction { given, ignores_settings: self.no_redact }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
pub struct Record {
    /// What to call the server in lists and commands [default: taken from its command or URL]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    label: Option<String>,
    /// Write the capture to this file. If it exists, the old one is renamed to NAME.1.mcpcap
    #[arg(short, long, visible_alias = "trace-file", value_name = "FILE")]
    write: Option<PathBuf>,
    /// Keep nothing on disk; a terminal UI that is running still sees the session
    #[arg(long, conflicts_with = "write")]
    no_trace: bool,
    #[command(flatten)]
    redact: Redact,
}

impl Record {
    pub fn is_given(&self) -> bool {
        let redacts = !self.redact.redaction().given.is_empty();
        self.label.is_some() || self.write.is_some() || self.no_trace || redacts
    }

    pub fn options(self) -> record::Options {
        let destination = match self.write {
            Some(path) => Destination::File(path),
            None if self.no_trace => Destination::Nowhere,
            None => Destination::Sessions,
        };
        let label = self.label.filter(|label| !label.is_empty());
        record::Options { label, destination, redaction: self.redact.redaction() }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sending spans")]
pub struct Spans {
    /// Post a span to this OTLP/HTTP collector as each call ends
    #[arg(long, value_name = "URL")]
    otlp_endpoint: Option<String>,
    /// Add the header 'Name: value' or Name=value to each post
    #[arg(long, value_name = "HEADER")]
    otlp_header: Vec<String>,
}

impl Spans {
    pub fn is_given(&self) -> bool {
        self.otlp_endpoint.is_some() || !self.otlp_header.is_empty()
    }

    /// An empty URL means none, since a config may take it from a variable that is not set.
    pub fn endpoint(self) -> Option<record::Endpoint> {
        let url = self.otlp_endpoint.filter(|url| !url.is_empty())?;
        Some(record::Endpoint { url, headers: self.otlp_header })
    }
}

#[derive(clap::Args)]
pub struct Upstream {
    /// Add the header 'Name: value' to each request to the server; it is never recorded
    #[arg(short = 'H', long, value_name = "HEADER")]
    pub header: Vec<String>,
    /// Also trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    pub ca: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Allow {
    /// Accept requests with this Host header, besides this machine's own names; * accepts any
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Accept requests with this Origin header, besides this machine's own; * accepts any
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

impl Allow {
    pub fn listen_on(self, address: String) -> Listen {
        Listen { address, allowed_hosts: self.allow_host, allowed_origins: self.allow_origin }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing")]
pub struct Compare {
    /// Ignore the values at this path, as in '$..timestamp'
    #[arg(long, value_name = "JSONPATH")]
    ignore: Vec<JsonPath>,
    /// Ignore the text that matches this regular expression
    #[arg(long, value_name = "REGEX")]
    ignore_text: Vec<regex::Regex>,
    /// Report a change in a call's latency only if it is at least this long
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = humantime::parse_duration)]
    duration_threshold: Duration,
    /// Report it only if the latency also grew or shrank by at least this factor
    #[arg(long, value_name = "FACTOR", default_value_t = diff::Options::default().duration_ratio)]
    #[arg(value_parser = parse_factor)]
    duration_ratio: f64,
    /// Exit with 1 only if there is a change of one of these severities
    #[arg(long, value_name = "SEVERITY", value_enum, value_delimiter = ',', ignore_case = true)]
    fail_on: Vec<diff::Severity>,
}

impl Compare {
    /// `None` if the user named no severities.
    pub fn gate(&self) -> Option<diff::Gate> {
        if self.fail_on.is_empty() { None } else { Some(diff::Gate(self.fail_on.clone())) }
    }

    pub fn options(self) -> diff::Options {
        let paths = self.ignore.into_iter().map(|path| path.0).collect();
        diff::Options {
            ignore: diff::Ignore { paths, texts: self.ignore_text },
            duration_threshold: self.duration_threshold,
            duration_ratio: self.duration_ratio,
        }
    }
}

fn parse_factor(text: &str) -> Result<f64> {
    let factor = text.parse().ok().filter(|factor| *factor >= 1.0);
    factor.context("a factor is a number from 1 up")
}

// Where replays and probes go.
#[derive(clap::Args)]
pub struct Server {
    /// The command of the server to replay against [default: the recorded one, if it was recorded on this
    /// machine]
    #[arg(last = true, value_name = "SERVER")]
    command: Vec<String>,
    /// Replay against this URL. With a command too, that is started first
    #[arg(long, value_name = "URL")]
    target: Option<String>,
    /// Set an environment variable for the server
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    #[command(flatten)]
    upstream: Upstream,
}

impl Server {
    pub fn given(self) -> Result<ServerOptions> {
        let mut variables = Vec::new();
        for text in &self.env {
            // The error leaves the text out, since it may be a secret.
            let (name, value) = text.split_once('=').context("--env takes NAME=VALUE")?;
            variables.push((name.to_owned(), value.to_owned()));
        }
        let settings =
            ServerSettings { variables, headers: self.upstream.header, authority_file: self.upstream.ca };
        Ok(ServerOptions { command: self.command, url: self.target, settings })
    }
}
