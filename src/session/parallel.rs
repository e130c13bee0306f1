//! Works on many frames with every core, and hands the results over in order.

use super::{FrameId, Payloads, Session};
use anyhow::Result;
use std::sync::mpsc;
use std::thread;

/// Each thread holds a decompressed chunk, and with more the one that takes their results cannot keep up.
const THREAD_LIMIT: usize = 16;
/// As much as the main thread has, so that a deep value fares alike in a large capture and in a small one.
const STACK_SIZE: usize = 8 << 20;
/// The frames of fewer chunks than this are not worth a thread.
const PARALLEL_FROM_CHUNKS: usize = 3;
/// About how many bytes of frames make one piece of work.
const PIECE_SIZE: u64 = 4 << 20;
/// What it costs to work on even an empty frame, counted in bytes.
const FRAME_OVERHEAD: u64 = 100;

impl Session {
    /// Splits `frames` into pieces, and gives `take` what `work` makes of each.
    pub fn in_parallel<T: Send>(
        &self,
        frames: &[FrameId],
        work: impl Fn(&[FrameId], &mut Payloads<'_>) -> Result<T> + Sync,
        mut take: impl FnMut(&[FrameId], T) -> Result<()>,
    ) -> Result<()> {
        // Each thread takes the frames of whole chunks, so that none is decompressed twice.
        let chunk_of = |frame: FrameId| self[frame].location.chunk_offset();
        let runs = frames.chunk_by(|&one, &next| chunk_of(one) == chunk_of(next));
        let chunks: Vec<_> = runs.map(|run| self.pieces_of(run)).collect();
        if chunks.len() < PARALLEL_FROM_CHUNKS {
            for piece in chunks.concat() {
                let result = work(piece, &mut self.payloads())?;
                take(piece, result)?;
            }
            return Ok(());
        }

        let threads = thread::available_parallelism().map_or(1, usize::from).min(THREAD_LIMIT);
        thread::scope(|scope| {
            let mut receivers = Vec::new();
            for first in 0..threads.min(chunks.len()) {
                let (sender, receiver) = mpsc::sync_channel(2);
                let pieces = chunks.iter().skip(first).step_by(threads).flatten();
                let work = &work;
                thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, move || {
                    let mut payloads = self.payloads_in_order();
                    for piece in pieces {
                        if sender.send(work(piece, &mut payloads)).is_err() {
                            return;
                        }
                    }
                })?;
                receivers.push(receiver);
            }
            for (pieces, receiver) in chunks.iter().zip(receivers.iter().cycle()) {
                for piece in pieces {
                    take(piece, receiver.recv()??)?;
                }
            }
            Ok(())
        })
    }

    /// About how much work a frame is, counted in bytes.
    pub fn cost(&self, frame: FrameId) -> u64 {
        self.size(frame).saturating_add(FRAME_OVERHEAD)
    }

    fn pieces_of<'a>(&self, frames: &'a [FrameId]) -> Vec<&'a [FrameId]> {
        let mut size: u64 = 0;
        let ends_piece = |&frame: &FrameId| {
            size = size.saturating_add(self.cost(frame));
            let is_full = size >= PIECE_SIZE;
            if is_full {
                size = 0;
            }
            is_full
        };
        frames.split_inclusive(ends_piece).collect()
    }

    /// `render` appends the bytes for one frame. `take` gets them in pieces, each with its number of frames.
    pub fn render(
        &self,
        frames: &[FrameId],
        render: impl Fn(FrameId, &mut Payloads<'_>, &mut Vec<u8>) -> Result<()> + Sync,
        mut take: impl FnMut(&[u8], usize) -> Result<()>,
    ) -> Result<()> {
        let render_piece = |piece: &[FrameId], payloads: &mut Payloads<'_>| {
            let mut bytes = Vec::new();
            for &frame in piece {
                render(frame, payloads, &mut bytes)?;
            }
            Ok(bytes)
        };
        self.in_parallel(frames, render_piece, |piece, bytes| take(&bytes, piece.len()))
    }
}
