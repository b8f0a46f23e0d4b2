//! Loops over whole cache lines, each walking `STREAMS` distant parts of its arrays at once.

use std::hint::black_box;

use bytemuck::{Pod, Zeroable};

/// One cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line(pub [f64; 8]);

// SAFETY: a line is eight `f64` with no padding.
unsafe impl Zeroable for Line {}
// SAFETY: as above.
unsafe impl Pod for Line {}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Loop {
    /// The sum of `x` and `y`.
    Read,
    /// `y += x`
    Update,
    /// `y = x` by the C library.
    Memcpy,
    /// `y = x` by stores that bypass the cache, where the processor has them.
    Stream,
}

/// Runs `work` with the widest vectors at hand. The length is a multiple of `STREAMS`.
pub(super) fn run<const STREAMS: usize>(work: Loop, x: &[Line], y: &mut [Line]) -> f64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        // SAFETY: the processor has the feature.
        return unsafe { x86::avx512::<STREAMS>(work, x, y) };
    } else if is_x86_feature_detected!("avx") {
        // SAFETY: the processor has the feature.
        return unsafe { x86::avx::<STREAMS>(work, x, y) };
    }
    portable::<STREAMS>(work, x, y, |x, y| *y = *x)
}

#[inline(always)]
fn portable<const STREAMS: usize>(
    work: Loop,
    x: &[Line],
    y: &mut [Line],
    stream: impl Fn(&Line, &mut Line),
) -> f64 {
    let add = |x: Line, y: Line| Line(std::array::from_fn(|lane| x.0[lane] + y.0[lane]));
    let mut sums = [Line::zeroed(); STREAMS];
    match work {
        Loop::Read => walk::<STREAMS>(x, y, |part, x, y| sums[part] = add(sums[part], add(*x, *y))),
        Loop::Update => walk::<STREAMS>(x, y, |_, x, y| *y = add(*x, *y)),
        Loop::Memcpy => y.copy_from_slice(x),
        Loop::Stream => walk::<STREAMS>(x, y, |_, x, y| stream(x, y)),
    }
    black_box(sums).iter().flat_map(|line| line.0).sum()
}

#[inline(always)]
fn walk<const STREAMS: usize>(
    x: &[Line],
    y: &mut [Line],
    mut step: impl FnMut(usize, &Line, &mut Line),
) {
    let len = x.len() / STREAMS;
    for line in 0..len {
        // Keeps the compiler from vectorising across lines, with gathers.
        let line = black_box(line);
        for part in 0..STREAMS {
            step(part, &x[part * len + line], &mut y[part * len + line]);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256d, _mm_sfence, _mm256_stream_pd, _mm512_stream_pd};

    use bytemuck::cast;

    use super::{Line, Loop, portable};

    #[target_feature(enable = "avx512f")]
    pub fn avx512<const STREAMS: usize>(work: Loop, x: &[Line], y: &mut [Line]) -> f64 {
        // SAFETY: a line is an aligned vector, and the fence precedes any other access to it.
        let stream =
            |x: &Line, y: &mut Line| unsafe { _mm512_stream_pd(y.0.as_mut_ptr(), cast(*x)) };
        let sum = portable::<STREAMS>(work, x, y, stream);
        _mm_sfence();
        sum
    }

    #[target_feature(enable = "avx")]
    pub fn avx<const STREAMS: usize>(work: Loop, x: &[Line], y: &mut [Line]) -> f64 {
        let sum = portable::<STREAMS>(work, x, y, |x, y| {
            for (x, y) in cast::<_, [__m256d; 2]>(*x).into_iter().zip(y.0.chunks_exact_mut(4)) {
                // SAFETY: half a line is an aligned vector, and the fence precedes any other access.
                unsafe { _mm256_stream_pd(y.as_mut_ptr(), x) };
            }
        });
        _mm_sfence();
        sum
    }
}
