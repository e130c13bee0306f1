//! Fields from a later release cannot be redacted, so they never reach a redacted copy.

use crate::support::{Home, PING, every_byte};
use mcpcap::{Body, Channel, Payload, PayloadFlags, Record, Start, Stream, Writer};

const SECRET: &str = "tide-table-password";
const FUTURE_KIND: u64 = 99;

/// `record` with `SECRET` as one more field, as a later release might write it.
fn with_secret_field(record: &Record<'_>) -> Record<'static> {
    const SHORT_STRING: u8 = 0xa0;
    let mut bytes = Vec::new();
    record.encode(&mut bytes);
    // A record has at most 15 fields here, so its first byte holds their number.
    if bytes[0] & 0x0f < 15 {
        bytes[0] += 1;
    } else {
        const ARRAY_OF_16: [u8; 3] = [0xdc, 0, 16];
        bytes.splice(..1, ARRAY_OF_16);
    }
    bytes.push(SHORT_STRING | SECRET.len() as u8);
    bytes.extend(SECRET.as_bytes());
    let (record, _) = Record::decode(&bytes).unwrap();
    assert_eq!(record.unknown_fields.iter().count(), 1);
    record.into_owned()
}

fn payload(text: &str, flags: PayloadFlags) -> Body<'_> {
    let mut payload = Payload::new(Stream::stdio(Channel::ClientToServer), text.as_bytes());
    payload.flags = flags;
    // With this, every known field is written, and the next one is unknown.
    payload.original_size = Some(text.len() as u64);
    Body::Payload(payload)
}

#[test]
fn share_drops_unknown_fields_and_keeps_the_frames() {
    let (head, tail) = PING.split_at(10);
    let records = [
        Record::unnumbered(0, Body::Start(Box::<Start>::default())),
        Record::frame(1, payload(PING, PayloadFlags::empty())),
        Record::frame(2, payload(head, PayloadFlags::MORE)),
        Record::unnumbered(3, payload(tail, PayloadFlags::empty())),
        Record::frame(4, Body::Unknown(FUTURE_KIND)),
        Record::unnumbered(5, Body::Unknown(FUTURE_KIND)),
        Record::unnumbered(6, Body::Comment("a note".into())),
    ];
    let mut writer = Writer::new(Vec::new()).unwrap();
    for record in &records {
        writer.write(&with_secret_field(record)).unwrap();
    }
    writer.finish().unwrap();
    let original = writer.into_inner();
    let has_secret = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(SECRET);
    assert!(has_secret(&zstd::decode_all(original.as_slice()).unwrap()));

    let home = Home::new();
    home.write("later.mcpcap", original);
    home.run("share later.mcpcap -o copy.mcpcap").exits(0);
    assert!(!has_secret(&every_byte(&home.read("copy.mcpcap"))));
    assert_eq!(home.frames("copy.mcpcap").len(), 3);
}
