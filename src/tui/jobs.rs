//! Background threads for work that must not hold up keys, and the time of the next draw.

use super::wake::{Wake, Waker};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Traffic redraws the screen no more often than this. A key does so at once.
pub const REDRAW_INTERVAL: Duration = Duration::from_millis(33);
/// How often a running timer on the screen is redrawn.
const TIMER_INTERVAL: Duration = Duration::from_millis(100);
/// A draw waits this long for a new job, so that small sessions never flicker.
const GRACE_PERIOD: Duration = Duration::from_millis(4);
/// A job is not repeated until this many times its own duration has passed.
const COOLDOWN_FACTOR: u32 = 4;
const COOLDOWN_LIMIT: Duration = Duration::from_secs(20);

pub struct Scheduler {
    waker: Waker,
    next_draw: Cell<Option<Duration>>,
    is_busy: Cell<bool>,
    awaited: RefCell<Vec<AwaitedJob>>,
}

/// A job that the program waits for before it ends.
struct AwaitedJob {
    cancelled: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Scheduler {
    pub fn new(waker: Waker) -> Self {
        Self { waker, next_draw: Cell::new(None), is_busy: Cell::new(false), awaited: RefCell::default() }
    }

    pub fn draw_again_in(&self, delay: Duration) {
        let earliest = self.next_draw.get().map_or(delay, |planned| planned.min(delay));
        self.next_draw.set(Some(earliest));
    }

    /// For a timer that is running on the screen.
    pub fn tick(&self) {
        self.draw_again_in(TIMER_INTERVAL);
    }

    /// For work that this draw had to leave to a later one.
    pub fn retry_in(&self, delay: Duration) {
        self.mark_busy();
        self.draw_again_in(delay);
    }

    pub fn take_next_draw(&self) -> Option<Duration> {
        self.next_draw.take()
    }

    /// Lets tests wait for a finished screen.
    pub fn mark_busy(&self) {
        self.is_busy.set(true);
    }

    /// True if something that was drawn since the last call is still being computed.
    #[cfg(test)]
    pub fn take_busy(&self) -> bool {
        self.is_busy.take()
    }

    /// `work` is given a flag that is set once its result is not wanted.
    pub fn spawn<T: Send + 'static>(&self, work: impl FnOnce(&AtomicBool) -> T + Send + 'static) -> Job<T> {
        let (job, _thread) = self.start(work);
        job
    }

    /// For work that must get to clean up, such as a replay with its server.
    pub fn spawn_awaited<T: Send + 'static>(
        &self,
        work: impl FnOnce(&AtomicBool) -> T + Send + 'static,
    ) -> Job<T> {
        let (job, thread) = self.start(work);
        let cancelled = Arc::clone(&job.cancelled);
        self.awaited.borrow_mut().push(AwaitedJob { cancelled, thread });
        job
    }

    /// Cancels the awaited jobs, and waits for them to end.
    pub fn shut_down(&self) {
        for job in self.awaited.take() {
            job.cancelled.store(true, Ordering::Relaxed);
            let _ = job.thread.join();
        }
    }

    fn start<T: Send + 'static>(
        &self,
        work: impl FnOnce(&AtomicBool) -> T + Send + 'static,
    ) -> (Job<T>, JoinHandle<()>) {
        let (sender, result) = mpsc::channel();
        let cancelled = Arc::new(AtomicBool::new(false));
        let thread = thread::spawn({
            let waker = self.waker.clone();
            let cancelled = Arc::clone(&cancelled);
            move || {
                let _ = sender.send(work(&cancelled));
                let _ = waker.send(Wake::Work);
            }
        });
        (Job { result, cancelled, started: Instant::now() }, thread)
    }
}

/// Dropping it asks the work to stop.
pub struct Job<T> {
    result: mpsc::Receiver<T>,
    cancelled: Arc<AtomicBool>,
    started: Instant,
}

impl<T> Job<T> {
    pub fn poll(&self) -> Option<T> {
        let patience = GRACE_PERIOD.saturating_sub(self.started.elapsed());
        self.result.recv_timeout(patience).ok()
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// True if it has run long enough for the user to be told.
    pub fn is_slow(&self) -> bool {
        self.started.elapsed() >= GRACE_PERIOD
    }

    /// When a job that has just ended may be repeated. Until then its sessions are free to grow.
    pub fn cooldown_end(&self) -> Instant {
        let cooldown = self.started.elapsed() * COOLDOWN_FACTOR;
        Instant::now() + cooldown.min(COOLDOWN_LIMIT)
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.cancel();
    }
}
