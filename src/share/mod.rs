//! Copies of a capture that are fit for a public bug report.

mod copy;
mod remains;
mod report;
mod selection;

pub use report::Report;

use crate::files::draft;
use crate::progress::Progress;
use crate::query::Filter;
use crate::redact::Rules;
use crate::session::{Session, Timing};
use crate::source::{CaptureFile, Spool};
use anyhow::Result;
use copy::Copy;
use mcpcap::{Start, Traits};
use remains::Remains;
use selection::Selection;
use std::io::{self, Write};
use std::path::Path;

/// Beyond this much traffic, the hardest level would take minutes.
const HARDEST_UP_TO: u64 = 24 << 20;

#[derive(Default)]
pub struct Options {
    /// Credentials and the home folder go whatever these say.
    pub rules: Rules,

    pub comment: Option<String>,
}

pub struct Shared {
    pub report: Report,
    file: CaptureFile,
}

impl Shared {
    pub fn of(filter: &Filter<'_>, options: Options, progress: &Progress) -> Result<Self> {
        let Filter { session, timing, .. } = *filter;
        let Options { mut rules, comment } = options;
        let selection = if filter.matches_everything() { None } else { Some(Selection::of(filter)?) };
        let mut start = session.start.clone();
        (rules.secrets, rules.homes, start.origin) = (true, homes(&start), None);
        start.traits.remove(Traits::EPHEMERAL);
        start.traits |= if selection.is_some() { Traits::FILTERED } else { Traits::empty() };
        start.traits |= if rules.structure_only { Traits::STRUCTURE_ONLY } else { Traits::empty() };

        let kept = session
            .frame_ids()
            .filter(|&frame| selection.as_ref().is_none_or(|selection| selection.has(frame)));
        let traffic = kept.map(|frame| session.size(frame)).fold(0, u64::saturating_add);
        let level = if traffic <= HARDEST_UP_TO { 19 } else { 9 };
        let (spool, mut remains) = (Spool::new()?, Remains::default());
        let file = spool.capture();
        let copy = Copy { session, start, selection, comment, now: timing.now, level };
        let removals = copy.write(rules, spool, progress, |record| remains.note(record))?;
        let report = Report::of(&Session::load(file.clone())?, session, removals, remains, timing.slow)?;
        Ok(Self { report, file })
    }

    pub fn write_to(&self, mut output: impl Write) -> Result<()> {
        io::copy(&mut self.file.sequential(), &mut output)?;
        Ok(output.flush()?)
    }

    /// As a zip if the name ends so, since GitHub refuses attachments of an unknown kind.
    pub fn save(&self, path: &Path) -> Result<()> {
        draft::replace(path, |file| {
            if !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip")) {
                return self.write_to(file);
            }
            let (mut archive, stem) =
                (zip::ZipWriter::new(file), path.file_stem().unwrap_or_default().to_string_lossy());
            let stored =
                zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
            archive.start_file(format!("{}.mcpcap", stem.trim_end_matches(".mcpcap")), stored)?;
            self.write_to(&mut archive)?;
            Ok(archive.finish().map(drop)?)
        })
    }
}

/// Whether the name ends as a copy's does.
pub fn names_copy(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ["mcpcap", "zip"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// The whole session under these rules alone, in a temporary file.
pub fn redacted(session: &Session, rules: Rules, progress: &Progress) -> Result<CaptureFile> {
    let (spool, now) = (Spool::new()?, session.timing(Timing::DEFAULT_SLOW).now);
    let file = spool.capture();
    Copy { session, start: session.start.clone(), selection: None, comment: None, now, level: 1 }.write(
        rules,
        spool,
        progress,
        |_| {},
    )?;
    Ok(file)
}

/// How many steps of progress a copy takes: it reads each frame twice.
pub fn steps(session: &Session) -> usize {
    2 * session.frame_count()
}

/// This user's home folder, and any that the capture shows it was recorded under.
fn homes(start: &Start) -> Vec<String> {
    let shape =
        regex::Regex::new(r#"(?:^|[=:; ])((?:/home|/Users)/[^/:\s"']+|/root\b|[A-Za-z]:\\Users\\[^\\;"]+)"#)
            .expect("the pattern is sound");
    let texts = start.directory.iter().chain(&start.path).chain(&start.command);
    let recorded = texts
        .flat_map(|text| shape.captures_iter(text))
        .map(|found| found[1].to_owned())
        .filter(|home| !home.ends_with("/linuxbrew"));
    let own = std::env::home_dir()
        .filter(|home| home.parent().is_some())
        .map(|home| home.to_string_lossy().trim_end_matches(['/', '\\']).to_owned());
    // File URIs spell a Windows path with slashes, and escape its spaces.
    let spellings = |home: String| {
        [
            home.replace('\\', "/"),
            home.replace('\\', "/").replace(' ', "%20"),
            home.replace('\\', r"\\"),
            home,
        ]
    };
    Vec::from_iter(std::collections::BTreeSet::from_iter(
        own.into_iter().chain(recorded.take(8)).flat_map(spellings),
    ))
}
