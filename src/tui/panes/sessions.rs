//! Every session, live ones first.

use super::{Context, Effect, Focus, Pane, Stream};
use crate::analysis::stats::{Counts, Overview};
use crate::text::units;
use crate::tui::canvas::{Canvas, below};
use crate::tui::cursor::Cursor;
use crate::tui::keys::{Action, Scope};
use crate::tui::library::{Key, Library, Tracked};
use crate::tui::order::{Order, SortColumn};
use crate::view::state;
use crate::view::{Align, Line, Page, Table, Tone};
use anyhow::Result;
use ratatui::layout::Rect;

/// A saved session this small is loaded as soon as it is on the screen, to fill in its row.
const EAGER_LIMIT: u64 = 256 << 10;
/// Beyond this many loaded sessions, those off the screen are let go, since each holds a file open.
const LOADED_LIMIT: usize = 120;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Label,
    Client,
    Transport,
    State,
    Calls,
    Errors,
    Pending,
    Findings,
    Active,
}

const COLUMNS: [(Column, &str, char); 9] = [
    (Column::Label, "LABEL", 'L'),
    (Column::Client, "CLIENT", 'C'),
    (Column::Transport, "VIA", 'V'),
    (Column::State, "STATE", 'S'),
    (Column::Calls, "CALLS", 'A'),
    (Column::Errors, "ERR", 'E'),
    (Column::Pending, "PEND", 'P'),
    (Column::Findings, "FIND", 'F'),
    (Column::Active, "LAST", 'T'),
];

pub struct Sessions {
    rows: Vec<Key>,
    cursor: Cursor,
    /// Until the user moves, the selection stays at the top as sessions arrive.
    has_moved: bool,
    order: Order<Column>,
    filter: String,
}

fn last_active(tracked: &Tracked) -> i64 {
    let session =
        tracked.loaded.as_ref().map(|loaded| &loaded.session).filter(|session| !session.length().is_zero());
    session.map_or(tracked.start.wall, |session| session.wall_time(session.last_time()).timestamp_micros())
}

fn counts(tracked: &Tracked) -> Option<Counts> {
    tracked.loaded.as_ref().map(|loaded| loaded.counts())
}

fn findings(tracked: &Tracked) -> Option<usize> {
    Some(tracked.loaded.as_ref()?.findings.borrow().value.as_ref()?.findings.len())
}

fn cell(tracked: &Tracked, column: Column) -> Line {
    let session = tracked.loaded.as_ref().map(|loaded| &loaded.session);
    let count = |tone, count: Option<usize>| match count {
        Some(count) => Line::of(if count > 0 { tone } else { Tone::Dim }, count.to_string()),
        None => Line::default(),
    };
    match column {
        Column::Label => {
            let is_replay = tracked.start.traits.contains(mcpcap::Traits::REPLAY);
            Line::of(Tone::Strong, &tracked.start.label)
                .and(Tone::Dim, if is_replay { " (replay)" } else { "" })
        }
        Column::Client => session
            .and_then(|session| session.main_conversation().client.name.as_deref())
            .unwrap_or("")
            .into(),
        Column::Transport => Overview::transport(&tracked.start).into(),
        Column::State if tracked.failure.is_some() => Line::of(Tone::Error, "unreadable"),
        Column::State => session.map_or(Line::of(Tone::Dim, "saved"), |session| state::brief(session)),
        Column::Calls => count(Tone::Plain, counts(tracked).map(|calls| calls.total)),
        Column::Errors => count(Tone::Error, counts(tracked).map(|calls| calls.err)),
        Column::Pending => count(Tone::Warning, counts(tracked).map(|calls| calls.pending)),
        Column::Findings => count(Tone::Warning, findings(tracked)),
        Column::Active => {
            units::date_and_time(units::wall(last_active(tracked))).get(5..).unwrap_or("").into()
        }
    }
}

impl Sessions {
    pub fn new() -> Self {
        let order = Order { column: Column::Active, descending: true };
        Self { rows: Vec::new(), cursor: Cursor::default(), has_moved: false, order, filter: String::new() }
    }

    fn arrange(&mut self, library: &Library) {
        let selected = self.rows.get(self.cursor.selected).copied().filter(|_| self.has_moved);
        let words: Vec<_> = self.filter.split_whitespace().map(str::to_lowercase).collect();
        let fits = |&key: &Key| {
            let cells =
                || COLUMNS[..4].iter().map(|column| cell(&library[key], column.0).text().to_lowercase());
            words.iter().all(|word| {
                library[key].start.id.starts_with(word) || cells().any(|cell| cell.contains(word))
            })
        };
        self.rows = library.keys().filter(fits).collect();
        let amount =
            |key: Key, of: fn(Counts) -> usize| counts(&library[key]).map_or(-1, |calls| of(calls) as i64);
        self.rows.sort_by_cached_key(|&key| match self.order.column {
            // Live ones keep their places, where they would otherwise swap with each frame.
            Column::Active if library.is_live(key) => (i64::MAX, String::new(), library[key].start.wall),
            Column::Active => (last_active(&library[key]), String::new(), 0),
            Column::Calls => (amount(key, |calls| calls.total), String::new(), 0),
            Column::Errors => (amount(key, |calls| calls.err), String::new(), 0),
            Column::Pending => (amount(key, |calls| calls.pending), String::new(), 0),
            Column::Findings => (findings(&library[key]).map_or(-1, |count| count as i64), String::new(), 0),
            column => (0, cell(&library[key], column).text().to_lowercase(), library[key].start.wall),
        });
        if self.order.descending {
            self.rows.reverse();
        }
        self.cursor.selected =
            self.rows.iter().position(|&key| Some(key) == selected).unwrap_or(self.cursor.selected);
    }

