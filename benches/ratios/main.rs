//! Measures speed and memory, mostly as a ratio to a baseline from the same run.
//!
//! `cargo bench` runs every group, and `cargo bench -- GROUP…` only those named. `docs/performance.md`
//! lists what it needs.

#[cfg(target_os = "linux")]
mod linux;

fn main() {
    #[cfg(target_os = "linux")]
    linux::main();
}
