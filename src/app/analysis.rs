//! A session with its findings.

use crate::analysis::check::Findings;
use crate::query::{Filter, Query};
use crate::session::{Session, Timing};
use anyhow::{Result, anyhow};
use std::sync::{Arc, OnceLock};

/// Checking reads every message, so above this much traffic it is done only when asked for.
const QUICK_CHECK_LIMIT: u64 = 8 << 20;

/// A session at one moment. Its findings are computed when they are first needed, and only once.
pub struct Analysis {
    pub session: Arc<Session>,
    pub timing: Timing,
    findings: OnceLock<Result<Findings>>,
}

impl Analysis {
    pub fn new(session: Arc<Session>, timing: Timing) -> Self {
        Self { session, timing, findings: OnceLock::new() }
    }

    pub fn findings(&self) -> Result<&Findings> {
        match self.findings.get_or_init(|| Findings::of(&self.session, self.timing)) {
            Ok(findings) => Ok(findings),
            Err(error) => Err(anyhow!("{error:#}")),
        }
    }

    /// The findings, unless they would take long to compute.
    pub fn quick_findings(&self) -> Option<Result<&Findings>> {
        let mut cost: u64 = 0;
        for frame in self.session.frame_ids() {
            cost = cost.saturating_add(self.session.cost(frame));
            if cost >= QUICK_CHECK_LIMIT {
                return None;
            }
        }
        Some(self.findings())
    }

    /// Binds a query to this session. That checks the session if the query asks about findings.
    pub fn filter<'a>(&'a self, query: &'a Query) -> Result<Filter<'a>> {
        let marks = if query.asks_about_findings() { self.findings()?.marks() } else { Vec::new() };
        Ok(Filter::new(query, &self.session, self.timing, marks))
    }
}
