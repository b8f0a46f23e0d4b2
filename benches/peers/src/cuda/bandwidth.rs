//! The device's memory bandwidth.

use super::device::{Device, Vector};
use crate::Fallible;

/// Bytes a second, on random `f64`.
#[derive(Clone, Copy, Debug)]
pub struct Bandwidth {
    /// A device-to-device copy: 16 bytes an element.
    pub copy: f64,
    /// `cublasDaxpy`: 24 bytes an element.
    pub axpy: f64,
    /// `cublasDdot` with its result on the device: 16 bytes an element.
    pub dot: f64,
}

/// Measures the bandwidth on two vectors of `len` elements.
pub fn bandwidth(len: usize) -> Result<Bandwidth, String> {
    if len == 0 || len > i32::MAX as usize {
        return Err(format!("cuBLAS takes from 1 to 2^31 - 1 elements, not {len}"));
    }
    measure(len).map_err(|error| error.to_string())
}

fn measure(len: usize) -> Fallible<Bandwidth> {
    let device = Device::open()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random =
        |len| device.stream.clone_htod(&(0..len).map(|_| rng.f64() - 0.5).collect::<Vec<_>>());
    let (x, alpha) = (random(len)?, random(1)?);
    let mut outputs = (random(len)?, random(1)?);
    // The work is its own reset: the device is then busy while the timed call is being queued.
    let mut rate = |bytes: usize, work: &dyn Fn(&mut (Vector, Vector)) -> Fallible<()>| {
        device.time(&mut outputs, work, work).map(|seconds| (bytes * len) as f64 / seconds)
    };
    Ok(Bandwidth {
        dot: rate(16, &|(y, result)| device.dot(&x, y, result))?,
        axpy: rate(24, &|(y, _)| device.axpy(&alpha, &x, y))?,
        copy: rate(16, &|(y, _)| Ok(device.stream.memcpy_dtod(&x, y)?))?,
    })
}
