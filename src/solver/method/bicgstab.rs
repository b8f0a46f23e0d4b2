//! The stabilised biconjugate gradient method (van der Vorst, 1992).

use super::{Method, System, Watch, check_divisor};
use crate::{Distributed, Geometry, Primitive, Result, Scalar, Status, Tensor};

/// BiCGStab, preconditioned on the right. An iteration has two products, and the solve needs room
/// for 7 vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct BiCgStab;

impl Method for BiCgStab {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let (mut shadow, mut p) = (r.try_clone()?, r.try_clone()?);
        let (mut z, mut v, mut t) = (r.zeros_like()?, r.zeros_like()?, r.zeros_like()?);
        let mut rho = shadow.dot(r)?;
        loop {
            system.precondition(&p, &mut z)?;
            system.a.apply(&z, &mut v)?;
            let sigma = shadow.dot(&v)?;
            if let Some(ending) = check_divisor(sigma.widen().norm(), 0.0) {
                return Ok(ending);
            }
            let alpha = T::narrow(rho.widen().fdiv(sigma.widen()));
            e.axpy(alpha, &z)?;
            r.axpy(-alpha, &v)?;
            let halfway = r.norm()?.cast();
            if halfway <= watch.goal() {
                watch.step(halfway);
                return Ok(Status::Converged);
            }

            system.precondition(r, &mut z)?;
            system.a.apply(&z, &mut t)?;
            let length: f64 = t.norm()?.cast();
            let omega = T::narrow(t.dot(r)?.widen() / length / length);
            if let Some(ending) =
                check_divisor(length, 0.0).or(check_divisor(omega.widen().norm(), 0.0))
            {
                return Ok(ending);
            }
            e.axpy(omega, &z)?;
            r.axpy(-omega, &t)?;
            if let Some(ending) = watch.step(r.norm()?.cast()) {
                return Ok(ending);
            }

            let old_rho = std::mem::replace(&mut rho, shadow.dot(r)?);
            if rho.is_zero() {
                // The shadow has nothing more to tell, so start again from r.
                shadow.copy_from(r)?;
                p.copy_from(r)?;
                rho = shadow.dot(r)?;
                continue;
            }
            let beta = rho.widen().fdiv(old_rho.widen()) * alpha.widen().fdiv(omega.widen());
            p.axpy(-omega, &v)?;
            t.axpby(T::one(), r, T::narrow(beta), &p)?;
            std::mem::swap(&mut p, &mut t);
        }
    }
}
