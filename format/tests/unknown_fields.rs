//! What a later release adds to the format survives being read and written by this one.

use mcpcap::{Body, Error, Record, Writer};
use serde::Serialize;

const PAYLOAD: u64 = 3;
const COMMENT: u64 = 12;
const FUTURE_KIND: u64 = 99;

fn pack(value: impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(&value).unwrap()
}

fn decode(bytes: &[u8]) -> Record<'_> {
    let (record, rest) = Record::decode(bytes).unwrap();
    assert_eq!(rest, b"");
    record
}

fn encode(record: &Record<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    record.encode(&mut bytes);
    bytes
}

/// A whole payload with one more field. It is put together by hand, since serde writes no `bin`.
fn payload_with_an_extra_field() -> Vec<u8> {
    const ARRAY_OF_TEN: u8 = 0x9a;
    const NIL: u8 = 0xc0;
    const BIN: u8 = 0xc4;
    let mut bytes = vec![ARRAY_OF_TEN, PAYLOAD as u8, 5, 1, 0, 0, 0];
    bytes.extend([BIN, 2, b'h', b'i', NIL, BIN, 0]);
    bytes.extend(pack("extra"));
    bytes
}

#[test]
fn an_unknown_kind_keeps_its_fields() {
    let bytes = pack((FUTURE_KIND, 8, 1, [[1, 2], [3, 4]], "text"));
    let record = decode(&bytes);
    assert_eq!(record.body, Body::Unknown(FUTURE_KIND));
    let fields: Vec<&[u8]> = record.unknown_fields.iter().collect();
    assert_eq!(fields, [pack([[1, 2], [3, 4]]), pack("text")]);
}

#[test]
fn a_known_kind_keeps_its_trailing_fields_when_its_body_is_edited() {
    let bytes = pack((COMMENT, 7, 1, "note", ["later", "field"], 2.5));
    let mut record = decode(&bytes);
    assert_eq!(record.body, Body::Comment("note".into()));
    record.body = Body::Comment("edited".into());
    assert_eq!(encode(&record), pack((COMMENT, 7, 1, "edited", ["later", "field"], 2.5)));
}

#[test]
fn a_copy_of_a_capture_has_the_same_records_byte_for_byte() {
    let many_fields: Vec<u64> = [FUTURE_KIND, 9, 0].into_iter().chain(0..40).collect();
    let originals = [
        pack((FUTURE_KIND, 8, 1)),
        pack((FUTURE_KIND, 8, 1, (), -3, "text")),
        pack(many_fields),
        pack((COMMENT, 7, 0, "note", true)),
        payload_with_an_extra_field(),
    ];
    let mut writer = Writer::new(Vec::new()).unwrap();
    for original in &originals {
        writer.write(&decode(original).into_owned()).unwrap();
    }
    writer.finish().unwrap();

    let mut copies = Vec::new();
    mcpcap::read(writer.into_inner().as_slice(), |record| copies.push(encode(&record))).unwrap();
    assert_eq!(copies, originals);
}

#[test]
fn cleared_fields_are_not_written() {
    let bytes = pack((COMMENT, 7, 1, "note", "secret"));
    let mut record = decode(&bytes);
    record.unknown_fields.clear();
    assert_eq!(record, Record::frame(7, Body::Comment("note".into())));
    assert_eq!(encode(&record), pack((COMMENT, 7, 1, "note")));
}

#[test]
fn fields_do_not_follow_a_record_into_another_kind() {
    let bytes = pack((FUTURE_KIND, 7, 1, "field"));
    let mut record = decode(&bytes);
    record.body = Body::Comment("note".into());
    assert_eq!(encode(&record), pack((COMMENT, 7, 1, "note")));
}

#[test]
fn an_unknown_field_that_is_cut_off_is_malformed() {
    let bytes = pack((FUTURE_KIND, 7, 1, "field"));
    assert!(matches!(Record::decode(&bytes[..bytes.len() - 1]), Err(Error::MalformedRecord)));
}
