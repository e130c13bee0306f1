//! The state folder and the settings, which every use case needs.

use super::Analysis;
use crate::progress::Progress;
use crate::redact::Rules;
use crate::session::{Session, Timing};
use crate::store::settings::{Redaction, Settings};
use crate::store::{NoStore, Store};
use anyhow::Result;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// Made once, when the program starts, and passed down. Clones share the settings.
#[derive(Clone)]
pub struct Workspace {
    /// A command that needs no state folder still works without one.
    pub(super) store: Result<Store, NoStore>,
    /// The folder of `--home`, which commands that we suggest must repeat.
    given_home: Option<PathBuf>,
    /// Read when first needed, so that the shim starts its server without waiting for them.
    settings: Arc<OnceLock<Settings>>,
    slow: Option<Duration>,
    /// Shows a remark or a warning. `None` in a front end that has no room for them.
    show_note: Option<fn(&str)>,
}

impl Workspace {
    /// Without `home`, the state folder is that of `MCPSNOOP_HOME`, or the default one.
    pub fn new(home: Option<PathBuf>, show_note: fn(&str)) -> Self {
        Self {
            store: Store::locate(home.clone()),
            given_home: home,
            settings: Arc::default(),
            slow: None,
            show_note: Some(show_note),
        }
    }

    /// With this threshold for slow calls, if given, in place of the one in the settings.
    pub fn with_slow(&self, slow: Option<Duration>) -> Self {
        Self { slow: slow.or(self.slow), ..self.clone() }
    }

    /// Without notes and progress bars, which would spoil a full screen.
    pub fn silent(&self) -> Self {
        // The user should still hear of broken settings.
        self.settings();
        Self { show_note: None, ..self.clone() }
    }

    /// A call that takes longer than this is slow.
    pub fn slow(&self) -> Duration {
        self.slow.or_else(|| self.settings().slow()).unwrap_or(Timing::DEFAULT_SLOW)
    }

    /// A session as it stands now.
    pub fn analysis_of(&self, session: Arc<Session>) -> Analysis {
        let timing = session.timing(self.slow());
        Analysis::new(session, timing)
    }

    pub(super) fn store(&self) -> Result<&Store> {
        self.store.as_ref().map_err(|missing| missing.clone().into())
    }

    pub(super) fn given_home(&self) -> Option<&Path> {
        self.given_home.as_deref()
    }

    /// The defaults, after a warning, if the file is broken.
    pub(super) fn settings(&self) -> &Settings {
        self.settings.get_or_init(|| match self.strict_settings() {
            Ok(settings) => settings,
            Err(error) => {
                self.warn(format_args!("{error:#}; nothing is recorded until that is mended"));
                Settings::default()
            }
        })
    }

    /// For work that the defaults could make harmful, such as pruning.
    pub(super) fn strict_settings(&self) -> Result<Settings> {
        Settings::load(self.store.as_ref().ok())
    }

    /// The user's rules together with those of the settings. Broken settings are an error here,
    /// since they may hold a rule that the user counts on.
    pub(super) fn redaction_rules(&self, redaction: Redaction) -> Result<Rules> {
        redaction.rules(self.store.as_ref().ok())
    }

    pub(super) fn note(&self, message: impl Display) {
        if let Some(show_note) = self.show_note {
            show_note(&message.to_string());
        }
    }

    pub(super) fn warn(&self, message: impl Display) {
        self.note(format_args!("warning: {message}"));
    }

    pub(super) fn progress(&self, work: &'static str, steps: usize) -> Progress {
        if self.show_note.is_some() { Progress::new(work, steps) } else { Progress::hidden() }
    }
}
