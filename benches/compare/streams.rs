//! Operations that only memory bandwidth limits, on vectors far larger than the caches.

use relama::prelude::*;

use crate::Result;
use crate::report::{Limits, Line, limits};
use crate::timing::{check, random, seconds};

pub fn run(context: &Context, world: &Communicator) -> Result {
    let len: usize = if context.is_host() { 1 << 26 } else { 1 << 28 };
    let Limits { read, copy, update, .. } = limits(context)?;
    let report = |name: &str, vectors: usize, seconds: f64, (peer, bandwidth): (&str, f64)| {
        let bytes = 8 * vectors * len;
        Line::new(name, seconds).bytes(bytes).peer(peer, bytes as f64 / bandwidth).print(context)
    };

    let distribution = Distribution::block(len as u64, world)?;
    let vector = |seed| Vector::from_fn(&distribution, context, |i| random(seed, i));
    let (w, x, mut y, mut z) = (vector(0)?, vector(1)?, vector(2)?, vector(3)?);
    let worst = |found: &Vector<f64>, expected: &dyn Fn(u64) -> f64| -> Result<f64> {
        Ok((0..)
            .zip(found.local()?)
            .step_by(101)
            .map(|(i, found)| (found - expected(i)).powi(2))
            .sum::<f64>()
            .sqrt())
    };

    let dot: f64 = (0..len as u64).map(|i| random(1, i) * random(2, i)).sum();
    check("dot", x.dot(&y)? - dot, 1e-7)?;
    report("dot", 2, seconds(context, || x.dot(&y))?, read)?;

    report("z = x", 2, seconds(context, || z.assign(&x))?, copy)?;
    check("z = x", worst(&z, &|i| random(1, i))?, 0.0)?;

    report("z = 2x + w·y", 4, seconds(context, || z.assign(2.0 * &x + &w * &y))?, copy)?;
    check("z = 2x + w·y", worst(&z, &|i| 2.0 * random(1, i) + random(0, i) * random(2, i))?, 0.0)?;

    report("z = z/2 + w·x", 4, seconds(context, || z.update(|z| 0.5 * z + &w * &x))?, update)?;

    y.axpy(0.5, &x)?;
    check("axpy", worst(&y, &|i| 0.5 * random(1, i) + random(2, i))?, 0.0)?;
    report("axpy", 3, seconds(context, || y.axpy(0.5, &x))?, update)
}
