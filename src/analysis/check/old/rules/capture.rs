use super::prelude::*;
use crate::session::State;
use crate::session::ending;

pub const RULES: &[Rule] = &[
    Rule {
        name: "capture-gap",
        signal: Signal::Incomplete,
        about: "Traffic passed that the capture does not hold. Rules that need the whole session stay silent.",
        fix: "Record again, onto a disk that has room and keeps up.",
        check: Check::Session(|evidence, sink| {
            for (frame, gap) in
                evidence.session.events().filter(|(_, event)| matches!(event, mcpcap::Body::Gap(_)))
            {
                sink.add(Fault::Capture, (), [frame], || format!("{}.", ending::of_event(gap)));
            }
            Ok(())
        }),
    },
    Rule {
        name: "capture-damaged",
        signal: Signal::Incomplete,
        about: "The file is damaged or cut off. A missing footer alone is normal.",
        fix: "Copy the file again; `mcpsnoop share` writes a sound copy of what survives.",
        check: Check::Session(|evidence, sink| {
            ending::damage(evidence.session).for_each(|damage| {
                _ = sink.add(Fault::Capture, (), [], || format!("{}.", damage.replacen("the", "The", 1)))
            });
            Ok(())
        }),
    },
    Rule {
        name: "message-cut",
        signal: Signal::Incomplete,
        about: "Only the start of a message was recorded.",
        fix: "Nothing on the wire was affected; a capture holds 128 MiB of a message.",
        check: Check::Session(|evidence, sink| {
            for &frame in &evidence.session.cut_frames {
                sink.add(Fault::Capture, (), [frame], || {
                    format!(
                        "Only the start of a message of {} was recorded.",
                        units::size(evidence.session.size(frame))
                    )
                });
            }
            Ok(())
        }),
    },
    Rule {
        name: "no-traffic",
        signal: Signal::Incomplete,
        about: "The session is over, and no client ever sent anything.",
        fix: "Point the client at the shim's command or the proxy's URL, and restart it.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            let has_traffic = session.frame_ids().any(|frame| {
                session[frame].from.is_some() && !matches!(session[frame].kind, Kind::Stderr | Kind::Event)
            });
            let is_all =
                session.state == State::Closed && !session.start.traits.contains(mcpcap::Traits::FILTERED);
            if is_all && !has_traffic && sink.is_empty() {
                sink.add(Fault::Capture, (), [], || {
                    "No client sent anything, so there is nothing to check.".to_owned()
                });
            }
            Ok(())
        }),
    },
];
