//! The servers that the tests run.
//!
//! - `peer serve [changed]` is a server of the official Rust SDK, on stdio.
//! - `peer play CASE` plays the server's side of a scripted exchange.

mod script;
mod tides;

use rmcp::ServiceExt;
use script::Case;
use tides::{Build, Tides};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        ["play", case] => Case::read(case.as_ref()).play_server(),
        ["serve", "changed"] => serve(Build::Changed).await,
        ["serve", ..] => serve(Build::Original).await,
        _ => panic!("unknown arguments"),
    }
}

async fn serve(build: Build) {
    eprintln!("tides is up");
    // This fails if the client leaves before it has opened a session.
    if let Ok(server) = Tides::new(build).serve(rmcp::transport::stdio()).await {
        server.waiting().await.unwrap();
    }
}
