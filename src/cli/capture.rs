//! From what a person calls a capture to its file.

use super::output;
use crate::go_log::Logged;
use crate::redact::Rules;
use crate::session::Session;
use crate::session::ending;
use crate::share;
use crate::source::CaptureFile;
use crate::source::import::{self, Contents, Conversion};
use crate::store::{self, Saved};
use crate::text::{self, units};
use anyhow::{Context, Result, bail, ensure};
use mcpcap::Traits;
use std::path::{Path, PathBuf};

/// No capture of a lone `server/discover` is larger.
const PROBE_LIMIT: u64 = 64 << 10;

#[derive(clap::Args)]
pub struct Capture {
    /// A file, - for stdin, a session id or its start, or a label (LABEL~1 is the session before its
    /// newest) [default: the newest session]
    capture: Option<PathBuf>,
    #[command(flatten)]
    session: WithinLog,
}

impl Capture {
    pub fn open(&self) -> Result<Opened> {
        self.session.find(self.capture.as_deref())
    }

    pub fn load(&self) -> Result<Session> {
        self.open()?.load()
    }
}

#[derive(clap::Args, Default)]
pub struct WithinLog {
    /// Which session of a Go mcpsnoop log, by its id or the start of it [default: its newest]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

impl WithinLog {
    pub fn find(&self, name: Option<&Path>) -> Result<Opened> {
        Ok(self.find_up_to(1, name)?.remove(0))
    }

    /// The one session that is meant, or the newest of a log.
    pub fn find_up_to(&self, limit: usize, name: Option<&Path>) -> Result<Vec<Opened>> {
        let (path, wanted) = match name {
            Some(path) if path == Path::new("-") || path.exists() && !path.is_dir() => {
                (path.to_owned(), self.session.clone())
            }
            _ => {
                let saved = choose(name.map(Path::to_string_lossy).as_deref().or(self.session.as_deref()))?;
                (saved.path, saved.logged_frames.map(|_| saved.start.id))
            }
        };
        let (log, mut sessions) = match Contents::open(&path).with_context(|| path.display().to_string())? {
            Contents::Log(log, sessions) => (log, sessions),
            Contents::Capture(file) => {
                let id =
                    || store::read_start(&mut file.sequential()).map(|start| start.0.id).unwrap_or_default();
                if let Some(wanted) = wanted.filter(|wanted| !id().starts_with(wanted)) {
                    bail!("{} holds one session, and that is not {wanted}", path.display());
                }
                return Ok(vec![Opened { path, file }]);
            }
        };
        let ids = text::some_of(sessions.iter().map(|logged| &logged.start.id), 8);
        if let Some(wanted) = wanted {
            let is_exact = sessions.iter().any(|logged| logged.start.id == wanted);
            sessions.retain(|logged| {
                if is_exact { logged.start.id == wanted } else { logged.start.id.starts_with(&wanted) }
            });
            ensure!(sessions.len() == 1, "--session {wanted} must name one of the log's sessions: {ids}");
        } else if sessions.len() > limit {
            output::note(format_args!(
                "the log holds {} sessions, so taking the newest; --session chooses from {ids}",
                sessions.len()
            ));
        }
        let convert = |(index, logged): (usize, Logged)| {
            let conversion = Conversion::new(log.clone(), logged.start)?;
            let file = conversion.capture();
            conversion
                .run()?
                .iter()
                .filter(|_| index == 0)
                .for_each(|note| output::note(format_args!("warning: {}: {note}", path.display())));
            Ok(Opened { path: path.clone(), file })
        };
        sessions.into_iter().take(limit).enumerate().map(convert).collect()
    }
}

pub struct Opened {
    pub path: PathBuf,
    pub file: CaptureFile,
}

impl Opened {
    pub fn find(name: Option<&Path>) -> Result<Self> {
        WithinLog::default().find(name)
    }

    /// A temporary copy under these rules, if there are any.
    pub fn redacted(self, rules: Rules) -> Result<Self> {
        if rules.is_empty() {
            return Ok(self);
        }
        let session = self.load()?;
        Ok(Self { file: share::redacted(&session, rules, &share::progress(&session))?, ..self })
    }

    pub fn name(&self) -> String {
        if self.path == Path::new("-") { "stdin".to_owned() } else { self.path.display().to_string() }
    }

    /// Says on stderr what damage has cost.
    pub fn load(&self) -> Result<Session> {
        let session = Session::load(self.file.clone()).with_context(|| self.name())?;
        warn_of_damage(&session, 0);
        Ok(session)
    }
}

pub fn warn_of_damage(session: &Session, already_told: usize) {
    ending::damage(session)
        .skip(already_told)
        .for_each(|damage| output::note(format_args!("warning: {damage}")));
}

fn choose(name: Option<&str>) -> Result<Saved> {
    let store = crate::cli::store()?;
    if let Some(saved) =
        name.filter(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit())).and_then(|id| store.saved(id))
    {
        return Ok(saved);
    }
    let entries = store.entries()?;
    let real = || store::sessions(&entries).filter(|saved| !saved.start.traits.contains(Traits::REPLAY));
    let chosen = match name {
        None => real().find(|saved| !is_probe(saved)).with_context(|| {
            format!(
                "there are no sessions in {} yet; record one with: mcpsnoop -- SERVER",
                store.root().display()
            )
        })?,
        Some(name) => match by_label(name, real)? {
            Some(saved) => saved,
            None => by_prefix(name, &Vec::from_iter(store::sessions(&entries)))?.clone(),
        },
    };
    let started = units::date_and_time(units::wall(chosen.start.wall));
    output::note(format_args!("session {} ({}, {started})", chosen.start.id, chosen.start.label));
    Ok(chosen)
}

fn by_label<Sessions: Iterator<Item = Saved>>(
    name: &str,
    sessions: impl Fn() -> Sessions,
) -> Result<Option<Saved>> {
    let numbered = name.rsplit_once('~').and_then(|(label, back)| Some((label, back.parse().ok()?)));
    let (label, back): (_, usize) =
        numbered.filter(|_| !sessions().any(|saved| saved.start.label == name)).unwrap_or((name, 0));
    let labelled = sessions().filter(|saved| saved.start.label == label && !is_probe(saved));
    let newest: Vec<_> = labelled.take(back.saturating_add(1)).collect();
    match newest.get(back) {
        None if !newest.is_empty() => {
            bail!("{name}: {label} has only {}", units::count(newest.len(), "session"))
        }
        found => Ok(found.cloned()),
    }
}

fn by_prefix<'a>(name: &str, sessions: &'a [Saved]) -> Result<&'a Saved> {
    let fitting: Vec<_> =
        sessions.iter().filter(|saved| !name.is_empty() && saved.start.id.starts_with(name)).collect();
    if let Some(exact) = fitting.iter().find(|saved| saved.start.id == name) {
        return Ok(exact);
    }
    match fitting[..] {
        [only] => Ok(only),
        [] if Path::new(name).is_dir() => bail!("{name}: it is a folder, not a capture"),
        [] => bail!("{name}: no such file, session id or label; `mcpsnoop ls` lists the sessions"),
        _ => bail!(
            "{name} is the start of several ids: {}",
            text::some_of(fitting.iter().map(|saved| &saved.start.id), 5)
        ),
    }
}

fn is_probe(saved: &Saved) -> bool {
    let load = || {
        let (file, conversion) = import::open_saved(saved)?;
        conversion.map(Conversion::run).transpose()?;
        Session::load(file)
    };
    saved.path.metadata().is_ok_and(|metadata| metadata.len() < PROBE_LIMIT)
        && load().is_ok_and(|session| session.is_probe())
}
