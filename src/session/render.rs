//! Turns many frames into bytes on several threads, and hands those over in order.

use super::{FrameId, Payloads, Session};
use anyhow::Result;
use std::sync::mpsc;

const THREAD_LIMIT: usize = 4;
/// The frames of fewer chunks than this are not worth a thread.
const PARALLEL_FROM_CHUNKS: usize = 3;
const PIECE_LEN: usize = 4 << 20;

/// Appends the bytes for one frame.
pub trait Render: Fn(FrameId, &mut Payloads<'_>, &mut Vec<u8>) -> Result<()> + Sync {}

impl<F: Fn(FrameId, &mut Payloads<'_>, &mut Vec<u8>) -> Result<()> + Sync> Render for F {}

/// The bytes for some frames in a row, about [`PIECE_LEN`] at most.
#[derive(Default)]
struct Piece {
    bytes: Vec<u8>,
    frame_count: usize,
}

impl Session {
    /// `take` gets the bytes piece by piece, each with the number of frames in it.
    pub fn render(
        &self,
        frames: &[FrameId],
        render: impl Render,
        mut take: impl FnMut(&[u8], usize) -> Result<()>,
    ) -> Result<()> {
        // Each thread takes the frames of whole chunks, so that none is decompressed twice.
        let chunk_of = |frame: FrameId| self[frame].location.chunk_offset();
        let runs: Vec<_> = frames.chunk_by(|&one, &next| chunk_of(one) == chunk_of(next)).collect();
        if runs.len() < PARALLEL_FROM_CHUNKS {
            return render_run(frames, &mut self.payloads(), &render, |piece| {
                take(&piece.bytes, piece.frame_count)
            });
        }

        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREAD_LIMIT);
        std::thread::scope(|scope| {
            let mut receivers = Vec::new();
            for first in 0..threads {
                let (sender, receiver) = mpsc::sync_channel(2);
                let own_runs = runs.iter().copied().skip(first).step_by(threads);
                let render = &render;
                scope.spawn(move || send_runs(own_runs, &mut self.payloads(), render, &sender));
                receivers.push(receiver);
            }
            for (run, receiver) in runs.iter().zip(receivers.iter().cycle()) {
                let mut frames_left = run.len();
                while frames_left > 0 {
                    let piece = receiver.recv()??;
                    take(&piece.bytes, piece.frame_count)?;
                    frames_left -= piece.frame_count;
                }
            }
            Ok(())
        })
    }
}

fn send_runs<'a>(
    runs: impl Iterator<Item = &'a [FrameId]>,
    payloads: &mut Payloads<'_>,
    render: &impl Render,
    sender: &mpsc::SyncSender<Result<Piece>>,
) {
    for run in runs {
        if let Err(error) = render_run(run, payloads, render, |piece| Ok(sender.send(Ok(piece))?)) {
            // If the receiver has gone, it has an error of its own.
            let _ = sender.send(Err(error));
            return;
        }
    }
}

fn render_run(
    run: &[FrameId],
    payloads: &mut Payloads<'_>,
    render: &impl Render,
    mut give: impl FnMut(Piece) -> Result<()>,
) -> Result<()> {
    let mut piece = Piece::default();
    for &frame in run {
        render(frame, payloads, &mut piece.bytes)?;
        piece.frame_count += 1;
        if piece.bytes.len() >= PIECE_LEN {
            give(std::mem::take(&mut piece))?;
        }
    }
    if piece.frame_count > 0 {
        give(piece)?;
    }
    Ok(())
}
