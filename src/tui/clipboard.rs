//! The system's clipboard, or the terminal's where there is none.

use anyhow::{Result, ensure};
use crossterm::clipboard::CopyToClipboard;
use crossterm::execute;
use std::{env, io};

/// Terminals drop longer escape sequences, and some print the rest.
const TERMINAL_LIMIT: usize = 1 << 20;

#[derive(Default)]
pub struct Clipboard {
    /// On X11, what was copied lasts only as long as this does.
    system: Option<arboard::Clipboard>,
}

impl Clipboard {
    /// Returns the name of the clipboard that took the text.
    pub fn copy(&mut self, text: &str) -> Result<&'static str> {
        // Over ssh, this machine's clipboard is not the one in front of the user.
        let is_local = env::var_os("SSH_CONNECTION").is_none();
        if self.system.is_none() && is_local {
            self.system = arboard::Clipboard::new().ok();
        }
        if let Some(system) = &mut self.system
            && system.set_text(text).is_ok()
        {
            return Ok("the clipboard");
        }
        ensure!(
            text.len() <= TERMINAL_LIMIT,
            "it is too long for the terminal's clipboard; use `mcpsnoop show --frame N`"
        );
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
        Ok("the terminal's clipboard")
    }
}
