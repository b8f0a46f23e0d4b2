//! Iterations whose coefficients do not depend on the residuals.

use super::{Method, System, Watch};
use crate::solver::spectrum;
use crate::{Distributed, Error, Geometry, Primitive, Result, Scalar, Status, Tensor};

/// The steps that estimate a spectrum.
const STEPS: usize = 20;

/// Richardson's iteration, x += ω·M·(b − A·x). The solve needs room for 4 vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Richardson {
    /// ω. The default is 1 with a preconditioner, and otherwise comes from an estimate of the
    /// eigenvalues.
    pub weight: Option<f64>,
}

impl Method for Richardson {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let omega = T::from_f64(match self.weight {
            Some(weight) => weight,
            None if system.preconditioner.is_some() => 1.0,
            None => 2.0 / interval(system, r)?.into_iter().sum::<f64>(),
        });
        let (mut z, mut q) = (r.zeros_like()?, r.zeros_like()?);
        loop {
            let direction = system.preconditioned(r, &mut z)?;
            e.axpy(omega, direction)?;
            system.a.apply(direction, &mut q)?;
            r.axpy(-omega, &q)?;
            if let Some(ending) = watch.step(r.norm()?.cast()) {
                return Ok(ending);
            }
        }
    }
}

/// Chebyshev's iteration. Its one reduction only measures the residual, and the solve needs room
/// for 4 vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Chebyshev {
    /// The eigenvalues of M·A that are nearest to and furthest from zero. By default each solve
    /// estimates them in 20 Lanczos steps. If the first is too great, convergence is slower.
    pub eigenvalues: Option<[f64; 2]>,
}

impl Method for Chebyshev {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let [near, far] = match self.eigenvalues {
            Some([near, far]) if near / far > 0.0 && near / far <= 1.0 => [near, far],
            Some(given) => {
                return Err(Error::invalid(format_args!(
                    "the eigenvalues {given:?} must have one sign, and the first be nearer zero"
                )));
            }
            None => interval(system, r)?,
        };
        if near / far <= 0.0 {
            return Ok(Status::Indefinite);
        }
        let (centre, radius) = (far.midpoint(near), (far - near) / 2.0);
        let (mut p, mut q) = (r.zeros_like()?, r.zeros_like()?);
        let (mut alpha, mut beta, mut share) = (centre.recip(), 0.0, 0.5);
        loop {
            p.scale_add(T::from_f64(beta), T::one(), system.preconditioned(r, &mut q)?)?;
            e.axpy(T::from_f64(alpha), &p)?;
            system.a.apply(&p, &mut q)?;
            r.axpy(T::from_f64(-alpha), &q)?;
            if let Some(ending) = watch.step(r.norm()?.cast()) {
                return Ok(ending);
            }
            beta = std::mem::replace(&mut share, 0.25) * (radius * alpha).powi(2);
            alpha = (centre - beta / alpha).recip();
        }
    }
}

fn interval<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    system: &System<'_, S, G>,
    like: &Distributed<S, G>,
) -> Result<[f64; 2]> {
    spectrum::estimate(system, spectrum::noise(like)?, STEPS)
}
