//! Transcendental functions on host lanes.

use wide::f64x2;

use crate::number::Function;
use crate::{Primitive, Real};

/// Applies `function` to each lane.
///
/// `wide` computes the common functions in `f64`, for arguments on which its range reduction is
/// accurate. The standard library takes the rest. The choice is made lane by lane, so a result
/// never depends on its neighbours.
#[inline(never)]
pub(super) fn apply<R: Real>(function: Function, lanes: &mut [R]) {
    match function {
        Function::Exp => vectorised(function, lanes, -700.0..700.0, f64x2::exp),
        Function::Ln => vectorised(function, lanes, f64::MIN_POSITIVE..f64::MAX, f64x2::ln),
        Function::Sin => vectorised(function, lanes, -1e3..1e3, f64x2::sin),
        Function::Cos => vectorised(function, lanes, -1e3..1e3, f64x2::cos),
        _ => lanes.iter_mut().for_each(|lane| *lane = function.apply(*lane)),
    }
}

#[inline(always)]
fn vectorised<R: Real>(
    function: Function,
    lanes: &mut [R],
    accurate: std::ops::Range<f64>,
    fast: impl Fn(f64x2) -> f64x2,
) {
    for pair in lanes.chunks_mut(2) {
        let arguments = [pair[0].cast(), pair[pair.len() - 1].cast()];
        let results = fast(f64x2::from(arguments)).to_array();
        for (lane, result) in pair.iter_mut().zip(results) {
            // Beside a zero of the sine or cosine, too few digits survive the range reduction.
            let is_accurate = accurate.contains(&lane.cast()) && result.abs() > 1e-10;
            *lane = if is_accurate { result.cast() } else { function.apply(*lane) };
        }
    }
}
