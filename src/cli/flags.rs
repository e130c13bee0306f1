//! Flags that several commands share.

use crate::analysis::diff;
use crate::query::Query;
use crate::record::{Destination, Recording};
use crate::redact::{self, Rules};
use crate::session::{Session, Timing};
use crate::store::settings::{Redaction, Settings};
use crate::transport;
use crate::transport::listen::Listeners;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Redacting")]
pub struct Redact {
    /// Remove credentials, known by their names and shapes
    #[arg(long)]
    redact_secrets: bool,
    /// Remove the values under this key, in any spelling
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    redact_key: Vec<String>,
    /// Remove the text that matches
    #[arg(long, value_name = "REGEX")]
    redact_value: Vec<regex::bytes::Regex>,
    /// Remove the values at this path, as in '$.params.arguments.card'
    #[arg(long, value_name = "JSONPATH")]
    redact_path: Vec<redact::Path>,
    /// Leave out the rules of config.toml
    #[arg(long)]
    no_redact: bool,
}

impl Redact {
    pub fn redaction(&self) -> Redaction {
        let (keys, values) =
            (self.redact_key.iter().map(|key| key.trim().to_owned()).collect(), self.redact_value.clone());
        let paths = self.redact_path.iter().map(|path| path.0.clone()).collect();
        Redaction {
            given: Rules { secrets: self.redact_secrets, keys, values, paths, ..Rules::default() },
            ignores_settings: self.no_redact,
        }
    }
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Recording")]
pub struct Record {
    /// What to call the server [default: taken from its command]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    label: Option<String>,
    /// Write the capture here; a file of that name first moves to NAME.1.mcpcap
    #[arg(short, long, visible_alias = "trace-file", value_name = "FILE")]
    write: Option<PathBuf>,
    /// Keep nothing on disk; a running viewer still sees the session
    #[arg(long, conflicts_with = "write")]
    no_trace: bool,
    #[command(flatten)]
    redact: Redact,
}

impl Record {
    pub fn is_given(&self) -> bool {
        self.label.is_some()
            || self.write.is_some()
            || self.no_trace
            || !self.redact.redaction().given.is_empty()
    }

    pub fn recording(self) -> Recording {
        let unnamed = if self.no_trace { Destination::Nowhere } else { Destination::Sessions };
        Recording {
            store: super::store(),
            label: self.label,
            destination: self.write.map_or(unnamed, Destination::File),
            redaction: self.redact.redaction(),
        }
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
        self.filter
            .join(" ")
            .parse()
            .and_then(|query| crate::analysis::check::validate_query(&query).map(|()| query))
            .context("bad query")
    }
}

/// For a command that can do without them.
pub fn settings_or_warning() -> Settings {
    let warn = |error: &anyhow::Error| {
        super::output::note(format_args!("warning: {error:#}; nothing is recorded until that is mended"))
    };
    Settings::load(crate::cli::store().ok().as_ref()).inspect_err(warn).unwrap_or_default()
}

#[derive(clap::Args, Default)]
pub struct Slow {
    /// A call that takes longer is slow [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    slow: Option<Duration>,
}

impl Slow {
    pub fn threshold(&self) -> Duration {
        static OF_SETTINGS: std::sync::LazyLock<Option<Duration>> =
            std::sync::LazyLock::new(|| settings_or_warning().slow());
        self.slow.or_else(|| *OF_SETTINGS).unwrap_or(Timing::DEFAULT_SLOW)
    }

    pub fn analysis(&self, session: impl Into<std::sync::Arc<Session>>) -> crate::app::Analysis {
        let session = session.into();
        let timing = self.timing(&session);
        crate::app::Analysis::new(session, timing)
    }

    pub fn timing(&self, session: &Session) -> Timing {
        session.timing(self.threshold())
    }
}

#[derive(clap::Args, Clone, Default)]
pub struct Upstream {
    /// Add 'Name: value' to each request to the server; it is never recorded
    #[arg(short = 'H', long, value_name = "HEADER")]
    header: Vec<String>,
    /// Also trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl Upstream {
    pub fn to(&self, target: &str) -> Result<transport::client::Upstream> {
        transport::client::Upstream::new(
            target.parse()?,
            transport::parse_headers(&self.header)?,
            self.ca.as_deref(),
        )
    }
}

#[derive(clap::Args)]
pub struct Guard {
    /// Accept this Host besides this machine's own; * accepts any
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Accept this Origin besides this machine's own; * accepts any
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

impl Guard {
    pub fn guard(self) -> transport::guard::Guard {
        transport::guard::Guard { hosts: self.allow_host, origins: self.allow_origin }
    }
}

pub fn listen(address: &str) -> Result<Listeners> {
    let listeners = Listeners::bind(address)?;
    if listeners.is_public {
        super::output::note(format_args!(
            "warning: {address} is open to other machines, without TLS; whoever reaches it can call the server"
        ));
    }
    Ok(listeners)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing")]
pub struct Compare {
    /// Leave out the values at this path, as in '$..timestamp'
    #[arg(long, value_name = "JSONPATH")]
    ignore: Vec<redact::Path>,
    /// Leave out the text that matches
    #[arg(long, value_name = "REGEX")]
    ignore_text: Vec<regex::Regex>,
    /// The least shift in latency to report
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = humantime::parse_duration)]
    duration_threshold: Duration,
    /// The least factor of such a shift
    #[arg(long, value_name = "FACTOR", default_value_t = diff::Options::default().duration_ratio, value_parser = factor)]
    duration_ratio: f64,
}

impl Compare {
    pub fn options(self) -> diff::Options {
        let Self { ignore, ignore_text, duration_threshold, duration_ratio } = self;
        diff::Options {
            ignore: diff::Ignore {
                paths: ignore.into_iter().map(|path| path.0).collect(),
                texts: ignore_text,
            },
            duration_threshold,
            duration_ratio,
        }
    }
}

fn factor(text: &str) -> Result<f64> {
    text.parse().ok().filter(|factor| *factor >= 1.0).context("a factor is a number from 1 up")
}

/// Where replays go.
#[derive(clap::Args)]
pub struct Server {
    /// The server to replay against [default: the recorded one, if it was recorded here]
    #[arg(last = true, value_name = "SERVER")]
    command: Vec<String>,
    /// Replay against this URL
    #[arg(long, value_name = "URL", conflicts_with = "command")]
    target: Option<String>,
    /// Set a variable for the server
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    #[command(flatten)]
    upstream: Upstream,
}

impl Server {
    pub fn given(self) -> Result<crate::replay::Given> {
        // The error leaves the text out, since it may be a secret.
        let variable = |text: &String| {
            let (name, value) = text.split_once('=').context("--env takes NAME=VALUE")?;
            Ok((name.to_owned(), value.to_owned()))
        };
        let variables = self.env.iter().map(variable).collect::<Result<_>>()?;
        let supplies = crate::replay::Supplies {
            variables,
            headers: self.upstream.header,
            authority_file: self.upstream.ca,
        };
        Ok(crate::replay::Given { command: self.command, url: self.target, supplies })
    }
}
