//! The line at the bottom, while the user types or is asked something.

use super::library::Key;
use super::ui::App;
use crate::view::{Line, Tone};
use crossterm::event::{Event, KeyCode};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

pub enum Prompt {
    Command(Input),
    /// With what is wrong with the text so far.
    Filter(Input, Option<String>),
    /// The name of the file.
    Export(Box<super::panes::Focus>, Input),
    ConfirmDelete(Key),
}

fn edit(input: &mut Input, event: &Event) {
    match event {
        Event::Paste(text) => text
            .chars()
            .filter(|letter| !letter.is_control())
            .for_each(|letter| _ = input.handle(InputRequest::InsertChar(letter))),
        event => _ = input.handle_event(event),
    }
}

impl App {
    /// Gives the prompt back unless it is over.
    pub(super) fn answer(&mut self, mut prompt: Prompt, event: &Event) -> Option<Prompt> {
        let key = event.as_key_event().map(|key| key.code);
        match (&mut prompt, key) {
            (Prompt::ConfirmDelete(session), Some(KeyCode::Char('y' | 'Y'))) => {
                self.attempt(|app| app.delete(*session))
            }
            (Prompt::Filter(..), Some(KeyCode::Esc)) => _ = self.pane().set_filter(""),
            (Prompt::ConfirmDelete(_), _)
            | (_, Some(KeyCode::Esc))
            | (Prompt::Filter(_, None), Some(KeyCode::Enter)) => {}
            (Prompt::Command(input), Some(KeyCode::Enter)) => {
                self.attempt(|app| app.command(input.value().trim()))
            }
            (Prompt::Export(focus, input), Some(KeyCode::Enter)) => {
                self.attempt(|app| app.export(focus, input.value().trim()))
            }
            (Prompt::Command(input) | Prompt::Export(_, input), _) => {
                edit(input, event);
                return Some(prompt);
            }
            (Prompt::Filter(input, problem), _) => {
                edit(input, event);
                *problem = self.pane().set_filter(input.value()).err().map(|error| format!("{error:#}"));
                return Some(prompt);
            }
        }
        None
    }

    /// The prompt's line, and the cursor's column in it.
    pub(super) fn prompt_line(&self, prompt: &Prompt, width: usize) -> (Line, Option<usize>) {
        let (lead, input) = match prompt {
            Prompt::Command(input) => (":", input),
            Prompt::Filter(input, _) => ("/", input),
            Prompt::Export(_, input) => ("write to: ", input),
            Prompt::ConfirmDelete(key) => {
                return (Line::of(Tone::Warning, self.deletion_question(*key)), None);
            }
        };
        let hidden = input.cursor().saturating_sub(width.saturating_sub(lead.len() + 2));
        let before: String = input.value().chars().take(input.cursor()).skip(hidden).collect();
        let line = Line::of(Tone::Strong, lead).and(Tone::Plain, before);
        let cursor = line.width();
        (line.and(Tone::Plain, input.value().chars().skip(input.cursor()).collect::<String>()), Some(cursor))
    }
}
