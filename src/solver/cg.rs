//! The conjugate gradient method.

use num_traits::Float;

use super::Progress;
use super::cg_steps::{Factors, NewDirection, NewResidual, Start};
use super::refinement::{self, Goal, Method};
use crate::distributed::PackingOf;
use crate::kernel::{Argument, In};
use crate::{
    DeviceScalars, Distributed, Geometry, Kernel, Operator, Primitive, Report, Result, Scalar,
    Status, Tensor,
};

/// The most iterations that a device runs before the host looks at the residual.
const BATCH: usize = 32;

/// Conjugate gradients, for Hermitian definite operators and preconditioners.
///
/// An iteration is three kernels and allocates nothing. Besides the operator's own traffic it
/// passes over 8 vectors, or 10 with [`Jacobi`](crate::Jacobi). It needs room for 4 vectors, or 5
/// with any other preconditioner.
pub struct Cg<'a, S, G> {
    tolerance: f64,
    max_iterations: Option<usize>,
    preconditioner: Option<Box<dyn Operator<S, G> + 'a>>,
}

impl<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry> Default for Cg<'_, S, G> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry> Cg<'a, S, G> {
    /// The solver with its default settings, and no preconditioner.
    pub fn new() -> Self {
        let tolerance = if size_of::<T::Real>() == 8 { 1e-8 } else { 1e-4 };
        Self { tolerance, max_iterations: None, preconditioner: None }
    }

    /// The true ‖b − Ax‖ / ‖b‖ to reach. The default is 1e-8, or 1e-4 in single precision.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most iterations. The default is ten for each unknown, within 10⁴ and 10⁵.
    pub fn max_iterations(self, limit: usize) -> Self {
        Self { max_iterations: Some(limit), ..self }
    }

    /// An operator that is near the inverse of the one to solve with.
    pub fn preconditioner(self, preconditioner: impl Operator<S, G> + 'a) -> Self {
        Self { preconditioner: Some(Box::new(preconditioner)), ..self }
    }

    /// Solves A·x = b on the context of x, starting from x.
    ///
    /// Anything but convergence is [`Error::NotConverged`](crate::Error::NotConverged). x then
    /// holds the last iterate if the limit was reached, and otherwise is no worse than it was.
    pub fn solve(
        &self,
        a: &impl Operator<S, G>,
        b: &Distributed<S, G>,
        x: &mut Distributed<S, G>,
    ) -> Result<Report> {
        self.solve_monitored(a, b, x, drop)
    }

    /// [`solve`](Self::solve), telling `monitor` of each iteration. On a device the calls come in
    /// batches.
    pub fn solve_monitored(
        &self,
        a: &impl Operator<S, G>,
        b: &Distributed<S, G>,
        x: &mut Distributed<S, G>,
        mut monitor: impl FnMut(Progress),
    ) -> Result<Report> {
        let preconditioner = self.preconditioner.as_deref();
        let is_fused =
            preconditioner.is_none_or(|preconditioner| preconditioner.as_factors().is_some());
        let mut method = Iteration {
            a,
            factors: preconditioner.and_then(Operator::as_factors),
            general: if is_fused { None } else { preconditioner.zip(Some(x.zeros_like()?)) },
            p: x.zeros_like()?,
            q: x.zeros_like()?,
            history: DeviceScalars::zeros(3 * (BATCH + 1), x.context())?,
        };
        let iterations = self.max_iterations.unwrap_or(
            (x.geometry().global_len() as usize)
                .saturating_mul(10 * S::ELEMENTS)
                .clamp(10_000, 100_000),
        );
        refinement::solve(
            &mut method,
            a,
            b,
            x,
            Goal { norm: self.tolerance, iterations },
            &mut monitor,
        )
    }
}

/// A preconditioner M, and room for z = M·r.
type Preconditioning<'a, S, G> = (&'a dyn Operator<S, G>, Distributed<S, G>);

/// The state of one solve.
struct Iteration<'a, S: Tensor, G> {
    a: &'a dyn Operator<S, G>,
    /// A preconditioner that the steps apply themselves.
    factors: Option<&'a Distributed<S, G>>,
    /// Any other.
    general: Option<Preconditioning<'a, S, G>>,
    p: Distributed<S, G>,
    q: Distributed<S, G>,
    /// A ring of rᴴr, rᴴz and pᴴq for the last iterations.
    history: DeviceScalars<S::Primitive>,
}

