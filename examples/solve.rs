//! One solver for a sparse matrix, a stencil and a closure.

use relama::prelude::*;

pub(crate) fn main() -> relama::Result<()> {
    let (context, world) = (Context::best()?, Communicator::world()?);

    let a = SparseMatrix::<f64>::poisson([32, 32, 32], &world, &context)?;
    let b = Vector::filled(a.row_distribution(), 1.0, &context)?;
    let report = Cg::new().preconditioner(Jacobi::new(&a)?).solve(&a, &b, &mut b.zeros_like()?)?;
    println!("matrix:  {report}");

    // The propagator of a free scalar field: (m² − Δ) φ = δ.
    let lattice = Lattice::new([32, 32], &world)?;
    let mut source = Field::<f64, 2>::zeros(&lattice, &context)?;
    source.set([0, 0], 1.0)?;
    let (solver, mut phi) = (Cg::new().tolerance(1e-10), source.zeros_like()?);
    let stencil = StencilOperator::screened_laplacian(&lattice, 0.25, &context)?;
    println!("stencil: {}", solver.solve(&stencil, &source, &mut phi)?);

    let closure = |f: &Field<f64, 2>, out: &mut Field<f64, 2>| {
        out.assign(4.25 * f - f.shift(X, 1) - f.shift(X, -1) - f.shift(Y, 1) - f.shift(Y, -1))
    };
    println!("closure: {}", solver.solve(&closure, &source, &mut source.zeros_like()?)?);

    // The constant mode is the source's over m².
    assert!((phi.sum()? - 4.0).abs() < 1e-8);
    Ok(())
}
