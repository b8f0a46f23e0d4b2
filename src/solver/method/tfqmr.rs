//! The transpose-free quasi-minimal residual method (Freund, 1993).

use super::smoothing::Smoothing;
use super::{Method, System, Watch, quotient};
use crate::{Distributed, Geometry, Result, Scalar, Status, Tensor};

/// TFQMR, preconditioned on the right. An iteration has two products, and the solve needs room for 9
/// vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tfqmr;

impl Method for Tfqmr {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        // r is that of CGS, taken in half steps.
        let (shadow, mut u, mut z) = (r.try_clone()?, r.try_clone()?, r.zeros_like()?);
        let (mut smoothing, mut estimate) = (Smoothing::new(r)?, f64::INFINITY);
        let (mut au, mut v) = (r.zeros_like()?, r.zeros_like()?);
        let (mut rho, mut alpha, mut beta, one) = (shadow.dot(r)?, T::zero(), T::zero(), T::one());
        loop {
            for is_first_half in [true, false] {
                let direction = system.preconditioned(&u, &mut z)?;
                system.a.apply(direction, &mut au)?;
                if is_first_half {
                    v.scale_add(beta, one, &au)?;
                    alpha = match quotient(rho, shadow.dot(&v)?) {
                        Ok(alpha) => alpha,
                        Err(ending) => return Ok(ending),
                    };
                }
                smoothing.rough.axpy(alpha, direction)?;
                r.axpy(-alpha, &au)?;
                estimate = smoothing.take(r, e)?;
                if estimate <= watch.goal() {
                    break;
                } else if is_first_half {
                    u.axpy(-alpha, &v)?;
                }
            }
            if let Some(ending) = watch.step(estimate) {
                return Ok(ending);
            }

            let old_rho = std::mem::replace(&mut rho, shadow.dot(r)?);
            beta = match quotient(rho, old_rho) {
                Ok(beta) => beta,
                Err(ending) => return Ok(ending),
            };
            u.scale_add(beta, one, r)?;
            v.scale_add(beta, one, &au)?;
        }
    }
}
