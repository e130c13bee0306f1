//! What a rule says about a fault that it has found.

use super::Fault;
use super::diagnosis::Diagnosis;

/// The text of a finding. A plain message converts to this, and gets the general fix of its rule.
pub struct Wording {
    pub(super) message: String,
    pub(super) fix: Option<String>,
    /// Replaces the side that the rule assumed.
    pub(super) side: Option<Fault>,
    pub(super) is_symptom: bool,
}

impl Wording {
    /// For a fix that names this capture or one of its frames.
    pub fn with_fix(message: String, fix: String) -> Self {
        Self { message, fix: Some(fix), side: None, is_symptom: false }
    }

    /// `what` is a sentence on what happened.
    pub fn diagnosed(what: &str, diagnosis: &Diagnosis) -> Self {
        let message = format!("{what} {}", diagnosis.why).trim_start().to_owned();
        Self { side: Some(diagnosis.side.into()), ..Self::with_fix(message, diagnosis.fix.clone()) }
    }

    /// For a failure whose cause may not have been found.
    pub fn of_failure(what: String, diagnosis: Option<Diagnosis>) -> Self {
        match diagnosis {
            Some(diagnosis) => Self::diagnosed(&what, &diagnosis),
            None => Self::from(what).into_symptom(),
        }
    }

    /// Says that no cause was found, so that findings which may be the cause rank higher.
    pub fn into_symptom(self) -> Self {
        Self { is_symptom: true, ..self }
    }
}

impl<Text: Into<String>> From<Text> for Wording {
    fn from(message: Text) -> Self {
        Self { message: message.into(), fix: None, side: None, is_symptom: false }
    }
}
