//! An allocator that reports running out of memory and exits with status 2, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::process;

/// A constant, since formatting a message could allocate.
const MESSAGE: &[u8] = b"mcpsnoop: the input needs more memory than this process may have\n";
const EXIT_STATUS: i32 = 2;

pub struct ExitOnFailure;

#[inline]
fn exit_if_null(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let _ = io::stderr().write_all(MESSAGE);
        process::exit(EXIT_STATUS);
    }
    memory
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for ExitOnFailure {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds `GlobalAlloc`'s contract, which is also `System`'s.
        exit_if_null(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        exit_if_null(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        exit_if_null(unsafe { System.realloc(memory, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
