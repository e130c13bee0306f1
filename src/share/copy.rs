//! Writes a redacted copy of a capture, in two passes. The first only learns the secrets, so that
//! the second can remove a value even where it comes before the place that shows it to be secret.

use super::leftovers::Leftovers;
use super::pass::{Output, Pass};
use super::selection::Selection;
use super::{screening, writer};
use crate::index::capture::CaptureWriter;
use crate::progress::Progress;
use crate::redact::{Redactor, Removals, Rules};
use crate::session::{Session, State, Time};
use crate::source::{CaptureFile, Spool};
use anyhow::Result;
use mcpcap::{Body, Record, Start};

pub struct CopyPlan<'a> {
    pub session: &'a Session,
    /// Takes the place of the session's own.
    pub start: Start,
    /// `None` keeps everything.
    pub selection: Option<Selection>,
    pub comment: Option<String>,
    pub end_time: Time,
    pub compression_level: i32,
}

pub struct WrittenCopy {
    /// A temporary file.
    pub file: CaptureFile,
    pub removals: Removals,
}

impl CopyPlan<'_> {
    pub fn write(
        &self,
        rules: Rules,
        leftovers: Option<&mut Leftovers>,
        progress: &Progress,
    ) -> Result<WrittenCopy> {
        // The first pass reads even what the copy leaves out, since a secret that shows there may
        // also be in what is kept.
        let structure_only = rules.structure_only;
        let rules = Rules { structure_only: false, ..rules };
        let priors = screening::screen(self.session, &rules, progress)?;
        let mut redactor = Redactor::learning(rules);
        let learning = Pass::new(self.session, &mut redactor, &priors, None, None);
        learning.run(&self.start, self.comment.as_deref(), progress)?;
        redactor.start_second_pass(structure_only);

        let spool = Spool::new()?;
        let file = spool.capture();
        let mut writer = CaptureWriter::new(spool)?;
        writer.set_level(self.compression_level);
        writer::write_all(&mut writer, |queue| {
            let output = Output { queue, leftovers };
            let writing =
                Pass::new(self.session, &mut redactor, &priors, self.selection.as_ref(), Some(output));
            writing.run(&self.start, self.comment.as_deref(), progress)
        })?;

        self.finish(&mut writer)?;
        Ok(WrittenCopy { file, removals: redactor.removals })
    }

    fn finish(&self, writer: &mut CaptureWriter<Spool>) -> Result<()> {
        // A last record, so that the copy shows how long its pending calls have waited.
        let wall = self.session.wall_time(self.end_time).timestamp_micros();
        writer.write(&Record::unnumbered(self.end_time.as_micros(), Body::Clock(wall)))?;

        // A missing footer shows that the recorder was killed, so the copy must lack it too.
        if self.session.state == State::Closed {
            writer.finish()?;
        } else {
            writer.close_chunk()?;
        }
        Ok(())
    }
}
