//! The buffer between the threads that forward traffic and the recorder thread.
//!
//! Taps fill one batch while the recorder works on another. When the batch is full, traffic waits
//! only as long as the recorder makes progress. After that it passes, and is counted as lost.

use super::batch::{Batch, Item, Loss};
use super::clock::Timestamp;
use super::warning::Warning;
use mcpcap::{Body, Record};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The size of a full batch. There are two, so the queue holds twice this at most.
const BATCH_LIMIT: usize = 32 << 20;
/// A batch of this size wakes the recorder before its tick is over.
const EARLY_WAKE_SIZE: usize = 1 << 20;
/// How long traffic waits for a recorder that makes no progress.
pub const STALL_LIMIT: Duration = Duration::from_millis(250);

/// What happens to traffic that arrives at the queue.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Admission {
    /// When the queue is full, traffic waits as long as the recorder makes progress.
    #[default]
    Open,
    /// When the queue is full, traffic passes unrecorded.
    Stalled,
    /// All traffic passes unrecorded, for this reason.
    Refused(&'static str),
}

/// The part of the queue that is behind its lock.
#[derive(Default)]
pub struct State {
    pub batch: Batch,
    /// The loss that is being counted. It joins the batch ahead of the next item.
    loss: Option<Loss>,
    admission: Admission,
    /// While the recorder waits, the batch size at which to wake it.
    wake_at: Option<usize>,
    is_closed: bool,
}

impl State {
    /// True if an item of `size` bytes may be pushed.
    pub fn admits(&self, size: usize) -> bool {
        let is_refused = matches!(self.admission, Admission::Refused(_));
        !is_refused && self.has_room_for(size)
    }

    /// An empty batch takes an item of any size.
    fn has_room_for(&self, size: usize) -> bool {
        self.batch.size == 0 || self.batch.size + size <= BATCH_LIMIT
    }

    /// `size` is the memory that the item takes besides itself.
    pub fn push(&mut self, item: Item, size: usize) {
        self.push_loss();
        self.batch.items.push(item);
        self.batch.size += size + size_of::<Item>();
    }

    fn push_loss(&mut self) {
        if let Some(loss) = self.loss.take() {
            self.batch.items.push(Item::Loss(Box::new(loss)));
        }
    }

    /// The loss in which to count dropped traffic. If there is none, one begins at `time`.
    pub fn current_loss(&mut self, time: Timestamp) -> &mut Loss {
        let reason = match self.admission {
            Admission::Refused(reason) => reason,
            Admission::Open | Admission::Stalled => "the disk stalled",
        };
        self.loss.get_or_insert_with(|| Loss { time, reason, ..Loss::default() })
    }
}

pub struct Queue {
    session_start: Instant,
    state: Mutex<State>,
    /// Wakes the recorder.
    filled: Condvar,
    /// Wakes the taps that wait for room.
    emptied: Condvar,
    /// Counts the recorder's steps, which tells a slow recorder from a stalled one.
    progress: AtomicU64,
    /// Once set, streams end because mcpsnoop is stopping, and not because of a peer.
    is_stopping: AtomicBool,
    pub warning: Warning,
}

/// The side of the taps and of the `Recorder` handle.
impl Queue {
    pub fn new() -> Self {
        Self {
            session_start: Instant::now(),
            state: Mutex::default(),
            filled: Condvar::new(),
            emptied: Condvar::new(),
            progress: AtomicU64::new(0),
            is_stopping: AtomicBool::new(false),
            warning: Warning::default(),
        }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_micros(self.session_start.elapsed().as_micros() as u64)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks the queue once it has room for `size` more bytes, or once waiting is of no use.
    /// [`State::admits`] tells which. Give the guard back to [`unlock`](Self::unlock).
    pub fn lock_for(&self, size: usize) -> MutexGuard<'_, State> {
        let mut state = self.lock();
        while state.admission == Admission::Open && !state.has_room_for(size) {
            let progress_before = self.progress();
            let (guard, wait) =
                self.emptied.wait_timeout(state, STALL_LIMIT).unwrap_or_else(PoisonError::into_inner);
            state = guard;
            if wait.timed_out() && self.progress() == progress_before {
                state.admission = Admission::Stalled;
                self.warning.raise("writing the capture has stalled, so frames are being dropped from it");
            }
        }
        state
    }

