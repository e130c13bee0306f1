//! The published revisions of MCP.

/// Ordered from the oldest to the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    Nov2024,
    Mar2025,
    Jun2025,
    Nov2025,
    Jul2026,
}

impl Revision {
    const ALL: [Self; 5] = [Self::Nov2024, Self::Mar2025, Self::Jun2025, Self::Nov2025, Self::Jul2026];

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Nov2024 => "2024-11-05",
            Self::Mar2025 => "2025-03-26",
            Self::Jun2025 => "2025-06-18",
            Self::Nov2025 => "2025-11-25",
            Self::Jul2026 => "2026-07-28",
        }
    }
}
