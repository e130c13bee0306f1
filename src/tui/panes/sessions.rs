//! The list of sessions, live ones first.

use super::pane::{Effect, Pane};
use super::session_filter::SessionFilter;
use super::session_table::{self, Column};
use super::stream::Stream;
use crate::app::library::{Library, SessionKey};
use crate::text::units;
use crate::tui::canvas::{Canvas, below, inside_border};
use crate::tui::context::Context;
use crate::tui::cursor::Cursor;
use crate::tui::focus::{Coverage, Focus};
use crate::tui::keys::{Action, Scope};
use crate::tui::order::{Order, SortColumn};
use crate::view::{Line, Page, Tone};
use anyhow::Result;
use ratatui::layout::Rect;

/// A saved session this small is loaded as soon as it is on the screen, to fill in its row.
const AUTO_LOAD_SIZE_LIMIT: u64 = 256 << 10;
/// Beyond this many loaded sessions, those off the screen are unloaded, since each holds a file open.
const LOADED_LIMIT: usize = 120;

/// Each way to get a first session, and its command.
const WAYS_TO_START: [(&str, &str); 5] = [
    ("Wrap the servers in your client's settings, then restart the client:", "mcpsnoop wrap"),
    (
        "Or put the shim before a server's command yourself:",
        r#""command": "mcpsnoop", "args": ["--", "node", "server.js"]"#,
    ),
    ("For remote servers, start your client like this:", "mcpsnoop run -- claude"),
    ("Or give your client the URL that this prints:", "mcpsnoop http --target http://localhost:3000/mcp"),
    ("To look around first:", "mcpsnoop demo"),
];

pub struct SessionList {
    rows: Vec<SessionKey>,
    cursor: Cursor,
    /// Until the user moves, the selection stays at the top as sessions arrive.
    has_moved: bool,
    order: Order<Column>,
    filter: SessionFilter,
}

impl SessionList {
    pub fn new() -> Self {
        Self {
            rows: Vec::new(),
            cursor: Cursor::default(),
            has_moved: false,
            order: Order { column: Column::Active, descending: true },
            filter: SessionFilter::default(),
        }
    }

    /// The rows as they would be drawn. Sessions may have come or gone while another pane was on top.
    pub fn listed(&mut self, context: &Context) -> &[SessionKey] {
        self.update_rows(context);
        &self.rows
    }

    fn selected(&self) -> Option<SessionKey> {
        self.rows.get(self.cursor.selected).copied()
    }

    fn update_rows(&mut self, context: &Context) {
        let selected = self.selected();
        let mut keys: Vec<_> = context.library.keys().collect();
        session_table::sort(&mut keys, self.order, context);
        self.rows = self.filter.apply(keys, context);
        if self.has_moved
            && let Some(row) = self.rows.iter().position(|&key| Some(key) == selected)
        {
            self.cursor.selected = row;
        }
    }

    fn note(&self, library: &Library) -> Line {
        let mut note = Line::default();
        if self.filter.unsearched() > 0 {
            note.push(Tone::Dim, format!("{} to search…  ", units::grouped(self.filter.unsearched() as u64)));
        }
        let live_count = self.rows.iter().filter(|&&key| library[key].is_live()).count();
        if live_count > 0 {
            note.push(Tone::Good, format!("{live_count} live  "));
        }
        note.push(Tone::Dim, self.cursor.position(self.rows.len()));
        if let Some(bytes) = library.folder_size() {
            note.push(Tone::Dim, format!(", {}", units::size(bytes)));
        }
        note
    }
}

fn load_visible(visible: &[SessionKey], library: &mut Library) {
    let loaded: Vec<_> = library.keys().filter(|&key| library[key].loaded().is_some()).collect();
    if loaded.len() > LOADED_LIMIT {
        for key in loaded {
            if !visible.contains(&key) {
                library.unload(key);
            }
        }
    }
    for &key in visible {
        let entry = &library[key];
        if entry.loaded().is_none() && entry.file_size().is_some_and(|size| size < AUTO_LOAD_SIZE_LIMIT) {
            library.load(key);
        }
    }
}

fn welcome(width: usize) -> Page {
    let mut page = Page::new(width);
    page.lines.push(Line::default());
    page.line(Line::of(Tone::Strong, "  No sessions yet. Each server that you wrap shows here as it talks."));
    for (way, command) in WAYS_TO_START {
        page.gap();
        page.line(format!("  {way}"));
        page.line(Line::of(Tone::Request, format!("    {command}")));
    }
    page
}

impl Pane for SessionList {
    fn scope(&self) -> Scope {
        Scope::SESSIONS
    }

    fn title(&self, _: &Library) -> String {
        "sessions".to_owned()
    }

    fn coverage(&self) -> Option<Coverage> {
        Some(Coverage::Several(self.rows.clone()))
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        self.selected().map(Focus::on_session)
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context) {
        self.update_rows(context);
        let mut inside = inside_border(area);
        if let Some(failure) = self.filter.failure(&context.library) {
            inside = canvas.at_bottom(inside, &failure);
        }
        let under_header = below(inside, 1);
        let window = self.cursor.window(self.rows.len(), under_header.height.into());
        let visible = &self.rows[window.clone()];
        load_visible(visible, &mut context.library);
        // The checkup reads every recent session, and must not hold up the rows on the screen.
        if !visible.iter().any(|&key| context.library[key].is_loading()) {
            context.update_checkup();
        }
        context.draw_box(canvas, area, self.filter.text(), &self.note(&context.library));

        if context.library.keys().next().is_none() {
            // Until the folder has been listed, it is not known to be empty.
            if context.library.folder_size().is_some() {
                canvas.lines(inside, &welcome(inside.width.into()).lines);
            }
            return;
        }
        let table = Rect { x: inside.x + 1, width: inside.width.saturating_sub(1), ..inside };
        canvas.lines(table, &session_table::lines(visible, self.order, table.width.into(), context));
        if !visible.is_empty() {
            canvas.highlight_row(under_header, self.cursor.selected - window.start);
        } else if self.rows.is_empty() && self.filter.unsearched() == 0 {
            canvas.notice(under_header, Tone::Dim, " No session matches.");
        }
    }

    fn act(&mut self, action: Action, context: &mut Context) -> Result<Effect> {
        match (action, self.selected()) {
            (Action::Move(motion), _) => {
                self.has_moved = true;
                self.cursor.go(motion, self.rows.len());
            }
            (Action::Open, Some(key)) => {
                self.has_moved = true;
                context.library.load(key);
                return Ok(Effect::open(Stream::of(key, &context.library)));
            }
            (Action::Sort(letter), _) => {
                if let Some(column) = Column::with_letter(letter) {
                    self.order.choose(column);
                }
            }
            _ => {}
        }
        Ok(Effect::None)
    }

    fn filter_text(&self) -> &str {
        self.filter.text()
    }

    fn set_filter(&mut self, text: &str, library: &Library) -> Result<()> {
        self.filter.set(text, library)
    }
}
