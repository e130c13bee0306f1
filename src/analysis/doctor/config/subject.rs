//! The entry that is being looked at, and what its client would make of its words.

use crate::clients::variables::{self, Form, Reference};
use crate::clients::{Config, Habits, Launch, Server};
use crate::launch::{self, Invocation, Launched};
use std::env;
use std::path::{Path, PathBuf};

pub struct Subject<'a> {
    pub config: &'a Config,
    pub server: &'a Server,
    pub habits: Habits,
    /// A session of the entry as it is now was opened, so a guess that it cannot start is wrong.
    pub has_started: bool,
    /// In such a session a tool call succeeded.
    pub has_served: bool,
    /// The `PATH` that the client was last seen to give its servers.
    pub recorded_path: Option<&'a str>,
}

/// One string of an entry.
pub struct Field<'a> {
    /// Such as `argument 2`.
    pub name: String,
    pub text: &'a str,
    /// A variable's or a header's name.
    pub key: Option<&'a str>,
}

impl<'a> Subject<'a> {
    pub fn client(&self) -> &'static str {
        self.config.source.client.map_or("the client", |client| client.title)
    }

    /// The server's own command. It is empty if the entry has none.
    pub fn words(&self) -> &'a [String] {
        self.server.connection.launch().map(Launch::server).unwrap_or_default()
    }

    /// Each launcher of the command, from the outermost, as far as they run on this machine.
    pub fn invocations(&self) -> Vec<Invocation<'a>> {
        let mut invocations = Vec::new();
        let mut words = self.words();
        while let Some(invocation) = Invocation::of(words) {
            let is_elsewhere = invocation.is_container() || invocation.program == "wsl";
            words = match invocation.launched() {
                Some(Launched::Command { words, .. }) if !is_elsewhere => words,
                _ => &[],
            };
            invocations.push(invocation);
        }
        invocations
    }

    /// A shell expands variables and `~` itself.
    pub fn uses_shell(&self) -> bool {
        let runs_script =
            |invocation: &Invocation<'_>| matches!(invocation.launched(), Some(Launched::ShellScript(_)));
        let is_remote = self
            .words()
            .first()
            .is_some_and(|program| matches!(launch::program_name(program), "ssh" | "wsl"));
        is_remote || self.invocations().iter().any(runs_script)
    }

    pub fn command_fields(&self) -> Vec<Field<'a>> {
        let mut fields = Vec::new();
        for (index, text) in self.words().iter().enumerate() {
            let name = if index == 0 { "the command".to_owned() } else { format!("argument {index}") };
            fields.push(Field { name, text, key: None });
        }
        fields
    }

    /// All but those of the command.
    pub fn other_fields(&self) -> Vec<Field<'a>> {
        let options = &self.server.options;
        let mut fields = Vec::new();
        for (name, text) in
            [("the URL", self.server.connection.url()), ("`cwd`", options.directory.as_deref())]
        {
            fields.extend(text.map(|text| Field { name: name.to_owned(), text, key: None }));
        }
        for (key, text) in &options.variables {
            fields.push(Field { name: format!("the variable {key}"), text, key: Some(key) });
        }
        for (key, text) in &options.headers {
            fields.push(Field { name: format!("the header {key}"), text, key: Some(key) });
        }
        fields
    }

    /// The folder of the project that the entry is for.
    pub fn project(&self) -> Option<&'a Path> {
        self.server.folder().or(self.config.source.project())
    }

    /// Where the server starts. `None` if that depends on how the client was started.
    pub fn directory(&self) -> Option<PathBuf> {
        let Some(directory) = &self.server.options.directory else {
            return self.project().map(Path::to_owned);
        };
        within(self.project(), &self.expand(directory)?)
    }

    /// A word as the client passes it on. `None` if that is not known, or if the word has a mistake that
    /// another check reports.
    pub fn expand(&self, word: &str) -> Option<String> {
        let expanded = variables::expand_with(word, |reference| self.value_of(reference))?;
        match expanded.strip_prefix('~') {
            Some(rest) if self.habits.expands_tilde => Some(format!("{}{rest}", env::home_dir()?.display())),
            Some(_) => None,
            None => Some(expanded),
        }
    }

    fn value_of(&self, reference: &Reference<'_>) -> Option<String> {
        if !self.habits.variables.contains(&reference.form) {
            return None;
        }
        let folder = match (reference.form, reference.name) {
            (Form::Editor, "userHome") => env::home_dir()?,
            (Form::Editor, "workspaceFolder") => self.project()?.to_owned(),
            (Form::Editor, _) => return None,
            _ => return reference.value(),
        };
        Some(folder.display().to_string())
    }
}

/// `None` if the path is relative, and the folder is not known.
pub fn within(folder: Option<&Path>, path: &str) -> Option<PathBuf> {
    if Path::new(path).is_absolute() { Some(path.into()) } else { Some(folder?.join(path)) }
}
