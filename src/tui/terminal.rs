//! Takes over the terminal, and gives it back however the program ends.

use super::wake::{Wake, Waker};
use anyhow::{Context, Result, ensure};
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};
use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::{env, panic, process, thread};

const SIGHUP: i32 = 1;
/// What Rust exits with when the main thread panics.
const PANIC_STATUS: i32 = 101;
/// A shell reports death by a signal as this plus the signal's number.
const SIGNAL_STATUS_BASE: i32 = 128;

pub fn ensure_terminal() -> Result<()> {
    let is_dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
    ensure!(
        io::stdout().is_terminal() && !is_dumb,
        "the UI needs a terminal; without one use `mcpsnoop show`, and to record use `mcpsnoop -- SERVER`"
    );
    Ok(())
}

/// Dropping it restores the terminal.
pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
}

impl Screen {
    /// From here on, input and signals are sent to `waker`.
    pub fn enter(waker: &Waker) -> Result<Self> {
        #[cfg(unix)]
        forward_signals(waker.clone())?;
        exit_on_panic();
        terminal::enable_raw_mode().context("cannot read keys from the terminal")?;
        let backend = CrosstermBackend::new(BufWriter::new(io::stdout()));
        let screen = Self { terminal: Terminal::new(backend)? };
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        // A console that lacks this types pasted text instead.
        let _ = execute!(io::stdout(), EnableBracketedPaste);
        forward_input(waker.clone());
        Ok(screen)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame<'_>)) -> Result<()> {
        self.terminal.draw(draw)?;
        Ok(())
    }

    pub fn exit_by_signal(&mut self, number: i32) -> ! {
        restore();
        process::exit(SIGNAL_STATUS_BASE + number)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    let mut stdout = io::stdout();
    let _ = execute!(stdout, DisableMouseCapture, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}

#[cfg(unix)]
fn forward_signals(waker: Waker) -> Result<()> {
    use signal_hook::consts::TERM_SIGNALS;
    use signal_hook::iterator::Signals;

    let mut signals = Signals::new(TERM_SIGNALS.iter().chain(&[SIGHUP]))?;
    thread::spawn(move || {
        for number in signals.forever() {
            if waker.send(Wake::Signal(number)).is_err() {
                return;
            }
        }
    });
    Ok(())
}

fn forward_input(waker: Waker) {
    thread::spawn(move || {
        while let Ok(event) = event::read() {
            if waker.send(Wake::Input(event)).is_err() {
                return;
            }
        }
        // The terminal has gone.
        let _ = waker.send(Wake::Signal(SIGHUP));
    });
}

/// A panic on any thread ends the program. The UI would otherwise draw over the message, and wait
/// for ever for that thread's result.
fn exit_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |details| {
        restore();
        report(details);
        process::exit(PANIC_STATUS);
    }));
}
