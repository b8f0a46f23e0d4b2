//! The stabilised biconjugate gradient method (van der Vorst, 1992).

use super::best::Best;
use super::{Method, System, Watch, quotient};
use crate::{Distributed, Geometry, Primitive, Result, Scalar, Status, Tensor};

/// BiCGStab, preconditioned on the right. An iteration has two products, and the solve needs room
/// for 8 vectors.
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
        let (shadow, mut p, mut best) = (r.try_clone()?, r.try_clone()?, Best::new(e)?);
        let (mut z, mut v, mut t) = (r.zeros_like()?, r.zeros_like()?, r.zeros_like()?);
        let mut rho = shadow.dot(r)?;
        let ending = loop {
            let direction = system.preconditioned(&p, &mut z)?;
            system.a.apply(direction, &mut v)?;
            let alpha = match quotient(rho, shadow.dot(&v)?) {
                Ok(alpha) => alpha,
                Err(ending) => break ending,
            };
            e.axpy(alpha, direction)?;
            r.axpy(-alpha, &v)?;
            let halfway = r.norm()?.cast();
            if halfway <= watch.goal() {
                break watch.step(halfway).unwrap_or(Status::Converged);
            }

            let direction = system.preconditioned(r, &mut z)?;
            system.a.apply(direction, &mut t)?;
            // Dividing twice by ‖t‖ keeps clear of its square, which may be out of range.
            let length = T::from_f64(t.norm()?.cast());
            let omega = quotient(t.dot(r)?, length).and_then(|half| quotient(half, length));
            let omega = omega.unwrap_or(T::zero());
            e.axpy(omega, direction)?;
            r.axpy(-omega, &t)?;
            if let Some(ending) = best.step(watch, r.norm()?.cast(), e)? {
                break ending;
            }

            let old_rho = std::mem::replace(&mut rho, shadow.dot(r)?);
            let beta = match (quotient(rho, old_rho), quotient(alpha, omega)) {
                (Ok(first), Ok(second)) => first * second,
                (Err(ending), _) | (_, Err(ending)) => break ending,
            };
            p.axpy(-omega, &v)?;
            p.scale_add(beta, T::one(), r)?;
        };
        best.end(ending, e)
    }
}
