//! A solver as a preconditioner.

use num_traits::Float;

use super::Solver;
use super::criterion::Course;
use super::method::{Method, System, Watch};
use super::refinement::scale_of;
use super::watch::Monitor;
use crate::{Distributed, Geometry, Operator, Primitive, Result, Scalar, Tensor};

/// An operator that gives what a solver reaches for A·y = x, from y = 0.
///
/// Falling short is no error, and the true residual is not checked. Unless the method is stationary
/// with a fixed count, this is not a linear map, so the outer method must be flexible GMRES or
/// Richardson.
pub struct Inverse<'a, M, A, S: Tensor, G> {
    solver: Solver<'a, M, S, G>,
    a: A,
}

impl<'a, M, S: Tensor, G: Geometry> Solver<'a, M, S, G> {
    /// The solver as a preconditioner, which is near the inverse of `a`.
    pub fn inverse<A: Operator<S, G>>(self, a: A) -> Inverse<'a, M, A, S, G> {
        Inverse { solver: self, a }
    }
}

impl<M: Method, A, T, S, G: Geometry> Operator<S, G> for Inverse<'_, M, A, S, G>
where
    A: Operator<S, G>,
    T: Scalar,
    S: Tensor<Element = T, Primitive = T::Real>,
{
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        let (criterion, mut r) = (self.solver.criterion(x.geometry())?, x.try_clone()?);
        if let Some(null_space) = self.solver.null_space {
            null_space.remove_from_rhs(&mut r)?;
        }
        let norm: f64 = r.norm()?.cast();
        if norm == 0.0 || !norm.is_finite() || criterion.limit() == 0 {
            return y.copy_from(&r);
        }
        let scale = scale_of::<T>(norm);
        r.scal(T::from_f64(scale.recip()))?;
        y.fill(T::zero())?;
        let mut watch = Watch {
            criterion: &criterion,
            course: &mut Course::new(norm, 1.0),
            monitor: Monitor::NONE,
            unit: scale / norm,
            aim: 1.0,
            floor: T::Real::epsilon().cast(),
        };
        let preconditioner = self.solver.preconditioner.as_deref().map(|inner| inner as _);
        self.solver.method.correct(
            &System { a: &self.a, preconditioner },
            &mut r,
            y,
            &mut watch,
        )?;
        y.scal(T::from_f64(scale))
    }

    fn follow(&self, _: &dyn Operator<S, G>) -> Result<()> {
        self.solver.preconditioner.iter().try_for_each(|inner| inner.follow(&self.a))
    }
}
