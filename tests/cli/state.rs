//! The state folder: settings, pruning and a full disk.

use crate::support::{Home, PING, column, read_line, wait_until};
use crate::terminal::Terminal;
use std::fs::File;
use std::time::{Duration, SystemTime};

const SETTINGS: &str = ".local/state/mcpsnoop/config.toml";
const DAY: Duration = Duration::from_secs(24 * 3600);

/// The sessions' labels, newest first.
fn labels(home: &Home) -> Vec<String> {
    let listed = home.run("ls --json").json();
    column(listed.as_array().unwrap(), "label")
}

fn has_session(home: &Home, label: &str) -> bool {
    labels(home).iter().any(|listed| listed == label)
}

/// Makes the newest session's file look this old.
fn backdate_newest(home: &Home, age: Duration) {
    let listed = home.run("ls --json").json();
    let file = File::open(listed[0]["path"].as_str().unwrap()).unwrap();
    file.set_modified(SystemTime::now() - age).unwrap();
}

fn record_finished_session(home: &Home, flags: &str, age: Duration) {
    home.run(&format!("{flags} -- true"));
    backdate_newest(home, age);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix tools")]
fn settings_apply_and_flags_win() {
    let home = Home::new();
    home.write(SETTINGS, "\u{feff}slow = '1us'\r\n[redact]\r\nkeys = ['port']\r\n");
    let call = PING.replace("\"ping\"", r#""ping","params":{"port":"Gullhaven"}"#);

    home.feed("--no-redact -- sh -c 'read line'", &call).exits(0);
    assert!(home.run("show").out.contains("Gullhaven"));
    home.feed("-- sh -c 'read line'", &call).exits(0);
    assert!(!home.run("show").out.contains("Gullhaven"));

    assert_eq!(home.frames("-f status:slow").len(), 1);
    assert_eq!(home.frames("-f status:slow --slow 1h").len(), 0);
}

#[test]
fn broken_settings_stop_recording_and_never_traffic() {
    for (settings, cause) in [
        ("[redact]\nkyes = []", "line 2, column 1: unknown field `kyes`"),
        ("[redact", "line 1"),
        ("redact.values = ['(']", "unclosed group"),
    ] {
        let home = Home::new();
        home.write(SETTINGS, settings);
        let shim = home.feed("-w t.mcpcap -- cat", PING).exits(0);
        assert_eq!(shim.out, PING);
        assert!(shim.err.contains(cause), "{}", shim.err);
        assert_eq!(shim.err.lines().count(), 1, "{}", shim.err);
        assert!(!home.path("t.mcpcap").exists());

        home.run("share DATA/v1-stdio.mcpcap -o t.mcpcap").refuses(cause);
        assert!(home.run("stats DATA/v1-stdio.mcpcap").exits(0).err.contains(cause));
        assert!(home.run("ls").exits(0).err.contains(cause));
    }
}

#[test]
fn pruning_needs_a_limit_with_a_clear_unit() {
    let home = Home::new();
    home.run("prune").refuses("--older-than");
    let bare_size = home.run("prune --max-size 2").exits(2);
    assert!(bare_size.err.contains("2gb"), "{}", bare_size.err);
    let minutes_or_months = home.run("prune --older-than 6m --yes").exits(2);
    assert!(minutes_or_months.err.contains("6months"), "{}", minutes_or_months.err);
}

#[test]
#[cfg_attr(windows, ignore = "needs a terminal for stdin")]
fn pruning_takes_finished_sessions_and_only_when_asked() {
    let home = Home::new();
    let mut live = home.spawn("--label live -- cat");
    wait_until("a live session", || labels(&home) == ["live"]);
    backdate_newest(&home, 90 * DAY);
    record_finished_session(&home, "--label old", 40 * DAY);
    record_finished_session(&home, "--label named -w named.mcpcap", 40 * DAY);
    record_finished_session(&home, "--label recent", 2 * DAY);
    record_finished_session(&home, "--label new", Duration::ZERO);

    home.run("prune --older-than 30d").refuses("--yes");
    assert!(home.run("prune --older-than 30d --dry-run").out.contains("Would remove 1 session"));
    assert_eq!(labels(&home).len(), 5);

    let mut prune = Terminal::start(&home, "prune --older-than 30d");
    prune.shows("for good?");
    prune.press("y\r").shows("Removed 1 session");
    assert_eq!(prune.exit_code(), 0);
    assert!(!has_session(&home, "old"));

    // With a limit in the settings, each shim prunes.
    home.write(SETTINGS, "retention.older_than = '1d'");
    home.run("--label newest -- true");
    assert!(has_session(&home, "new"));
    assert!(!has_session(&home, "recent"));

    // No size limit removes a live capture, or one that the user has named.
    home.run("--label inside -w .local/state/mcpsnoop/sessions/mine.mcpcap -- true");
    home.run("prune --max-size 1b --yes").exits(0);
    assert_eq!(labels(&home), ["inside", "named", "live"]);
    assert!(live.finish().success());
}

#[test]
fn the_recorder_stops_short_of_a_full_disk() {
    let home = Home::new();
    home.write(SETTINGS, "retention.keep_free = '900pb'");
    let mut shim = home.spawn("-- cat");
    let mut stderr = shim.0.stderr.take().unwrap();
    assert!(read_line(&mut stderr).contains("nearly full"));
    wait_until("the gap", || column(&home.frames(""), "event") == ["gap"]);

    shim.send(PING);
    assert!(shim.line().contains("ping"));
    assert!(shim.finish().success());
    assert_eq!(read_line(&mut stderr), "", "it warns only once");
    assert_eq!(home.stats("")["dropped"], 2);
}
