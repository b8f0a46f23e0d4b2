//! Dense products and solves, beside faer on the host and cuBLAS on CUDA.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use relama::prelude::*;
use relama::{Cuda, DenseView};

use crate::Result;
use crate::report::Line;
use crate::timing::{check, host_threads, random, seconds};

pub fn run(context: &Context, world: &Communicator) -> Result {
    let orders = if context.is_host() { [200, 1000, 3000] } else { [1000, 4099, 8192] };
    for n in orders {
        let peer = peer(n, context)?;
        let print = |line: Line, index: Option<usize>| match peer.zip(index) {
            Some(((name, times), index)) => line.peer(name, times[index]).print(context),
            None => line.print(context),
        };
        let cube = (n as f64).powi(3);
        let gemm = |name: &str| -> Result {
            let (double, single) = (gemm::<f64>(n, context)?, gemm::<f32>(n, context)?);
            let line = Line::new(format_args!("{name}, order {n}"), double).flops(2.0 * cube);
            print(line.note(format_args!("(f32: {:.0} GFLOP/s)", 2e-9 * cube / single)), Some(0))
        };
        gemm("gemm")?;
        if let Some(cuda) = context.backend_as::<Cuda>() {
            cuda.allow_cublas(false);
            gemm("gemm, shared kernel")?;
            cuda.allow_cublas(true);
        }

        let report = |name: &str, matrices: usize, time: f64, index| {
            print(
                Line::new(format_args!("{name}, order {n}"), time).bytes(8 * matrices * n * n),
                index,
            )
        };
        let (a, b, mut c) =
            (matrix(1, n, context)?, matrix(2, n, context)?, matrix(3, n, context)?);
        let x = Vector::from_fn(&Distribution::block(n as u64, world)?, context, |i| random(4, i))?;
        let mut y = x.zeros_like()?;
        for (index, name, view) in [(1, "A", DenseView::from(&a)), (2, "Aᵀ", a.transpose())] {
            let entry = |i, j| if index == 1 { entry(1, n, i, j) } else { entry(1, n, j, i) };
            let time = seconds(context, || view.apply(&x, &mut y))?;
            let last: f64 = (0..n).map(|j| entry(n - 1, j) * random(4, j as u64)).sum();
            check("gemv", y.local()?[n - 1] - last, 1e-10)?;
            report(&format!("gemv, {name}·x"), 1, time, Some(index))?;
            let time = seconds(context, || c.assign_sum(1.0, view, 1.0, &b))?;
            check("geam", c.get(n - 1, 1)? - (entry(n - 1, 1) + b.get(n - 1, 1)?), 0.0)?;
            report(&format!("geam, {name} + B"), 3, time, None)?;
        }

        if n < 5000 {
            let (lu, mut solution) = (a.lu()?, x.zeros_like()?);
            a.apply(&x, &mut y)?;
            let solve = seconds(context, || lu.solve(&y, &mut solution))?;
            solution.axpy(-1.0, &x)?;
            check("the LU solve", solution.norm_max()?, 1e-6)?;
            let time = seconds(context, || a.lu())?;
            let line = Line::new(format_args!("LU on the host, order {n}"), time).flops(cube / 1.5);
            print(line, context.is_host().then_some(3))?;
            report("a solve with it", 1, solve, None)?;
        }
    }
    Ok(())
}

fn entry(seed: u64, n: usize, row: usize, column: usize) -> f64 {
    random(seed, (row + n * column) as u64)
}

fn matrix<T: Scalar>(seed: u64, n: usize, context: &Context) -> relama::Result<DenseMatrix<T>> {
    DenseMatrix::from_fn(n, n, context, |i, j| T::from_f64(entry(seed, n, i, j)))
}

fn gemm<T: Scalar>(n: usize, context: &Context) -> Result<f64> {
    let (a, b, mut c) =
        (matrix::<T>(1, n, context)?, matrix(2, n, context)?, matrix(3, n, context)?);
    let time = seconds(context, || c.assign_product(T::one(), &a, &b, T::zero()))?;
    for (i, j) in (0..n).step_by(97).map(|i| (n - 1 - i, 31 * i % n)) {
        let expected: f64 = (0..n).map(|k| entry(1, n, i, k) * entry(2, n, k, j)).sum();
        check(
            "gemm",
            c.get(i, j)?.widen().re - expected,
            if size_of::<T>() == 4 { 1e-3 } else { 1e-11 },
        )?;
    }
    Ok(time)
}

/// The peer's name, and its seconds for gemm, for gemv with A and with Aᵀ, and on the host for LU.
fn peer(n: usize, context: &Context) -> Result<Option<(&'static str, [f64; 4])>> {
    if context.backend_as::<Cuda>().is_some() {
        let times = relama_peers::cuda::dense(n.try_into()?)?;
        return Ok(Some(("cuBLAS", [times.gemm, times.gemv[0], times.gemv[1], f64::NAN])));
    }
    if !context.is_host() {
        return Ok(None);
    }
    let threads = host_threads()?;
    let parallelism = if threads == 1 { Par::Seq } else { Par::rayon(threads) };
    faer::set_global_parallelism(parallelism);
    let (a, b, mut c) =
        (matrix::<f64>(1, n, context)?, matrix(2, n, context)?, matrix(3, n, context)?);
    let [a, b] = [a.as_slice()?, b.as_slice()?]
        .map(|entries| MatRef::from_column_major_slice(entries, n, n));
    let mut time = |a: MatRef<'_, f64>, columns| {
        seconds(context, || {
            let c = MatMut::from_column_major_slice_mut(c.as_mut_slice()?, n, n)
                .subcols_mut(0, columns);
            matmul(c, Accum::Replace, a, b.subcols(0, columns), 1.0, parallelism);
            Ok(())
        })
    };
    Ok(Some((
        "faer",
        [
            time(a, n)?,
            time(a, 1)?,
            time(a.transpose(), 1)?,
            seconds(context, || Ok(a.partial_piv_lu()))?,
        ],
    )))
}
