//! What the targets in `fuzz/` run. The tests run it on the inputs in `testdata/fuzz/`.

use crate::analysis::diff::{self, Diff, Sides};
use crate::analysis::toolset::{Baseline, BaselineSource, Toolset};
use crate::app::{self, Analysis};
use crate::clients::{self, Shim};
use crate::export::{Export, Format};
use crate::files::encoding;
use crate::har::{self, Har};
use crate::index::capture::CaptureWriter;
use crate::index::columns;
use crate::json::Json;
use crate::progress::Progress;
use crate::protocol::peek::Peek;
use crate::protocol::{Symbols, sse};
use crate::query::Query;
use crate::record::{Framer, Framing, Timestamp};
use crate::redact::{self, Redactor, Rules};
use crate::session::{Session, Timing, summary};
use crate::source::import::Conversion;
use crate::source::{CaptureFile, Spool};
use crate::store::project::ProjectFile;
use crate::view::readable;
use crate::{go_log, share};
use anyhow::Result;
use mcpcap::{Body, Channel, Columns, Record, Stream};
use std::io::{self, Write};
use std::sync::LazyLock;

pub use crate::record::forward::fuzz::connect;

const GOLDEN: &[u8] = include_bytes!("../testdata/v1-stdio.mcpcap");

fn file(bytes: &[u8]) -> Result<CaptureFile> {
    let mut spool = Spool::new()?;
    spool.write_all(bytes)?;
    Ok(spool.capture())
}

/// One of the things that commands do with a session.
fn analyze(file: CaptureFile, choice: u8) -> Result<()> {
    let analysis = load(file)?;
    let session = &*analysis.session;
    let query = Query::default();
    let filter = analysis.filter(&query)?;
    let progress = Progress::hidden();
    let formats = [Format::Json, Format::Text, Format::Html, Format::Har, Format::Otlp];
    match usize::from(choice % 9) {
        5 => {
            analysis.findings()?;
        }
        6 => {
            let stats = app::stats::run(&analysis, &app::stats::Request::default())?;
            app::stats::page(&analysis, &stats, 80);
        }
        7 => {
            Diff::of(Sides { before: session, after: session }, &diff::Options::default(), &progress)?;
        }
        8 => {
            share::redacted(session, Rules { secrets: true, ..Rules::default() }, &progress)?;
        }
        format => {
            let export = Export::of(&filter)?;
            app::export::write(&analysis, &export, formats[format], io::sink(), &progress)?;
        }
    }
    Ok(())
}

fn load(file: CaptureFile) -> Result<Analysis> {
    let session = Session::load(file)?;
    let timing = session.timing(Timing::DEFAULT_SLOW);
    Ok(Analysis::new(session.into(), timing))
}

/// Checksums would refuse nearly every changed file, so the input is also tried as the records and
/// as the index that they protect.
pub fn capture(input: &[u8]) -> Result<()> {
    let [form, choice, bytes @ ..] = input else { return Ok(()) };
    let capture = match form % 3 {
        0 => bytes.to_vec(),
        1 => with_records(bytes)?,
        _ => with_columns(bytes)?,
    };
    analyze(file(&capture)?, *choice)
}

fn with_records(mut bytes: &[u8]) -> Result<Vec<u8>> {
    let mut writer = CaptureWriter::new(Vec::new())?;
    while let Ok((record, rest)) = Record::decode(bytes) {
        bytes = rest;
        // Types 0 and 1 belong to the container, and only the writer may make those.
        if !matches!(record.body, Body::Unknown(..2)) {
            writer.write(&record)?;
        }
    }
    writer.finish()?;
    Ok(std::mem::take(writer.output()))
}

fn with_columns(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut writer = mcpcap::Writer::new(Vec::new())?;
    let mut records = Vec::new();
    mcpcap::read(GOLDEN, |record| records.push(record.into_owned()))?;
    for record in &records {
        writer.write(record)?;
    }
    writer.close_chunk(&Columns { version: columns::VERSION, bytes: zstd::bulk::compress(bytes, 1)? })?;
    Ok(writer.into_inner())
}

/// Whatever the reads and pauses, the records give the stream back.
pub fn framing(input: &[u8]) -> Result<()> {
    let [form, step, bytes @ ..] = input else { return Ok(()) };
    let framing = if form % 2 == 0 { Framing::Lines } else { Framing::events() };
    let mut framer = Framer::new(Stream { channel: Channel::ServerToClient, exchange: 1 }, framing);
    let mut recorded = Vec::new();
    let emit = &mut |record: Record<'_>| match record.body {
        Body::Payload(payload) => recorded.extend_from_slice(&payload.bytes),
        Body::Sse(block) => recorded.extend_from_slice(&block.bytes),
        _ => unreachable!(),
    };
    for (index, read) in bytes.chunks(usize::from(*step) + 1).enumerate() {
        let time = index as u64 * u64::from(*form) * 1000;
        framer.push(Timestamp::from_micros(time), read, emit);
        framer.tick(Timestamp::from_micros(time + u64::from(*form) * 200), emit);
    }
    framer.end_frame(Timestamp::from_micros(u64::MAX), emit);
    assert_eq!(recorded, bytes);
    sse::endpoint_path(&String::from_utf8_lossy(&sse::Event::parse(bytes).data), "/sse?a");
    Ok(())
}

