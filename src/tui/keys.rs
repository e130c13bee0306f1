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
    /// By the column that has this letter.
    Sort(char),
    Follow,
    Pause,
    Preview,
    /// From a request to its response, or back.
    Counterpart,
    /// Pretty JSON, readable text or exact bytes.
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
        const SESSIONS = 1 << 0;
        const STREAM = 1 << 1;
        const INSPECTOR = 1 << 2;
        const WATERFALL = 1 << 3;
        const CATALOG = 1 << 4;
        const FINDINGS = 1 << 5;
        const DOCUMENT = 1 << 6;
        const REPLAY_EDITOR = 1 << 7;
        /// A replay that waits for the user's consent or for the server.
        const REPLAY_WAITING = 1 << 8;
        const REPLAY_RESULT = 1 << 9;
    }
}

const ANYWHERE: Scope = Scope::all();
const MAIN_TABLES: Scope = Scope::SESSIONS.union(Scope::STREAM);
const TABLES: Scope = MAIN_TABLES.union(Scope::WATERFALL).union(Scope::CATALOG).union(Scope::FINDINGS);
const TEXTS: Scope = Scope::INSPECTOR.union(Scope::DOCUMENT).union(Scope::REPLAY_RESULT);
const WITH_FRAMES: Scope = Scope::STREAM.union(Scope::INSPECTOR).union(Scope::WATERFALL);

pub struct Binding {
    /// Separated by spaces.
    pub keys: &'static str,
    action: Action,
    scope: Scope,
    /// Its word in the footer, if it is worth the room.
    pub hint: Option<&'static str>,
    pub help: &'static str,
}

const fn bind(keys: &'static str, action: Action, scope: Scope, help: &'static str) -> Binding {
    Binding { keys, action, scope, hint: None, help }
}

impl Binding {
    const fn hint(self, word: &'static str) -> Self {
        Self { hint: Some(word), ..self }
    }
}

/// Keys that stand under one heading of the help page.
pub struct Group {
    pub title: &'static str,
    pub bindings: &'static [Binding],
}

/// The footer shows its hints in this order, as far as they fit.
pub const GROUPS: &[Group] = &[
    Group { title: "Keys for getting around", bindings: NAVIGATION },
    Group { title: "Keys for filtering and searching", bindings: SEARCH },
    Group { title: "Keys for reading a frame", bindings: READING },
    Group { title: "Keys that open a view, from the sessions or the frames", bindings: VIEWS },
    Group { title: "Keys for replay, which sends a request to a real server", bindings: REPLAY },
    Group { title: "Keys for copying and exporting", bindings: OUTPUT },
    Group { title: "Keys for live traffic", bindings: LIVE },
    Group { title: "Other keys", bindings: OTHER },
];

const NAVIGATION: &[Binding] = &[
    bind("j down", Action::Move(Motion::Rows(1)), ANYWHERE, "move down"),
    bind("k up", Action::Move(Motion::Rows(-1)), ANYWHERE, "move up"),
    bind("ctrl-f pgdn", Action::Move(Motion::Pages(1)), ANYWHERE, "move a page down"),
    bind("ctrl-b pgup", Action::Move(Motion::Pages(-1)), ANYWHERE, "move a page up"),
    bind("g home", Action::Move(Motion::First), ANYWHERE, "go to the top"),
    bind("G end", Action::Move(Motion::Last), ANYWHERE, "go to the bottom"),
    bind("enter", Action::Open, TABLES, "open the selected row").hint("open"),
    bind("esc", Action::Back, ANYWHERE, "clear the filter or search; without one, go back"),
];

const SEARCH: &[Binding] = &[
    bind("/", Action::Filter, TABLES, "in a table: show only matching rows (see Queries below)")
        .hint("filter"),
    bind("/", Action::Filter, TEXTS, "in a text: search it").hint("search"),
    bind("n", Action::NextMatch, TEXTS, "go to the next match"),
    bind("N", Action::PreviousMatch, TEXTS, "go to the previous match"),
];

const READING: &[Binding] = &[
    bind(
        "o",
        Action::Counterpart,
        Scope::INSPECTOR.union(Scope::STREAM),
        "jump from a request to its response, or back",
    )
    .hint("pair"),
    bind(
        "v",
        Action::CycleForm,
        Scope::INSPECTOR,
        "in an open frame: show JSON, readable text or exact bytes",
    )
    .hint("view"),
    bind("v", Action::Preview, Scope::STREAM, "in the frames: hide or show the preview (in a large window)"),
];

