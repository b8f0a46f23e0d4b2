//! Ranks against threads: the same work as one process and under `mpirun`, with its memory and its
//! messages. It needs the feature `mpi`.

use std::process::Command;

use relama::HalfField;
use relama::fermion::{Schur, Spinor, WilsonOptions};
use relama::prelude::*;

use crate::Result;
use crate::cg::time_iteration;
use crate::timing::{check, megabytes, random, seconds};

/// The argument with which the benchmark is one rank of a measurement.
pub const AS_RANK: &str = "--as-rank";

pub fn run(_: &Context, _: &Communicator) -> Result {
    if !cfg!(feature = "mpi") {
        println!("  skipped: build with the feature `mpi`");
        return Ok(());
    }
    for ranks in ["1", "2", "4"] {
        let status = Command::new("mpirun")
            .args(["-n", ranks])
            .arg(std::env::current_exe()?)
            .arg(AS_RANK)
            .status()?;
        status.success().then_some(()).ok_or("a measurement failed")?;
    }
    Ok(())
}

pub fn measure(context: &Context, world: &Communicator) -> Result {
    let report = |name: &str, value: f64, unit: &str| {
        if world.rank() == 0 {
            println!("    {name:40} {value:10.2} {unit}");
        }
    };
    if world.rank() == 0 {
        println!("  {} × {context}", world.size());
    }
    let a = SparseMatrix::poisson([200; 3], world, context)?;
    let (time, x) =
        time_iteration(&a, &Vector::filled(a.row_distribution(), 1.0, context)?, true, 20)?;
    report("CG iteration, Poisson 200³, Jacobi", time * 1e6, "µs");
    report("norm of its iterate", x.norm()?, "");
    report("peak memory of a rank", world.max(megabytes("VmHWM:")?)?, "MB");
    drop((a, x));

    let lattice = Lattice::new([256; 3], world)?;
    let f = Field::from_fn(&lattice, context, |x| random(1, lattice.index(x).unwrap_or_default()))?;
    let (mut f, mut g, laplacian) =
        (f.try_clone()?, f, StencilOperator::screened_laplacian(&lattice, 0.5, context)?);
    // Each product reads what the last one wrote, so every halo is sent.
    let mut step =
        || laplacian.multiply_add(0.08, &f, 0.0, &mut g).map(|()| std::mem::swap(&mut f, &mut g));
    report("Laplacian, 256³", seconds(context, &mut step)? * 1e6, "µs");
    let before = world.statistics().messages;
    step()?;
    let after = world.statistics().messages;
    report(
        &format!("it sends {} messages, of", after.count - before.count),
        (after.bytes - before.bytes) as f64 / 1e3,
        "kB",
    );
    check("the Laplacian's mean", g.sum()? * 0.04 - f.sum()?, 1e-9)?;

    report("Dslash, 24⁴", dslash(context, world)? * 1e6, "µs");

    for (mode, ranks) in [("", world.clone()), (", reproducible", world.reproducible())] {
        for len in [16, 1 << 24] {
            let x = Vector::from_fn(&Distribution::block(len, &ranks)?, context, |i| random(2, i))?;
            report(
                &format!("dot, {len} elements{mode}"),
                seconds(context, || x.dot(&x))? * 1e6,
                "µs",
            );
        }
    }
    Ok(())
}

/// There and back, so that every halo is packed. On unit links a constant grows by 8 each time.
fn dslash(context: &Context, world: &Communicator) -> Result<f64> {
    let gauge = GaugeField::<f64, 3>::unit(&Lattice::new([24; 4], world)?, context)?;
    let operator = Schur::new(&gauge, &WilsonOptions::mass(0.0))?;
    let mut even = HalfField::<Spinor<f64, 3>, 4>::zeros(operator.sites(), context)?;
    let mut odd = HalfField::zeros(&operator.sites().opposite(), context)?;
    let mut expected = 1e-300;
    even.fill(expected.into())?;
    let time = seconds(context, || {
        expected *= 64.0;
        operator.hopping(&even, &mut odd).and_then(|()| operator.hopping(&odd, &mut even))
    })?;
    check("the Dslash", even.norm_max()? / expected - 1.0, 1e-10).map(|()| time / 2.0)
}
