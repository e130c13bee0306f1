//! The buffer between those who forward traffic and the recorder thread.

use super::track::BodyShape;
use super::warning::Warning;
use mcpcap::{Body, Record, Stream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// One batch fills while the recorder works on another, so the queue holds twice this at most.
const BATCH_LIMIT: usize = 32 << 20;
/// A batch this large is worth the recorder's attention before its tick.
const EAGER_BATCH: usize = 1 << 20;
const RESTING_CAPACITY: usize = 64 << 10;
pub const STALL_LIMIT: Duration = Duration::from_millis(250);

pub enum Item {
    /// The next `length` bytes of the batch.
    Bytes {
        time: u64,
        stream: Stream,
        length: usize,
    },
    /// An HTTP body begins.
    Open {
        time: u64,
        stream: Stream,
        shape: BodyShape,
    },
    Record(Record<'static>),
    Lost(Box<Loss>),
}

#[derive(Default)]
pub struct Loss {
    pub time: u64,
    pub frames: u64,
    pub bytes: u64,
    pub streams: std::collections::BTreeSet<Stream>,
    pub reason: &'static str,
}

#[derive(Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    pub items: Vec<Item>,
    /// The memory that it holds, roughly.
    pub weight: usize,
}

impl Batch {
    fn shrink(&mut self) {
        self.bytes.shrink_to(RESTING_CAPACITY);
        self.items.shrink_to(RESTING_CAPACITY / size_of::<Item>());
    }
}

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

#[derive(Default)]
pub struct State {
    pub batch: Batch,
    loss: Option<Loss>,
    admission: Admission,
    /// The weight at which the recorder wants to be woken, while it waits.
    wake_at: Option<usize>,
    closed: bool,
}

impl State {
    pub fn push(&mut self, item: Item, weight: usize) {
        self.settle_loss();
        self.batch.items.push(item);
        self.batch.weight += weight + size_of::<Item>();
    }

    fn settle_loss(&mut self) {
        if let Some(loss) = self.loss.take() {
            self.batch.items.push(Item::Lost(Box::new(loss)));
        }
    }

    pub fn lose(&mut self, time: u64, stream: Option<Stream>, frames: u64, bytes: usize) {
        let reason =
            if let Admission::Refused(reason) = self.admission { reason } else { "the disk stalled" };
        let loss = self.loss.get_or_insert_with(|| Loss { time, reason, ..Loss::default() });
        loss.frames += frames;
        loss.bytes += bytes as u64;
        loss.streams.extend(stream);
    }
}

pub struct Queue {
    epoch: Instant,
    state: Mutex<State>,
    filled: Condvar,
    emptied: Condvar,
    heartbeat: AtomicU64,
    /// From now on, streams end because the recorder does.
    stopping: AtomicBool,
    pub warning: Warning,
}

impl Queue {
    pub fn new() -> Self {
        Self {
            epoch: Instant::now(),
            state: Mutex::default(),
            filled: Condvar::new(),
            emptied: Condvar::new(),
            heartbeat: AtomicU64::new(0),
            stopping: AtomicBool::new(false),
            warning: Warning::default(),
        }
    }

    /// Microseconds since the session began.
    pub fn now(&self) -> u64 {
        self.epoch.elapsed().as_micros() as u64
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks the queue, and says whether it takes `weight` more.
    pub fn admit(&self, weight: usize) -> (MutexGuard<'_, State>, bool) {
        let mut state = self.lock();
        let is_full = |state: &State| state.batch.weight > 0 && state.batch.weight + weight > BATCH_LIMIT;
        while state.admission == Admission::Open && is_full(&state) {
            let heartbeat = self.heartbeat();
            let waited;
            (state, waited) =
                self.emptied.wait_timeout(state, STALL_LIMIT).unwrap_or_else(PoisonError::into_inner);
            if waited.timed_out() && self.heartbeat() == heartbeat {
                state.admission = Admission::Stalled;
                self.warning.raise("writing the capture has stalled, so frames are being dropped from it");
            }
        }
        let admitted = !matches!(state.admission, Admission::Refused(_)) && !is_full(&state);
        (state, admitted)
    }

    pub fn release(&self, mut state: MutexGuard<'_, State>) {
        let weight = state.batch.weight;
        let wake = state.wake_at.take_if(|wake_at| weight >= *wake_at).is_some();
        drop(state);
        if wake {
            self.filled.notify_one();
        }
    }

    /// Queues one of the few items that are kept however full the queue is. It is given the time.
    pub fn keep(&self, weight: usize, item: impl FnOnce(u64) -> Item) {
        let mut state = self.lock();
        state.push(item(self.now()), weight);
        self.release(state);
    }

    pub fn note(&self, numbered: bool, body: Body<'static>) {
        self.keep(0, |time| {
            Item::Record(if numbered { Record::frame(time, body) } else { Record::unnumbered(time, body) })
        });
    }

    pub fn stop_streams(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    pub fn close(&self) {
        self.lock().closed = true;
        self.filled.notify_one();
    }

    pub fn beat(&self) {
        self.heartbeat.fetch_add(1, Ordering::Relaxed);
    }

    pub fn heartbeat(&self) -> u64 {
        self.heartbeat.load(Ordering::Relaxed)
    }

    pub fn set_admission(&self, admission: Admission) {
        let mut state = self.lock();
        // A stall must not lift a refusal.
        if admission != Admission::Stalled || state.admission == Admission::Open {
            state.admission = admission;
        }
        self.emptied.notify_all();
    }

    /// Waits until the batch weighs `weight` or the time is up, and says whether it does.
    fn wait_for(&self, weight: usize, timeout: Duration) -> bool {
        let mut state = self.lock();
        state.wake_at = Some(weight);
        let waiting = |state: &mut State| state.batch.weight < weight && !state.closed;
        let (mut state, waited) =
            self.filled.wait_timeout_while(state, timeout, waiting).unwrap_or_else(PoisonError::into_inner);
        state.wake_at = None;
        !waited.timed_out()
    }

    /// Says whether anything was queued, or the queue closed, in time.
    pub fn wait_for_anything(&self, timeout: Duration) -> bool {
        self.wait_for(1, timeout)
    }

    /// Lets a tick's worth gather, so that traffic does not pay for a wake-up with each message.
    pub fn gather(&self, tick: Duration) {
        self.wait_for(EAGER_BATCH, tick);
    }

    /// Says whether the queue closed in time.
    pub fn wait_for_close(&self, timeout: Duration) -> bool {
        self.wait_for(usize::MAX, timeout)
    }

    /// Swaps what has been queued for the spent `batch`, and says whether it is the last.
    pub fn take(&self, batch: &mut Batch) -> bool {
        batch.bytes.clear();
        batch.weight = 0;
        let mut state = self.lock();
        if state.admission == Admission::Stalled {
            state.admission = Admission::Open;
        }
        if state.admission == Admission::Open || state.closed {
            state.settle_loss();
        }
        std::mem::swap(&mut state.batch, batch);
        self.emptied.notify_all();
        state.closed
    }

    pub fn shrink(&self, spent: &mut Batch) {
        spent.bytes.clear();
        spent.shrink();
        self.lock().batch.shrink();
    }
}
