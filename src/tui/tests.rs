//! Screens, drawn from scripted captures.

use super::ui::App;
use super::{Options, Subject};
use crate::app::{Capture, Workspace};
use crate::session::State;
use crate::testing::{self, HANDSHAKE};
use crossterm::event::{Event, KeyCode};
use ratatui::{Terminal, backend::TestBackend};
use std::sync::mpsc;

const CALLS: &str = r#"
> {@"id":1,"method":"tools/list"}
< {@"id":1,"result":{"tools":[{"name":"get_tide","description":"Give the next high tide.","inputSchema":{"type":"object","properties":{"port":{"type":"string"}},"required":["port"]}},{"name":"forecast","inputSchema":{"type":"object"}},{"name":"book","inputSchema":{"type":"object"}}]}}
> {@"id":2,"method":"tools/call","params":{"name":"get_tide","arguments":{"port":"世界 é"}}}
+400
< {@"id":2,"result":{"content":[{"type":"text","text":"high at 14:05\nlow at 20:10"},{"type":"image","mimeType":"image/png","data":"AAAA"}]}}
> {@"id":3,"method":"tools/call","params":{"name":"forecast","_meta":{"progressToken":3}}}
< {@"method":"notifications/progress","params":{"progressToken":3,"progress":1,"total":4}}
> {@"id":4,"method":"tools/call","params":{"name":"get_tide","arguments":{"port":"Atlantis"}}}
! \e[31mno table\e[0m
+1200
< {@"id":4,"result":{"isError":true,"content":[{"type":"text","text":"no such port"}]}}
< listening on 3000
eof
exit 0
"#;

pub struct Driver {
    app: App,
    terminal: Terminal<TestBackend>,
    wakes: mpsc::Receiver<super::Wake>,
}

impl Driver {
    fn new(scripts: &[&str], width: u16, height: u16) -> Self {
        let files = scripts
            .iter()
            .map(|script| Capture::of_file(testing::file(&testing::capture(&script.replace("\\e", "\x1b")))));
        let (waker, wakes) = mpsc::channel();
        let app = App::new(
            Subject::Captures(files.collect()),
            Options {
                workspace: Workspace::new(Some("unused".into()), |_| {}).silent(),
                server: Default::default(),
                redaction: Default::default(),
            },
            waker,
        );
        let mut driver =
            Self { app, terminal: Terminal::new(TestBackend::new(width, height)).unwrap(), wakes };
        driver.settle();
        driver
    }

    fn on_calls(width: u16, height: u16) -> Self {
        Self::new(&[&[HANDSHAKE, CALLS].concat()], width, height)
    }

    fn settle(&mut self) {
        loop {
            self.app.advance();
            self.terminal.draw(|frame| self.app.draw(frame)).unwrap();
            let library = &self.app.library;
            if !self.app.is_busy
                && library.keys().all(|key| library.loaded(key).unwrap().session.state == State::Closed)
            {
                return;
            }
            let _ = self.wakes.recv_timeout(super::REDRAW_INTERVAL);
        }
    }

    /// Types keys, and gives the screen with the hours of the local time zone blanked.
    fn press(&mut self, keys: &str) -> String {
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '⎋' => KeyCode::Esc,
                letter => KeyCode::Char(letter),
            };
            self.app.input(&Event::Key(code.into()));
            self.settle();
        }
        let screen = self.terminal.backend().to_string();
        let lines: Vec<_> = screen
            .lines()
            .map(|line| line.split("\" Hidden by").next().unwrap().trim_matches('"').trim_end())
            .collect();
        let time = regex::Regex::new(r"\d\d:\d\d(:\d\d)").unwrap();
        regex::Regex::new(r"09-2\d")
            .unwrap()
            .replace_all(&time.replace_all(&lines.join("\n"), "hh:mm$1"), "09-dd")
            .into_owned()
    }

    /// The frame numbers on the screen.
    fn numbers(&mut self, keys: &str) -> Vec<u64> {
        let number = |line: &str| line.trim_start_matches(['│', ' ', '!']).split(' ').next()?.parse().ok();
        self.press(keys).lines().filter_map(number).collect()
    }
}

#[test]
fn every_view_at_80_by_24() {
    let views = [
        ("stream", ""),
        ("sessions", "⎋"),
        ("inspector", ":7\n\n"),
        ("readable", ":7\n\nv"),
        ("exact", ":11\n\nvv"),
        ("capabilities", "c"),
        ("definition", "c\n"),
        ("stats", "s"),
        ("findings", "!"),
        ("waterfall", "t"),
        ("help", "?"),
        ("bad_query", "/status:x\n"),
    ];
    for (name, keys) in views {
        insta::assert_snapshot!(name, Driver::on_calls(80, 24).press(keys));
    }
    insta::assert_snapshot!("preview", Driver::on_calls(120, 36).press(":7\n"));
}

#[test]
fn no_size_of_window_breaks_a_view() {
    for (width, height) in [(1, 1), (3, 2), (12, 4), (30, 40), (200, 3), (200, 60)] {
        let screen = Driver::on_calls(width, height).press("\n/a\nn⎋⎋c\n⎋⎋s⎋t⎋?⎋/x:⎋⎋:all\n");
        assert_eq!(screen.split('\n').count(), usize::from(height));
    }
}

#[test]
fn the_stream_filters_sorts_and_keeps_its_selection() {
    let mut driver = Driver::on_calls(80, 24);
    assert_eq!(driver.numbers("/rule:stray-output\n"), [13]);
    assert_eq!(driver.numbers("⎋/status:warn kind:req\n"), [8, 10]);
    assert_eq!(driver.numbers("⎋/tool:tide\n"), [6, 7, 10, 12]);
    assert_eq!(driver.numbers("Z"), [7, 6, 10, 12]);
    assert_eq!(driver.numbers("Z"), [12, 10, 6, 7]);
    assert!(driver.press("TGo⎋\n").contains("Frame 10  request"));
    assert!(driver.press("o/PORT\n").contains("match 1 of 2"));
}

#[test]
fn all_merges_sessions_by_time() {
    let mut driver = Driver::new(&["! a1\n+10\n! a2", "+5\n! b1"], 100, 24);
    let screen = driver.press(":all\n");
    assert!(
        ["a1", "b1", "a2"].map(|line| screen.find(&format!("B {line}")).unwrap()).is_sorted(),
        "{screen}"
    );
}

#[test]
fn a_file_that_was_given_to_open_cannot_be_deleted() {
    let mut driver = Driver::on_calls(80, 24);
    driver.press("⎋");
    driver.app.attempt(|app| app.act(super::keys::Action::Delete));
    driver.settle();
    assert!(driver.press("").contains("only sessions in the state folder"));
}