const VIEWS: &[Binding] = &[
    bind(
        "!",
        Action::Findings,
        MAIN_TABLES,
        "findings: what went wrong, and the fix (in the list: all servers)",
    )
    .hint("findings"),
    bind("c", Action::Capabilities, MAIN_TABLES, "catalog: capabilities, tools, prompts and resources")
        .hint("catalog"),
    bind("s", Action::Stats, MAIN_TABLES, "statistics: counts, latencies and sizes of the calls")
        .hint("stats"),
    bind("t", Action::Waterfall, MAIN_TABLES, "waterfall: each call as a bar on a timeline").hint("time"),
];

const REPLAY: &[Binding] = &[
    bind(
        "r",
        Action::Replay,
        WITH_FRAMES.union(Scope::CATALOG),
        "send the selected call again, or call the selected tool",
    )
    .hint("replay"),
    bind("a", Action::EditAndReplay, WITH_FRAMES, "edit the selected call's arguments, then send it"),
    bind("r", Action::Send, Scope::REPLAY_RESULT, "after a replay: send it once more").hint("again"),
    bind("a", Action::EditAgain, Scope::REPLAY_RESULT, "after a replay: edit its arguments")
        .hint("arguments"),
    bind("ctrl-s", Action::Send, Scope::REPLAY_EDITOR, "while editing: send the call").hint("send"),
];

const OUTPUT: &[Binding] = &[
    bind("y", Action::Copy, WITH_FRAMES, "copy the selected frame to the clipboard").hint("copy"),
    bind(
        "e",
        Action::Export,
        WITH_FRAMES.union(Scope::SESSIONS),
        "write the session, filtered frames or open call to a file",
    )
    .hint("export"),
];

const LIVE: &[Binding] = &[
    bind(
        "f",
        Action::Follow,
        Scope::STREAM.union(Scope::WATERFALL),
        "stay on the newest frame, even when the server restarts",
    )
    .hint("follow"),
    bind(
        "p",
        Action::Pause,
        TABLES.union(Scope::INSPECTOR).union(Scope::DOCUMENT),
        "pause or resume the display; recording goes on",
    )
    .hint("pause"),
];

const OTHER: &[Binding] = &[
    // No key has this name. It is here for the help page, and `action_for` makes the action.
    bind(
        "shift-letter",
        Action::Sort(' '),
        MAIN_TABLES,
        "sort by the column with that underlined letter, or reverse",
    ),
    bind("ctrl-d", Action::Delete, Scope::SESSIONS, "delete the selected session").hint("delete"),
    bind(":", Action::Command, ANYWHERE, "type one of the commands below"),
    bind("?", Action::Help, ANYWHERE, "show this help"),
    bind("q ctrl-c", Action::Quit, ANYWHERE, "quit"),
];

pub struct Command {
    pub name: &'static str,
    pub help: &'static str,
}

pub const COMMANDS: &[Command] = &[
    Command { name: ":sessions", help: "go to the list of sessions" },
    Command { name: ":stream", help: "go to the table of frames" },
    Command {
        name: ":all",
        help: "merge the frames of all live sessions by time; if none is live, of all listed ones",
    },
    Command { name: ":123", help: "go to frame 123" },
    Command { name: ":q", help: "quit" },
];

pub fn bindings_in(scope: Scope) -> impl Iterator<Item = &'static Binding> {
    let all = GROUPS.iter().flat_map(|group| group.bindings);
    all.filter(move |binding| binding.scope.intersects(scope))
}

/// A key as the table spells it.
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
    for binding in bindings_in(scope) {
        if binding.keys.split(' ').any(|bound| bound == name) {
            return Some(binding.action);
        }
    }
    match key.code {
        KeyCode::Char(letter @ 'A'..='Z') if MAIN_TABLES.intersects(scope) => Some(Action::Sort(letter)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_names_every_key_and_command() {
        let manual = include_str!("../../docs/ui.md");
        let keys = bindings_in(ANYWHERE).flat_map(|binding| binding.keys.split(' '));
        let commands = COMMANDS.iter().map(|command| command.name);
        for name in keys.chain(commands) {
            assert!(manual.contains(&format!("`{name}`")), "docs/ui.md does not name {name}");
        }
    }
}
