//! The allocator. It reports running out of memory and exits with status 2, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::process;

/// A constant, since formatting a message could allocate.
const MESSAGE: &[u8] = b"mcpsnoop: the input needs more memory than this process may have\n";
const EXIT_STATUS: i32 = 2;

/// Blocks of this size or more come from the system, which grows them without a copy. Smaller ones, such as
/// the buffers for each chunk of a capture, are quicker to reuse than to ask for again.
const SMALL_LIMIT: usize = 2 << 20;

pub struct ExitOnFailure;

#[inline]
fn is_small(size: usize) -> bool {
    size < SMALL_LIMIT
}

#[inline]
fn allocator_for(size: usize) -> &'static dyn GlobalAlloc {
    if is_small(size) { small_block_allocator() } else { &System }
}

/// musl's allocator has one lock for all threads, which makes `show` over twice as slow. Builds with glibc
/// use mimalloc too, so that the tests cover it.
#[cfg(target_os = "linux")]
#[inline]
fn small_block_allocator() -> &'static dyn GlobalAlloc {
    /// By default it reserves 1 GiB at a time, which could be all that `ulimit -v` allows.
    const RESERVE_KIB: std::ffi::c_long = 32 << 10;
    // The first allocation comes before `main`.
    static SETUP: std::sync::Once = std::sync::Once::new();
    SETUP.call_once(|| mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, RESERVE_KIB));
    &mimalloc::MiMalloc
}

#[cfg(not(target_os = "linux"))]
fn small_block_allocator() -> &'static dyn GlobalAlloc {
    &System
}

#[inline]
fn exit_if_null(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let _ = io::stderr().write_all(MESSAGE);
        process::exit(EXIT_STATUS);
    }
    memory
}

// SAFETY: a block's size decides its allocator, so it goes back to the one that it came from.
unsafe impl GlobalAlloc for ExitOnFailure {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds `GlobalAlloc`'s contract, which is also that of both allocators.
        exit_if_null(unsafe { allocator_for(layout.size()).alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        exit_if_null(unsafe { allocator_for(layout.size()).alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if is_small(layout.size()) == is_small(size) {
            // SAFETY: as above.
            return exit_if_null(unsafe { allocator_for(size).realloc(memory, layout, size) });
        }
        // SAFETY: the contract makes the new layout valid, and both blocks hold the bytes that are copied.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            moved.copy_from_nonoverlapping(memory, layout.size().min(size));
            self.dealloc(memory, layout);
            moved
        }
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { allocator_for(layout.size()).dealloc(memory, layout) }
    }
}
