//! Counters of what a context has done.

use std::cell::Cell;
use std::collections::BTreeMap;

use parking_lot::Mutex;

/// Totals for one context since it was made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Memory requested from it.
    pub allocations: Traffic,
    /// Arrays copied from the host to it.
    pub uploads: Traffic,
    /// Arrays and reduction results copied from it to the host.
    pub downloads: Traffic,
    /// The distinct kernels that it has traced and, on a device, compiled or found on disk.
    pub programs: u64,
    /// The routines and kernels that ran on the host in its place, by name.
    pub fallbacks: BTreeMap<String, Fallback>,
}

/// A number of events, and the bytes in all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// How many there were.
    pub count: u64,
    /// Their total size.
    pub bytes: u64,
}

/// What one routine has cost by running on the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fallback {
    /// How often it ran.
    pub calls: u64,
    /// The bytes that were moved to the host for it.
    pub bytes: u64,
}

impl Traffic {
    /// Counts one more.
    pub fn add(&mut self, bytes: usize) {
        self.count += 1;
        self.bytes += bytes as u64;
    }
}

thread_local! {
    static BYTES_MOVED: Cell<u64> = const { Cell::new(0) };
}

/// The bytes that this thread has moved between contexts.
pub(crate) fn bytes_moved() -> u64 {
    BYTES_MOVED.get()
}

#[derive(Default)]
pub(crate) struct Counters(Mutex<Statistics>);

impl Counters {
    pub fn snapshot(&self) -> Statistics {
        self.0.lock().clone()
    }

    pub fn count_allocation(&self, bytes: usize) {
        self.0.lock().allocations.add(bytes);
    }

    pub fn count_upload(&self, bytes: usize) {
        BYTES_MOVED.set(bytes_moved() + bytes as u64);
        self.0.lock().uploads.add(bytes);
    }

    pub fn count_download(&self, bytes: usize) {
        BYTES_MOVED.set(bytes_moved() + bytes as u64);
        self.0.lock().downloads.add(bytes);
    }

    pub fn count_program(&self) {
        self.0.lock().programs += 1;
    }

    /// Returns whether this is the routine's first time.
    pub fn count_fallback(&self, routine: String, cost: Fallback) -> bool {
        let fallbacks = &mut self.0.lock().fallbacks;
        let is_first = !fallbacks.contains_key(&routine);
        let total = fallbacks.entry(routine).or_default();
        total.calls += cost.calls;
        total.bytes += cost.bytes;
        is_first
    }
}
