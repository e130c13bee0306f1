//! Minimal programs that do only a task's unavoidable work. They show how near to a target a machine lets us
//! come.

use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use mcpcap::{Body, Chunk, Decoder, Event, Input};
use serde::de::IgnoredAny;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{iter, thread};
use tokio::net::TcpListener;

/// Runs a server, forwards its stdin and stdout, and compresses a copy of them into a file. It knows nothing
/// of messages.
pub fn shim(server: &[&str]) {
    let mut command = Command::new(server[0]);
    let mut child = command.args(&server[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let own_stdout = File::from(io::stdout().as_fd().try_clone_to_owned().unwrap());
    let (copies, received) = mpsc::channel();
    thread::scope(|scope| {
        let other_copies = copies.clone();
        scope.spawn(|| forward(io::stdin(), child.stdin.take().unwrap(), other_copies));
        scope.spawn(|| forward(child.stdout.take().unwrap(), own_stdout, copies));
        let mut file = zstd::Encoder::new(File::create("floor.zst").unwrap(), 1).unwrap();
        while let Ok(first) = received.recv() {
            for bytes in iter::once(first).chain(received.try_iter()) {
                file.write_all(&bytes).unwrap();
            }
            // Traffic would otherwise pay for a wake-up with each message.
            thread::sleep(Duration::from_millis(8));
        }
        file.finish().unwrap();
    });
    child.wait().unwrap();
}

fn forward(mut from: impl Read, mut to: impl Write, copies: mpsc::Sender<Vec<u8>>) {
    let mut buffer = vec![0; 128 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        copies.send(buffer[..length].to_vec()).unwrap();
        to.write_all(&buffer[..length]).unwrap();
    }
}

/// Forwards HTTP with the library that mcpsnoop uses, and records nothing.
pub fn proxy(port: &str, server_port: &str) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let listener = TcpListener::bind(format!("127.0.0.1:{port}")).await.unwrap();
        let url: hyper::Uri = format!("http://127.0.0.1:{server_port}/mcp").parse().unwrap();
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let client = Client::builder(TokioExecutor::new()).build(connector);
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            let client = client.clone();
            let url = url.clone();
            let service = service_fn(move |mut request: Request<Incoming>| {
                *request.uri_mut() = url.clone();
                client.request(request)
            });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
}

/// Reads each message of a capture as JSON, once, and keeps nothing.
pub fn parse(capture: &str) {
    for_each_payload(capture, |bytes| {
        serde_json::from_slice::<IgnoredAny>(bytes).unwrap();
    });
}

/// Decompresses a capture, and finds its records.
pub fn decompress(capture: &str) {
    for_each_payload(capture, |bytes| assert!(!bytes.is_empty()));
}

/// Uses every core.
fn for_each_payload(capture: &str, visit: impl Fn(&[u8]) + Sync) {
    let mut decoder = Decoder::new();
    decoder.feed(&fs::read(capture).unwrap());
    let decoder = Mutex::new(decoder);
    let next_chunk = || -> Option<Chunk> {
        match decoder.lock().unwrap().next_event(Input::Ended).unwrap()? {
            Event::Chunk(chunk) => Some(chunk),
            _ => None,
        }
    };
    let work = || {
        while let Some(chunk) = next_chunk() {
            for record in chunk.records().unwrap().iter() {
                if let Body::Payload(payload) = record.unwrap().1.body {
                    visit(&payload.bytes);
                }
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(work);
        }
    });
}
