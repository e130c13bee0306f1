//! The steps of an OAuth sign-in.

pub const RESOURCE_METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// In the order in which a sign-in takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StepKind {
    ResourceMetadata,
    ServerMetadata,
    Registration,
    Authorization,
    Token,
}

impl StepKind {
    /// The bodies of the other steps hold credentials.
    pub fn is_public(self) -> bool {
        self <= Self::ServerMetadata
    }

    pub fn next(self) -> Option<Self> {
        match self {
            Self::ResourceMetadata => Some(Self::ServerMetadata),
            Self::ServerMetadata => Some(Self::Registration),
            Self::Registration => Some(Self::Authorization),
            Self::Authorization => Some(Self::Token),
            Self::Token => None,
        }
    }
}
