use super::prelude::*;

pub const RULES: &[Rule] = &[
    Rule {
        name: "server-unreachable",
        signal: Signal::Error,
        about: "The proxy got no answer from the server.",
        fix: "See whether the server runs, or has crashed, and check the host, port and scheme of `--target`; a private certificate needs `--ca`.",
        check: Check::Exchange(|heads, sink| {
            heads.response.filter(|response| response.from_proxy && response.status == 502)?;
            refusal(heads, sink, Side::Server, "mcpsnoop could not get an answer from the server")
        }),
    },
    Rule {
        name: "http-401",
        signal: Signal::Error,
        about: "The server asks for credentials, and no later request succeeds.",
        fix: "Sign in, or pass a token with `--header`. An SDK client behind the proxy needs `--rewrite-resource` to sign in.",
        check: Check::Exchange(|heads, sink| {
            failed_with(heads, sink, 401)?;
            let sent = if heads.sent("authorization").is_some() {
                "The credentials were refused, so they may be expired or meant for another resource"
            } else if !heads.has_all_headers() {
                "Its credentials were missing or refused"
            } else {
                "It had no Authorization header"
            };
            let challenge = heads.received("www-authenticate").map_or(
                "gave no WWW-Authenticate header, so a client cannot find where to sign in".to_owned(),
                |challenge| format!("asks for {}", quoted(challenge)),
            );
            refusal(heads, sink, Side::Client, &format!("{sent}; the server {challenge}"))
        }),
    },
    Rule {
        name: "http-403",
        signal: Signal::Error,
        about: "A request is forbidden: for its scope, or for its Host or Origin.",
        fix: "Get a token with the scope that is needed, or allow the Host and Origin on the server, or with `--allow-host` and `--allow-origin` on the proxy.",
        check: Check::Exchange(|heads, sink| {
            failed_with(heads, sink, 403)?;
            let why = match (heads.received("www-authenticate"), heads.sent("origin")) {
                _ if heads.response?.from_proxy => {
                    "mcpsnoop's own guard against DNS rebinding refused it".to_owned()
                }
                (Some(challenge), _) => format!("The token lacks a scope or a right: {}", quoted(challenge)),
                (None, Some(origin)) => format!("The server may not allow the Origin {}", quoted(origin)),
                (None, None) => "The server may not allow this Host, or these credentials".to_owned(),
            };
            refusal(heads, sink, Side::Client, &why)
        }),
    },
    Rule {
        name: "http-404",
        signal: Signal::Error,
        about: "The endpoint or the session is not found.",
        fix: "Check the URL's path, such as /mcp or /sse. If the session is gone, the client must send `initialize` again.",
        check: Check::Exchange(|heads, sink| {
            // On 2026-07-28 this is also how a method is not found.
            heads.answer().filter(|&answer| {
                heads.evidence.session[answer].kind != Kind::Response || heads.sent("mcp-method").is_none()
            })?;
            failed_with(heads, sink, 404)?;
            let why = if heads.exchange.in_session {
                "The server does not know the session, as after a restart or behind a load balancer"
            } else {
                "The server has no MCP endpoint at this path"
            };
            refusal(heads, sink, Side::Client, why)
        }),
    },
    Rule {
        name: "http-421",
        signal: Signal::Error,
        about: "The server does not accept the request's Host.",
        fix: "Add the host name to the server's allowed hosts; in the Python SDK, `TransportSecuritySettings`.",
        check: Check::Exchange(|heads, sink| {
            failed_with(heads, sink, 421)?;
            let target = heads.evidence.session.start.target.as_deref().unwrap_or("the target");
            refusal(
                heads,
                sink,
                Side::Server,
                &format!("The server's guard against DNS rebinding does not know the host of {target}"),
            )
        }),
    },
    Rule {
        name: "http-failure",
        signal: Signal::Error,
        about: "Any other HTTP failure without a JSON-RPC answer to a call.",
        fix: "Read the body and the server's own log; a gateway in between may be the one that answers.",
        check: Check::Exchange(|heads, sink| {
            let (session, answer) = (heads.evidence.session, heads.answer()?);
            let status = heads.exchange.status?;
            let has_own_session = heads.sent("mcp-session-id").is_some()
                && session[heads.exchange.conversation].opening.is_some();
            let is_forgotten = status == 400 && has_own_session && {
                let words = heads.evidence.summary(answer).to_lowercase();
                words.contains("not initialized") || words.contains("session id")
            };
            let answers_call = session[answer].kind == Kind::Response && session[answer].call.is_some();
            (is_forgotten || !answers_call).then_some(())?;
            failed_with(heads, sink, status)?;
            let (side, why) = match status {
                _ if is_forgotten => (
                    Side::Server,
                    "The server has forgotten the session that it gave, as when it makes a new transport for each request",
                ),
                500.. => (Side::Server, "The failure is the server's, or a gateway's"),
                _ => (Side::Client, "The server did not take the request"),
            };
            refusal(heads, sink, side, why)
        }),
    },
    Rule {
        name: "error-status",
        signal: Signal::Warn,
        about: "An error has the wrong HTTP status: -32020 to -32022 need 400, and -32601 needs 404 (2026-07-28).",
        fix: "Give these errors their HTTP status, by which clients and gateways know them.",
        check: Check::Message(|seen, sink| {
            let code: i64 = seen.error.filter(|_| seen.is_modern())?.get("code")?.text().parse().ok()?;
            let due = match code {
                -32022..=-32020 => 400,
                -32601 => 404,
                _ => return None,
            };
            let status =
                seen.evidence.session.exchange_of(seen.frame)?.status.filter(|status| *status != due)?;
            sink.add(Side::Server, code, [seen.frame], || {
                format!("The error {code} for {} came with HTTP {status} in place of {due}.", seen.name())
            })
        }),
    },
];

/// Gives `None` for a refusal that the client got past, as by signing in or by falling back.
fn failed_with(heads: &Heads<'_>, sink: &mut Sink, status: u16) -> Option<()> {
    let (session, exchange) = (heads.evidence.session, heads.exchange);
    (exchange.status == Some(status) && exchange.has_failed() && !sink.is_explained(heads.frames[0]))
        .then_some(())?;
    let method = heads.body.and_then(|body| session[body.0].method);
    let is_optional =
        !exchange.to_endpoint || exchange.method != Some(Symbol::POST) || method == Some(Symbol::CANCELLED);
    let is_negotiation = matches!(status, 401 | 403)
        || status == 404 && exchange.in_session
        || method.is_some_and(Symbol::is_opening);
    let last_success = heads.evidence.last_success;
    if is_negotiation && last_success > Some(heads.frames[0]) || is_optional && last_success.is_some() {
        heads.frames.iter().for_each(|&frame| sink.excuse(frame));
        return None;
    }
    Some(())
}

fn refusal(heads: &Heads<'_>, sink: &mut Sink, side: Side, why: &str) -> Option<()> {
    let status = heads.exchange.status?;
    sink.explain(side, status, heads.all_frames(), || {
        let body = heads.answer().and_then(|answer| heads.evidence.bytes(answer).ok()).unwrap_or_default();
        let words =
            text::of_bytes(&body[..body.len().min(400)]).split_whitespace().collect::<Vec<_>>().join(" ");
        let said = if words.is_empty() { words } else { format!(": {}", quoted(&words)) };
        format!("{} got {status}{said}. {why}.", heads.name())
    })
}
