//! Answering a model's questions about the captures.
//!
//! The `shelf` has the sessions that the model may read, and gives out only redacted copies of them. Each
//! question's lines are cut to one [`Answer`], which marks them as data.

mod answer;
mod content;
mod diagnosis;
mod frames;
mod given;
mod listing;
mod names;
mod search;
mod shelf;
mod shelved;

pub use answer::{Answer, Cursor};
pub use content::Part;

use super::Workspace;
use crate::analysis::diff::{Diff, Gate, Options, Sides};
use crate::analysis::stats::Tokenizer;
use crate::progress::Progress;
use crate::view::{self, Page};
use answer::Draft;
use anyhow::Result;
use shelf::Shelf;
use std::path::PathBuf;
use std::time::Duration;

/// A model needs no wrapping, and each line break costs a token.
const WIDTH: usize = 2000;

/// A session is named by its id, its label, or the name of a file that the user gave. `None` is the newest.
pub enum Question {
    List {
        since: Option<Duration>,
        label: Option<String>,
    },
    /// Without a session, it is about all the recent ones.
    Diagnose {
        session: Option<String>,
    },
    Find {
        session: Option<String>,
        query: String,
    },
    Read {
        session: Option<String>,
        frame: u64,
        part: Part,
    },
    Compare(Sides<String>),
}

pub struct Agent {
    shelf: Shelf,
    /// Loaded when first needed, so that the server starts at once.
    tokenizer: Option<Tokenizer>,
}

impl Agent {
    /// `paths` are the files and folders that may be read besides the state folder.
    pub fn new(workspace: &Workspace, paths: Vec<PathBuf>) -> Result<Self> {
        Ok(Self { shelf: Shelf::new(workspace, paths)?, tokenizer: None })
    }

    /// A question that cannot be answered gets the reason, from which the model can correct it.
    pub fn answer(&mut self, question: &Question, cursor: Cursor) -> Answer {
        match self.try_to_answer(question, cursor) {
            Ok(answer) => answer,
            Err(error) => Answer::of_error(&self.shelf.redact(&format!("{error:#}"))),
        }
    }

    fn try_to_answer(&mut self, question: &Question, cursor: Cursor) -> Result<Answer> {
        let tokenizer = match &mut self.tokenizer {
            Some(tokenizer) => tokenizer,
            empty => empty.insert(Tokenizer::load()?),
        };
        let shelf = &mut self.shelf;
        let mut draft = Draft::new(tokenizer, cursor);
        match question {
            Question::List { since, label } => listing::write(shelf, *since, label.as_deref(), &mut draft)?,
            Question::Diagnose { session: None } => diagnosis::of_recent(shelf, &mut draft)?,
            Question::Diagnose { session } => {
                diagnosis::of_one(&*shelf.open_named(session.as_deref())?, &mut draft)?
            }
            Question::Find { session, query } => {
                frames::find(&*shelf.open_named(session.as_deref())?, query, &mut draft)?
            }
            Question::Read { session, frame, part } => {
                content::write(&*shelf.open_named(session.as_deref())?, *frame, part, &mut draft)?;
            }
            Question::Compare(names) => compare(shelf, names, &mut draft)?,
        }
        draft.finish()
    }
}

fn compare(shelf: &mut Shelf, names: &Sides<String>, draft: &mut Draft<'_>) -> Result<()> {
    let before = shelf.open_named(Some(&names.before))?;
    let after = shelf.open_named(Some(&names.after))?;
    let sessions = Sides { before: &*before.session, after: &*after.session };
    let diff = Diff::of(sessions, &Options::default(), &Progress::hidden())?;

    let mut page = Page::new(WIDTH);
    view::diff::summary(&diff, &diff.verdict(&Gate::default()), sessions, &mut page);
    view::diff::all_changes(&diff, &mut page);
    draft.add_page(&page);
    Ok(())
}
