//! Launches that are held back, so that a sequence which recurs can run as a graph.
//!
//! The caller's code runs every time, and only its launches are compared. So nothing is ever
//! replayed that was not asked for again.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use cudarc::driver::{DriverError, sys};
use parking_lot::Mutex;

use crate::graph::{Graph, Launch, with_arguments};

/// The launches of a sequence. Most iterations divide the greatest, so few sequences differ.
const LENS: std::ops::RangeInclusive<usize> = 4..=24;
/// Making a graph costs about as much as it saves in this many runs.
const REPEATS: u32 = 4;
/// The most sequences that are remembered.
const KNOWN: usize = 128;

#[derive(Default)]
pub(crate) struct Batch {
    /// The batches that have begun and not ended.
    open: AtomicUsize,
    is_forbidden: AtomicBool,
    /// It stays set until the launches are in the stream.
    has_launches: AtomicBool,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    launches: Vec<Launch>,
    words: Vec<u64>,
    /// The latest first.
    known: Vec<Sequence>,
    /// Why some launches were lost. Their callers have moved on, so all later work fails too.
    failure: Option<DriverError>,
}

struct Sequence {
    launches: Vec<Launch>,
    runs: u32,
    graph: Option<Graph>,
}

/// Whether more launches may be held back.
pub(crate) enum Room {
    Left,
    Full,
}

impl Batch {
    pub fn begin(&self) {
        self.open.fetch_add(1, Relaxed);
    }

    /// The caller then hands the launches over.
    pub fn end(&self) {
        let _held = self.held.lock();
        self.open.fetch_sub(1, Relaxed);
    }

    /// For a stream in which others queue work too. The caller then hands the launches over.
    pub fn forbid(&self) {
        let _held = self.held.lock();
        self.is_forbidden.store(true, Relaxed);
    }

    /// Takes a launch, if a batch is open.
    ///
    /// # Safety
    /// It may run with these arguments until the next [`hand_over`](Self::hand_over).
    #[inline]
    pub unsafe fn hold(&self, launch: Launch, words: &[u64]) -> Option<Room> {
        let is_open = || self.open.load(Relaxed) > 0 && !self.is_forbidden.load(Relaxed);
        let mut held = is_open().then(|| self.held.lock()).filter(|_| is_open())?;
        held.launches.push(launch);
        held.words.extend_from_slice(words);
        self.has_launches.store(true, Relaxed);
        Some(if held.launches.len() < *LENS.end() { Room::Left } else { Room::Full })
    }

    /// Queues what has been held back. The device's context is current.
    #[inline]
    pub fn hand_over(&self, stream: sys::CUstream) -> Result<(), DriverError> {
        if !self.has_launches.load(Acquire) {
            return Ok(());
        }
        let mut held = self.held.lock();
        // SAFETY: the promise that each launch was held with.
        held.failure = held.failure.or_else(|| unsafe { held.queue(stream) }.err());
        held.launches.clear();
        held.words.clear();
        self.has_launches.store(held.failure.is_some(), Release);
        held.failure.map_or(Ok(()), Err)
    }

    /// Drops the graphs of a function that is about to be unloaded.
    pub fn forget(&self, function: sys::CUfunction) {
        let uses = |own: &Sequence| own.launches.iter().any(|launch| launch.function == function);
        self.held.lock().known.retain(|own| !uses(own));
    }
}

impl Held {
    unsafe fn queue(&mut self, stream: sys::CUstream) -> Result<(), DriverError> {
        let Self { launches, words, known, .. } = self;
        if launches.len() >= *LENS.start() {
            let at = known.iter().position(|own| own.launches == *launches).unwrap_or_else(|| {
                known.truncate(KNOWN - 1);
                known.push(Sequence { launches: launches.clone(), runs: 0, graph: None });
                known.len() - 1
            });
            known[..=at].rotate_right(1);
            let Sequence { runs, graph, .. } = &mut known[0];
            *runs = runs.saturating_add(1);
            // SAFETY: the caller's promise, and a graph is made of its sequence's launches.
            unsafe {
                if *runs == REPEATS {
                    // Without the memory for one, the launches go singly.
                    *graph = Graph::new(launches, words).ok();
                }
                if let Some(graph) = graph {
                    return graph.queue(launches, words, stream);
                }
            }
        }
        // SAFETY: the caller's promise.
        with_arguments(launches, words)
            .try_for_each(|(own, words)| unsafe { own.queue(words, stream) })
    }
}
