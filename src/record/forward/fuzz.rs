//! Reads a client's bytes as the proxy does, from its `CONNECT` to the requests in the tunnel. It opens no
//! connection, since the input may name any host.

use super::authority::Authority;
use super::handshake::Hello;
use super::upstream::HEADER_COUNT_LIMIT;
use super::{listener, tunnel};
use crate::record::http::{exchange, head};
use crate::traffic::{self, Address, Origin, Sorter};
use crate::transport;
use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use memchr::memmem;
use std::cell::RefCell;
use std::io::Cursor;
use tokio::io;

pub fn connect(input: &[u8]) -> Result<()> {
    const END_OF_HEAD: &[u8] = b"\r\n\r\n";

    let end = memmem::find(input, END_OF_HEAD).context("the head has no end")? + END_OF_HEAD.len();
    let (head, tunnelled) = input.split_at(end);
    transport::runtime()?.block_on(async {
        let request = requests_in(head).await.pop().context("there is no request")?;
        listener::credentials_in(request.headers());
        let origin = Origin::new(true, request.uri().authority().context("it names no host")?);
        if tunnel::begins_request(tunnelled) {
            return sort(&origin, requests_in(tunnelled).await);
        }
        let hello = Hello::read(&mut &*tunnelled, &mut Vec::new()).await?.context("there is no hello")?;
        Authority::new()?.server_config(hello.server_name.as_deref().unwrap_or(&origin.host))?;
        Ok(())
    })
}

async fn requests_in(bytes: &[u8]) -> Vec<Request<Bytes>> {
    let requests = RefCell::new(Vec::new());
    let service = service_fn(async |request: Request<Incoming>| {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        requests.borrow_mut().push(Request::from_parts(head, body));
        anyhow::Ok(Response::new(transport::full_body("")))
    });
    let connection = TokioIo::new(io::join(Cursor::new(bytes), io::sink()));
    let mut builder = http1::Builder::new();
    builder.half_close(true).header_read_timeout(None).max_headers(HEADER_COUNT_LIMIT);
    // The requests before a broken one still count.
    let _ = builder.serve_connection(connection, service).await;
    requests.take()
}

fn sort(origin: &Origin, requests: Vec<Request<Bytes>>) -> Result<()> {
    let mut sorter = Sorter::default();
    sorter.add_server(None, Address { origin: origin.clone(), rest: "/mcp".to_owned() });
    for request in requests {
        let (parts, body) = request.into_parts();
        let address = Address::on(origin.clone(), &parts.uri);
        let mut record = exchange::request_head(&parts, &exchange::NO_HEADERS);
        let method = parts.method.as_str();
        let request = traffic::Request { method, address: &address, headers: &record.headers, body: &body };
        let assigned = sorter.sort(&request).context("it is for no server")?;
        let server = &sorter[assigned.server];
        head::start(server, |_| false);
        head::locate(&mut record, server, &address, assigned.role);
    }
    Ok(())
}
