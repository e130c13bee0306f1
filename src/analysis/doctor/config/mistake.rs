//! A fault in a config.

use crate::analysis::check::{Fault, Finding, Signal};

/// How sure it is that the server does not work because of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Harm {
    Certain,
    Likely,
    /// It only explains why the server is not seen.
    None,
}

pub struct Mistake {
    /// Scripts use it, so it never changes. `docs/doctor.md` lists them all.
    pub rule: &'static str,
    pub harm: Harm,
    pub message: String,
    pub fix: String,
}

impl Mistake {
    pub fn new(rule: &'static str, harm: Harm, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { rule, harm, message: message.into(), fix: fix.into() }
    }

    pub fn into_finding(self) -> Finding {
        let signal = match self.harm {
            Harm::Certain => Signal::Error,
            Harm::Likely => Signal::Warn,
            Harm::None => Signal::Suspect,
        };
        Finding::new(self.rule, signal, Fault::Client, self.message, self.fix)
    }
}
