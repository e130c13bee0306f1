//! Where a server is, and what it needs.

use mcpcap::Start;
use std::path::PathBuf;

/// What a server needs and a capture does not hold.
#[derive(Clone, Default)]
pub struct ServerSettings {
    pub variables: Vec<(String, String)>,
    /// Each is `Name: value`.
    pub headers: Vec<String>,
    pub authority_file: Option<PathBuf>,
}

#[derive(Clone)]
pub enum Address {
    Command(ServerCommand),
    Url {
        url: String,
        /// Starts the server that answers there.
        command: Option<ServerCommand>,
    },
}

#[derive(Clone)]
pub struct ServerCommand {
    /// The program and its arguments.
    pub words: Vec<String>,
    pub directory: Option<String>,
    /// The value of `PATH`.
    pub path: Option<String>,
}

impl Address {
    /// `None` if the user gave neither.
    pub fn given(url: Option<String>, words: Vec<String>) -> Option<Self> {
        let command =
            if words.is_empty() { None } else { Some(ServerCommand { words, directory: None, path: None }) };
        match url {
            Some(url) => Some(Self::Url { url, command }),
            None => command.map(Self::Command),
        }
    }

    pub fn of_capture(start: &Start) -> Self {
        match &start.target {
            Some(url) => Self::Url { url: url.clone(), command: None },
            None => Self::Command(ServerCommand {
                words: start.command.clone(),
                directory: start.directory.clone(),
                path: start.path.clone(),
            }),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Command(command) => shell_words::join(&command.words),
            Self::Url { url, .. } => url.clone(),
        }
    }
}
