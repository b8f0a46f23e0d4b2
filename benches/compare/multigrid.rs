//! Conjugate gradients with multigrid: on the host beside hypre and GAMG, and on a GPU with a refresh.

use std::time::Instant;

use relama::AmgOptions;
use relama::groups::Format;
use relama::prelude::*;

use crate::Result;
use crate::cg::{check_same, present, system};
use crate::problems::{Mesh, anisotropic, diffusion, jumps, variable};
use crate::report::{Line, time};
use crate::timing::{check, host_threads, megabytes};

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
    // This starts the count of the peak again, on Linux.
    let before = std::fs::write("/proc/self/clear_refs", "5").ok().and(megabytes("VmRSS:").ok());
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
    let parts = |count: usize, setup, solve| {
        format!("{count} iterations, {} + {}", time(setup), time(solve))
    };
    let mut line = Line::new(name, setup + solve).note(parts(report.iterations, setup, solve));

    if context.is_host() {
        if let Some(before) = before {
            let grown = (megabytes("VmHWM:")? - before) * 1e6 / a.local_block().bytes() as f64;
            line = line.note(format_args!("peak memory {:.1}× CSR", 1.0 + grown));
        }
        let modes: Vec<_> = modes.iter().map(Vector::local).collect::<relama::Result<_>>()?;
        for run in
            present(relama_peers::petsc::multigrid(&system(&a, &b)?, &modes, host_threads()?))
        {
            check_same(&x, &run.solve.x, 1e-6)?;
            let theirs = parts(run.iterations, run.setup_seconds, run.solve.seconds);
            line = line.peer(run.solve.peer, run.setup_seconds + run.solve.seconds).note(theirs);
        }
    }
    line.print(context)?;
    let mut refresh = |calls| timed(context, calls, || a.scale(2.0).and_then(|()| amg.refresh(&a)));
    println!("    refresh: the first {:.3} s, a later one {:.4} s", refresh(1)?.1, refresh(2)?.1);
    let again = solver.solve(&a, &b, &mut b.zeros_like()?)?;
    check("the iterations after a refresh", again.iterations as f64 - report.iterations as f64, 1.0)
}
