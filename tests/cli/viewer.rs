//! The UI and its live feed.

use crate::support::{Home, Running, wait_until};
use crate::terminal::Terminal;

const CTRL_D: &str = "\x04";

/// Sends a line through a shim that wraps `cat`, which makes two frames.
fn echo(shim: &mut Running, word: &str) {
    shim.send(format!("{word}\n"));
    assert_eq!(shim.line(), word);
}

fn start_listening_viewer(home: &Home) -> Terminal {
    let viewer = Terminal::start(home, "");
    #[cfg(unix)]
    wait_until("the socket", || std::os::unix::net::UnixStream::connect(home.state("live.sock")).is_ok());
    viewer
}

#[test]
fn either_side_may_start_first_and_no_frame_is_missed_or_doubled() {
    for recording in ["", "-w kept.mcpcap", "--no-trace"] {
        let home = Home::new();
        let mut shim = home.spawn(&format!("--label echoes {recording} -- cat"));
        echo(&mut shim, "first");
        let mut viewer = Terminal::start(&home, "");
        viewer.shows("1 live").press("\r").shows("2/2");
        echo(&mut shim, "second");
        viewer.shows("4/4");

        // This leaves a stale socket.
        drop(viewer);
        echo(&mut shim, "third");
        let mut viewer = Terminal::start(&home, "");
        viewer.shows("1 live").press("\r").shows("6/6");
        shim.finish();
        viewer.shows("exit 0  9/9").shows("third");
        let kept = if recording == "--no-trace" { 0 } else { 1 };
        assert_eq!(home.session_count(), kept);
    }
}

#[test]
fn it_welcomes_then_follows_a_restart_pauses_and_deletes() {
    let home = Home::new();
    let mut viewer = start_listening_viewer(&home);
    viewer.shows("No sessions yet");
    let mut shim = home.spawn("--label echoes -- cat");
    echo(&mut shim, "before");
    viewer.shows("1 live").press("\r").shows("following").shows("before");
    shim.finish();

    let mut shim = home.spawn("--label echoes -- cat");
    echo(&mut shim, "restarted");
    viewer.shows("restarted").shows("2/2").press("p").shows("PAUSED");
    echo(&mut shim, "meanwhile");
    wait_until("the frames on disk", || home.frames("").len() == 4);
    // Leaving the stream and coming back proves that it has been drawn again since those frames.
    viewer.press("?").shows("Keys");
    viewer.press(":stream\r").shows("SUMMARY");
    assert!(!viewer.screen().contains("meanwhile"));
    viewer.press("p").shows("meanwhile").shows("4/4");

    viewer.press(":sessions\rg").shows("1/2");
    viewer.press(CTRL_D).shows("still being recorded");
    viewer.press("G").shows("2/2");
    viewer.press(CTRL_D).shows("for good?");
    viewer.press("y").shows("1/1");
    assert_eq!(home.session_count(), 1);
}

#[test]
fn the_demo_runs_with_and_without_a_terminal() {
    let home = Home::new();
    home.run("").refuses("mcpsnoop show");
    home.run("demo -w demo.mcpcap").exits(0);
    let calls = &home.stats("demo.mcpcap")["calls"];
    assert_eq!(calls["err"], 1);
    assert_eq!(calls["hung"], 1);

    let mut viewer = Terminal::start(&home, "demo");
    viewer.shows("ERROR").shows("PENDING").press("q");
    assert_eq!(viewer.exit_code(), 0);
    wait_until("the demo to end", || home.run("ls --json").json()[0]["live"] == false);
}

/// Tests that need Unix sockets or signals.
#[cfg(unix)]
mod unix {
    use super::*;
    use crate::sdk::{Era, converse_with};
    use crate::support::PING;
    use crate::system;
    use base64::prelude::{BASE64_STANDARD, Engine};
    use std::os::unix::net::{UnixListener, UnixStream};
    use std::{fs, io, thread};

    /// Forwards one connection from the socket of `far` to that of `near`, as `ssh -R` would.
    fn forward_socket(far: &Home, near: &Home) {
        fs::create_dir_all(far.state("")).unwrap();
        let relay = UnixListener::bind(far.state("live.sock")).unwrap();
        let target = near.state("live.sock");
        thread::spawn(move || {
            let (mut from_shim, _) = relay.accept().unwrap();
            let mut to_viewer = UnixStream::connect(target).unwrap();
            io::copy(&mut from_shim, &mut to_viewer)
        });
    }

    #[test]
    fn a_forwarded_feed_is_kept_and_equals_its_file() {
        let near = Home::new();
        let far = Home::new();
        let mut viewer = start_listening_viewer(&near);
        forward_socket(&far, &near);
        converse_with(far.command("-- PEER serve"), Era::Legacy);
        viewer.shows("exit 0").press("\r").shows("no such port: Atlantis");
        wait_until("the whole feed", || near.frames("") == far.frames(""));
        assert_eq!(near.stats(""), far.stats(""));
    }

    /// 512 hex digits from a linear congruential generator.
    fn random_line(state: &mut u64) -> String {
        let mut line = String::new();
        for _ in 0..64 {
            *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            line.push_str(&format!("{:08x}", *state >> 32));
        }
        line
    }

    #[test]
    fn a_viewer_that_is_frozen_killed_and_restarted_costs_no_traffic() {
        let home = Home::new();
        let viewer = start_listening_viewer(&home);
        let mut shim = home.spawn("--no-trace -- cat");
        echo(&mut shim, "hello");
        system::signal(viewer.process(), libc::SIGSTOP);
        // Random text compresses badly, so this is far more than the socket holds.
        let mut state = 1;
        for _ in 0..2000 {
            echo(&mut shim, &random_line(&mut state));
        }
        drop(viewer);
        Terminal::start(&home, "").shows("1 live").press("\r").shows("4,002/4,002");
        assert!(shim.finish().success());
    }

    #[test]
    fn a_copy_goes_to_the_terminal_and_a_signal_restores_it() {
        let home = Home::new();
        home.feed("-w t.mcpcap -- cat", format!("{PING}\x1b]0;title\x07\n"));
        let mut viewer = Terminal::with_variables(&home, "open t.mcpcap", &[("NO_COLOR", "1")]);
        viewer.shows(r"\x1b]0;title\x07").press("y").shows("copied frame 1");
        let output = viewer.output();
        let set_clipboard = format!("\x1b]52;c;{}", BASE64_STANDARD.encode(PING.trim_end()));
        assert!(output.contains(&set_clipboard));
        assert!(!output.contains("\x1b]0;"), "captured text set the title");
        assert!(!output.contains("38;5;"), "a colour was used despite NO_COLOR");

        assert!(viewer.is_taken_over());
        system::signal(viewer.process(), libc::SIGTERM);
        assert_eq!(viewer.exit_code(), 128 + libc::SIGTERM as u32);
        wait_until("the terminal to be restored", || !viewer.is_taken_over());
    }
}
