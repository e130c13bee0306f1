//! `Frames` on fragmented, damaged and cut captures.

use mcpcap::{
    Body, Channel, Columns, Error, Frame, Frames, Gap, MESSAGE_LIMIT, Payload, PayloadFlags, Record, Stream,
    Writer,
};
use std::io::{self, Read};
use std::time::Duration;

const STDIN: Stream = Stream::stdio(Channel::ClientToServer);
const STDOUT: Stream = Stream::stdio(Channel::ServerToClient);
const MORE: PayloadFlags = PayloadFlags::MORE;
const LAST: PayloadFlags = PayloadFlags::empty();
const HEADER_LEN: usize = 38;
const MARKER_OFFSET: usize = 18;

/// A capture in which each record takes a millisecond.
struct Capture {
    writer: Writer<Vec<u8>>,
    time: u64,
}

impl Capture {
    fn new() -> Self {
        Self { writer: Writer::new(Vec::new()).unwrap(), time: 0 }
    }

    fn write(&mut self, mut record: Record<'_>) {
        self.time += 1000;
        record.time = self.time;
        self.writer.write(&record).unwrap();
    }

    fn begin(&mut self, stream: Stream, text: &str, flags: PayloadFlags) {
        self.write(Record::frame(0, payload(stream, text, flags)));
    }

    fn append(&mut self, stream: Stream, text: &str, flags: PayloadFlags) {
        self.write(Record::unnumbered(0, payload(stream, text, flags)));
    }

    /// Returns the offset at which the next chunk begins.
    fn close_chunk(&mut self) -> usize {
        self.writer.close_chunk(&Columns::default()).unwrap();
        self.writer.get_mut().len()
    }

    fn finish(mut self) -> Vec<u8> {
        self.writer.finish().unwrap();
        self.writer.into_inner()
    }
}

fn payload(stream: Stream, text: &str, flags: PayloadFlags) -> Body<'_> {
    let mut payload = Payload::new(stream, text.as_bytes());
    payload.flags = flags;
    Body::Payload(payload)
}

fn frames_of(file: &[u8]) -> Vec<Frame> {
    Frames::new(file).map(Result::unwrap).collect()
}

/// Each item in a few words. An incomplete frame ends in `…`.
fn summary(file: impl Read) -> Vec<String> {
    let describe = |item: Result<Frame, Error>| match item {
        Ok(frame) => {
            let mark = if frame.is_complete() { "" } else { "…" };
            format!("{} {}{mark}", frame.number, frame.bytes().escape_ascii())
        }
        Err(Error::Damaged(damage)) => format!("lost {:?} from {}", damage.frames, damage.first_frame),
        Err(error) => error.to_string(),
    };
    Frames::new(file).map(describe).collect()
}

/// Three chunks, with a frame that has a fragment in each. Also returns where the second begins.
fn fragmented_capture() -> (Vec<u8>, usize) {
    let mut capture = Capture::new();
    capture.begin(STDIN, "a", MORE);
    capture.begin(STDOUT, "x", LAST);
    let second_chunk = capture.close_chunk();
    capture.append(STDIN, "b", MORE);
    capture.writer.flush().unwrap();
    capture.begin(STDOUT, "y", LAST);
    capture.close_chunk();
    capture.append(STDIN, "c", LAST);
    capture.begin(STDIN, "d", LAST);
    (capture.finish(), second_chunk)
}

#[test]
fn fragments_are_joined_and_frames_keep_their_order() {
    let (file, _) = fragmented_capture();
    assert_eq!(summary(file.as_slice()), ["1 abc", "2 x", "3 y", "4 d"]);
    let frames = frames_of(&file);
    assert_eq!(frames[0].time, Duration::from_millis(1));
    assert_eq!(frames[0].direction(), Some(Channel::ClientToServer));
    assert_eq!(frames[1].direction(), Some(Channel::ServerToClient));
}

#[test]
fn exchanges_are_joined_apart() {
    let response = |exchange| Stream { channel: Channel::ServerToClient, exchange };
    let mut capture = Capture::new();
    capture.begin(response(1), "a", MORE);
    capture.begin(response(2), "x", MORE);
    capture.append(response(2), "y", LAST);
    capture.append(response(1), "b", LAST);
    assert_eq!(summary(capture.finish().as_slice()), ["1 ab", "2 xy"]);
}

#[test]
fn a_frame_has_the_flags_of_all_its_fragments_and_the_tail_of_the_last() {
    let mut capture = Capture::new();
    capture.begin(STDOUT, "a", MORE | PayloadFlags::REDACTED);
    let mut last = Payload::new(STDOUT, &b"b"[..]);
    last.flags = PayloadFlags::CUT;
    last.original_size = Some(900);
    last.tail = b"z".into();
    capture.write(Record::unnumbered(0, Body::Payload(last.clone())));

    let mut whole = last;
    whole.bytes = b"ab".into();
    whole.flags |= PayloadFlags::REDACTED;
    let frames = frames_of(&capture.finish());
    assert_eq!(frames[0].body, Body::Payload(whole));
    assert!(!frames[0].is_complete());
}

#[test]
fn a_frame_whose_end_was_never_recorded_is_incomplete() {
    let mut capture = Capture::new();
    capture.begin(STDIN, "a", MORE);
    capture.write(Record::frame(0, Body::Gap(Gap::new(2, 80, "the disk stalled"))));
    capture.begin(STDIN, "b", LAST);
    capture.append(STDIN, "no beginning", LAST);
    capture.begin(STDOUT, "x", MORE);
    assert_eq!(summary(capture.finish().as_slice()), ["1 a…", "2 ", "3 b", "4 x…"]);
}

