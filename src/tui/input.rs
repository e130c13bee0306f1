//! Sends each key to the prompt, to a pane that takes text, or through the table of keys.

use super::commands;
use super::cursor::Motion;
use super::export;
use super::keys::{self, Action};
use super::prompt::{self, Prompt};
use super::ui::Ui;
use crossterm::event::{Event, KeyCode, KeyEventKind, MouseEventKind};

const WHEEL_ROWS: isize = 3;

/// True if the event can change the screen.
pub fn is_relevant(event: &Event) -> bool {
    match event {
        Event::Key(key) => key.kind != KeyEventKind::Release,
        Event::Mouse(mouse) => wheel_motion(mouse.kind).is_some(),
        Event::Paste(_) | Event::Resize(..) => true,
        Event::FocusGained | Event::FocusLost => false,
    }
}

pub fn handle(ui: &mut Ui, event: &Event) {
    match event {
        Event::Key(key) if keys::name_of(*key) == "ctrl-c" => ui.has_quit = true,
        Event::Key(_) | Event::Paste(_) => handle_typing(ui, event),
        Event::Mouse(mouse) => {
            if let Some(motion) = wheel_motion(mouse.kind) {
                ui.attempt(|ui| commands::act(ui, Action::Move(motion)));
            }
        }
        Event::Resize(..) | Event::FocusGained | Event::FocusLost => {}
    }
}

fn wheel_motion(kind: MouseEventKind) -> Option<Motion> {
    match kind {
        MouseEventKind::ScrollDown => Some(Motion::Rows(WHEEL_ROWS)),
        MouseEventKind::ScrollUp => Some(Motion::Rows(-WHEEL_ROWS)),
        _ => None,
    }
}

fn handle_typing(ui: &mut Ui, event: &Event) {
    ui.message = None;
    if let Some(prompt) = ui.prompt.take() {
        answer(ui, prompt, event);
        return;
    }
    let pane = ui.panes.top();
    if let Some(effect) = pane.take_input(event, &mut ui.context) {
        ui.panes.apply(effect);
        return;
    }
    if let Event::Key(key) = event
        && let Some(action) = keys::action_for(*key, pane.scope())
    {
        ui.attempt(|ui| commands::act(ui, action));
    }
}

/// Puts the prompt back, unless the event has ended it.
fn answer(ui: &mut Ui, prompt: Prompt, event: &Event) {
    let key = event.as_key_event().map(|key| key.code);
    match (prompt, key) {
        (Prompt::ConfirmDelete { session, .. }, Some(KeyCode::Char('y' | 'Y'))) => {
            ui.attempt(|ui| ui.context.library.delete(session));
        }
        (Prompt::ConfirmDelete { .. }, _) => {}

        (Prompt::Filter { .. }, Some(KeyCode::Esc)) => ui.attempt(|ui| commands::set_filter(ui, "")),
        (Prompt::Filter { error: None, .. }, Some(KeyCode::Enter)) => {}
        (Prompt::Filter { mut input, .. }, _) => {
            prompt::edit(&mut input, event);
            let error = commands::set_filter(ui, input.value()).err().map(|error| format!("{error:#}"));
            ui.prompt = Some(Prompt::Filter { input, error });
        }

        (Prompt::Command(_) | Prompt::Export { .. }, Some(KeyCode::Esc)) => {}
        (Prompt::Command(input), Some(KeyCode::Enter)) => {
            ui.attempt(|ui| commands::run(ui, input.value().trim()));
        }
        (Prompt::Command(mut input), _) => {
            prompt::edit(&mut input, event);
            ui.prompt = Some(Prompt::Command(input));
        }
        (Prompt::Export { focus, input, .. }, Some(KeyCode::Enter)) => {
            ui.attempt(|ui| export::start(ui, &focus, input.value().trim()));
        }
        (Prompt::Export { focus, guidance, mut input }, _) => {
            prompt::edit(&mut input, event);
            ui.prompt = Some(Prompt::Export { focus, guidance, input });
        }
    }
}
