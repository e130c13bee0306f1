//! What a server's tools take of a model's context, and how much of that was never used.

use super::report::Usage;
use super::server::Server;
use super::setup::Lookup;
use crate::analysis::check::{Fault, Finding, Signal};
use crate::text::{self, units};
use anyhow::Result;
use foldhash::HashSet;
use std::cmp::Reverse;

/// Below this, tools that are never called are not worth a finding.
const UNUSED_TOKENS: usize = 2000;

pub struct Cost<'a> {
    pub usage: Usage,
    /// The costliest first.
    never_called: Vec<&'a str>,
    session: &'a str,
}

impl<'a> Cost<'a> {
    /// `None` if the server never listed its tools.
    pub fn of(server: &Server<'a>, lookup: &mut impl Lookup) -> Result<Option<Self>> {
        let Some(listing) = server.listing() else { return Ok(None) };
        let tokens = lookup.tokens(&listing.tools)?;
        let called: HashSet<_> =
            server.sessions.iter().flat_map(|profile| profile.called.keys()).map(String::as_str).collect();
        let mut unused: Vec<_> =
            listing.tools.names().zip(&tokens).filter(|(name, _)| !called.contains(name)).collect();
        unused.sort_by_key(|&(_, tokens)| Reverse(tokens));
        let usage = Usage {
            tools: tokens.len(),
            tokens: tokens.iter().sum(),
            never_called: unused.len(),
            never_called_tokens: unused.iter().map(|&(_, tokens)| tokens).sum(),
        };
        let never_called = unused.into_iter().map(|(name, _)| name).collect();
        Ok(Some(Self { usage, never_called, session: listing.id() }))
    }

    pub fn unused_tools(&self, server: &Server<'_>) -> Option<Finding> {
        let usage = self.usage;
        if usage.never_called_tokens < UNUSED_TOKENS || server.is_off() {
            return None;
        }
        let limits = server.limits();
        let mut message = format!(
            "{} of its {} were never called in {}: {}. They cost {} of context in every prompt",
            usage.never_called,
            units::count(usage.tools, "tool"),
            units::count(server.sessions.len(), "session"),
            text::some_of(self.never_called.iter().map(|name| text::excerpt(name, 60)), 3),
            units::count(usage.never_called_tokens, "token")
        );
        message += &match limits.tools {
            None => format!(", unless {} holds them back for its tool search.", limits.title),
            Some(_) => ".".to_owned(),
        };
        let fix = if usage.never_called == usage.tools {
            format!("Turn off {} until you need it.", server.name)
        } else {
            "Turn the unused tools off, in the client's settings or the server's own.".to_owned()
        };
        let finding = Finding::new("tools-unused", Signal::Size, Fault::Client, message, fix);
        Some(Finding { sessions: vec![self.session.to_owned()], ..finding })
    }
}