#[test]
fn damage_is_reported_in_its_place_and_no_frame_is_joined_across_it() {
    let (mut file, second_chunk) = fragmented_capture();
    file[second_chunk] ^= 1;
    assert_eq!(summary(file.as_slice()), ["1 a…", "2 x", "lost Some(1) from 3", "4 d"]);
    let error = Frames::new(file.as_slice()).find_map(Result::err).unwrap();
    let expected = format!("the capture is damaged or cut off from byte {second_chunk}: frame 3 is lost");
    assert_eq!(error.to_string(), expected);
}

#[test]
fn no_frame_is_joined_across_damage_that_cost_only_a_fragment() {
    let mut capture = Capture::new();
    capture.begin(STDIN, "a", MORE);
    let second_chunk = capture.close_chunk();
    capture.append(STDIN, "b", MORE);
    capture.close_chunk();
    capture.append(STDIN, "c", LAST);
    let mut file = capture.finish();
    file[second_chunk] ^= 1;
    assert_eq!(summary(file.as_slice()), ["1 a…", "lost Some(0) from 2"]);
}

#[test]
fn a_malformed_record_costs_the_rest_of_its_chunk() {
    const CHUNK_RECORD_LEN: usize = 25;
    let mut capture = Capture::new();
    capture.begin(STDIN, "a", LAST);
    capture.begin(STDIN, "b", LAST);
    capture.begin(STDIN, "c", LAST);
    let file = capture.finish();

    // Gives the second payload a channel that does not exist, and makes the check record match.
    let mut content = zstd::decode_all(file.as_slice()).unwrap();
    let (_, from_second) = Record::decode(&content[CHUNK_RECORD_LEN..]).unwrap();
    let (_, from_third) = Record::decode(from_second).unwrap();
    let (_, from_check) = Record::decode(from_third).unwrap();
    let channel_at = content.len() - from_second.len() + 6;
    let check_at = content.len() - from_check.len();
    content[channel_at] = 9;
    content.truncate(check_at);
    content.extend(rmp_serde::to_vec(&(0, 0, 0, crc32fast::hash(&content))).unwrap());
    let file = [&file[..HEADER_LEN], &zstd::encode_all(content.as_slice(), 1).unwrap()].concat();
    assert_eq!(summary(file.as_slice()), ["1 a", "lost Some(2) from 2"]);
}

/// Checks that no frame is wrong, and that whatever is missing shows.
fn assert_honest(file: &[u8], originals: &[Frame], case: &str) {
    let mut frames = Frames::new(file);
    let mut intact = 0;
    let mut has_damage = false;
    for item in &mut frames {
        match item {
            Ok(frame) => {
                let original = &originals[frame.number as usize - 1];
                if frame.is_complete() {
                    assert_eq!(frame, *original, "{case}");
                    intact += 1;
                } else {
                    assert!(original.bytes().starts_with(frame.bytes()), "{case}");
                }
            }
            Err(Error::Damaged(_)) => has_damage = true,
            Err(error) => panic!("{case}: {error}"),
        }
    }
    assert!(intact == originals.len() || has_damage || !frames.has_footer(), "{case}");
}

#[test]
fn no_cut_or_flipped_bit_yields_a_wrong_frame_or_hides_a_loss() {
    let (file, _) = fragmented_capture();
    let originals = frames_of(&file);
    for length in HEADER_LEN..file.len() {
        assert_honest(&file[..length], &originals, &format!("cut at {length}"));
    }
    for at in MARKER_OFFSET..file.len() {
        let mut flipped = file.clone();
        flipped[at] ^= 1 << (at % 8);
        assert_honest(&flipped, &originals, &format!("flip at {at}"));
    }
}

#[test]
fn a_cut_inside_a_chunk_is_damage() {
    let (file, second_chunk) = fragmented_capture();
    assert_eq!(summary(&file[..second_chunk + 12]), ["1 a…", "2 x", "lost None from 3"]);
}

#[test]
fn any_other_error_is_the_last_item() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk failed"))
        }
    }
    assert_eq!(summary(Failing), ["the disk failed"]);
    assert_eq!(summary(&b""[..]), ["the file is empty"]);
    assert_eq!(summary(&b"{}"[..]), ["not a capture: it lacks the .mcpcap signature"]);
}

#[test]
fn an_unfinished_frame_does_not_hold_back_the_whole_capture() {
    let four_mib = "x".repeat(4 << 20);
    let mut capture = Capture::new();
    capture.begin(STDIN, "a", MORE);
    for _ in 0..17 {
        capture.begin(STDOUT, &four_mib, LAST);
    }
    capture.close_chunk();
    capture.append(STDIN, "b", LAST);
    let frames = frames_of(&capture.finish());
    assert_eq!(frames.len(), 18);
    assert_eq!(frames[0].number, 2);
    assert_eq!(frames.iter().find(|frame| frame.number == 1).unwrap().bytes(), b"ab");
}

#[test]
fn a_frame_is_not_joined_beyond_the_limit_of_the_format() {
    let four_mib = "x".repeat(4 << 20);
    let mut capture = Capture::new();
    capture.begin(STDIN, "", MORE);
    for _ in 0..MESSAGE_LIMIT / four_mib.len() {
        capture.append(STDIN, &four_mib, MORE);
    }
    capture.append(STDIN, "too much", LAST);
    let frames = frames_of(&capture.finish());
    assert_eq!(frames[0].bytes().len(), MESSAGE_LIMIT);
    assert!(!frames[0].is_complete());
}
