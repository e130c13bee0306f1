use super::*;
use crate::analysis::check::Findings;
use crate::index::capture::CaptureWriter;
use crate::testing::{self, HANDSHAKE, session, timing};
use crate::view::row::Row;
use mcpcap::{Channel, Payload, PayloadFlags, Record, Stream};
use std::collections::{BTreeMap, BTreeSet};

/// Each call as `name status request-end`.
fn calls(session: &Session) -> Vec<String> {
    let mut calls = Vec::new();
    for (_, call) in session.calls() {
        let request = session.number(call.request);
        let end = call.end.map(|end| session.number(end).to_string()).unwrap_or_default();
        calls.push(format!("{} {} {request}-{end}", session.call_name(call), call.status().name()));
    }
    calls
}

fn outcomes(session: &Session) -> Vec<Outcome> {
    session.calls().map(|(_, call)| call.outcome()).collect()
}

#[test]
fn pairing_is_by_requester_and_typed_id() {
    let session = session(
        r#"> {@"id":1,"method":"a"}
        > {@"id":"1","method":"b"}
        < {@"id":1,"method":"c"}
        > {@"id":9007199254740993,"method":"d"}
        < {@"id":9007199254740992,"result":{}}
        > {@"id":1,"error":{"code":1,"message":""}}
        < {@"id":"1","result":{"isError":true}}
        < {@"id":1,"result":{"text":"\ud83c"}}"#,
    );
    assert_eq!(calls(&session), ["a ok 1-8", "b err 2-7", "c err 3-6", "d pending 4-"]);
}

#[test]
fn a_batch_is_one_frame_whose_members_pair_alone() {
    let session = session(
        r#"> [{@"id":1,"method":"a"},{@"method":"n"},{@"id":2,"method":"b"}]
        < {@"id":2,"result":{}}
        < [{@"id":1,"error":{"code":1,"message":""}}]"#,
    );
    assert_eq!(calls(&session), ["a err 1-3", "b ok 1-2"]);
}

#[test]
fn a_late_result_leaves_its_call_cancelled() {
    let session = session(
        r#"> {@"id":1,"method":"a","params":{"_meta":{"progressToken":7}}}
        < {@"method":"notifications/progress","params":{"progressToken":7,"progress":1}}
        > {@"method":"notifications/cancelled","params":{"requestId":1,"reason":"Request timed out"}}
        < {@"id":1,"result":{}}"#,
    );
    assert_eq!(calls(&session), ["a cancelled 1-3"]);
    let call = CallId::at(0);
    assert!(session.frame_ids().all(|frame| session[frame].call == Some(call)));
    assert!(
        session[call].flags.contains(CallFlags::LATE) && session.is_hung(&session[call], timing(&session))
    );
}

#[test]
fn rounds_are_one_call_and_the_oldest_fitting_one_goes_on() {
    let session = session(
        r#"> {@"id":1,"method":"tools/call","params":{"name":"go","arguments":{"a":1,"b":2},META}}
        > {@"id":2,"method":"tools/call","params":{"name":"go","arguments":{"a":9},META}}
        < {@"id":2,"result":{"resultType":"input_required","requestState":"s"}}
        < {@"id":1,"result":{"resultType":"input_required","requestState":"s","inputRequests":{"k":{}}}}
        +5000
        > {@"id":3,"method":"tools/call","params":{"arguments":{"b":2,"a":1},"name":"go","requestState":"s","inputResponses":{"k":{}},META}}
        < {@"id":3,"result":{"resultType":"complete"}}"#,
    );
    assert_eq!(calls(&session), ["go ok 1-6", "go pending 2-"]);
    assert_eq!(session.rounds(CallId::at(0)).len(), 2);
    assert!(!session.is_hung(&session[CallId::at(1)], timing(&session)), "abandoning a round is legal");
    assert_eq!(session.main_conversation().revision(), Some(crate::protocol::Revision::Jul2026));
}