    fn load_visible(visible: &[Key], library: &mut Library) {
        let loaded: Vec<_> = library.keys().filter(|&key| library.loaded(key).is_some()).collect();
        if loaded.len() > LOADED_LIMIT {
            loaded.into_iter().filter(|key| !visible.contains(key)).for_each(|key| library.unload(key));
        }
        for &key in visible {
            let unloaded = library[key].saved.as_ref().filter(|_| library.loaded(key).is_none());
            if unloaded.is_some_and(|saved| saved.path.metadata().is_ok_and(|file| file.len() < EAGER_LIMIT))
            {
                library.load(key);
            }
        }
    }
}

fn welcome(width: usize) -> Page {
    let mut page = Page::new(width);
    page.lines.push(Line::default());
    page.line(Line::of(Tone::Strong, "  No sessions yet. Each server that you wrap shows here as it talks."));
    let ways = [
        ("Wrap the servers in your client's settings, then restart the client:", "mcpsnoop wrap"),
        (
            "Or put the shim before a server's command yourself:",
            r#""command": "mcpsnoop", "args": ["--", "node", "server.js"]"#,
        ),
        (
            "For a server on HTTP, give your client the URL that this prints:",
            "mcpsnoop http --target http://localhost:3000/mcp",
        ),
        ("To look around first:", "mcpsnoop demo"),
    ];
    for (way, command) in ways {
        page.gap();
        page.line(format!("  {way}"));
        page.line(Line::of(Tone::Request, format!("    {command}")));
    }
    page
}

impl Pane for Sessions {
    fn scope(&self) -> Scope {
        Scope::SESSIONS
    }

    fn title(&self, _: &Library) -> String {
        "sessions".to_owned()
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context<'_>) {
        self.arrange(context.library);
        let window = self.cursor.window(self.rows.len(), usize::from(area.height).saturating_sub(3));
        Self::load_visible(&self.rows[window.clone()], context.library);
        let library = &*context.library;
        let live = self.rows.iter().filter(|&&key| library.is_live(key)).count();
        let size = library.bytes.map(|bytes| format!(", {}", units::size(bytes))).unwrap_or_default();
        let note = Line::of(Tone::Good, if live > 0 { format!("{live} live  ") } else { String::new() });
        let area = context.frame(
            canvas,
            area,
            &self.filter,
            &note.and(Tone::Dim, self.cursor.position(self.rows.len()) + &size),
        );
        if library.keys().next().is_none() {
            return canvas
                .lines(area, welcome(area.width.into()).lines.iter().filter(|_| library.bytes.is_some()));
        }
        let mut table = Table::new(["", "", "", "", ">", ">", ">", ">", ""]);
        table.row(COLUMNS.map(|(column, ..)| self.order.heading(column)));
        for &key in &self.rows[window.clone()] {
            library.loaded(key).and_then(|loaded| context.findings(loaded));
            let mut cells = COLUMNS.map(|column| cell(&library[key], column.0));
            // The label takes up the slack, so that columns stay put as counts grow.
            cells[0] = std::mem::take(&mut cells[0])
                .fit(usize::from(area.width).saturating_sub(78).clamp(13, 40), Align::Left);
            table.row(cells);
        }
        let lines = table.lines(usize::from(area.width).saturating_sub(1));
        canvas.lines(Rect { x: area.x + 1, width: area.width.saturating_sub(1), ..area }, &lines);
        if !window.is_empty() {
            canvas.highlight_row(below(area, 1), self.cursor.selected - window.start);
        }
    }

    fn act(&mut self, action: Action, library: &mut Library) -> Result<Effect> {
        match (action, self.rows.get(self.cursor.selected).copied()) {
            (Action::Move(motion), _) => self.cursor.go(motion, self.rows.len()),
            (Action::Open, Some(key)) => {
                self.has_moved = true;
                library.load(key);
                return Ok(Effect::Open(Box::new(Stream::of(key, library))));
            }
            (Action::Sort(letter), _) => {
                let column = COLUMNS.iter().position(|column| column.2 == letter);
                column.into_iter().for_each(|index| self.order.choose(COLUMNS[index].0));
            }
            _ => {}
        }
        self.has_moved |= matches!(action, Action::Move(_));
        Ok(Effect::None)
    }

    fn filter(&self) -> &str {
        &self.filter
    }

    fn set_filter(&mut self, text: &str) -> Result<()> {
        text.clone_into(&mut self.filter);
        Ok(())
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        Some(Focus::on(*self.rows.get(self.cursor.selected)?, None))
    }

    fn sessions(&self, _: &Library) -> Vec<Key> {
        self.rows.clone()
    }
}

impl SortColumn for Column {
    const ALL: &[Self] = &[
        Self::Label,
        Self::Client,
        Self::Transport,
        Self::State,
        Self::Calls,
        Self::Errors,
        Self::Pending,
        Self::Findings,
        Self::Active,
    ];

    fn title(self) -> &'static str {
        match self {
            Self::Label => "LABEL",
            Self::Client => "CLIENT",
            Self::Transport => "VIA",
            Self::State => "STATE",
            Self::Calls => "CALLS",
            Self::Errors => "ERR",
            Self::Pending => "PEND",
            Self::Findings => "FIND",
            Self::Active => "LAST",
        }
    }

    fn letter(self) -> char {
        match self {
            Self::Label => 'L',
            Self::Client => 'C',
            Self::Transport => 'V',
            Self::State => 'S',
            Self::Calls => 'A',
            Self::Errors => 'E',
            Self::Pending => 'P',
            Self::Findings => 'F',
            Self::Active => 'T',
        }
    }

    fn starts_descending(self) -> bool {
        matches!(self, Self::Calls | Self::Errors | Self::Pending | Self::Findings | Self::Active)
    }
}
