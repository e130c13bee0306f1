//! The line at the bottom, while the user types or is asked something.

use super::focus::Focus;
use crate::app::library::SessionKey;
use crate::view::{Line, Tone};
use crossterm::event::Event;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

/// The columns that stay free to the right of the cursor.
const RIGHT_MARGIN: usize = 2;

pub enum Prompt {
    Command(Input),
    Filter {
        input: Input,
        /// What is wrong with the text so far.
        error: Option<String>,
    },
    /// Asks for the name of a file.
    Export {
        focus: Focus,
        guidance: Line,
        input: Input,
    },
    ConfirmDelete {
        session: SessionKey,
        question: String,
    },
}

/// The bottom lines of the screen.
pub struct Footer {
    pub lines: Vec<Line>,
    /// Its column in the last line.
    pub cursor: Option<usize>,
}

impl Footer {
    /// A line that is too long grows upwards, over the pane.
    pub fn of(line: &Line, width: usize) -> Self {
        Self { lines: line.wrap(width.max(1), 1), cursor: None }
    }

    /// Scrolled so that the cursor is on the screen.
    fn of_input(label: &str, input: &Input, width: usize) -> Self {
        let room = width.saturating_sub(label.len() + RIGHT_MARGIN);
        let hidden = input.cursor().saturating_sub(room);
        let before_cursor: String = input.value().chars().take(input.cursor()).skip(hidden).collect();
        let after_cursor: String = input.value().chars().skip(input.cursor()).collect();
        let line = Line::of(Tone::Strong, label).and(Tone::Plain, before_cursor);
        let cursor = line.width();
        Self { lines: vec![line.and(Tone::Plain, after_cursor)], cursor: Some(cursor) }
    }

    fn with_remark(self, remark: &Line, width: usize) -> Self {
        let mut lines = remark.wrap(width.max(1), 0);
        lines.extend(self.lines);
        Self { lines, cursor: self.cursor }
    }
}

impl Prompt {
    pub fn footer(&self, width: usize) -> Footer {
        match self {
            Self::Command(input) => Footer::of_input(":", input, width),
            Self::Filter { input, error: None } => Footer::of_input("/", input, width),
            Self::Filter { input, error: Some(error) } => {
                Footer::of_input("/", input, width).with_remark(&Line::of(Tone::Error, error), width)
            }
            Self::Export { guidance, input, .. } => {
                Footer::of_input("write to: ", input, width).with_remark(guidance, width)
            }
            Self::ConfirmDelete { question, .. } => Footer::of(&Line::of(Tone::Warning, question), width),
        }
    }
}

pub fn edit(input: &mut Input, event: &Event) {
    let Event::Paste(text) = event else {
        input.handle_event(event);
        return;
    };
    for character in text.chars().filter(|character| !character.is_control()) {
        input.handle(InputRequest::InsertChar(character));
    }
}
