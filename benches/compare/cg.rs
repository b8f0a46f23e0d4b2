//! One iteration of conjugate gradients, beside PETSc on the host and cuSPARSE with cuBLAS on a GPU.

use std::time::Instant;

use relama::Error;
use relama::prelude::*;
use relama_peers::System;

use crate::Result;
use crate::timing::{check, host_threads, random};

pub fn run(context: &Context, world: &Communicator) -> Result {
    let sizes: &[usize] = if context.is_host() { &[32, 128] } else { &[32, 64, 128, 256] };
    for &n in sizes {
        let mut a = SparseMatrix::poisson([n; 3], world, context)?;
        let iterations = if context.is_host() { 50 } else { 2 * n };
        compare(&format!("Poisson {n}³"), &a, false, iterations)?;
        compare(&format!("Poisson {n}³, Jacobi"), &a, true, iterations)?;
        if n == 128 {
            vary_coefficients(&mut a)?;
            compare(&format!("variable {n}³, Jacobi"), &a, true, iterations)?;
        }
    }
    Ok(())
}

/// Gives each link of the grid a random conductance between 1/2 and 3/2.
fn vary_coefficients(a: &mut SparseMatrix<f64>) -> Result {
    let conductance =
        |row: u64, column: u64| 1.0 + 0.5 * random(7, row.min(column) << 24 ^ row.max(column));
    let mut diagonal = vec![6.0; a.rows() as usize];
    for (row, column, _) in a.triplets()?.filter(|(row, column, _)| row != column) {
        diagonal[row as usize] += conductance(row, column) - 1.0;
    }
    a.update_values(|row, column, value| {
        *value = if row == column { diagonal[row as usize] } else { -conductance(row, column) }
    })?;
    Ok(())
}

fn compare(name: &str, a: &SparseMatrix<f64>, jacobi: bool, iterations: usize) -> Result {
    let context = a.context();
    let b = Vector::filled(a.row_distribution(), 1.0, context)?;
    let (time, x) = time_iteration(a, &b, jacobi, iterations)?;
    println!("  {name:24} {:9.1} µs an iteration", time * 1e6);

    let csr = a.local_block();
    let (offsets, columns, values) = csr.as_slices()?;
    let system = System { offsets, columns, values, rhs: b.local()? };
    let runs = if context.is_host() {
        relama_peers::petsc::cg(&system, jacobi, iterations, host_threads()?)
    } else {
        relama_peers::cuda::cg(&system, jacobi, iterations)
    };
    for run in runs.unwrap_or_else(|why| {
        println!("    no peer: {why}");
        Vec::new()
    }) {
        let distance: f64 =
            x.local()?.iter().zip(&run.x).map(|(ours, theirs)| (ours - theirs).powi(2)).sum();
        check("the iterate", distance.sqrt() / x.norm()?, 1e-8)?;
        let theirs = run.seconds_per_iteration;
        println!("    {:22} {:9.1} µs, {:.2}× ours", run.peer, theirs * 1e6, theirs / time);
    }
    Ok(())
}

/// The time of an iteration and the last iterate. The peers leave out their set-up, so this takes
/// the difference between a solve of `iterations` iterations and one of a single iteration.
pub fn time_iteration(
    a: &SparseMatrix<f64>,
    b: &Vector<f64>,
    jacobi: bool,
    iterations: usize,
) -> Result<(f64, Vector<f64>)> {
    let mut x = b.zeros_like()?;
    let mut median = |iterations| -> Result<f64> {
        let solver = Cg::new().tolerance(0.0).max_iterations(iterations);
        let solver = if jacobi { solver.preconditioner(Jacobi::new(a)?) } else { solver };
        let mut times = Vec::new();
        for _ in 0..8 {
            x.fill(0.0)?;
            a.context().synchronize()?;
            let start = Instant::now();
            match solver.solve(a, b, &mut x) {
                Err(Error::NotConverged(report)) if report.iterations == iterations => {}
                other => {
                    return Err(format!("the solve did not run to its limit: {other:?}").into());
                }
            }
            a.context().synchronize()?;
            times.push(start.elapsed().as_secs_f64());
        }
        times[1..].sort_by(f64::total_cmp);
        Ok(times[4])
    };
    let first = median(1)?;
    Ok(((median(iterations)? - first) / (iterations - 1) as f64, x))
}
