//! Sparse products, beside MKL on the host and cuSPARSE on a GPU.

use std::time::Instant;

use relama::prelude::*;

use crate::Result;
use crate::cg::{check_same, present, system};
use crate::problems::{Mesh, diffusion, graph, noise, variable};
use crate::report::{Line, time as shown};
use crate::timing::{host_threads, seconds};

pub fn run(context: &Context, world: &Communicator) -> Result {
    let n = if context.is_host() { 128 } else { 256 };
    compare(&format!("Poisson {n}³"), SparseMatrix::poisson([n; 3], world, context)?)?;
    compare(&format!("variable {n}³"), diffusion(n as u64, variable, world, context)?)?;
    compare("mesh 128³", Mesh::new(128).laplacian(world, context)?)?;
    compare("elasticity 64³", Mesh::new(64).elasticity(world, context)?)?;
    compare("graph 2²¹", graph(1 << 21, world, context)?)
}

fn compare(name: &str, mut a: SparseMatrix<f64>) -> Result {
    let (context, rows) = (a.context().clone(), a.row_distribution().clone());
    let vector = |seed| Vector::from_fn(&rows, &context, |i| noise(seed, i));
    let (xs, mut ys) = (
        [vector(1)?, vector(2)?, vector(3)?, vector(4)?],
        [vector(0)?, vector(0)?, vector(0)?, vector(0)?],
    );
    let start = Instant::now();
    let bytes = a.operator()?.bytes();
    let inspection = start.elapsed().as_secs_f64();
    let many = seconds(&context, || a.apply_many(&xs, &mut ys))? / 4.0;
    let time = seconds(&context, || a.apply(&xs[0], &mut ys[0]))?;
    a.set_storage(Storage::Csr)?;
    let csr = seconds(&context, || a.apply(&xs[0], &mut ys[1]))?;
    let mut y = Vector::zeros(&rows, context.host_context())?;
    let host_csr = seconds(context.host_context(), || a.apply(&xs[0], &mut y))?;
    let mut line = Line::new(name, time).bytes(bytes + 2 * size_of_val(y.local()?));

    let system = system(&a, &xs[0])?;
    let runs = match context.is_host() {
        #[cfg(unix)]
        true => relama_peers::mkl::product(&system, host_threads()?),
        _ => relama_peers::cuda::product(&system),
    };
    for run in present(runs) {
        check_same(&ys[0], &run.x, 1e-14)?;
        line = line.peer(run.peer, run.seconds);
    }
    line.print(&context)?;
    println!(
        "    {:.1} bytes an entry; each of four {}; as CSR {}; inspection {:.1} CSR products on the host",
        bytes as f64 / a.entries() as f64,
        shown(many),
        shown(csr),
        inspection / host_csr
    );
    Ok(())
}
