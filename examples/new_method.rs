//! A Krylov method that the library lacks, written against `context.interface()`.
//!
//! ```sh
//! cargo run --release --example new_method -- --side 128
//! ```
//!
//! Conjugate residuals (Stiefel, 1955) have the iterates of MINRES, which checks them. As a `Method`
//! they get the criteria, the monitors and the test of the true residual from `Solver`.

mod common;

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use relama::array::Packing;
use relama::method::{Method, System, Watch};
use relama::prelude::*;
use relama::{Distributed, Error, PackingOf, Primitive, Report, Result, Solver, Status};

/// Solves Poisson's equation by conjugate residuals, MINRES and CG, and times them.
#[derive(Parser)]
pub(crate) struct Arguments {
    /// The points along each side of the cube.
    #[arg(long, default_value_t = 64)]
    side: usize,
}

/// For Hermitian definite operators.
#[derive(Default)]
struct ConjugateResiduals;

impl Method for ConjugateResiduals {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        if system.preconditioner.is_some() {
            return Err(Error::invalid("these conjugate residuals take no preconditioner"));
        }
        let (context, ranks) = (r.context().clone(), r.communicator().clone());
        let blas1 = context.interface().blas1;
        let (axpy, dot) = (blas1.axpy::<T>(), blas1.dot::<T>());
        let (mut p, mut q, mut w) = (r.zeros_like()?, r.zeros_like()?, r.zeros_like()?);
        let (form, mut old_rho) = (DeviceScalars::zeros(1, &context)?, f64::INFINITY);
        loop {
            // w = A·r and ρ = rᴴw, in one pass.
            system.a.apply_quadratic(r, &mut w, form.at(0))?;
            let rho: f64 = form.at(0).get()?.cast();
            let beta = T::from_f64(rho / std::mem::replace(&mut old_rho, rho));

            // q = w + β·q is the product of the new direction. Routines see one rank's arrays.
            axpy.call(beta, &axpy.read(q.array())?, &mut axpy.write(w.array_mut())?)?;
            std::mem::swap(&mut q, &mut w);
            let own = dot.read(q.array())?;
            let alpha = rho / ranks.sum(dot.call(&own, &own)?)?.widen().re;
            if !alpha.is_normal() {
                return Ok(Status::Breakdown);
            }

            let mut squared = T::Real::default();
            let vectors = (p.elements_mut(), e.elements_mut(), r.elements_mut(), q.elements());
            let arguments = (vectors, T::from_f64(alpha), beta, &mut squared);
            Kernel::<(T, PackingOf<S, G>)>::launch(&Advance, arguments)?;
            if let Some(ending) = watch.step(squared.cast::<f64>().sqrt()) {
                return Ok(ending);
            }
        }
    }
}

/// p = r + β·p, e += α·p, r −= α·q and ‖r‖²: 7 passes over memory, where routines would take 10.
#[derive(Clone, PartialEq, Eq)]
struct Advance;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Advance {
    type Parameters =
        ((InOut<T, P>, InOut<T, P>, InOut<T, P>, In<T, P>), Param<T>, Param<T>, Sum<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, ((p, e, r, q), alpha, beta, squared): &Self::Parameters) {
        let (alpha, old) = (s.get(alpha), s.get(r));
        let (direction, new) = (old + s.get(beta) * s.get(p), old - alpha * s.get(q));
        s.set(e, s.get(e) + alpha * direction);
        s.set(p, direction);
        s.set(r, new);
        s.reduce(squared, new.norm_sqr());
    }
}

/// The report, and the least seconds of three solves.
fn timed<M: Method + Default>(a: &SparseMatrix<f64>, b: &Vector<f64>) -> Result<(Report, f64)> {
    let once = || -> Result<_> {
        let (mut x, start) = (b.zeros_like()?, Instant::now());
        let report = Solver::<M, _, _>::new().solve(a, b, &mut x)?;
        Ok((report, start.elapsed().as_secs_f64()))
    };
    let (report, seconds) = once()?;
    Ok((report, seconds.min(once()?.1).min(once()?.1)))
}

pub(crate) fn run(
    Arguments { side }: Arguments,
    context: &Context,
    out: &mut dyn Write,
) -> common::Outcome {
    let a = SparseMatrix::poisson([side; 3], &Communicator::world()?, context)?;
    let b = Vector::filled(a.row_distribution(), 1.0, context)?;
    let runs = [
        ("conjugate residuals", timed::<ConjugateResiduals>(&a, &b)?),
        ("MINRES", timed::<relama::method::Minres>(&a, &b)?),
        ("CG", timed::<relama::method::Cg>(&a, &b)?),
    ];
    for (name, (report, seconds)) in &runs {
        writeln!(out, "{name:19} {:8.2} ms, {report}", 1e3 * seconds)?;
    }
    let [ours, minres, _] = runs.map(|(_, (report, _))| report);
    assert!(ours.iterations.abs_diff(minres.iterations) <= 1);
    for (ours, minres) in ours.history.iter().zip(&minres.history).take(10) {
        assert!((ours - minres).abs() <= 1e-9, "{ours}, where MINRES has {minres}");
    }
    Ok(())
}

fn main() -> ExitCode {
    common::main(run)
}