#[test]
fn a_task_is_one_call_in_both_designs() {
    let session = session(
        r#"> {@"id":1,"method":"tools/call","params":{"name":"old","task":{}}}
        < {@"method":"notifications/tasks/status","params":{"taskId":"t","status":"working"}}
        < {@"id":1,"result":{"task":{"taskId":"t","status":"working"}}}
        > {@"id":2,"method":"tasks/result","params":{"taskId":"t","task":{}}}
        < {@"id":2,"result":{"content":[]}}
        > {@"id":3,"method":"tools/call","params":{"name":"new",META}}
        < {@"id":3,"result":{"resultType":"task","taskId":"u","status":"working"}}
        > {@"id":4,"method":"tasks/get","params":{"taskId":"u",META}}
        < {@"id":4,"result":{"taskId":"u","status":"completed","result":{"isError":true}}}"#,
    );
    assert_eq!(calls(&session), ["old ok 1-5", "new err 6-9"]);
    assert_eq!(session[FrameId::at(1)].call, Some(CallId::at(0)));
}

#[test]
fn a_subscription_is_never_hung() {
    let session =
        session("> {@\"id\":\"l\",\"method\":\"subscriptions/listen\",\"params\":{META}}\n+9000\n! idle");
    let call = &session[CallId::at(0)];
    assert!(!call.is_counted() && !session.is_hung(call, timing(&session)));
}

