//! How far reading and writing have come.

use std::sync::atomic::{AtomicU64, Ordering};

static BYTES: AtomicU64 = AtomicU64::new(0);

/// The bytes of data that this process has read from files and written to them, before any
/// compression. Another thread can watch it to show the progress of a long call.
pub fn bytes_moved() -> u64 {
    BYTES.load(Ordering::Relaxed)
}

pub fn advance(bytes: usize) {
    BYTES.fetch_add(bytes as u64, Ordering::Relaxed);
}
