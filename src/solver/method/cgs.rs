//! The conjugate gradient squared method (Sonneveld, 1989).

use super::best::Best;
use super::{Method, System, Watch, quotient};
use crate::{Distributed, Geometry, Primitive, Result, Scalar, Status, Tensor};

/// CGS, preconditioned on the right. An iteration has two products, and the solve needs room for 9
/// vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cgs;

impl Method for Cgs {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let (shadow, mut p, mut u) = (r.try_clone()?, r.try_clone()?, r.try_clone()?);
        let (mut q, mut v, mut z) = (r.zeros_like()?, r.zeros_like()?, r.zeros_like()?);
        let (mut rho, mut best, one) = (shadow.dot(r)?, Best::new(e)?, T::one());
        let ending = loop {
            system.a.apply(system.preconditioned(&p, &mut z)?, &mut v)?;
            let alpha = match quotient(rho, shadow.dot(&v)?) {
                Ok(alpha) => alpha,
                Err(ending) => break ending,
            };
            q.axpby(one, &u, -alpha, &v)?;
            u.axpy(one, &q)?;
            let direction = system.preconditioned(&u, &mut z)?;
            e.axpy(alpha, direction)?;
            system.a.apply(direction, &mut v)?;
            r.axpy(-alpha, &v)?;
            if let Some(ending) = best.step(watch, r.norm()?.cast(), e)? {
                break ending;
            }

            let old_rho = std::mem::replace(&mut rho, shadow.dot(r)?);
            let beta = match quotient(rho, old_rho) {
                Ok(beta) => beta,
                Err(ending) => break ending,
            };
            u.axpby(one, r, beta, &q)?;
            p.scale_add(beta, one, &q)?;
            p.scale_add(beta, one, &u)?;
        };
        best.end(ending, e)
    }
}
