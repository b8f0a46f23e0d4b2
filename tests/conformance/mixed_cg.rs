//! Conjugate gradients in two precisions, on sparse matrices.

use relama::Result;
use relama::prelude::*;

use crate::cg::true_residual;
use crate::harness::{on_every_context, world};

#[test]
fn single_precision_reaches_a_double_residual_in_about_as_many_iterations() {
    on_every_context(|context| {
        let a = SparseMatrix::<f64>::poisson([17, 16, 15], world(), context)?;
        let single = SparseMatrix::<f32>::poisson([17, 16, 15], world(), context)?;
        let b = Vector::from_fn(a.row_distribution(), context, |i| 1e-60 * ((i * i) as f64).sin())?;
        let iterations = |solver: MixedCg<'_, _, _>| -> Result<usize> {
            let mut x = b.zeros_like()?;
            let report = solver.tolerance(1e-12).solve(&a, &b, &mut x)?;
            assert!(true_residual(&a, &b, &x)? <= 1.01e-12);
            Ok(report.iterations)
        };
        let plain = Cg::new().tolerance(1e-12).solve(&a, &b, &mut b.zeros_like()?)?.iterations;
        let jacobi = MixedCg::with_single(&single).single_preconditioner(Jacobi::new(&single)?);
        for mixed in [iterations(MixedCg::with_single(&single))?, iterations(jacobi)?] {
            assert!(mixed * 10 <= plain * 11, "{mixed} iterations against {plain}");
        }

        // An inner operator that is useless costs time, and not the result.
        let wrong = |x: &Vector<f32>, y: &mut Vector<f32>| y.copy_from(x);
        let broken = |_: &Vector<f32>, y: &mut Vector<f32>| y.fill(f32::INFINITY);
        iterations(MixedCg::with_single(&wrong))?;
        iterations(MixedCg::with_single(&broken)).map(drop)
    });
}
