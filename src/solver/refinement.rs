//! The loop around an iterative method, which holds it to the true residual.
//!
//! A method's recurrence drifts away from b − Ax. So the method only ever solves A·e = r for a
//! correction, from a fresh residual that is scaled to length 1, and is run again if x + e falls
//! short. The scaling also keeps its inner products in range, whatever the size of b.

use num_traits::Float;

use super::Progress;
use super::method::{Method, System, Watch};
use crate::{Distributed, Error, Geometry, Primitive, Report, Result, Scalar, Status, Tensor};

/// Solves A·x = b to a true relative residual of `tolerance`, in at most `limit` iterations.
pub(super) fn solve<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
    method: &impl Method,
    system: &System<'_, S, G>,
    b: &Distributed<S, G>,
    x: &mut Distributed<S, G>,
    tolerance: f64,
    limit: usize,
    monitor: &mut dyn FnMut(Progress),
) -> Result<Report> {
    if tolerance.is_nan() || tolerance < 0.0 {
        return Err(Error::invalid(format_args!(
            "the tolerance must be 0 or more, not {tolerance}"
        )));
    }
    if b.geometry() != x.geometry() {
        return Err(Error::shape(
            format_args!("x like b, {}, and a square operator", b.geometry()),
            x.geometry(),
        ));
    }
    let b_norm: f64 = b.norm()?.cast();
    if !b_norm.is_finite() {
        return Err(Error::invalid(
            "the right-hand side has an infinity or a NaN, or its norm overflows",
        ));
    }
    let residual = |x: &Distributed<S, G>, r: &mut Distributed<S, G>| -> Result<f64> {
        system.a.apply(x, r)?;
        r.scal(-T::one())?;
        r.axpy(T::one(), b)?;
        Ok(r.norm()?.cast())
    };
    let (mut r, mut e) = (x.zeros_like()?, x.zeros_like()?);
    let mut norm = residual(x, &mut r)?;
    if b_norm == 0.0 {
        x.fill(T::zero())?;
        return Ok(Report { status: Status::Converged, iterations: 0, residual: 0.0 });
    }

    let mut iterations = 0;
    let mut failure = (!norm.is_finite()).then_some(Status::NotFinite);
    let status = loop {
        match failure {
            _ if norm / b_norm <= tolerance => break Status::Converged,
            Some(status) => break status,
            None if iterations == limit => break Status::LimitReached,
            None => {}
        }
        // A power of two, so that scaling rounds nothing.
        let scale =
            norm.max(T::Real::min_positive_value().cast()).log2().floor().min(1022.0).exp2();
        r.scal(T::from_f64(scale.recip()))?;
        e.fill(T::zero())?;
        // After a miss, aim lower. Below a rounding error of r, the recurrence means nothing.
        let wanted = tolerance * (b_norm / scale) * if iterations == 0 { 1.0 } else { 0.25 };
        let floor = T::Real::epsilon().cast::<f64>();
        let remaining = limit - iterations;
        let observe = &mut |estimate| {
            iterations += 1;
            monitor(Progress { iterations, residual: estimate * (scale / b_norm) });
        };
        let mut watch = Watch { goal: wanted.max(floor), remaining, observe };
        let ending = method.correct(system, &mut r, &mut e, &mut watch)?;

        e.scal(T::from_f64(scale))?;
        e.axpy(T::one(), x)?;
        let new_norm = residual(&e, &mut r)?;
        failure = match ending {
            Status::Converged | Status::LimitReached if !new_norm.is_finite() => {
                Some(Status::NotFinite)
            }
            Status::Converged if new_norm < 0.9 * norm => None,
            Status::Converged => Some(Status::Stagnated),
            other => Some(other),
        };
        // At the limit the caller gets the last iterate, whose error is the least even where its
        // residual is not. Otherwise x never gets worse.
        if new_norm < norm || failure == Some(Status::LimitReached) {
            x.copy_from(&e)?;
            norm = new_norm;
        }
    };
    let report = Report { status, iterations, residual: norm / b_norm };
    if status == Status::Converged { Ok(report) } else { Err(Error::NotConverged(report)) }
}