#[test]
fn only_a_whole_listing_withdraws_a_tool() {
    let pages = r#"> {@"id":1,"method":"tools/list"}
        < {@"id":1,"result":{"tools":[{"name":"a"}],"nextCursor":""}}
        > {@"id":2,"method":"tools/list","params":{"cursor":""}}
        < {@"id":2,"result":{"tools":[{"name":"b"}]}}
        > {@"id":3,"method":"tools/list"}
        < {@"id":3,"result":{"tools":[{"name":"c"}]"#;
    let tools = |ending: &str| {
        let session = session(&[HANDSHAKE, pages, ending].concat());
        session.catalog.items(ItemKind::Tool).map(|item| item.0).collect::<String>()
    };
    assert_eq!(tools(r#","nextCursor":"x"}}"#), "abc");
    assert_eq!(tools("}}"), "c");
}

#[test]
fn sessionless_clients_that_share_an_id_stay_apart() {
    let session = session(
        r#"req 1 POST /mcp
        1> {@"id":1,"method":"a"}
        req 2 POST /mcp
        2> {@"id":1,"method":"b"}
        res 2 200
        2<< {@"id":1,"method":"roots/list"}
        req 3 POST /mcp
        3> {@"id":1,"result":{}}
        2<< {@"id":1,"result":{}}
        res 1 401
        1< denied"#,
    );
    assert_eq!(calls(&session), ["a err 1-6", "b ok 2-5", "roots/list ok 3-4"]);
}

#[test]
fn a_call_that_its_exchange_leaves_unanswered_takes_no_other_answer() {
    let answers = [r#"1<< {@"id":1,"result":{}}"#, r#"1< [{@"id":1,"error":{"code":1,"message":"no"}}]"#];
    for answer in answers {
        let session = session(&format!(
            r#"req 1 POST /mcp
            1> [{{@"id":1,"method":"a"}},{{@"id":2,"method":"b"}}]
            res 1 200
            {answer}
            end 1"#
        ));
        let unanswered = CallId::at(1);
        let mut payloads = session.payloads();
        assert_eq!(session[unanswered].outcome(), Outcome::Err);
        assert_eq!(session.answer(unanswered), None);
        let end = session.rounds(unanswered)[0].response.unwrap();
        assert!(payloads.json(end).unwrap().is_none());
        let failure = summary::of_failure(&mut payloads, unanswered).unwrap();
        assert_eq!(failure.unwrap(), "its HTTP exchange ended without an answer");
    }
}

#[test]
fn a_body_in_place_of_an_answer_is_the_failure_of_its_call() {
    let session = session(
        r#"req 1 POST /mcp
        1> {@"id":1,"method":"a"}
        res 1 200
        1<< session expired
        end 1"#,
    );
    let failure = summary::of_failure(&mut session.payloads(), CallId::at(0)).unwrap();
    assert_eq!(failure.unwrap(), "session expired");
}

#[test]
fn a_resumed_stream_may_answer_and_repeats_count_once() {
    let session = session(
        r#"req 1 POST /mcp mcp-session-id=s
        1> {@"id":1,"method":"a"}
        res 1 200
        1<< {@"id":5,"method":"ping"}¶id: e1
        end 1
        req 2 GET /mcp mcp-session-id=s last-event-id=e0
        res 2 200
        2<< {@"id":5,"method":"ping"}¶id: e1
        2<< {@"id":1,"result":{}}¶id: e2"#,
    );
    assert_eq!(calls(&session), ["a ok 1-4", "ping pending 2-"]);
}

#[test]
fn a_disconnect_cancels_only_a_modern_call() {
    let session = session(
        r#"req 1 POST /mcp
        1> {@"id":1,"method":"old"}
        drop 1
        req 2 POST /mcp
        2> {@"id":1,"method":"new","params":{META}}
        drop 2"#,
    );
    assert_eq!(calls(&session), ["old pending 1-", "new cancelled 3-4"]);
}

fn has_failed_frame(session: &Session) -> bool {
    let mut messages = session.frame_ids().flat_map(|frame| session.messages(frame));
    messages.any(|message| message.failed || session.status(&message) == Some(Status::Err))
}

#[test]
fn a_refused_probe_is_no_failure() {
    let probe = r#"{@"id":1,"method":"server/discover","params":{META}}"#;
    let error = r#"{@"id":1,"error":{"code":-32601,"message":"no"}}"#;
    let over_http = |status, body| format!("req 1 POST /mcp\n1> {probe}\nres 1 {status}\n1< {body}");

    for script in [format!("> {probe}\n< {error}"), over_http(400, error), over_http(405, "no")] {
        let session = session(&script);
        assert_eq!(outcomes(&session), [Outcome::Declined], "{script}");
        assert!(!has_failed_frame(&session), "{script}");
    }
    for status in [401, 429, 502] {
        assert_eq!(outcomes(&session(&over_http(status, "no"))), [Outcome::Err]);
    }
}

#[test]
fn a_get_may_be_refused_only_before_there_is_a_session() {
    assert!(!has_failed_frame(&session("req 1 GET /mcp\nres 1 400\n1< no")));
    assert!(has_failed_frame(&session("req 1 GET /mcp mcp-session-id=s\nres 1 400\n1< no")));
}

#[test]
fn sampling_that_the_user_refuses_is_no_failure() {
    let outcome = |error: &str| {
        let request = r#"< {@"id":1,"method":"sampling/createMessage"}"#;
        outcomes(&session(&format!("{request}\n> {{@\"id\":1,\"error\":{{{error}}}}}")))[0]
    };
    assert_eq!(outcome(r#""code":-1,"message":"no""#), Outcome::Declined);
    assert_eq!(outcome(r#""code":-32000,"message":"The User has denied this""#), Outcome::Declined);
    assert_eq!(outcome(r#""code":-32603,"message":"AccessDenied: User a may not""#), Outcome::Err);
}

#[test]
fn a_batch_gives_each_call_its_own_members() {
    let session = session(
        r#"> [{@"id":1,"method":"a"},{@"id":2,"method":"b","params":{"n":2,"_meta":{"progressToken":7}}}]
        < [{@"id":1,"result":{}},{@"method":"notifications/progress","params":{"progressToken":7,"progress":1}},{@"id":2,"error":{"code":5,"message":"no"}}]"#,
    );
    let second = CallId::at(1);
    let mut payloads = session.payloads();
    assert_eq!(payloads.params(second).unwrap().unwrap().json().get("n").unwrap().text(), "2");
    assert_eq!(payloads.with_reply(second, |reply| reply.member().0).unwrap(), Some("error"));
    assert_eq!(summary::of_failure(&mut payloads, second).unwrap().unwrap(), "5 no");
    for frame in session.frame_ids() {
        assert_eq!(session.lead_message(frame).call, Some(second), "the failure stands for the batch");
    }
}

#[test]
fn members_of_many_batches_can_be_read_in_turns() {
    let request = |id: usize| format!(r#"{{@"id":{id},"method":"a","params":[{id}]}}"#);
    let batch = |first: usize| format!("> [{},{}]\n", request(first), request(first + 1));
    let session = session(&(0..40).step_by(2).map(batch).collect::<String>());
    for id in (0..40).step_by(2).chain((1..40).step_by(2).rev()) {
        let params = session.payloads().params(CallId::at(id)).unwrap().unwrap();
        assert_eq!(params.json().text(), format!("[{id}]"));
    }
}

#[test]
fn a_task_status_in_a_batch_joins_its_call_later() {
    let session = session(
        r#"> {@"id":1,"method":"tools/call","params":{"name":"slow","task":{}}}
        < [{@"method":"other"},{@"method":"notifications/tasks/status","params":{"taskId":"t","status":"working"}},{@"id":1,"result":{"task":{"taskId":"t","status":"working"}}}]"#,
    );
    let calls: Vec<_> = session.messages(FrameId::at(1)).map(|message| message.call).collect();
    assert_eq!(calls, [None, Some(CallId::at(0)), Some(CallId::at(0))]);
}

#[test]
fn a_repeated_batch_keeps_its_members() {
    let session = session(
        r#"req 1 GET /mcp mcp-session-id=s
        res 1 200
        1<< [{@"id":1,"method":"ping"},{@"id":2,"method":"roots/list"}]¶id: e1
        req 2 GET /mcp mcp-session-id=s last-event-id=e0
        res 2 200
        2<< [{@"id":1,"method":"ping"},{@"id":2,"method":"roots/list"}]¶id: e1"#,
    );
    assert_eq!(calls(&session), ["ping pending 1-", "roots/list pending 1-"]);
    let repeated: Vec<_> = session.messages(FrameId::at(1)).map(|message| message.call).collect();
    assert_eq!(repeated, [Some(CallId::at(0)), Some(CallId::at(1))]);
}

#[test]
fn a_frame_without_a_call_is_in_the_conversation_of_its_time() {
    let session = session(
        r#"! starting
        > {@"id":1,"method":"initialize","params":{"clientInfo":{"name":"first"}}}
        > {@"method":"notifications/initialized"}
        > {@"id":2,"method":"initialize","params":{"clientInfo":{"name":"second"}}}
        ! working"#,
    );
    let client_of = |frame| session[session.conversation_of(frame)].client.name.as_deref().unwrap();
    let clients: Vec<_> = session.frame_ids().map(client_of).collect();
    assert_eq!(clients, ["first", "first", "first", "second", "second"]);
}

#[test]
fn each_way_to_end_has_its_outcome() {
    let session = session(
        r#"> {@"id":1,"method":"a"}
        < {@"id":1,"result":{}}
        > {@"id":2,"method":"a"}
        < {@"id":2,"result":{"isError":true}}
        > {@"id":3,"method":"a"}
        > {@"method":"notifications/cancelled","params":{"requestId":3,"reason":"the user left"}}
        > {@"id":4,"method":"a"}
        > {@"method":"notifications/cancelled","params":{"requestId":4,"reason":"Request timed out"}}
        > {@"id":5,"method":"a"}
        > {@"id":6,"method":"a","params":{"task":{}}}
        < {@"id":6,"result":{"task":{"taskId":"t","status":"working"}}}"#,
    );
    let expected = [
        Outcome::Ok,
        Outcome::Err,
        Outcome::Cancelled,
        Outcome::TimedOut,
        Outcome::Pending,
        Outcome::InProgress,
    ];
    assert_eq!(outcomes(&session), expected);
}

/// What is shown of a frame, apart from its links to others.
#[derive(Debug, PartialEq)]
struct Shown {
    time: String,
    id: String,
    kind: Kind,
    bytes: Vec<u8>,
}

fn shown_by_number(session: &Session) -> BTreeMap<u64, Shown> {
    let mut payloads = session.payloads();
    let mut shown = BTreeMap::new();
    for frame in session.frame_ids() {
        let row = Row { session, frame, timing: timing(session) };
        let bytes = match session.event(frame) {
            Some(event) => format!("{event:?}").into_bytes(),
            None => payloads.bytes(frame).unwrap().into_owned(),
        };
        shown.insert(
            session.number(frame),
            Shown { time: row.time(), id: row.id(), kind: session[frame].kind, bytes },
        );
    }
    shown
}

fn broken_rules(session: &Session) -> BTreeSet<&'static str> {
    let findings = Findings::of(session, timing(session)).unwrap();
    findings.findings.iter().map(|finding| finding.rule).collect()
}

#[test]
fn a_flipped_byte_anywhere_never_shows_a_wrong_frame_as_sound() {
    /// Damage to the file's header makes it no capture.
    const HEADER_LEN: usize = 18;
    let capture = testing::golden("v1-stdio.mcpcap");
    let whole = Session::load(testing::file(&capture)).unwrap();
    let sound = shown_by_number(&whole);
    let mut allowed_rules = broken_rules(&whole);
    allowed_rules.insert("capture-damaged");

    for at in 0..capture.len() {
        let mut flipped = capture.clone();
        flipped[at] ^= 1 << (at % 8) | (at / 8) as u8;
        let Ok(session) = Session::load(testing::file(&flipped)) else {
            assert!(at < HEADER_LEN, "byte {at} costs the whole capture");
            continue;
        };
        let kept = shown_by_number(&session);
        for (frame, (number, shown)) in session.frame_ids().zip(&kept) {
            if session[frame].flags.contains(FrameFlags::CUT) {
                assert!(sound[number].bytes.starts_with(&shown.bytes), "byte {at}, frame {number}");
            } else {
                assert_eq!(sound[number], *shown, "byte {at}, frame {number}");
            }
        }
        assert_eq!(broken_rules(&session).difference(&allowed_rules).next(), None, "byte {at}");
        assert!(kept.len() == sound.len() || !session.losses.is_empty(), "byte {at}");
    }
}

#[test]
fn damage_between_fragments_cuts_their_frame() {
    let stream = Stream::stdio(Channel::ServerToClient);
    let mut writer = CaptureWriter::new(Vec::new()).unwrap();
    writer.write(&Record::unnumbered(0, Body::Start(Start::default().into()))).unwrap();
    let mut chunk_ends = Vec::new();
    for piece in ["start ", "middle ", "end\n"] {
        let mut payload = Payload::new(stream, piece.as_bytes());
        payload.flags.set(PayloadFlags::MORE, !piece.ends_with('\n'));
        let mut record = Record::unnumbered(1, Body::Payload(payload));
        record.numbered = chunk_ends.is_empty();
        writer.write(&record).unwrap();
        writer.close_chunk().unwrap();
        chunk_ends.push(writer.output().len());
    }
    writer.finish().unwrap();
    let mut capture = std::mem::take(writer.output());
    capture[chunk_ends[0]..chunk_ends[1]].fill(0xff);

    let session = Session::load(testing::file(&capture)).unwrap();
    let frame = FrameId::at(0);
    assert!(session[frame].flags.contains(FrameFlags::CUT));
    assert_eq!(*session.payloads().bytes(frame).unwrap(), *b"start ");
    assert!(session.losses[0].to_string().ends_with("the end of a frame is lost"));
    assert_eq!(broken_rules(&session), BTreeSet::from(["capture-damaged"]));
}
