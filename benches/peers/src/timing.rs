//! The rule that turns repeats into one figure.

/// Runs of each measurement, the warm-up included.
pub(crate) const RUNS: usize = 8;

/// The median of all runs but the first, which warms up.
pub(crate) fn warm_median(mut seconds: Vec<f64>) -> f64 {
    let warm = &mut seconds[1..];
    warm.sort_by(f64::total_cmp);
    warm[warm.len() / 2]
}
