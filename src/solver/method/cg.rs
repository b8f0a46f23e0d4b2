//! The conjugate gradient method.

use num_traits::Float;

use super::cg_steps::{Factors, NewDirection, NewResidual, Start};
use super::{Method, System, Watch};
use crate::distributed::PackingOf;
use crate::kernel::{Argument, In};
use crate::{
    DeviceScalars, Distributed, Geometry, Kernel, Operator, Primitive, Result, Scalar, Status,
    Tensor,
};

/// The most iterations that a device runs before the host looks at the residual.
const BATCH: usize = 32;

/// Conjugate gradients.
///
/// An iteration is three kernels and allocates nothing. Besides the operator's own traffic it
/// passes over 8 vectors, or 10 with [`Jacobi`](crate::Jacobi). It needs room for 4 vectors, or 5
/// with any other preconditioner.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cg;

impl Method for Cg {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        &System { a, preconditioner }: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let factors = preconditioner.and_then(Operator::as_factors);
        let general = preconditioner.filter(|_| factors.is_none());
        let mut iteration = Iteration {
            a,
            general: general.map(|general| r.zeros_like().map(|z| (general, z))).transpose()?,
            p: r.zeros_like()?,
            q: r.zeros_like()?,
            history: r.communicator().agree(DeviceScalars::zeros(3 * (BATCH + 1), r.context()))?,
        };
        match factors {
            Some(factors) => {
                iteration.iterate::<In<T, PackingOf<S, G>>>(factors.elements(), r, e, watch)
            }
            None => iteration.iterate::<()>((), r, e, watch),
        }
    }
}

/// A preconditioner M, and room for z = M·r.
type Preconditioning<'a, S, G> = (&'a dyn Operator<S, G>, Distributed<S, G>);

/// The state of one solve.
struct Iteration<'a, S: Tensor, G> {
    a: &'a dyn Operator<S, G>,
    /// A preconditioner that the steps do not apply themselves.
    general: Option<Preconditioning<'a, S, G>>,
    p: Distributed<S, G>,
    q: Distributed<S, G>,
    /// A ring of rᴴr, rᴴz and pᴴq for the last iterations.
    history: DeviceScalars<S::Primitive>,
}

impl<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry> Iteration<'_, S, G> {
    fn iterate<F: Factors<T>>(
        &mut self,
        factors: impl Argument<F> + Copy,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let Self { a, general, p, q, history } = self;
        let [rr, rz, pq] = [0, 1, 2].map(|entry| {
            let history = &*history;
            move |k: usize| history.at(3 * (k % (BATCH + 1)) + entry)
        });
        let threshold: T::Real = watch.goal().powi(2).cast();

        // p = z = M·r
        Kernel::<(T, PackingOf<S, G>, F)>::launch(
            &Start,
            (p.elements_mut(), r.elements(), factors, rr(0), rz(0)),
        )?;
        if let Some((preconditioner, _)) = general {
            preconditioner.apply_quadratic(r, p, rz(0))?;
        }

        // The sign of the first α, which all share if the operators are definite.
        let (mut done, mut batch, mut sign) = (0, 1, T::Real::default());
        loop {
            // The steps do nothing once the method has stopped, so the host need not wait for each.
            for k in done..done + batch {
                let step = (rr(k), rz(k), pq(k), threshold, sign);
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
                } else if (alpha * sign).is_sign_negative() && k > 0 {
                    return Ok(Status::Indefinite);
                }
                sign = alpha.signum();
                let squared = rr(k + 1).get()?;
                watch.step(squared.cast::<f64>().sqrt());
                if squared <= threshold {
                    return Ok(Status::Converged);
                }
            }
            done += batch;
            if watch.remaining() == 0 {
                return Ok(Status::LimitReached);
            } else if general.is_none() && !r.context().is_host() && r.communicator().size() == 1 {
                batch = next_batch(done, rr(done).get()?.cast(), threshold.cast())
                    .min(watch.remaining());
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
