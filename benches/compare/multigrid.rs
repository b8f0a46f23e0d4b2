//! Conjugate gradients with multigrid: on the host beside hypre and GAMG, and on a GPU with a refresh.

use std::time::Instant;

use relama::AmgOptions;
use relama::prelude::*;

use crate::Result;
use crate::cg::{check_same, present, system};
use crate::problems::{Mesh, anisotropic, diffusion, jumps, variable};
use crate::timing::{check, host_threads};

pub fn run(context: &Context, world: &Communicator) -> Result {
    let sizes: &[usize] = if context.is_host() { &[32, 128] } else { &[128, 256] };
    for &n in sizes {
        compare(&format!("Poisson {n}³"), SparseMatrix::poisson([n; 3], world, context)?, &[])?;
    }
    compare("variable 128³", diffusion(128, variable, world, context)?, &[])?;
    compare("mesh 128³", Mesh::new(128).laplacian(world, context)?, &[])?;
    compare("anisotropy 32³", diffusion(32, anisotropic, world, context)?, &[])?;
    compare("jumps 64³", diffusion(64, jumps, world, context)?, &[])?;
    let mesh = Mesh::new(40);
    let a = mesh.elasticity(world, context)?;
    let motions = mesh.rigid_motions(&a)?;
    compare("elasticity 40³", a, &motions)
}

/// The result, and the seconds of the last of `calls` calls, by which all kernels are compiled.
fn timed<R>(
    context: &Context,
    calls: usize,
    mut call: impl FnMut() -> relama::Result<R>,
) -> Result<(R, f64)> {
    (1..calls).try_for_each(|_| call().map(drop))?;
    context.synchronize()?;
    let (start, result) = (Instant::now(), call()?);
    context.synchronize()?;
    Ok((result, start.elapsed().as_secs_f64()))
}

fn compare(name: &str, mut a: SparseMatrix<f64>, modes: &[Vector<f64>]) -> Result {
    let context = &a.context().clone();
    let b = Vector::filled(a.row_distribution(), 1.0, context)?;
    let options =
        AmgOptions { block_size: if modes.is_empty() { 1 } else { 3 }, ..AmgOptions::default() };
    let inspection = timed(context, 1, || a.move_to(context))?.1;
    let (amg, setup) = timed(context, if context.is_host() { 1 } else { 2 }, || {
        Amg::with_options(&a, options, modes)
    })?;
    let (solver, mut x, setup) =
        (Cg::new().preconditioner(amg.by_ref()), b.zeros_like()?, setup + inspection);
    let (report, solve) =
        timed(context, 2, || x.fill(0.0).and_then(|()| solver.solve(&a, &b, &mut x)))?;
    println!("  {name:18} {:3} iterations, {setup:.3} + {solve:.4} s", report.iterations);

    if context.is_host() {
        let modes: Vec<_> = modes.iter().map(Vector::local).collect::<relama::Result<_>>()?;
        for run in
            present(relama_peers::petsc::multigrid(&system(&a, &b)?, &modes, host_threads()?))
        {
            check_same(&x, &run.solve.x, 1e-6)?;
            let (peer, theirs) = (run.solve.peer, [run.setup_seconds, run.solve.seconds]);
            let ratio = (theirs[0] + theirs[1]) / (setup + solve);
            println!(
                "    {peer:16} {:3} iterations, {:.3} + {:.4} s, {ratio:.2}× ours",
                run.iterations, theirs[0], theirs[1]
            );
        }
    }
    let mut refresh = |calls| timed(context, calls, || a.scale(2.0).and_then(|()| amg.refresh(&a)));
    println!("    refresh: the first {:.3} s, a later one {:.4} s", refresh(1)?.1, refresh(2)?.1);
    let again = solver.solve(&a, &b, &mut b.zeros_like()?)?;
    check("the iterations after a refresh", again.iterations as f64 - report.iterations as f64, 1.0)
}
