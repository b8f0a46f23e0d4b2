//! One iteration of conjugate gradients, beside PETSc on the host and cuSPARSE with cuBLAS on a GPU.

use std::time::Instant;

use relama::Error;
use relama::groups::CsrView;
use relama::prelude::*;
use relama_peers::System;

use crate::Result;
use crate::problems::{Mesh, diffusion, variable};
use crate::report::Line;
use crate::timing::{check, host_threads};

pub fn run(context: &Context, world: &Communicator) -> Result {
    let sizes: &[usize] = if context.is_host() { &[32, 128] } else { &[32, 64, 128, 256] };
    for &n in sizes {
        let a = SparseMatrix::poisson([n; 3], world, context)?;
        let iterations = if context.is_host() { 50 } else { 2 * n };
        compare(&format!("Poisson {n}³"), &a, false, iterations)?;
        compare(&format!("Poisson {n}³, Jacobi"), &a, true, iterations)?;
    }
    compare("variable 128³, Jacobi", &diffusion(128, variable, world, context)?, true, 50)?;
    compare("mesh 128³, Jacobi", &Mesh::new(128).laplacian(world, context)?, true, 50)
}

/// A matrix and a vector as the peers take them.
pub fn system<'a>(a: &'a SparseMatrix<f64>, b: &'a Vector<f64>) -> Result<System<'a>> {
    let CsrView { offsets, indexes, values } = a.local_block().view()?;
    Ok(System { offsets, columns: indexes, values, rhs: b.local()? })
}

/// What a peer gave, or nothing after saying why.
pub fn present<R>(runs: std::result::Result<Vec<R>, String>) -> Vec<R> {
    runs.inspect_err(|why| println!("    no peer: {why}")).unwrap_or_default()
}

/// Fails unless a peer's vector is ours, to this share of its norm.
pub fn check_same(ours: &Vector<f64>, theirs: &[f64], bound: f64) -> Result {
    let distance: f64 =
        ours.local()?.iter().zip(theirs).map(|(ours, theirs)| (ours - theirs).powi(2)).sum();
    check("a peer's result", distance.sqrt() / ours.norm()?, bound)
}

fn compare(name: &str, a: &SparseMatrix<f64>, jacobi: bool, iterations: usize) -> Result {
    let context = a.context();
    let b = Vector::filled(a.row_distribution(), 1.0, context)?;
    let (time, x) = time_iteration(a, &b, jacobi, iterations)?;
    let passes = if jacobi { 12 } else { 10 };
    let mut line =
        Line::new(name, time).bytes(a.operator()?.bytes() + passes * size_of_val(b.local()?));

    let system = system(a, &b)?;
    let runs = if context.is_host() {
        relama_peers::petsc::cg(&system, jacobi, iterations, host_threads()?)
    } else {
        relama_peers::cuda::cg(&system, jacobi, iterations)
    };
    for run in present(runs) {
        check_same(&x, &run.x, 1e-8)?;
        line = line.peer(run.peer, run.seconds);
    }
    line.print(context)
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
