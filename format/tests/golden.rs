//! The frames of mcpsnoop's golden captures, which `mcpsnoop show` numbers in the same way.

use mcpcap::{Body, Channel, Exit, Frame, Frames, PayloadFlags};
use std::path::Path;

fn golden(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata").join(name)).unwrap()
}

fn frames_of(name: &str) -> Vec<Frame> {
    let frames: Vec<Frame> = Frames::new(golden(name).as_slice()).map(Result::unwrap).collect();
    for (number, frame) in (1..).zip(&frames) {
        assert_eq!(frame.number, number);
    }
    frames
}

#[test]
fn a_stdio_session_has_its_lines_and_events() {
    let frames = frames_of("v1-stdio.mcpcap");
    assert_eq!(frames.len(), 18);
    assert!(frames.iter().all(Frame::is_complete));
    assert_eq!(frames[1].direction(), Some(Channel::Stderr));
    assert_eq!(frames[1].bytes(), b"tides is up\n");
    assert_eq!(frames[17].direction(), None);
    assert!(matches!(&frames[17].body, Body::Exit(Exit::Signal(signal)) if signal.name == "SIGTERM"));

    // This request was recorded in two fragments.
    let request = &frames[8];
    assert_eq!(request.direction(), Some(Channel::ClientToServer));
    assert_eq!(request.bytes().len(), 128);
    assert!(request.bytes().starts_with(br#"{"jsonrpc":"2.0","id":"three","method""#));
    assert_eq!((frames[9].time - request.time).as_millis(), 101);
}

#[test]
fn an_http_session_has_its_bodies_and_server_sent_events() {
    let frames = frames_of("v1-http.mcpcap");
    assert_eq!(frames.len(), 28);
    let Body::Payload(notification) = &frames[16].body else { panic!("frame 17 is traffic") };
    assert!(notification.flags.contains(PayloadFlags::SSE));
    assert!(String::from_utf8_lossy(&notification.bytes).contains("notifications/tools/list_changed"));
}

#[test]
fn a_killed_session_has_no_footer_and_no_damage() {
    assert_eq!(frames_of("v1-killed.mcpcap").len(), 11);
    for (name, has_footer) in [("v1-killed.mcpcap", false), ("v1-stdio.mcpcap", true)] {
        let file = golden(name);
        let mut frames = Frames::new(file.as_slice());
        assert!(frames.all(|item| item.is_ok()));
        assert_eq!(frames.has_footer(), has_footer, "{name}");
    }
}

#[test]
fn a_shared_copy_of_a_damaged_session_shows_what_is_missing() {
    let frames = frames_of("v1-shared.mcpcap");
    assert_eq!(frames.len(), 10);
    assert!(!frames[8].is_complete());
    assert_eq!(frames[8].bytes(), br#"{"jsonrpc":"2.0","id":"three","#);
    assert!(matches!(&frames[9].body, Body::Gap(gap) if gap.frames == 9));
}

#[test]
fn every_record_encodes_to_the_bytes_that_version_1_wrote() {
    for name in ["v1-stdio.mcpcap", "v1-http.mcpcap"] {
        let content = zstd::decode_all(golden(name).as_slice()).unwrap();
        let mut rest = content.as_slice();
        while !rest.is_empty() {
            let (record, following) = mcpcap::Record::decode(rest).unwrap();
            let original = &rest[..rest.len() - following.len()];
            let is_check_or_chunk = matches!(record.body, Body::Unknown(0 | 1));
            if !is_check_or_chunk {
                let mut encoded = Vec::new();
                record.encode(&mut encoded);
                assert_eq!(encoded, original, "{record:?}");
            }
            rest = following;
        }
    }
}
