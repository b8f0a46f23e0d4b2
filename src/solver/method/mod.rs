//! The iterative methods, and what a new one implements.

mod best;
mod bicgstab;
mod cg;
mod cg_steps;
mod cgs;
mod gmres;
mod hessenberg;
mod minres;
mod mixed_cg;
mod pipelined_cg;
mod qmr;
mod smoothing;
mod stationary;
mod tfqmr;

pub use super::watch::Watch;
pub use bicgstab::BiCgStab;
pub use cg::Cg;
pub use cgs::Cgs;
pub use gmres::Gmres;
pub use minres::Minres;
pub use mixed_cg::MixedCg;
pub use pipelined_cg::PipelinedCg;
pub use qmr::Qmr;
pub use stationary::{Chebyshev, Richardson};
pub use tfqmr::Tfqmr;

use crate::{Complex, Distributed, Geometry, Operator, Result, Scalar, Status, Tensor};

/// The recurrence of an iterative method. A [`Solver`](crate::Solver) holds it to the true
/// residual, and runs it again if it falls short.
pub trait Method {
    /// Whether each iterate is nearer the solution than the last, even where its residual is
    /// greater. A solve that is cut short then gives the last one, and not that of least residual.
    const LOWERS_ERROR: bool = false;

    /// Iterates on A·e = r until `watch` gives an ending. At first e is zero and ‖r‖ is near 1;
    /// r may be overwritten.
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status>;

    /// The same for several right-hand sides, with an ending for each. By default they take turns.
    fn correct_many<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        corrections: &mut [Correction<'_, S, G>],
    ) -> Result<Vec<Status>> {
        let correct = |Correction { r, e, watch }: &mut _| self.correct(system, r, e, watch);
        corrections.iter_mut().map(correct).collect()
    }
}

/// The arguments of [`Method::correct`] for one right-hand side.
pub struct Correction<'a, S: Tensor, G> {
    /// The right-hand side.
    pub r: &'a mut Distributed<S, G>,
    /// The solution.
    pub e: &'a mut Distributed<S, G>,
    /// Its watch.
    pub watch: Watch<'a>,
}

/// The operators of a solve.
pub struct System<'a, S, G> {
    /// A.
    pub a: &'a dyn Operator<S, G>,
    /// M, which is near the inverse of A.
    pub preconditioner: Option<&'a dyn Operator<S, G>>,
}

impl<S: Tensor, G: Geometry> System<'_, S, G> {
    /// z = M·r, or a copy where there is no preconditioner.
    pub fn precondition(&self, r: &Distributed<S, G>, z: &mut Distributed<S, G>) -> Result<()> {
        match self.preconditioner {
            Some(preconditioner) => preconditioner.apply(r, z),
            None => z.copy_from(r),
        }
    }

    /// M·r: in `room`, or r itself where there is no preconditioner.
    pub fn preconditioned<'v>(
        &self,
        r: &'v Distributed<S, G>,
        room: &'v mut Distributed<S, G>,
    ) -> Result<&'v Distributed<S, G>> {
        match self.preconditioner {
            Some(preconditioner) => preconditioner.apply(r, room).map(|()| &*room),
            None => Ok(r),
        }
    }
}

/// The quotient of two inner products, or the ending if there is none.
fn quotient<T: Scalar>(dividend: T, divisor: T) -> Result<T, Status> {
    let (dividend, divisor): (Complex<f64>, _) = (dividend.widen(), divisor.widen());
    match check_divisor(divisor.norm(), 0.0).or(check_divisor(dividend.norm(), -1.0)) {
        Some(ending) => Err(ending),
        None => Ok(T::narrow(dividend.fdiv(divisor))),
    }
}

/// The ending of a method that is about to divide by `divisor`, if that is at most `floor`.
pub(super) fn check_divisor(divisor: f64, floor: f64) -> Option<Status> {
    match divisor {
        _ if !divisor.is_finite() => Some(Status::NotFinite),
        _ => (divisor <= floor).then_some(Status::Breakdown),
    }
}
