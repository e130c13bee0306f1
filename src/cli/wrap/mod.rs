mod listing;

use super::Status;
use super::output::{self, Output};
use crate::clients::{self, Client, Config, Launch, Server, Shim, Source, Way};
use crate::text::{self, align};
use crate::view::{Line, Page, Tone};
use anyhow::{Result, bail, ensure};
use indexmap::IndexSet;
use std::path::PathBuf;

/// Each URL gets a port of its own from here on, so that their proxies can run together.
const FIRST_PORT: usize = 7000;

#[derive(clap::Args)]
pub struct Args {
    /// Servers, by their names in the client's config [default: only list them]
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// Every server, or every one of these names
    #[arg(long)]
    all: bool,
    /// Only this client's: claude-desktop, claude-code, cursor, vscode, windsurf, codex, gemini-cli or zed
    #[arg(long, value_name = "NAME", value_parser = Client::named)]
    client: Option<&'static Client>,
    /// Only this file's, wherever it lies
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only those of this scope: user, project, or a project's folder in Claude Code's own file
    #[arg(long)]
    scope: Option<String>,
    /// Print the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// List the servers as an array of objects
    #[arg(long, conflicts_with_all = ["servers", "all"])]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Wrap,
    Unwrap,
}

#[derive(Clone, Copy)]
struct Found<'a> {
    config: &'a Config,
    index: usize,
    server: &'a Server,
}

impl Args {
    fn sources(&self) -> Result<Vec<Source>> {
        let mut sources = clients::sources(&std::env::current_dir()?);
        sources.retain(|source| {
            self.client.is_none_or(|client| source.client.is_some_and(|own| own.name == client.name))
        });
        let Some(path) = &self.config else { return Ok(sources) };
        let known =
            sources.into_iter().find(|source| source.path.canonicalize().ok() == path.canonicalize().ok());
        Ok(vec![known.unwrap_or_else(|| Source {
            path: path.clone(),
            client: self.client,
            is_project: false,
        })])
    }

    /// Why there is no server to choose from. `anywhere` has those of every scope.
    fn none_found(&self, anywhere: &[Found<'_>]) -> String {
        let scopes = IndexSet::<_>::from_iter(anywhere.iter().map(|found| &found.server.scope));
        let keys = IndexSet::<_>::from_iter(
            self.client.map_or(clients::CLIENTS, std::slice::from_ref).iter().map(|client| client.key),
        );
        match (&self.scope, &self.config) {
            (Some(scope), _) if !scopes.is_empty() => {
                format!("no server has the scope {scope}; there are {}", text::some_of(scopes, 20))
            }
            (_, Some(path)) => {
                format!("{} has no servers under {}", path.display(), Vec::from_iter(keys).join(" or "))
            }
            _ => format!(
                "found no MCP servers in {} files; --config FILE names one elsewhere",
                self.client.map_or("any client's".to_owned(), |client| format!("{}'s", client.title))
            ),
        }
    }

    fn choose<'a>(&self, all: &[Found<'a>], direction: Direction) -> Result<Vec<Found<'a>>> {
        let mut chosen = if self.servers.is_empty() { all.to_vec() } else { Vec::new() };
        for name in IndexSet::<_>::from_iter(&self.servers) {
            let mut named = Vec::from_iter(all.iter().filter(|found| found.server.name == *name));
            let is_wrapped =
                |found: &&Found<'_>| found.server.way.launch().is_some_and(|launch| launch.is_wrapped());
            if direction == Direction::Unwrap && named.iter().any(is_wrapped) {
                named.retain(is_wrapped);
            }
            let names =
                text::some_of(IndexSet::<_>::from_iter(all.iter().map(|found| &found.server.name)), 20);
            ensure!(
                !named.is_empty(),
                "there is no server called {name}{}",
                if names.is_empty() { names } else { format!("; there are {names}") }
            );
            if named.len() > 1 && !self.all {
                named.iter().for_each(|found| output::note(listing::choice(found, &named)));
                bail!(
                    "{} servers are called {name}; choose one as above, or all of them with --all",
                    named.len()
                );
            }
            if let ([Found { server: Server { way: Way::Other(reason), .. }, .. }], Direction::Wrap) =
                (&named[..], direction)
            {
                bail!("{name} cannot be wrapped: {reason}");
            }
            chosen.extend(named);
        }
        Ok(chosen)
    }
}

