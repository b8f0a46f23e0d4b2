//! The host's memory bandwidth and arithmetic, by plain loops.

mod flops;
mod loops;

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use memmap2::MmapMut;

use crate::timing::{RUNS, warm_median};
pub use flops::flops;
use loops::{Line, Loop, run};

/// Bytes a second, over all threads.
#[derive(Clone, Copy, Debug)]
pub struct HostBandwidth {
    /// The sum of two arrays: 16 bytes an element.
    pub read: f64,
    /// The faster of `memcpy` and streaming stores: 16 bytes an element.
    pub copy: f64,
    /// `y += x` in place: 24 bytes an element.
    pub update: f64,
}

type Runner = fn(Loop, &[Line], &mut [Line]) -> f64;

/// The best number of streams depends on the processor and the loop, so each is tried.
const RUNNERS: [Runner; 4] = [run::<1>, run::<2>, run::<4>, run::<8>];
const HUGE_PAGE: usize = 2 << 20;

/// Measures the bandwidth on two arrays of `len` `f64`, split among `threads` threads.
///
/// Each thread's share is rounded up to whole cache lines for every stream.
pub fn bandwidth(len: usize, threads: usize) -> Result<HostBandwidth, String> {
    if !(1..=1 << 40).contains(&len) || !(1..=4096).contains(&threads) {
        return Err(format!(
            "needs 1 to 2^40 elements and 1 to 4096 threads, not {len} and {threads}"
        ));
    }
    // An odd number of lines in each eighth keeps the streams in different cache sets.
    let lines = 8 * (len.div_ceil(64 * threads) | 1);
    let maps = (0..threads).map(|_| MmapMut::map_anon(2 * lines * size_of::<Line>() + HUGE_PAGE));
    let mut maps = maps
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| format!("no memory for {len} elements: {error}"))?;
    // Small arrays are passed over many times, to outlast the threads' waking.
    let passes = ((1 << 19) / lines).max(1);
    let elements = 8 * lines * threads * passes;
    let mut rate = |bytes: usize, work| {
        let seconds = RUNNERS.map(|runner| time(&mut maps, lines, passes, work, runner));
        (bytes * elements) as f64 / seconds.into_iter().fold(f64::INFINITY, f64::min)
    };
    Ok(HostBandwidth {
        read: rate(16, Loop::Read),
        copy: rate(16, Loop::Memcpy).max(rate(16, Loop::Stream)),
        update: rate(24, Loop::Update),
    })
}

/// The warm median of the seconds from the first thread's start to the last one's end.
fn time(maps: &mut [MmapMut], lines: usize, passes: usize, work: Loop, runner: Runner) -> f64 {
    let barrier = Barrier::new(maps.len());
    let share = |map: &mut MmapMut| {
        // Only advice: without huge pages the figures are still this machine's.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let start = map.as_ptr().align_offset(HUGE_PAGE);
        let all: &mut [Line] = bytemuck::cast_slice_mut(&mut map[start..]);
        let (x, y) = all[..2 * lines].split_at_mut(lines);
        x.fill(Line([1.0; 8]));
        y.fill(Line([2.0; 8]));
        let mut sum = 0.0;
        let spans = [(); RUNS].map(|()| {
            barrier.wait();
            let start = Instant::now();
            (0..passes).for_each(|_| sum = runner(work, black_box(x), black_box(y)));
            (start, Instant::now())
        });
        let (expected_sum, expected_y) = match work {
            Loop::Read => (24 * lines, 2),
            Loop::Update => (0, 2 + RUNS * passes),
            Loop::Memcpy | Loop::Stream => (0, 1),
        };
        let right = sum == expected_sum as f64 && y.iter().all(|y| y.0 == [expected_y as f64; 8]);
        assert!(right, "{work:?} did not cover its arrays");
        spans
    };
    let spans = thread::scope(|scope| {
        let threads: Vec<_> = maps.iter_mut().map(|map| scope.spawn(|| share(map))).collect();
        let spans = threads.into_iter().map(|thread| thread.join().expect("a loop is wrong"));
        spans.reduce(|a, b| {
            std::array::from_fn(|run| (a[run].0.min(b[run].0), a[run].1.max(b[run].1)))
        })
    });
    warm_median(spans.iter().flatten().map(|&(start, end)| (end - start).as_secs_f64()).collect())
}
