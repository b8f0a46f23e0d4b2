//! Conjugate gradients for several shifts of one operator (Jegerlehner, 1996).

use std::slice;

use num_traits::Float;

use super::Cg;
use super::criterion::{Course, Criterion};
use super::method::check_divisor;
use super::refinement::{checked_norm, scale_of};
use super::solve::outcomes;
use super::watch::Monitor;
use crate::operator::{Shifted, check_counts};
use crate::{Distributed, Error, Geometry, Operator, Primitive, Report, Result, Scalar, Tensor};

/// One shifted system. Its residual is ζ times that of the least shift.
struct Shift<'a, S: Tensor, G> {
    /// How far it is above the least.
    sigma: f64,
    /// Now, and an iteration ago.
    zeta: [f64; 2],
    x: &'a mut Distributed<S, G>,
    p: Distributed<S, G>,
    course: Course,
    is_done: bool,
}

impl<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry> Cg<'_, S, G> {
    /// Solves (A + σₖ)·xₖ = b for each shift, with one product an iteration for all. Each A + σₖ is
    /// positive definite, each xₖ starts from zero, and there is no preconditioner.
    ///
    /// A system whose true residual then falls short goes on alone. Unless all converge it fails
    /// with [`Error::NotAllConverged`].
    pub fn solve_shifted(
        &self,
        a: &impl Operator<S, G>,
        shifts: &[f64],
        b: &Distributed<S, G>,
        xs: &mut [Distributed<S, G>],
    ) -> Result<Vec<Report>> {
        check_counts(shifts.len(), xs.len())?;
        if self.preconditioner.is_some() || self.null_space.is_some() {
            return Err(Error::invalid("multi-shift CG takes no preconditioner or null space"));
        } else if let Some(shift) = shifts.iter().find(|shift| !shift.is_finite()) {
            return Err(Error::invalid(format_args!("a shift must be finite, not {shift}")));
        }
        let criterion = self.criterion(b.geometry())?;
        let courses = iterate(a, shifts, b, xs, &criterion)?;

        let finish = |((x, &shift), course): ((_, &f64), Course)| {
            let left = criterion.limit().saturating_sub(course.iterations());
            let goal = Criterion::Relative(criterion.goal(&course).unwrap_or(0.0));
            let left = if criterion.failure(&course).is_some() { 0 } else { left };
            let (a, b) = (Shifted(a.by_ref(), T::from_f64(shift)), slice::from_ref(b));
            let rest = goal | Criterion::Iterations(left);
            let mut report = self.run(&a, b, slice::from_mut(x), rest, Monitor::NONE)?.remove(0);
            report.iterations += course.iterations();
            report.history.splice(..1, course.history);
            Ok(report)
        };
        outcomes(xs.iter_mut().zip(shifts).zip(courses).map(finish).collect::<Result<_>>()?)
    }
}

/// Runs the shared recurrence until each system has met the criterion, or it breaks down.
fn iterate<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    a: &dyn Operator<S, G>,
    shifts: &[f64],
    b: &Distributed<S, G>,
    xs: &mut [Distributed<S, G>],
    criterion: &Criterion,
) -> Result<Vec<Course>> {
    let b_norm = xs.iter().try_fold(0.0, |_, x| checked_norm(b, x))?;
    let (real, scale) = (T::from_f64, scale_of::<T>(b_norm));
    let least = shifts.iter().copied().fold(f64::INFINITY, f64::min);
    let (a, mut r, mut q) = (Shifted(a, real(least)), b.try_clone()?, b.zeros_like()?);
    r.scal(real(scale.recip()))?;
    let mut p = r.try_clone()?;
    a.apply(&p, &mut q)?;
    let mut systems = Vec::new();
    for (x, shift) in xs.iter_mut().zip(shifts) {
        x.fill(T::zero())?;
        let course = Course::new(b_norm, 1.0);
        let is_done = criterion.failure(&course).is_some();
        systems.push(Shift {
            sigma: shift - least,
            zeta: [1.0; 2],
            x,
            p: r.try_clone()?,
            course,
            is_done,
        });
    }

    let floor: f64 = T::Real::epsilon().cast();
    let (mut rr, mut old_alpha, mut old_beta) = (r.dot(&r)?.widen().re, 1.0, 0.0);
    while systems.iter().any(|system| !system.is_done) {
        let curvature = p.dot(&q)?.widen().re;
        if check_divisor(curvature, 0.0).is_some() {
            break;
        }
        let alpha = rr / curvature;
        r.axpy(real(-alpha), &q)?;
        let old_rr = std::mem::replace(&mut rr, r.dot(&r)?.widen().re);
        let beta = rr / old_rr;
        for Shift { sigma, zeta, x, p, course, is_done } in &mut systems {
            if *is_done {
                continue;
            }
            let lag = alpha * old_beta / old_alpha * (1.0 - zeta[0] / zeta[1]);
            let ratio = (1.0 + *sigma * alpha + lag).recip();
            *zeta = [zeta[0] * ratio, zeta[0]];
            x.axpy(real(alpha * ratio * scale), p)?;
            p.scale_add(real(beta * ratio * ratio), real(zeta[0]), &r)?;
            let residual = zeta[0] * rr.sqrt() * scale / b_norm;
            course.push(residual);
            *is_done = residual <= criterion.goal(course).unwrap_or(0.0).max(floor)
                || criterion.failure(course).is_some();
        }
        p.scale_add(real(beta), T::one(), &r)?;
        a.apply(&p, &mut q)?;
        (old_alpha, old_beta) = (alpha, beta);
    }
    Ok(systems.into_iter().map(|system| system.course).collect())
}