    /// Unlocks the queue, and wakes the recorder if the batch has reached the size that it waits for.
    pub fn unlock(&self, mut state: MutexGuard<'_, State>) {
        let should_wake = state.wake_at.is_some_and(|wake_at| state.batch.size >= wake_at);
        if should_wake {
            state.wake_at = None;
        }
        drop(state);
        if should_wake {
            self.filled.notify_one();
        }
    }

    /// Queues one of the few items that are kept however full the queue is. `make_item` gets the time.
    pub fn force_push(&self, size: usize, make_item: impl FnOnce(Timestamp) -> Item) {
        let mut state = self.lock();
        state.push(make_item(self.now()), size);
        self.unlock(state);
    }

    /// Queues a small record that is a frame of its own, however full the queue is.
    pub fn push_frame(&self, body: Body<'static>) {
        self.force_push(0, |time| Item::Record(Record::frame(time.as_micros(), body)));
    }

    /// Queues a record that takes no frame number, however full the queue is.
    pub fn push_unnumbered(&self, size: usize, body: Body<'static>) {
        self.force_push(size, |time| Item::Record(Record::unnumbered(time.as_micros(), body)));
    }

    pub fn set_stopping(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    /// Tells the recorder that the current batch is the last.
    pub fn close(&self) {
        self.lock().is_closed = true;
        self.filled.notify_one();
    }

    /// A number that changes whenever the recorder gets something done.
    pub fn progress(&self) -> u64 {
        self.progress.load(Ordering::Relaxed)
    }
}

/// The side of the recorder thread.
impl Queue {
    pub fn report_progress(&self) {
        self.progress.fetch_add(1, Ordering::Relaxed);
    }

    pub fn set_admission(&self, admission: Admission) {
        let mut state = self.lock();
        // A stall must not lift a refusal.
        if admission != Admission::Stalled || state.admission == Admission::Open {
            state.admission = admission;
        }
        self.emptied.notify_all();
    }

    /// True if the batch reached `size`, or the queue closed, before the timeout.
    fn wait_for_size(&self, size: usize, timeout: Duration) -> bool {
        let mut state = self.lock();
        state.wake_at = Some(size);
        let must_wait = |state: &mut State| state.batch.size < size && !state.is_closed;
        let (mut state, wait) =
            self.filled.wait_timeout_while(state, timeout, must_wait).unwrap_or_else(PoisonError::into_inner);
        state.wake_at = None;
        !wait.timed_out()
    }

    /// True if anything was queued, or the queue closed, before the timeout.
    pub fn wait_for_item(&self, timeout: Duration) -> bool {
        self.wait_for_size(1, timeout)
    }

    /// Lets the batch fill for one tick, so that traffic does not pay for a wake-up with each message.
    pub fn wait_for_batch(&self, tick: Duration) {
        self.wait_for_size(EARLY_WAKE_SIZE, tick);
    }

    /// True if the queue closed before the timeout.
    pub fn wait_for_close(&self, timeout: Duration) -> bool {
        self.wait_for_size(usize::MAX, timeout)
    }

    /// Swaps `batch`, whose items have been drained, for the filled one. True if that is the last.
    pub fn swap_batch(&self, batch: &mut Batch) -> bool {
        batch.bytes.clear();
        batch.size = 0;
        let mut state = self.lock();
        if state.admission == Admission::Stalled {
            state.admission = Admission::Open;
        }
        // A loss goes on for as long as traffic is refused, so that it becomes one gap.
        if state.admission == Admission::Open || state.is_closed {
            state.push_loss();
        }
        std::mem::swap(&mut state.batch, batch);
        self.emptied.notify_all();
        state.is_closed
    }

    /// Frees the spare memory of both batches: the recorder's `drained` one, and the queue's own.
    pub fn shrink(&self, drained: &mut Batch) {
        drained.bytes.clear();
        drained.shrink();
        self.lock().batch.shrink();
    }
}
