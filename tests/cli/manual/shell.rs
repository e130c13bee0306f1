//! Runs a page's commands as a reader would, and puts the reader's paths and ports in their output.

use crate::support::{self, Home, MCPSNOOP, Running};
use crate::system;
use regex::Regex;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

const SHOWN_HOME: &str = "/home/you";
const SHOWN_BIN: &str = "/usr/local/bin";

pub struct Shell {
    servers: Vec<Server>,
    home: Home,
    /// Holds mcpsnoop. Its own folder may lie in the real home folder, which `share` would redact.
    bin: TempDir,
}

/// A command in the background. It listens on a free port in place of the one on the page.
struct Server {
    process: Running,
    shown_address: String,
    real_address: String,
}

impl Shell {
    pub fn new() -> Self {
        let bin = tempfile::tempdir().unwrap();
        install(&bin.path().join("mcpsnoop"));
        Self { servers: Vec::new(), home: Home::new(), bin }
    }

    pub fn save(&self, path: &str, content: &str) {
        self.home.write(path, content);
    }

    /// Returns stdout and stderr together, as a terminal shows them.
    pub fn run(&mut self, line: &str) -> Result<String, String> {
        if let Some(line) = line.strip_suffix(" &") {
            return self.start_server(line);
        }
        let expected_status = match line.rsplit_once("exits ") {
            Some((_, status)) => status.parse().map_err(|_| format!("`{line}` names no exit status"))?,
            None => 0,
        };
        let ran = support::run(&mut self.command(line), b"");
        if ran.code != Some(expected_status) {
            return Err(format!("`{line}` exited with {:?}:\n{}{}", ran.code, ran.out, ran.err));
        }
        Ok(self.as_shown(&ran.out))
    }

    /// Waits for each to end, so that its capture is complete.
    pub fn stop_servers(&mut self) {
        while let Some(mut server) = self.servers.pop() {
            system::signal(server.process.0.id(), libc::SIGTERM);
            server.process.finish();
        }
    }

    /// Returns the server's first line, in which it says where it listens.
    fn start_server(&mut self, line: &str) -> Result<String, String> {
        let listen_flag = Regex::new(r"--listen :(\d+)").unwrap();
        let flag = listen_flag.captures(line).ok_or(format!("`{line}` needs --listen :PORT"))?;
        let shown_address = format!("localhost:{}", &flag[1]);

        let on_free_port = listen_flag.replace(line, "--listen :0");
        let mut process = Running(self.command(&format!("exec {on_free_port}")).spawn().unwrap());
        let first_line = process.line();
        let address = Regex::new(r"localhost:\d+").unwrap().find(&first_line);
        let real_address =
            address.ok_or(format!("`{line}` did not start: {first_line}"))?.as_str().to_owned();

        self.servers.push(Server { process, shown_address, real_address });
        Ok(self.as_shown(&first_line))
    }

    fn command(&self, line: &str) -> Command {
        let mut script = format!("exec 2>&1; {line}");
        for server in &self.servers {
            script = script.replace(&server.shown_address, &server.real_address);
        }
        let mut command = self.home.program("/bin/sh");
        command.args(["-c", &script]).env("PATH", format!("{}:/usr/bin:/bin", self.bin_folder()));
        command
    }

    fn as_shown(&self, output: &str) -> String {
        let home = self.home.path("");
        let home = home.to_str().unwrap().trim_end_matches('/');
        let mut output = output.replace(home, SHOWN_HOME).replace(self.bin_folder(), SHOWN_BIN);
        for server in &self.servers {
            output = output.replace(&server.real_address, &server.shown_address);
        }
        output
    }

    fn bin_folder(&self) -> &str {
        self.bin.path().to_str().unwrap()
    }
}

fn install(path: &Path) {
    if std::fs::hard_link(MCPSNOOP, path).is_ok() {
        return;
    }
    // If this process wrote the copy, a child of another test could hold it open, and it would not run.
    let status = Command::new("cp").arg(MCPSNOOP).arg(path).status().unwrap();
    assert!(status.success());
}
