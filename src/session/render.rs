//! Turns many frames into bytes on several threads, and hands those over in order.

use super::{FrameId, Payloads, Session};
use anyhow::Result;
use std::sync::mpsc;

const THREAD_LIMIT: usize = 4;
/// A run is passed on in pieces of about this size.
const PIECE_LEN: usize = 4 << 20;

impl Session {
    /// Each thread takes the frames of whole chunks, so that none is decompressed twice.
    pub fn render(
        &self,
        frames: &[FrameId],
        render: impl Fn(FrameId, &mut Payloads<'_>, &mut Vec<u8>) -> Result<()> + Sync,
        mut take: impl FnMut(&[u8], usize) -> Result<()>,
    ) -> Result<()> {
        let runs =
            Vec::from_iter(frames.chunk_by(|&one, &next| {
                self[one].location.chunk_offset() == self[next].location.chunk_offset()
            }));
        // Gives each piece with the number of frames in it.
        let render_run = |run: &[FrameId],
                          payloads: &mut Payloads<'_>,
                          give: &mut dyn FnMut(Vec<u8>, usize) -> Result<()>| {
            let (mut piece, mut count) = (Vec::new(), 0);
            for (index, &frame) in run.iter().enumerate() {
                render(frame, payloads, &mut piece)?;
                count += 1;
                if piece.len() >= PIECE_LEN || index + 1 == run.len() {
                    give(std::mem::take(&mut piece), std::mem::take(&mut count))?;
                }
            }
            anyhow::Ok(())
        };
        if runs.len() <= 2 {
            return render_run(frames, &mut self.payloads(), &mut |piece, count| take(&piece, count));
        }

        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREAD_LIMIT);
        std::thread::scope(|scope| {
            let start = |first| {
                let ((sender, pieces), mut own) =
                    (mpsc::sync_channel(2), runs.iter().skip(first).step_by(threads));
                scope.spawn(move || {
                    let mut payloads = self.payloads();
                    if let Err(error) = own.try_for_each(|run| {
                        render_run(run, &mut payloads, &mut |piece, count| {
                            Ok(sender.send(Ok((piece, count)))?)
                        })
                    }) {
                        let _ = sender.send(Err(error));
                    }
                });
                pieces
            };
            let workers = Vec::from_iter((0..threads).map(start));
            for (run, pieces) in runs.iter().zip(workers.iter().cycle()) {
                let mut left = run.len();
                while left > 0 {
                    let (piece, count): (Vec<u8>, usize) = pieces.recv()??;
                    take(&piece, count)?;
                    left -= count;
                }
            }
            Ok(())
        })
    }
}
