//! Runs the UI on a terminal in memory.

use crate::app::replay::ServerOptions;
use crate::app::{Capture, Redaction, Workspace};
use crate::source::CaptureFile;
use crate::testing;
use crate::tui::context::Options;
use crate::tui::jobs::REDRAW_INTERVAL;
use crate::tui::ui::{Subject, Ui};
use crate::tui::wake::Wake;
use crate::tui::{draw, input};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use regex::Regex;
use std::sync::mpsc;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Driver {
    ui: Ui,
    terminal: Terminal<TestBackend>,
    wakes: mpsc::Receiver<Wake>,
}

impl Driver {
    /// In a script, `\e` stands for the escape character.
    pub fn new(scripts: &[&str], width: u16, height: u16) -> Self {
        let mut files = Vec::new();
        for script in scripts {
            files.push(testing::file(&testing::capture(&script.replace("\\e", "\x1b"))));
        }
        Self::on_files(files, width, height)
    }

    /// The session's file is emptied between loading and the first draw, so no payload can be read.
    pub fn on_lost_payloads(script: &str) -> Self {
        let file = testing::file(&testing::capture(script));
        let mut driver = Self::start(vec![file.clone()], 100, 24);
        while driver.is_loading() {
            driver.wakes.recv_timeout(PATIENCE).unwrap();
            driver.ui.update();
        }
        file.handle().set_len(0).unwrap();
        driver.settle();
        driver
    }

    pub fn on_files(files: Vec<CaptureFile>, width: u16, height: u16) -> Self {
        let mut driver = Self::start(files, width, height);
        driver.settle();
        driver
    }

    fn start(files: Vec<CaptureFile>, width: u16, height: u16) -> Self {
        let captures = files.into_iter().map(Capture::of_file).collect();
        let options = Options {
            workspace: Workspace::new(Some("unused".into()), |_| {}).silent(),
            server: ServerOptions { command: vec!["never-started".to_owned()], ..ServerOptions::default() },
            redaction: Redaction::default(),
        };
        let (waker, wakes) = mpsc::channel();
        let ui = Ui::new(Subject::Captures(captures), options, waker).unwrap();
        let terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        Self { ui, terminal, wakes }
    }

    /// Types keys, and returns the screen. `⎋` is escape, and `⌦` is ctrl-d.
    pub fn press(&mut self, keys: &str) -> String {
        for character in keys.chars() {
            let key = match character {
                '\n' => KeyEvent::from(KeyCode::Enter),
                '⎋' => KeyEvent::from(KeyCode::Esc),
                '⌦' => KeyEvent::new(KeyCode::Char('d'), KeyModifiers::CONTROL),
                other => KeyEvent::from(KeyCode::Char(other)),
            };
            input::handle(&mut self.ui, &Event::Key(key));
            self.settle();
        }
        without_local_time(&self.screen())
    }

    /// Types keys, and checks that the screen then holds all of `texts`.
    #[track_caller]
    pub fn expect(&mut self, keys: &str, texts: &[&str]) -> String {
        let screen = self.press(keys);
        for text in texts {
            assert!(screen.contains(text), "after {keys:?}, the screen lacks {text:?}:\n{screen}");
        }
        screen
    }

    /// Types keys, and returns the frame numbers on the screen.
    pub fn numbers(&mut self, keys: &str) -> Vec<u64> {
        let mut numbers = Vec::new();
        for line in self.press(keys).lines() {
            let first_word = line.trim_start_matches(['│', ' ', '!']).split(' ').next().unwrap();
            if let Ok(number) = first_word.parse() {
                numbers.push(number);
            }
        }
        numbers
    }

    /// Draws until all sessions are loaded and all jobs are done.
    fn settle(&mut self) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.ui.update();
            self.terminal.draw(|frame| draw::screen(&mut self.ui, frame)).unwrap();
            let is_busy = self.ui.context.scheduler.take_busy() || !self.ui.jobs.is_empty();

            if !is_busy && !self.is_loading() {
                return;
            }
            assert!(Instant::now() < deadline, "the UI never settled:\n{}", self.screen());
            let _ = self.wakes.recv_timeout(REDRAW_INTERVAL);
        }
    }

    fn is_loading(&self) -> bool {
        let library = &self.ui.context.library;
        library.keys().any(|key| library[key].is_loading())
    }

    fn screen(&self) -> String {
        let mut lines = Vec::new();
        // The backend quotes each line, and adds a remark to one that has wide characters.
        for line in self.terminal.backend().to_string().lines() {
            let quoted = line.split("\" Hidden by").next().unwrap();
            lines.push(quoted.trim_matches('"').trim_end().to_owned());
        }
        lines.join("\n")
    }
}

/// Blanks the day, hours and minutes, which depend on the time zone.
fn without_local_time(screen: &str) -> String {
    let time = Regex::new(r"\d\d:\d\d(:\d\d)").unwrap();
    let day = Regex::new(r"09-2\d").unwrap();
    let screen = time.replace_all(screen, "hh:mm$1");
    day.replace_all(&screen, "09-dd").into_owned()
}
