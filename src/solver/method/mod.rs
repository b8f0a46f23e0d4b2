//! The iterative methods, and what a new one implements.

mod bicgstab;
mod cg;
mod cg_steps;
mod gmres;
mod minres;

pub use bicgstab::BiCgStab;
pub use cg::Cg;
pub use gmres::Gmres;
pub use minres::Minres;

use crate::{Distributed, Geometry, Operator, Result, Scalar, Status, Tensor};

/// The recurrence of an iterative method. A [`Solver`](crate::Solver) holds it to the true
/// residual, and runs it again if it falls short.
pub trait Method {
    /// Iterates on A·e = r until `watch` gives an ending. At first e is zero and ‖r‖ is near 1;
    /// r may be overwritten.
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status>;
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
}

/// Counts a method's iterations, and tells it when to stop.
pub struct Watch<'a> {
    pub(super) goal: f64,
    pub(super) remaining: usize,
    pub(super) observe: &'a mut dyn FnMut(f64),
}

impl Watch<'_> {
    /// The ‖r − A·e‖ to reach.
    pub fn goal(&self) -> f64 {
        self.goal
    }

    /// The iterations that are left. There is at least one until an ending has been given.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// Counts an iteration that left this estimate of ‖r − A·e‖, and gives the ending if it is one.
    pub fn step(&mut self, estimate: f64) -> Option<Status> {
        self.remaining = self.remaining.saturating_sub(1);
        (self.observe)(estimate);
        match estimate {
            _ if estimate <= self.goal => Some(Status::Converged),
            _ if !estimate.is_finite() => Some(Status::NotFinite),
            _ => (self.remaining == 0).then_some(Status::LimitReached),
        }
    }
}

/// The ending of a method that is about to divide by `divisor`, if that is at most `floor`.
fn check_divisor(divisor: f64, floor: f64) -> Option<Status> {
    match divisor {
        _ if !divisor.is_finite() => Some(Status::NotFinite),
        _ => (divisor <= floor).then_some(Status::Breakdown),
    }
}