pub fn run(args: &Args, direction: Direction) -> Result<Status> {
    let (mut configs, mut has_failed) = (Vec::new(), false);
    for source in args.sources()? {
        match source.load() {
            Ok(config) => configs.push(config),
            Err(error) if args.config.is_some() => return Err(error),
            Err(error) => {
                output::note(format_args!("{error:#}; it is left alone"));
                has_failed = args.all;
            }
        }
    }
    super::flags::settings_or_warning();
    let anywhere = Vec::from_iter(configs.iter().flat_map(|config| {
        config.servers.iter().enumerate().map(move |(index, server)| Found { config, index, server })
    }));
    let all = Vec::from_iter(
        anywhere
            .iter()
            .copied()
            .filter(|found| args.scope.as_ref().is_none_or(|scope| *scope == found.server.scope)),
    );
    if args.servers.is_empty() && !args.all {
        listing::print(&all, args.json)?;
        if all.is_empty() {
            output::note(args.none_found(&anywhere));
        } else if !args.json {
            output::note("`mcpsnoop wrap NAME` or `wrap --all` puts the shim in, and `unwrap` takes it out");
        }
        return Ok(Status::Fine);
    }
    ensure!(!all.is_empty(), "{}", args.none_found(&anywhere));
    let urls = IndexSet::from_iter(anywhere.iter().filter_map(|found| match &found.server.way {
        Way::Url(url) => Some(url.as_str()),
        _ => None,
    }));

    let (chosen, mut page, mut restarts) =
        (args.choose(&all, direction)?, Page::new(usize::MAX), IndexSet::new());
    let shim = (direction == Direction::Wrap)
        .then(|| Shim::this_program(crate::cli::store().ok().as_ref()))
        .transpose()?;
    for config in &configs {
        let found = Vec::from_iter(chosen.iter().copied().filter(|found| std::ptr::eq(found.config, config)));
        if found.is_empty() {
            continue;
        }
        match change(&found, shim.as_ref(), &urls, args, &mut page) {
            Ok(has_changed) => restarts.extend(
                has_changed.then(|| config.source.client.map_or("your client", |client| client.title)),
            ),
            Err(error) => {
                output::note(format_args!("{error:#}"));
                has_failed = true;
            }
        }
    }
    page.gap();
    let watch = if direction == Direction::Wrap { ", then run `mcpsnoop` to watch" } else { "" };
    page.line(match text::some_of(restarts, usize::MAX) {
        none if none.is_empty() || args.dry_run => Line::from("Nothing was changed."),
        clients => Line::of(Tone::Strong, format!("Restart {clients}{watch}.")),
    });
    Output::new().page(&page)?;
    Ok(if has_failed { Status::Failed } else { Status::Fine })
}

/// Edits the one file that these are in, and says whether there was anything to do.
fn change(
    found: &[Found<'_>],
    shim: Option<&Shim>,
    urls: &IndexSet<&str>,
    args: &Args,
    page: &mut Page,
) -> Result<bool> {
    let (config, is_named) = (found[0].config, !args.servers.is_empty());
    let edited = config.edited(&Vec::from_iter(found.iter().map(|found| found.index)), shim)?;
    let has_changed = edited != config.text;
    let backup =
        (has_changed && !args.dry_run).then(|| config.save(&edited, &crate::cli::store()?)).transpose()?;

    let mut lines = Vec::new();
    for &Found { server: server @ Server { name, way, .. }, .. } in found {
        let done = |words: &str| {
            Line::of(Tone::Good, format!("{}{words} {name}", if args.dry_run { "would have " } else { "" }))
                .and(Tone::Dim, listing::folder(server))
        };
        lines.extend(match (way, shim) {
            (Way::Stdio(launch), Some(_)) if launch.has_lost_shim() => {
                vec![done("mended the shim's path for")]
            }
            (Way::Stdio(launch), Some(shim)) if launch.is_wrapped() => {
                vec![wrapped_already(name, launch, shim)]
            }
            (Way::Stdio(_), Some(_)) => vec![done("wrapped")],
            (Way::Stdio(launch), None) if launch.is_wrapped() => vec![done("unwrapped")],
            (Way::Url(url), Some(_)) => {
                through_proxy(name, url, FIRST_PORT + urls.get_index_of(url.as_str()).unwrap_or(0))
            }
            (Way::Other(reason), Some(_)) => {
                vec![Line::of(Tone::Warning, format!("{name} cannot be wrapped: {reason}"))]
            }
            (_, None) => Vec::from_iter(is_named.then(|| format!("{name} is not wrapped").into())),
        });
    }
    lines.extend(backup.map(|backup| Line::of(Tone::Dim, format!("backup: {}", listing::short(&backup)))));
    if has_changed && shim.is_some() && config.source.is_project {
        lines.push(Line::of(
            Tone::Warning,
            "the file now holds a path on this machine, so unwrap before you commit it",
        ));
    }
    if !lines.is_empty() {
        page.heading(listing::title(&config.source));
        lines.iter().for_each(|line| page.line(Line::from("  ").then(line)));
    }
    if has_changed && args.dry_run {
        show_diff(config, &edited, page);
    }
    Ok(has_changed)
}

fn wrapped_already(name: &str, launch: &Launch, shim: &Shim) -> Line {
    let home = launch.shim_flag("--home");
    let flaw =
        listing::refusal(launch).map(|refusal| format!(", but cannot start: {refusal}")).or_else(|| {
            (home != shim.home.as_deref()).then(|| {
                format!(
                    ", but records to {}; unwrap it first to change that",
                    home.unwrap_or("the usual state folder")
                )
            })
        });
    Line::from(format!("{name} is wrapped already")).and(Tone::Warning, flaw.unwrap_or_default())
}

fn through_proxy(name: &str, url: &str, port: usize) -> Vec<Line> {
    let path = url
        .parse::<crate::transport::Target>()
        .map(|target| target.path.path().to_owned())
        .unwrap_or_default();
    vec![
        format!("{name} is on HTTP. Run this, and change its URL to http://localhost:{port}{path}").into(),
        Line::of(
            Tone::Request,
            format!(
                "  {}",
                shell_words::join([
                    "mcpsnoop",
                    "http",
                    "--target",
                    url,
                    "--listen",
                    &format!(":{port}"),
                    "--label",
                    name
                ])
            ),
        ),
    ]
}

fn show_diff(config: &Config, edited: &str, page: &mut Page) {
    for hunk in align::hunks(&config.text, edited, 2) {
        page.lines.push(Line::of(Tone::Dim, format!("@@ line {}", hunk.line)));
        page.lines.extend(hunk.changes.iter().map(|&(tag, line)| {
            Line::of(
                tag.into(),
                format!("{tag}{}", crate::redact::text::withhold(line.trim_end()).replace('\t', "    ")),
            )
        }));
    }
}
