//! Streams batches through a device, copying the next while the present one is computed.

use std::time::Instant;

use relama::prelude::*;

pub(crate) fn main() -> relama::Result<()> {
    let (context, world) = (Context::best()?, Communicator::world()?);
    let distribution =
        Distribution::block(if context.is_host() { 1 << 16 } else { 1 << 24 }, &world)?;
    let mut batches = (0..8)
        .map(|_| Vector::<f64>::zeros(&distribution, &context))
        .collect::<Result<Vec<_>, _>>()?;
    let mut total = Vector::zeros(&distribution, &context)?;

    // The first round also compiles the kernel and pins the batches.
    for (round, prefetches) in [true, false, true].into_iter().enumerate() {
        for batch in &mut batches {
            batch.local_mut()?.fill(1.0);
        }
        total.fill(0.0)?;
        let start = Instant::now();
        for (index, batch) in batches.iter().enumerate() {
            batch.array().read(&context)?;
            if let Some(next) = batches.get(index + 1).filter(|_| prefetches) {
                next.array().prefetch(&context)?;
            }
            for _ in 0..20 {
                total.axpy(0.5, batch)?;
            }
        }
        context.token()?.wait()?;
        if round > 0 {
            println!(
                "{} prefetches: {:.1?}",
                if prefetches { "with" } else { "without" },
                start.elapsed()
            );
        }
        assert_eq!((total.min()?, total.max()?), (80.0, 80.0));
    }
    Ok(())
}