/// The scanner agrees with `serde_json`, and redaction keeps JSON valid.
pub fn peek(input: &[u8]) -> Result<()> {
    let (head, tail) = input.split_at(input.len() / 2);
    Peek::of(input, &mut Symbols::default());
    Peek::of_cut(head, tail, &mut Symbols::default());
    let rules = Rules {
        secrets: true,
        structure_only: input.len().is_multiple_of(5),
        homes: vec!["/h".into()],
        ..Rules::default()
    };
    let mut payload = mcpcap::Payload::new(Stream::stdio(Channel::ServerToClient), input);
    payload.flags.set(mcpcap::PayloadFlags::SSE, input.len().is_multiple_of(2));
    Redactor::new(rules.clone()).redact(&mut Record::frame(0, Body::Payload(payload)));

    let text = str::from_utf8(input)?;
    redact::text::withhold(text);
    assert_eq!(Json::parse(text).is_ok(), serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
    if let Some(json) = Json::from_bytes(input) {
        assert!([json.pretty(), json.canonical()].iter().all(|form| Json::parse(form).is_ok()));
        json.to_value();
        readable::of(json);
        summary::of_message(json, None);
        assert!(!text.starts_with(['{', '[']) || Redactor::new(rules).message(json).is_some());
    }
    Ok(())
}

pub fn query(input: &[u8]) -> Result<()> {
    static SESSION: LazyLock<CaptureFile> =
        LazyLock::new(|| file(GOLDEN).expect("there is a temporary folder"));
    let query: Query = str::from_utf8(input)?.parse()?;
    load(SESSION.clone())?.filter(&query)?.calls()?;
    Ok(())
}

pub fn log(input: &[u8]) -> Result<()> {
    let newest = go_log::sessions(encoding::decoded(input))?.remove(0);
    let conversion = Conversion::new(file(input)?, newest.start)?;
    let capture = conversion.capture();
    conversion.run()?;
    analyze(capture, input.len() as u8)
}

pub fn har(input: &[u8]) -> Result<()> {
    for server in Har::read(&file(input)?)?.servers {
        analyze(har::capture_of(&server)?, input.len() as u8)?;
    }
    Ok(())
}

/// Unwrapping gives back the bytes of a client's file.
pub fn config(input: &[u8]) -> Result<()> {
    let path = match input.first() {
        Some(b'{') => "c.json",
        Some(b'e') => "c.yaml",
        _ => "c.toml",
    };
    let source = || clients::ConfigFile { path: path.into(), client: None, is_project: false };
    let plain = source().parse(input.to_vec())?;
    let mut bare = Vec::new();
    for (index, server) in plain.servers.iter().enumerate() {
        if server.connection.launch().is_some_and(|launch| !launch.is_wrapped()) {
            bare.push(index);
        }
    }
    let wrapped = plain.edited(&bare, Some(&Shim { path: "mcpsnoop".into(), home: None, cached: None }))?;
    assert_eq!(
        source().parse(wrapped.into())?.edited(&bare, None).expect("what we wrap we can unwrap"),
        plain.text.trim_start_matches('\u{feff}')
    );
    Ok(())
}

/// The rules of a `.mcpsnoop.toml` keep a message valid.
pub fn project(input: &[u8]) -> Result<()> {
    const MESSAGE: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"port":"Gullhaven\n","tides":[1.5,"ébb"]}}"#;
    let project = ProjectFile::parse(&io::read_to_string(encoding::decoded(input))?)?;
    let message = Json::parse(MESSAGE).expect("the message is valid");
    assert!(Redactor::new(project.rules).message(message).is_some());
    Ok(())
}

/// A baseline can be compared with a session's tools.
pub fn baseline(input: &[u8]) -> Result<()> {
    static TOOLS: LazyLock<Toolset> = LazyLock::new(|| {
        Toolset::of(&file(GOLDEN).and_then(Session::load).expect("the golden capture opens"))
    });
    let text = io::read_to_string(encoding::decoded(input))?;
    Baseline::parse(&text, BaselineSource::File(None))?.changes_in(&TOOLS);
    Ok(())
}

#[test]
fn the_inputs_that_are_kept_do_no_harm() {
    type Target = fn(&[u8]) -> Result<()>;
    let targets: [(_, Target); _] = [
        ("capture", capture),
        ("framing", framing),
        ("peek", peek),
        ("query", query),
        ("log", log),
        ("har", har),
        ("config", config),
        ("project", project),
        ("baseline", baseline),
        ("connect", connect),
    ];
    for (name, target) in targets {
        let inputs = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("testdata/fuzz")
            .join(name)
            .read_dir()
            .unwrap();
        let outcomes =
            Vec::from_iter(inputs.map(|input| target(&std::fs::read(input.unwrap().path()).unwrap())));
        assert!(outcomes.iter().any(Result::is_ok), "no input of {name} gets all the way through");
    }
}
