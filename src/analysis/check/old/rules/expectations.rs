use super::prelude::*;

pub const RULES: &[Rule] = &[
    Rule {
        name: "max-duration",
        signal: Signal::Error,
        about: "A call took longer than `--max-duration`.",
        fix: "Make the call faster, or raise the limit.",
        check: Check::Session(|evidence, sink| {
            let (session, limit) =
                (evidence.session, evidence.expectations.max_duration.unwrap_or(std::time::Duration::MAX));
            // The opening request also waits for the server to start.
            for (_, call) in
                session.calls().filter(|(_, call)| call.is_counted() && !call.method.is_opening())
            {
                let took = session.duration(call, evidence.timing);
                if took > limit {
                    sink.add(call.from.other(), (call.method, call.tool), [call.request], || {
                        format!(
                            "{} took {}, over the limit of {}.",
                            evidence.name(call),
                            units::duration(took),
                            units::duration(limit)
                        )
                    });
                }
            }
            Ok(())
        }),
    },
    Rule {
        name: "expect-tool",
        signal: Signal::Error,
        about: "A tool named by `--expect-tool` was never called.",
        fix: "`mcpsnoop stats` says why each tool went unused.",
        check: Check::Session(|evidence, sink| {
            for name in
                evidence.expectations.called.iter().filter(|name| calls_to(evidence, name).next().is_none())
            {
                let listed = if evidence.listings.contains_key(name) {
                    "it was listed"
                } else {
                    "it was not listed either"
                };
                sink.add(Side::Client, name, [], || format!("{name} was never called; {listed}."));
            }
            Ok(())
        }),
    },
    Rule {
        name: "forbid-tool",
        signal: Signal::Error,
        about: "A tool named by `--forbid-tool` was called.",
        fix: "Find what led to the call, or stop offering the tool.",
        check: Check::Session(|evidence, sink| {
            for name in &evidence.expectations.not_called {
                calls_to(evidence, name).for_each(|request| {
                    _ = sink.add(Side::Client, name, [request], || format!("{name} was called."))
                });
            }
            Ok(())
        }),
    },
];

fn calls_to(evidence: &Evidence<'_>, name: &str) -> impl Iterator<Item = FrameId> {
    let tool = evidence.session.symbols.find(name);
    evidence
        .session
        .calls()
        .filter(move |(_, call)| tool.is_some() && call.tool == tool)
        .map(|(_, call)| call.request)
}
