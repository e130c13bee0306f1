//! The servers that the tests run.
//!
//! - `peer serve [changed]` is a server of the official Rust SDK, on stdio.
//! - `peer play CASE` plays the server's side of a scripted exchange.
//! - `peer recite FILE` prints the next line of the file for each line that it reads, or nothing for a `-`.
//! - `peer variable NAME` prints that variable, and ends with its stdin.
//! - `peer arguments WORD...` prints its words as a JSON list.
//! - `peer console COLUMNS ROWS COMMAND...` is a terminal on Windows.
//! - `peer daemon [breakaway]` starts a child that shares its stdout and lives on, prints its id, and ends.

#[cfg(windows)]
mod console;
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
        ["recite", file] => recite(file),
        ["variable", name] => print_variable(name),
        ["arguments", ..] => println!("{}", serde_json::json!(arguments[1..])),
        ["daemon", ..] => start_daemon(arguments.contains(&"breakaway")),
        #[cfg(windows)]
        ["console", columns, rows, program, ..] => {
            console::run(columns.parse().unwrap(), rows.parse().unwrap(), program, &arguments[4..])
        }
        ["linger"] => std::thread::sleep(std::time::Duration::from_secs(600)),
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

fn recite(file: &str) {
    let answers = std::fs::read_to_string(file).unwrap();
    for (_, answer) in std::io::stdin().lines().zip(answers.lines()) {
        if answer != "-" {
            println!("{answer}");
        }
    }
}

fn print_variable(name: &str) {
    println!("{}", std::env::var(name).unwrap());
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).unwrap();
}

#[allow(clippy::zombie_processes, reason = "it is meant to outlive us")]
#[cfg_attr(unix, allow(unused_variables))]
fn start_daemon(breaks_away: bool) {
    let mut daemon = std::process::Command::new(std::env::current_exe().unwrap());
    daemon.arg("linger");
    #[cfg(windows)]
    if breaks_away {
        use std::os::windows::process::CommandExt;
        daemon.creation_flags(windows_sys::Win32::System::Threading::CREATE_BREAKAWAY_FROM_JOB);
    }
    println!("{}", daemon.spawn().unwrap().id());
}
