//! Captures of format version 1 open whole. They are never regenerated.

use crate::support::{Home, column, testdata};

/// The width of a report that does not go to a terminal.
const REPORT_WIDTH: usize = 100;

#[test]
fn version_1_captures_read_as_they_always_have() {
    let home = Home::new();
    for name in ["v1-stdio", "v1-killed", "v1-http", "v1-shared"] {
        let show = home.run(&format!("show DATA/{name}.mcpcap")).exits(0);
        // The report repeats the capture's name, so that must not be a path on this machine.
        home.write(name, std::fs::read(testdata(&format!("{name}.mcpcap"))).unwrap());
        let stats = home.run(&format!("stats {name}")).exits(0);
        assert_eq!(show.err, "");
        for line in stats.out.lines() {
            assert!(line.chars().count() <= REPORT_WIDTH, "{line}");
        }
        insta::assert_snapshot!(name, format!("{}\n{}", show.out, stats.out));
    }
}

#[test]
fn a_declined_get_is_no_error() {
    let failed = Home::new().frames("DATA/v1-http.mcpcap -f status:err");
    assert_eq!(column(&failed, "n"), ["26", "27"]);
}

#[test]
fn a_frame_that_lost_its_end_is_no_fault() {
    let findings = Home::new().findings("DATA/v1-shared.mcpcap");
    assert_eq!(column(&findings, "rule"), ["capture-gap"]);
}
