//! Running a client behind a proxy, to record its remote servers.

mod servers;

pub use crate::record::forward::{HostLog, Log, Obstacle};
pub use crate::traffic::{HostPattern, Origin};
pub use servers::Unwrapped;

use super::record::{Destination, Options};
use super::{Analysis, Workspace};
use crate::record::forward::{Proxy, Recorded};
use crate::record::shim;
use crate::session::Session;
use crate::source::CaptureFile;
use crate::text;
use crate::traffic::Sorter;
use crate::transport::guard::is_loopback;
use anyhow::{Context, Result};
use mcpcap::Exit;
use servers::Servers;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;

pub struct Request {
    /// The client's program and its arguments.
    pub command: Vec<OsString>,
    /// Hosts to record, besides those in the configs.
    pub hosts: Vec<HostPattern>,
    /// The only config to read.
    pub config: Option<PathBuf>,
    /// A PEM file of further certificates to trust.
    pub authority_file: Option<PathBuf>,
}

/// What came of a run.
pub struct Report {
    exit: Exit,
    pub sessions: Vec<RecordedServer>,
    /// The configured servers to which no request was seen.
    pub idle: Vec<IdleServer>,
    /// The hosts of `--host` to which the client never connected.
    pub idle_hosts: Vec<HostPattern>,
    pub unwrapped: Vec<Unwrapped>,
    pub log: Log,
}

pub struct RecordedServer {
    pub label: String,
    /// `None` if its capture cannot be read back.
    pub analysis: Option<Analysis>,
    /// False if nothing was kept on disk.
    pub is_kept: bool,
    /// The host to which it redirected the client, if that was not recorded.
    pub moved_to: Option<Origin>,
}

pub struct IdleServer {
    pub name: String,
    pub origin: Origin,
}

impl Report {
    pub fn why_not_started(&self) -> Option<&str> {
        if let Exit::NotStarted { reason, .. } = &self.exit { Some(reason) } else { None }
    }

    /// Ends this process the way that the client ended.
    pub fn exit(&self) -> ! {
        shim::exit_like(&self.exit)
    }
}

/// Returns when the client has ended.
pub fn run(workspace: &Workspace, request: Request, options: Options) -> Result<Report> {
    let (program, arguments) = request.command.split_first().context("name the client after --")?;
    let words: Vec<_> = request.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let servers = Servers::find(workspace, request.config.as_deref(), &words)?;

    let mut sorter = Sorter::default();
    for remote in &servers.remote {
        let id = sorter.add_server(Some(remote.name.clone()), remote.address.clone());
        sorter[id].configured_headers.clone_from(&remote.header_names);
    }
    for host in &request.hosts {
        sorter.add_host(host.clone());
    }
    let expected: Vec<_> = servers.remote.iter().filter(|remote| remote.is_expected).collect();
    let watches_loopback = expected.iter().any(|remote| is_loopback(&remote.address.origin.host))
        || request.hosts.iter().any(|pattern| is_loopback(&pattern.host));
    let recording = options.into_recording(workspace);
    let proxy = Proxy::start(sorter, watches_loopback, recording, request.authority_file.as_deref())?;

    let mut names: Vec<_> = expected.iter().map(|remote| remote.name.clone()).collect();
    names.extend(request.hosts.iter().map(ToString::to_string));
    if names.is_empty() {
        workspace.note("found no remote server in the client's configs; name one with --host or --config");
    } else {
        workspace.note(format_args!("recording {}; to watch, run `mcpsnoop`", text::some_of(names, 8)));
    }
    let outcome = proxy.run(program, arguments)?;

    let mut idle = Vec::new();
    for remote in expected {
        if !outcome.sessions.iter().any(|session| session.address == remote.address) {
            idle.push(IdleServer { name: remote.name.clone(), origin: remote.address.origin.clone() });
        }
    }
    let mut idle_hosts = request.hosts;
    idle_hosts.retain(|pattern| !outcome.log.hosts.keys().any(|(host, port)| pattern.matches(host, *port)));
    let sessions = outcome.sessions.into_iter().map(|recorded| read_back(workspace, recorded)).collect();
    Ok(Report {
        exit: outcome.exit,
        sessions,
        idle,
        idle_hosts,
        unwrapped: servers.unwrapped,
        log: outcome.log,
    })
}

fn read_back(workspace: &Workspace, recorded: Recorded) -> RecordedServer {
    let session = recorded.file.and_then(|file| load(workspace, file, &recorded.destination));
    RecordedServer {
        label: recorded.label,
        analysis: session.map(|session| workspace.analysis_of(session.into())),
        is_kept: !matches!(recorded.destination, Destination::Nowhere),
        moved_to: recorded.moved_to,
    }
}

fn load(workspace: &Workspace, file: File, destination: &Destination) -> Option<Session> {
    let mut session = Session::load(CaptureFile::finished(file)).ok()?;
    if let Destination::File(path) = destination {
        session.given_name = Some(shell_words::quote(&path.to_string_lossy()).into_owned());
    } else if let Some(home) = workspace.given_home() {
        session.given_name = Some(shell_words::join([&session.start.id, "--home", &*home.to_string_lossy()]));
    }
    Some(session)
}
