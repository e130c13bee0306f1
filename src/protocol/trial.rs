//! What `probe` tries. Each such request names its trial in `_meta`, so a capture says what was on purpose.

use crate::json::{Json, JsonBuf};
use serde::{Deserialize, Serialize};

const KEY: &str = "mcpsnoop/trial";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trial {
    Ping,
    UnknownMethod,
    UnknownTool,
    StringId,
    Together,
    Cancelled,
    AfterCancellation,
    UndeclaredTools,
    MadeUpArguments,
    ForeignOrigin,
    UnknownSession,
    NoCredentials,
    SecondClient,
}

impl Trial {
    pub fn of(request: Json<'_>) -> Option<Self> {
        serde_json::from_str(request.at(&["params", "_meta", KEY])?.text()).ok()
    }

    pub fn mark(self, params: Json<'_>) -> JsonBuf {
        params.set(&["_meta", KEY], self)
    }

    /// True if a sound server may say no.
    pub fn may_be_refused(self) -> bool {
        !matches!(
            self,
            Self::Ping | Self::StringId | Self::Together | Self::AfterCancellation | Self::SecondClient
        )
    }

    /// True if it is the request's headers that are wrong.
    pub fn is_of_headers(self) -> bool {
        matches!(self, Self::ForeignOrigin | Self::UnknownSession | Self::NoCredentials)
    }

    /// What is tried.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Ping => "a ping",
            Self::UnknownMethod => "an unknown method",
            Self::UnknownTool => "an unknown tool",
            Self::StringId => "a string as id",
            Self::Together => "two requests at once",
            Self::Cancelled | Self::AfterCancellation => "a cancellation",
            Self::UndeclaredTools => "a list that was not declared",
            Self::MadeUpArguments => "made-up arguments",
            Self::ForeignOrigin => "a foreign Origin",
            Self::UnknownSession => "an unknown session",
            Self::NoCredentials => "no credentials",
            Self::SecondClient => "a second client",
        }
    }
}
