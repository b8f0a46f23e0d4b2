//! The minimal residual method (Paige and Saunders, 1975).

use std::mem::{replace, swap};

use num_traits::Float;

use super::{Method, System, Watch, check_divisor};
use crate::{Distributed, Geometry, Primitive, Result, Scalar, Status, Tensor};

/// MINRES. The operator may be indefinite. The solve needs room for 7 vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Minres;

impl Method for Minres {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let (mut old_r, mut v, mut z) = (r.zeros_like()?, r.zeros_like()?, r.zeros_like()?);
        let (mut w, mut old_w) = (r.zeros_like()?, r.zeros_like()?);
        let (real, epsilon) = (T::from_f64, T::Real::epsilon().cast::<f64>());

        // The residual in the norm of M falls by each sine, and the plain one is taken to follow.
        let mut estimate: f64 = r.norm()?.cast();
        system.precondition(r, &mut z)?;
        // A negative definite M serves as well as −M.
        let signed = r.dot(&z)?.widen().re;
        let (sign, squared) = (signed.signum(), signed.abs());
        if squared == 0.0 {
            return Ok(Status::Indefinite);
        }
        let (mut beta, mut old_beta, mut phi) = (squared.sqrt(), 1.0, squared.sqrt());
        let (mut cos, mut sin, mut above, mut two_above, mut size) = (-1.0, 0.0, 0.0, 0.0, 0.0);
        loop {
            // A Lanczos step.
            swap(&mut v, &mut z);
            v.scal(real(sign / beta))?;
            system.a.apply(&v, &mut z)?;
            z.axpy(real(-beta / old_beta), &old_r)?;
            let alpha = v.dot(&z)?.widen().re;
            old_r.axpby(T::one(), &z, real(-alpha / beta), r)?;
            swap(&mut old_r, r);
            system.precondition(r, &mut z)?;
            let squared = sign * r.dot(&z)?.widen().re;
            if squared < 0.0 {
                return Ok(Status::Indefinite);
            }
            old_beta = replace(&mut beta, squared.sqrt());

            // The last two rotations act on the new column, and a new one clears β.
            let (delta, diagonal) = (cos * above + sin * alpha, sin * above - cos * alpha);
            let epsilon_k = replace(&mut two_above, sin * beta);
            above = -cos * beta;
            let gamma = diagonal.hypot(beta);
            size = f64::max(size, alpha.hypot(beta));
            if let Some(ending) = check_divisor(gamma, 8.0 * epsilon * size) {
                return Ok(ending);
            }
            (cos, sin) = (diagonal / gamma, beta / gamma);

            v.axpy(real(-epsilon_k), &old_w)?;
            old_w.axpby(real(gamma.recip()), &v, real(-delta / gamma), &w)?;
            swap(&mut w, &mut old_w);
            e.axpy(real(cos * phi), &w)?;
            (phi, estimate) = (sin * phi, sin * estimate);
            if let Some(ending) = watch.step(estimate) {
                return Ok(ending);
            }
        }
    }
}
