//! The summary of region timers.

use relama::prelude::*;
use relama::timers::{Summary, Totals, region};

use crate::harness::{ALONE, on_every_context};

#[test]
fn regions_add_up_calls_bytes_and_flops() {
    on_every_context(|context| {
        let x = Vector::from_slice(&[1.0; 1000], ALONE, context)?;
        let (mut y, summary) = (x.zeros_like()?, Summary::default());
        summary.record(|| {
            let _step = region("step");
            (0..3).try_for_each(|_| y.axpy(2.0, &x))?;
            y.local().map(drop)
        })?;
        y.axpy(2.0, &x)?;

        let regions = summary.regions();
        let counts = |Totals { calls, bytes, flops, .. }| (calls, bytes, flops);
        let downloaded = if context.is_host() { 0 } else { 8000 };
        assert_eq!(counts(regions["blas1.axpy<f64>"]), (3, 3 * 24_000, 3 * 2000));
        assert_eq!(counts(regions["step"]), (1, 3 * 24_000 + downloaded, 3 * 2000));
        assert!(
            summary.to_string().lines().nth(1).is_some_and(|longest| longest.ends_with("step")),
            "{summary}"
        );
        Ok(())
    });
}