impl<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry> Method<S, G>
    for Iteration<'_, S, G>
{
    fn correct(
        &mut self,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        goal: Goal,
        observe: &mut dyn FnMut(f64),
    ) -> Result<Status> {
        match self.factors {
            Some(factors) => {
                self.iterate::<In<T, PackingOf<S, G>>>(factors.elements(), r, e, goal, observe)
            }
            None => self.iterate::<()>((), r, e, goal, observe),
        }
    }
}

impl<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry> Iteration<'_, S, G> {
    fn iterate<F: Factors<T>>(
        &mut self,
        factors: impl Argument<F> + Copy,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        goal: Goal,
        observe: &mut dyn FnMut(f64),
    ) -> Result<Status> {
        let Self { a, general, p, q, history, .. } = self;
        let [rr, rz, pq] = [0, 1, 2].map(|entry| {
            let history = &*history;
            move |k: usize| history.at(3 * (k % (BATCH + 1)) + entry)
        });
        let threshold: T::Real = (goal.norm * goal.norm).cast();

        // p = z = M·r
        Kernel::<(T, PackingOf<S, G>, F)>::launch(
            &Start,
            (p.elements_mut(), r.elements(), factors, rr(0), rz(0)),
        )?;
        if let Some((preconditioner, _)) = general {
            preconditioner.apply_quadratic(r, p, rz(0))?;
        }

        let (mut done, mut batch, mut first_signs, mut is_indefinite) = (0, 1, None, false);
        loop {
            // The steps do nothing once the method has stopped, so the host need not wait for each.
            for k in done..done + batch {
                let step = (rr(k), rz(k), pq(k), threshold);
                // q = A·p
                a.apply_quadratic(p, q, pq(k))?;
                // r −= α·q, with α = rᴴz / pᴴq
                let arguments =
                    (r.elements_mut(), q.elements(), factors, step, rr(k + 1), rz(k + 1));
                Kernel::<(T, PackingOf<S, G>, F)>::launch(&NewResidual, arguments)?;
                // z = M·r
                let z = match general {
                    Some((preconditioner, z)) => {
                        preconditioner.apply_quadratic(r, z, rz(k + 1)).map(|()| &*z)?
                    }
                    None => &*r,
                };
                // e += α·p; p = z + β·p, with β the new rᴴz over the old
                let arguments =
                    (e.elements_mut(), p.elements_mut(), z.elements(), factors, step, rz(k + 1));
                Kernel::<(T, PackingOf<S, G>, F)>::launch(&NewDirection, arguments)?;
            }

            for k in done..done + batch {
                let (old_rz, curvature) = (rz(k).get()?, pq(k).get()?);
                let alpha = old_rz / curvature;
                if !(old_rz.is_finite() && curvature.is_finite()) {
                    return Ok(Status::NotFinite);
                } else if !alpha.is_normal() {
                    return Ok(Status::Breakdown);
                }
                let squared = rr(k + 1).get()?;
                observe(squared.cast::<f64>().sqrt());
                if squared <= threshold {
                    return Ok(Status::Converged);
                }
                let signs = [old_rz, curvature].map(Float::is_sign_negative);
                is_indefinite |= *first_signs.get_or_insert(signs) != signs;
            }
            done += batch;
            if is_indefinite {
                return Ok(Status::Indefinite);
            } else if done == goal.iterations {
                return Ok(Status::LimitReached);
            } else if !r.context().is_host() && r.communicator().size() == 1 {
                batch = next_batch(done, rr(done).get()?.cast(), threshold.cast())
                    .min(goal.iterations - done);
            }
        }
    }
}

/// How many iterations to queue: few enough that, at the rate so far, little is wasted at the end.
fn next_batch(done: usize, squared: f64, threshold: f64) -> usize {
    let remaining = if squared < 1.0 {
        done as f64 * (threshold.ln() / squared.ln() - 1.0)
    } else {
        f64::INFINITY
    };
    ((remaining / 2.0) as usize).min(2 + done / 2).clamp(1, BATCH)
}
