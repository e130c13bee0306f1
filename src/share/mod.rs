//! Copies of a capture that are fit for a public bug report.

mod copy;
mod homes;
mod leftovers;
mod markdown;
mod pass;
mod report;
mod screening;
mod selection;
#[cfg(test)]
mod tests;
mod writer;

pub use report::Report;

use crate::files::draft;
use crate::progress::Progress;
use crate::query::Filter;
use crate::redact::{Redactor, Rules};
use crate::session::{Session, Timing};
use crate::source::CaptureFile;
use anyhow::Result;
use copy::CopyPlan;
use leftovers::Leftovers;
use mcpcap::{Body, Record, Start, Traits};
use selection::Selection;
use std::io::{self, Seek, Write};
use std::path::Path;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const FAST_COMPRESSION: i32 = 1;
/// Each zstd level, with the most bytes of traffic that it compresses in a few seconds.
const COMPRESSION_LEVELS: [(i32, u64); 2] = [(19, 8 << 20), (9, 100 << 20)];

#[derive(Default)]
pub struct Options {
    /// Credentials and home folders are removed whatever these say.
    pub rules: Rules,
    pub comment: Option<String>,
}

/// A finished copy in a temporary file.
pub struct SharedCopy {
    pub report: Report,
    file: CaptureFile,
}

impl SharedCopy {
    pub fn of(filter: &Filter<'_>, options: Options, progress: &Progress) -> Result<Self> {
        let session = filter.session;
        let rules = rules_for_strangers(&session.start, options.rules);
        let selection = if filter.matches_everything() { None } else { Some(Selection::of(filter)?) };
        let plan = CopyPlan {
            session,
            start: start_of_copy(filter, &rules),
            compression_level: compression_level(session, selection.as_ref()),
            selection,
            comment: options.comment,
            end_time: filter.timing.now,
        };

        let mut leftovers = Leftovers::default();
        let written = plan.write(rules, Some(&mut leftovers), progress)?;
        let copy = Session::load(written.file.clone())?;
        let report = Report::of(&copy, session, written.removals, leftovers, filter.timing.slow)?;
        Ok(Self { report, file: written.file })
    }

    pub fn write_to(&self, mut output: impl Write) -> Result<()> {
        io::copy(&mut self.file.sequential(), &mut output)?;
        output.flush()?;
        Ok(())
    }

    /// Writes a zip if the name ends in `.zip`, since GitHub refuses attachments of an unknown kind.
    pub fn save(&mut self, path: &Path) -> Result<()> {
        self.report.set_path(path);
        draft::replace(path, |file| {
            if has_extension(path, "zip") { self.write_zip(file, path) } else { self.write_to(file) }
        })
    }

    fn write_zip(&self, output: impl Write + Seek, path: &Path) -> Result<()> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = format!("{}.mcpcap", stem.trim_end_matches(".mcpcap"));
        // A capture is compressed already.
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);

        let mut archive = ZipWriter::new(output);
        archive.start_file(name, options)?;
        self.write_to(&mut archive)?;
        archive.finish()?;
        Ok(())
    }
}

fn rules_for_strangers(start: &Start, rules: Rules) -> Rules {
    Rules { secrets: true, homes: homes::to_hide(start), ..rules }
}

fn start_of_copy(filter: &Filter<'_>, rules: &Rules) -> Start {
    let mut start = filter.session.start.clone();
    start.origin = None;
    start.traits.remove(Traits::EPHEMERAL);
    if !filter.matches_everything() {
        start.traits.insert(Traits::FILTERED);
    }
    if rules.structure_only {
        start.traits.insert(Traits::STRUCTURE_ONLY);
    }
    start
}

fn compression_level(session: &Session, selection: Option<&Selection>) -> i32 {
    let mut traffic: u64 = 0;
    for frame in session.frame_ids() {
        if selection.is_none_or(|selection| selection.has_frame(frame)) {
            traffic = traffic.saturating_add(session.size(frame));
        }
    }
    for (level, limit) in COMPRESSION_LEVELS {
        if traffic <= limit {
            return level;
        }
    }
    zstd::DEFAULT_COMPRESSION_LEVEL
}

/// True if the name ends in `.mcpcap` or `.zip`.
pub fn has_copy_extension(path: &Path) -> bool {
    has_extension(path, "mcpcap") || has_extension(path, "zip")
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// The whole session, redacted by these rules and no others, in a temporary file.
pub fn redacted(session: &Session, rules: Rules, progress: &Progress) -> Result<CaptureFile> {
    let plan = CopyPlan {
        session,
        start: session.start.clone(),
        selection: None,
        comment: None,
        end_time: session.timing(Timing::DEFAULT_SLOW).now,
        compression_level: FAST_COMPRESSION,
    };
    Ok(plan.write(rules, None, progress)?.file)
}

/// The whole session, redacted as a shared copy is, in a temporary file.
pub fn for_strangers(session: &Session, rules: Rules) -> Result<CaptureFile> {
    redacted(session, rules_for_strangers(&session.start, rules), &Progress::hidden())
}

/// A session's first record, redacted as far as it can be without the others.
pub fn start_for_strangers(start: &Start, rules: Rules) -> Start {
    let mut record = Record::unnumbered(0, Body::Start(start.clone().into()));
    Redactor::new(rules_for_strangers(start, rules)).redact(&mut record);
    if let Body::Start(redacted) = record.body { *redacted } else { Start::default() }
}

/// Any text, redacted as a shared copy's comment is.
pub fn text_for_strangers(text: &str, rules: Rules) -> String {
    let mut record = Record::unnumbered(0, Body::Comment(text.to_owned()));
    Redactor::new(rules_for_strangers(&Start::default(), rules)).redact(&mut record);
    if let Body::Comment(redacted) = record.body { redacted } else { String::new() }
}

/// How many steps of progress a copy takes: it reads each frame three times.
pub fn steps(session: &Session) -> usize {
    3 * session.frame_count()
}
