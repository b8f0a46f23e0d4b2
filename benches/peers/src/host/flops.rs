//! The most arithmetic that the host's cores do.

use std::hint::black_box;
use std::time::Instant;

use crate::timing::RUNS;

const STEPS: usize = 1 << 21;

/// Operations a second in `f64` on so many threads, with two for a multiply-add.
pub fn flops(threads: usize) -> f64 {
    let rate = || {
        let mut count = 0;
        let seconds = [(); RUNS].map(|()| {
            let start = Instant::now();
            count = widest();
            start.elapsed().as_secs_f64()
        });
        count as f64 / seconds.into_iter().fold(f64::INFINITY, f64::min)
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..threads).map(|_| scope.spawn(rate)));
        threads.into_iter().filter_map(|thread| thread.join().ok()).sum()
    })
}

fn widest() -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f")]
        fn avx512() -> usize {
            chains::<96>(f64::mul_add)
        }
        #[target_feature(enable = "fma")]
        fn fma() -> usize {
            chains::<48>(f64::mul_add)
        }
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the processor has the feature.
            return unsafe { avx512() };
        } else if is_x86_feature_detected!("fma") {
            // SAFETY: the processor has the feature.
            return unsafe { fma() };
        }
    }
    chains::<24>(|a, b, c| a * b + c)
}

/// Runs `N` multiply-adds that do not wait for one another, many times, and counts the operations.
#[inline(always)]
fn chains<const N: usize>(multiply_add: impl Fn(f64, f64, f64) -> f64) -> usize {
    let (mut values, factor) = (black_box([1.0; N]), black_box(0.5));
    for _ in 0..STEPS {
        for value in &mut values {
            *value = multiply_add(*value, factor, factor);
        }
    }
    black_box(values);
    2 * N * STEPS
}
