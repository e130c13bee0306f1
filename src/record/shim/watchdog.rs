//! Kills the server if the shim is killed, on a system that has no signal for a parent's death.
//!
//! A client's SIGKILL was meant for the server, and we cannot catch it. So a shell waits on a pipe that only
//! we hold, and kills the server if that closes without a word.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

const SCRIPT: &str = r#"read dismissed || kill -KILL "$1""#;

/// Dropping it dismisses the shell.
pub struct Watchdog(Child);

impl Watchdog {
    pub fn start(server: u32) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "mcpsnoop-watchdog", &server.to_string()]).env_clear();
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // Signals to our group, such as Ctrl-C, must not end it.
        shell.process_group(0);
        Ok(Self(shell.spawn()?))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(mut pipe) = self.0.stdin.take() {
            let _ = pipe.write_all(b"\n");
        }
        let _ = self.0.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::process::ExitStatusExt;

    fn start_server() -> Child {
        Command::new("cat").stdin(Stdio::piped()).spawn().unwrap()
    }

    #[test]
    fn the_server_is_killed_only_if_the_pipe_closes_without_a_word() {
        let mut server = start_server();
        drop(Watchdog::start(server.id()).unwrap());
        assert!(server.wait().unwrap().success());

        let mut server = start_server();
        let mut watchdog = Watchdog::start(server.id()).unwrap();
        // This is all that our death would do.
        drop(watchdog.0.stdin.take());
        drop(watchdog);
        assert_eq!(server.wait().unwrap().signal(), Some(libc::SIGKILL));
    }
}
