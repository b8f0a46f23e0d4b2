//! Timing, inputs and checks that the sections share.

use std::time::Instant;

use relama::Context;

use crate::Result;

/// The median time of one call, over seven warm batches of at least 20 ms each.
pub fn seconds<T>(context: &Context, mut call: impl FnMut() -> relama::Result<T>) -> Result<f64> {
    // Ranks must agree on the number of calls.
    let world = relama::Communicator::world()?;
    let mut batch = |calls: u32| -> Result<f64> {
        context.synchronize()?;
        let start = Instant::now();
        for _ in 0..calls {
            std::hint::black_box(call()?);
        }
        context.synchronize()?;
        Ok(world.max(start.elapsed().as_secs_f64())? / f64::from(calls))
    };
    batch(1)?;
    let mut calls = 1;
    while batch(calls)? * f64::from(calls) < 0.02 {
        calls *= 2;
    }
    (0..7).map(|_| batch(calls)).collect::<Result<_>>().map(median)
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// A number in [−1, 1) that depends only on the seed and the index.
pub fn random(seed: u64, index: u64) -> f64 {
    2.0 * fastrand::Rng::with_seed((seed << 48 ^ index).wrapping_mul(0x9e37_79b9_7f4a_7c15)).f64()
        - 1.0
}

/// Fails unless an error is within its bound.
pub fn check(what: &str, error: f64, bound: f64) -> Result {
    if error.abs() <= bound { Ok(()) } else { Err(format!("{what} is wrong by {error:e}").into()) }
}

/// The threads of a host context that the environment describes.
pub fn host_threads() -> Result<usize> {
    Ok(relama::HostOptions::from_environment()?.threads)
}

/// A size that Linux gives for this process, such as `VmHWM:` for its peak memory.
pub fn megabytes(field: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .ok_or("the system does not tell")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1.024e-3)
}
