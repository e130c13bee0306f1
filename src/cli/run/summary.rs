//! What `run` says when the client has ended.

use crate::app::Analysis;
use crate::app::run::{HostLog, IdleServer, Log, Obstacle, RecordedServer, Report};
use crate::text::{self, units};
use indexmap::IndexSet;

pub fn lines(report: &Report) -> Vec<String> {
    if let Some(reason) = report.why_not_started() {
        return vec![reason.to_owned()];
    }
    let mut lines = Vec::new();
    for server in &report.sessions {
        lines.push(of_session(server));
        if let Some(origin) = &server.moved_to {
            let host = origin.authority();
            lines
                .push(format!("{} redirects to {host}; to record that too, add --host {host}", server.label));
        }
    }
    for server in &report.idle {
        lines.push(of_idle(server, &report.log));
    }
    for host in &report.idle_hosts {
        lines.push(format!("{host}: no connection was seen"));
    }
    for ((name, port), host) in &report.log.hosts {
        for remark in remarks_on(host) {
            lines.push(format!("{name}:{port}: {remark}"));
        }
    }
    let has_missed_some = !report.idle.is_empty() || !report.idle_hosts.is_empty();
    if has_missed_some {
        lines.extend(of_proxy(&report.log, report.sessions.is_empty()));
    }
    for unwrapped in &report.unwrapped {
        let names = text::some_of(&unwrapped.names, 20);
        lines.push(format!("on stdio, so not recorded: {names}; to record, run `{}`", unwrapped.command));
    }
    lines
}

fn of_session(server: &RecordedServer) -> String {
    let label = &server.label;
    let Some(analysis) = &server.analysis else {
        return format!("{label}: was used, but recording it failed");
    };
    let (counts, command) = counts(analysis);
    if !server.is_kept {
        return format!("{label}: {counts}");
    }
    format!("{label}: {counts}; see `mcpsnoop {command} {}`", analysis.session.command_name())
}

/// And the command that shows more.
fn counts(analysis: &Analysis) -> (String, &'static str) {
    let session = &analysis.session;
    let calls = units::count(session.calls().filter(|(_, call)| call.is_counted()).count(), "call");
    let Some(Ok(findings)) = analysis.quick_findings() else {
        return (format!("{calls}, not checked yet"), "check");
    };
    let findings = &findings.findings;
    if findings.is_empty() {
        return (format!("{calls}, no findings"), "open");
    }
    let rules: IndexSet<_> = findings.iter().map(|finding| finding.rule).collect();
    (format!("{calls}, {} ({})", units::count(findings.len(), "finding"), text::some_of(rules, 2)), "check")
}

fn of_idle(server: &IdleServer, log: &Log) -> String {
    let origin = &server.origin;
    let host = log.hosts.get(&(origin.host.clone(), origin.port));
    if host.is_some_and(|host| host.obstacle.is_some()) {
        return format!("{}: not recorded; see {}:{} below", server.name, origin.host, origin.port);
    }
    format!("{}: no request was seen", server.name)
}

fn remarks_on(host: &HostLog) -> Vec<String> {
    let mut remarks = Vec::from_iter(host.obstacle.as_ref().map(of_obstacle));
    if host.web_sockets > 0 {
        remarks.push(format!("{} passed unrecorded", units::count(host.web_sockets, "WebSocket")));
    }
    if host.unrecorded > 0 {
        let requests = units::count(host.unrecorded, "request");
        remarks.push(format!("{requests} passed unrecorded, being neither MCP nor a sign-in"));
    }
    remarks
}

fn of_obstacle(obstacle: &Obstacle) -> String {
    const TRUST: &str = "It must trust the file that NODE_EXTRA_CA_CERTS or SSL_CERT_FILE names, and pin no \
                         certificate. If it cannot, use `mcpsnoop http`";
    match obstacle {
        Obstacle::Refused(how) => format!("the client refused mcpsnoop's certificate ({how}). {TRUST}"),
        Obstacle::HungUp => {
            format!("the client hung up on seeing mcpsnoop's certificate, so it probably refused it. {TRUST}")
        }
        Obstacle::Upstream(why) => format!(
            "passed unrecorded, since TLS with the server failed ({why}). Check that the port speaks TLS; if \
             its certificate is from a private authority, name that with --ca"
        ),
        Obstacle::WantsClientCertificate => {
            "passed unrecorded, since the server asks for a certificate that only the client has".to_owned()
        }
        Obstacle::ConnectedEarly => "a connection passed unrecorded, since no metadata had named this host \
                                     yet. To record all of the sign-in, name it with --host"
            .to_owned(),
        Obstacle::OtherProtocol => "a connection that is not HTTP passed unrecorded".to_owned(),
    }
}

/// Why servers may have been missed, if the way that the client used the proxy shows it.
fn of_proxy(log: &Log, has_no_session: bool) -> Option<String> {
    if log.admitted == 0 && log.turned_away > 0 {
        return Some(
            "the client came to the proxy without the password in HTTPS_PROXY, and was turned away".into(),
        );
    }
    if log.admitted == 0 {
        let why = "the client never used the proxy. Either it made no request, or it ignores HTTPS_PROXY (as \
                   Node does before 22.21, or with an Agent of its own), or it only handed over to a program \
                   that was already running. `mcpsnoop http` needs no proxy support";
        return Some(why.to_owned());
    }
    if !has_no_session || !log.hosts.is_empty() {
        return None;
    }
    let hosts = text::some_of(log.unread.iter().map(|origin| format!("{}:{}", origin.host, origin.port)), 5);
    Some(format!(
        "the client used the proxy only for {hosts}. If the server is among those, name it with --host; \
         otherwise the client's MCP library ignores HTTPS_PROXY"
    ))
}
