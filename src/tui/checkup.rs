//! What `doctor` says of the state folder and the clients' configs, kept up to date by a job.

use super::derived::Derived;
use super::jobs::Scheduler;
use crate::analysis::doctor::{Report, State};
use crate::app::library::{Library, SessionKey, Version};
use crate::app::{Workspace, doctor};
use foldhash::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// It reads files, so busy sessions do not make it run more often than this.
const INTERVAL: Duration = Duration::from_secs(1);

pub struct Diagnosis {
    pub report: Report,
    /// The state of each session's server, by the session's id.
    states: HashMap<String, State>,
}

impl Diagnosis {
    fn of(report: Report) -> Self {
        let mut states = HashMap::default();
        for server in &report.servers {
            states.extend(server.session_ids.iter().map(|id| (id.clone(), server.state)));
        }
        Self { report, states }
    }
}

/// What the report depends on, as far as we watch it.
#[derive(PartialEq)]
struct Sessions {
    count: usize,
    live: Vec<(SessionKey, Version)>,
}

pub struct Checkup {
    /// How often the user has asked. Configs are not watched, so each time reads them again.
    requests: usize,
    result: Derived<usize, Result<Arc<Diagnosis>, String>, Sessions>,
}

impl Checkup {
    pub fn new() -> Self {
        Self { requests: 0, result: Derived::at_most_every(INTERVAL) }
    }

    pub fn refresh(&mut self) {
        self.requests += 1;
    }

    pub fn update(
        &mut self,
        library: &Library,
        live: Vec<(SessionKey, Version)>,
        workspace: &Workspace,
        scheduler: &Scheduler,
    ) {
        // Until the folder has been listed, the count still changes.
        if library.folder_size().is_none() {
            return;
        }
        let sessions = Sessions { count: library.keys().count(), live };
        self.result.update(scheduler, self.requests, sessions, || {
            let workspace = workspace.clone();
            Some(scheduler.spawn(move |cancelled| {
                match doctor::run(&workspace, &doctor::Request::default(), cancelled) {
                    Ok(report) => Ok(Arc::new(Diagnosis::of(report))),
                    Err(error) => Err(format!("{error:#}")),
                }
            }))
        });
    }

    /// `None` until the first job has ended.
    pub fn latest(&self) -> Option<Result<Arc<Diagnosis>, String>> {
        self.result.value.clone()
    }

    /// `None` for a session that `doctor` has not looked at, such as an old one.
    pub fn state_of(&self, session_id: &str) -> Option<State> {
        let diagnosis = self.result.value.as_ref()?.as_ref().ok()?;
        diagnosis.states.get(session_id).copied()
    }
}
