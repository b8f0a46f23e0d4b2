//! The quasi-minimal residual method (Freund and Nachtigal, 1991), without look-ahead, as
//! smoothed biconjugate gradients.

use super::smoothing::Smoothing;
use super::{Method, System, Watch, quotient};
use crate::{Distributed, Geometry, Result, Scalar, Status, Tensor};

/// QMR, preconditioned on the right. An iteration applies the operator, the preconditioner and the
/// adjoint of each, and the solve needs room for 9 vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Qmr;

impl Method for Qmr {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let (mut shadow, mut p, mut shadow_p) = (r.try_clone()?, r.try_clone()?, r.try_clone()?);
        let mut smoothing = Smoothing::new(r)?;
        let (mut q, mut z) = (r.zeros_like()?, r.zeros_like()?);
        let (mut rho, one) = (shadow.dot(r)?, T::one());
        loop {
            let direction = system.preconditioned(&p, &mut z)?;
            system.a.apply(direction, &mut q)?;
            let alpha = match quotient(rho, shadow_p.dot(&q)?) {
                Ok(alpha) => alpha,
                Err(ending) => return Ok(ending),
            };
            smoothing.rough.axpy(alpha, direction)?;
            r.axpy(-alpha, &q)?;
            system.a.apply_adjoint(&shadow_p, &mut q)?;
            let image = match system.preconditioner {
                Some(preconditioner) => preconditioner.apply_adjoint(&q, &mut z).map(|()| &z)?,
                None => &q,
            };
            shadow.axpy(-alpha.conjugate(), image)?;
            if let Some(ending) = watch.step(smoothing.take(r, e)?) {
                return Ok(ending);
            }

            let old_rho = std::mem::replace(&mut rho, shadow.dot(r)?);
            let beta = match quotient(rho, old_rho) {
                Ok(beta) => beta,
                Err(ending) => return Ok(ending),
            };
            p.scale_add(beta, one, r)?;
            shadow_p.scale_add(beta.conjugate(), one, &shadow)?;
        }
    }
}
