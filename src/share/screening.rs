//! Searches all frames with every core, so that the passes of a copy can hurry through the clean ones.

use crate::progress::Progress;
use crate::redact::{Prior, Redactor, Rules};
use crate::session::{FrameId, Payloads, Session};
use anyhow::Result;

/// What is known of each frame, by its index.
pub fn screen(session: &Session, rules: &Rules, progress: &Progress) -> Result<Vec<Prior>> {
    // Events are no payloads, and a frame in fragments may be too large to hold one for each thread.
    let frames: Vec<_> = session.frame_ids().filter(|&frame| session.locations(frame).len() == 1).collect();
    let search = |frames: &[FrameId], payloads: &mut Payloads<'_>| {
        let mut redactor = Redactor::learning(rules.clone());
        let mut found = Vec::with_capacity(frames.len());
        for &frame in frames {
            found.push(redactor.screen(&payloads.payload(frame)?));
        }
        Ok(found)
    };

    let mut priors = vec![Prior::Unknown; session.frame_count()];
    session.in_parallel(&frames, search, |frames, found| {
        for (frame, prior) in frames.iter().zip(found) {
            priors[frame.index()] = prior;
            progress.tick(frame.index());
        }
        Ok(())
    })?;
    Ok(priors)
}
