//! The sessions that a model may read. All that leaves the shelf is redacted.

use super::given::Given;
use super::names;
use super::shelved::{Shelved, Source, Version};
use crate::analysis::check::{Findings, Gate, Signal};
use crate::app::{Analysis, Workspace};
use crate::launch::program_name;
use crate::redact::Rules;
use crate::session::{Session, State};
use crate::{share, store};
use anyhow::{Result, ensure};
use foldhash::HashSet;
use indexmap::IndexSet;
use mcpcap::Start;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

/// How many redacted copies are kept for the next question.
const COPIES_KEPT: usize = 4;

pub const NO_SESSIONS: &str = "Nothing has been recorded yet. The user can run `mcpsnoop wrap --all`, restart \
                               their client, and make the problem happen again.";

pub struct Shelf {
    workspace: Workspace,
    given: Given,
    rules: Rules,
    /// The latest first.
    copies: VecDeque<RedactedCopy>,
}

struct RedactedCopy {
    id: String,
    version: Version,
    analysis: Arc<Analysis>,
}

impl Shelf {
    pub fn new(workspace: &Workspace, paths: Vec<PathBuf>) -> Result<Self> {
        let workspace = workspace.silent();
        let rules = workspace.redaction_rules(Default::default())?;
        Ok(Self { given: Given::new(&workspace, paths)?, workspace, rules, copies: VecDeque::new() })
    }

    /// Those of the state folder, and of the files that the user named. Newest first.
    pub fn sessions(&mut self) -> Result<Vec<Shelved>> {
        self.given.refresh(&self.workspace);
        let mut sessions: Vec<_> = self.given.sessions().cloned().collect();
        let given_files: HashSet<_> =
            sessions.iter().filter_map(|given| given.path.canonicalize().ok()).collect();
        if let Ok(store) = self.workspace.store() {
            for saved in store::sessions(&store.entries()?) {
                if !given_files.is_empty()
                    && saved.path.canonicalize().is_ok_and(|path| given_files.contains(&path))
                {
                    continue;
                }
                let start = saved.start.clone();
                sessions.push(Shelved {
                    start,
                    path: saved.path.clone(),
                    source: Source::Saved(saved.into()),
                });
            }
        }
        sessions.retain(|shelved| !is_own(&shelved.start));
        for shelved in &mut sessions {
            shelved.start = share::start_for_strangers(&shelved.start, self.rules.clone());
        }
        sessions.sort_by_key(|shelved| (Reverse(shelved.start.wall), shelved.path.clone()));
        Ok(sessions)
    }

    /// A sentence for each file in a named folder that could not be read.
    pub fn unreadable(&self) -> Vec<String> {
        let mut sentences: Vec<_> =
            self.given.errors().map(|error| self.redact(&format!("{error:#}"))).collect();
        sentences.sort();
        sentences
    }

    /// The redacted copy of a session. Without a name, that of the newest.
    pub fn open_named(&mut self, name: Option<&str>) -> Result<Arc<Analysis>> {
        let sessions = self.sessions()?;
        ensure!(!sessions.is_empty(), NO_SESSIONS);
        let found = match name {
            Some(name) => names::find(&sessions, name)?,
            None => sessions.iter().find(|shelved| shelved.is_real_use()).unwrap_or(&sessions[0]),
        };
        self.open(found)
    }

    /// The redacted copy of a session, up to its newest frame.
    pub fn open(&mut self, shelved: &Shelved) -> Result<Arc<Analysis>> {
        let version = shelved.version();
        let known = self.copies.iter().find(|copy| copy.id == shelved.start.id && copy.version == version);
        if let Some(RedactedCopy { analysis, .. }) = known {
            if analysis.session.state != State::Live {
                return Ok(Arc::clone(analysis));
            }
            // Its open calls have waited longer by now.
            if shelved.is_live() {
                return Ok(self.workspace.analysis_of(Arc::clone(&analysis.session)).into());
            }
        }
        let original = shelved.load(&self.workspace)?;
        let mut redacted = Session::load(share::for_strangers(&original, self.rules.clone())?)?;
        redacted.state = original.state;
        let analysis = Arc::new(self.workspace.analysis_of(redacted.into()));
        self.copies.push_front(RedactedCopy {
            id: shelved.start.id.clone(),
            version,
            analysis: Arc::clone(&analysis),
        });
        self.copies.truncate(COPIES_KEPT);
        Ok(analysis)
    }

    /// This quotes nothing of the session, and so needs no copy.
    pub fn rules_broken(&self, shelved: &Shelved) -> Result<BrokenRules> {
        let session = shelved.load(&self.workspace)?;
        let findings = Findings::of(&session, session.timing(self.workspace.slow()))?.findings;
        let rules_of = |gate: Gate| findings.iter().filter(|it| gate.fails(it)).map(|it| it.rule).collect();
        Ok(BrokenRules { failing: rules_of(Gate::default()), suspect: rules_of(Gate(vec![Signal::Suspect])) })
    }

    /// For text that does not come from a redacted copy, such as a path or an error.
    pub fn redact(&self, text: &str) -> String {
        share::text_for_strangers(text, self.rules.clone())
    }
}

pub struct BrokenRules {
    pub failing: IndexSet<&'static str>,
    pub suspect: IndexSet<&'static str>,
}

/// Whether the session's server was `mcpsnoop mcp-server` itself, perhaps under another name or in a shell.
fn is_own(start: &Start) -> bool {
    let own_path = std::env::args_os().next().unwrap_or_default();
    let own_path = own_path.to_string_lossy();
    let is_own_name = |name: &str| name == program_name(&own_path) || name.starts_with("mcpsnoop");
    let words = start.command.iter().flat_map(|word| word.split_whitespace());
    let words: Vec<_> = words.map(|word| word.trim_matches(['"', '\''])).collect();
    words.windows(2).any(|pair| pair[1] == "mcp-server" && is_own_name(program_name(pair[0])))
}
