//! The one table of keys. It drives input, the hints in the footer and the help page.

use super::cursor::Motion;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Open,
    Back,
    Quit,
    Help,
    Command,
    Filter,
    NextMatch,
    PreviousMatch,
    Sort(char),
    Follow,
    Pause,
    Preview,
    Counterpart,
    CycleForm,
    Copy,
    Export,
    Delete,
    Capabilities,
    Stats,
    Waterfall,
    Findings,
    Replay,
    EditAndReplay,
    Send,
    EditAgain,
}

bitflags::bitflags! {
    /// The panes in which a key works.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Scope: u16 {
        const SESSIONS = 1;
        const STREAM = 2;
        const INSPECTOR = 4;
        const WATERFALL = 8;
        const CATALOG = 16;
        const DOCUMENT = 32;
        const REPLAY = 64;
        const EDITOR = 128;
        const WAITING = 256;
        const FINDINGS = 512;
        const TABLES = Self::SESSIONS.bits() | Self::STREAM.bits() | Self::WATERFALL.bits() | Self::CATALOG.bits() | Self::FINDINGS.bits();
        const TEXTS = Self::INSPECTOR.bits() | Self::DOCUMENT.bits() | Self::REPLAY.bits();
        const FRAMES = Self::STREAM.bits() | Self::INSPECTOR.bits() | Self::WATERFALL.bits();
    }
}

pub struct Binding {
    /// Separated by spaces.
    pub keys: &'static str,
    pub action: Action,
    pub scope: Scope,
    /// Its word in the footer, if it is worth the room.
    pub hint: &'static str,
    pub help: &'static str,
}

const fn bind(
    keys: &'static str,
    action: Action,
    scope: Scope,
    hint: &'static str,
    help: &'static str,
) -> Binding {
    Binding { keys, action, scope, hint, help }
}

const ALL: Scope = Scope::all();
const LISTS: Scope = Scope::SESSIONS.union(Scope::STREAM);

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    bind("j down", Action::Move(Motion::Rows(1)), ALL, "", "down"),
    bind("k up", Action::Move(Motion::Rows(-1)), ALL, "", "up"),
    bind("ctrl-f pgdn", Action::Move(Motion::Pages(1)), ALL, "", "a page down"),
    bind("ctrl-b pgup", Action::Move(Motion::Pages(-1)), ALL, "", "a page up"),
    bind("g home", Action::Move(Motion::First), ALL, "", "to the top"),
    bind("G end", Action::Move(Motion::Last), ALL, "", "to the bottom"),
    bind("enter", Action::Open, Scope::TABLES, "open", "open the selection"),
    bind("esc", Action::Back, ALL, "", "clear the filter or search, else go back"),
    bind("/", Action::Filter, Scope::TABLES, "filter", "filter the table as you type"),
    bind("/", Action::Filter, Scope::TEXTS, "search", "search the text"),
    bind("n", Action::NextMatch, Scope::TEXTS, "", "next match"),
    bind("N", Action::PreviousMatch, Scope::TEXTS, "", "previous match"),
    bind("o", Action::Counterpart, Scope::INSPECTOR.union(Scope::STREAM), "pair", "jump between request and response"),
    bind("v", Action::CycleForm, Scope::INSPECTOR, "view", "pretty JSON, readable text or exact bytes"),
    bind("!", Action::Findings, LISTS, "findings", "findings: what went wrong, whose fault it is, the fix"),
    bind("c", Action::Capabilities, LISTS, "catalog", "capabilities, tools, prompts and resources"),
    bind("s", Action::Stats, LISTS, "stats", "stats of the session, or of what the filter keeps"),
    bind("t", Action::Waterfall, LISTS, "time", "waterfall of calls over time"),
    bind("r", Action::Replay, Scope::FRAMES.union(Scope::CATALOG), "replay", "send the call again, or try the tool"),
    bind("a", Action::EditAndReplay, Scope::FRAMES, "", "edit the call's arguments, then send it"),
    bind("r", Action::Send, Scope::REPLAY, "again", "after a replay, send it once more"),
    bind("a", Action::EditAgain, Scope::REPLAY, "arguments", "after a replay, edit its arguments"),
    bind("ctrl-s", Action::Send, Scope::EDITOR, "send", "send the edited arguments"),
    bind("y", Action::Copy, Scope::FRAMES, "copy", "copy the frame's JSON"),
    bind("e", Action::Export, LISTS.union(Scope::WATERFALL).union(Scope::INSPECTOR), "export", "export or share the session, what the filter keeps, or the open call"),
    bind("f", Action::Follow, Scope::STREAM.union(Scope::WATERFALL), "follow", "follow the newest frame, and the server across restarts"),
    bind("p", Action::Pause, Scope::TABLES.union(Scope::INSPECTOR).union(Scope::DOCUMENT), "pause", "pause or resume; nothing is lost"),
    bind("v", Action::Preview, Scope::STREAM, "", "hide or show the preview"),
    bind("shift-letter", Action::Sort(' '), LISTS, "", "sort by the column whose marked letter it is; again reverses"),
    bind("ctrl-d", Action::Delete, Scope::SESSIONS, "delete", "delete the saved session"),
    bind(":", Action::Command, ALL, "", "a command or a frame number"),
    bind("?", Action::Help, ALL, "", "help"),
    bind("q ctrl-c", Action::Quit, ALL, "", "quit"),
];

pub fn name_of(key: KeyEvent) -> String {
    match key.code {
        KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => format!("ctrl-{letter}"),
        KeyCode::Char(letter) => letter.to_string(),
        KeyCode::PageDown => "pgdn".to_owned(),
        KeyCode::PageUp => "pgup".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    }
}

pub fn action_for(key: KeyEvent, scope: Scope) -> Option<Action> {
    let name = name_of(key);
    let fits = |binding: &&Binding| {
        binding.scope.intersects(scope) && binding.keys.split(' ').any(|key| key == name)
    };
    let letter = key.code.as_char().filter(|letter| letter.is_ascii_uppercase() && LISTS.intersects(scope));
    BINDINGS.iter().find(fits).map(|binding| binding.action).or(letter.map(Action::Sort))
}

#[test]
fn the_manual_lists_every_key() {
    let manual = include_str!("../../docs/ui.md");
    for Binding { keys, help, .. } in BINDINGS {
        assert!(manual.contains(&format!("| `{}` | {help} |", keys.replace(' ', "` `"))), "{keys}");
    }
}
