//! The size of a real session's capture, against compressing its bare payloads.

use super::measure::Bench;
use super::report;
use mcpcap::{Body, Record};
use std::fs::File;
use std::path::Path;

pub fn run(bench: &Bench) {
    record_filesystem_session(bench, "files.mcpcap");
    bench.run("mcpsnoop share files.mcpcap -o shared.mcpcap");

    let payloads = read_payloads(&bench.path("files.mcpcap"));
    let compressed_size = zstd::encode_all(payloads.as_slice(), 3).unwrap().len();
    let stats = bench.json("mcpsnoop stats --json files.mcpcap");
    let calls = &stats["calls"]["total"];
    println!("  {calls} calls, {} bytes, and {compressed_size} after zstd -3", payloads.len());

    let relative_size = |name| bench.path(name).metadata().unwrap().len() as f64 / compressed_size as f64;
    report::amount("the capture", relative_size("files.mcpcap"), "×", 1.2);
    report::amount("after share", relative_size("shared.mcpcap"), "×", 1.0);
}

pub fn record_filesystem_session(bench: &Bench, capture: &str) {
    let peers = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("interop");
    let packages = peers.join("node_modules");
    assert!(packages.exists(), "this group needs the peers that tests/interop/install installs");
    let client = peers.join("filesystem-client.mjs");
    let server = packages.join(".bin/mcp-server-filesystem");
    let files = packages.join("@modelcontextprotocol/sdk/dist/esm");
    // The client edits the files that it reads.
    bench.run(&format!("cp -r {files:?} scratch"));
    // The client passes on few variables, and the capture must not be listed in the user's own state folder.
    let shim = format!("env MCPSNOOP_HOME=other-state mcpsnoop -w {capture}");
    bench.run(&format!("node {client:?} {shim} -- node {server:?} scratch"));
}

fn read_payloads(capture: &Path) -> Vec<u8> {
    let mut payloads = Vec::new();
    let collect = |record: Record<'_>| {
        if let Body::Payload(payload) = record.body {
            payloads.extend_from_slice(&payload.bytes);
        }
    };
    mcpcap::read(File::open(capture).unwrap(), collect).unwrap();
    payloads
}
