//! Iterative solvers and preconditioners. They use only what users have.

mod cg;
mod cg_steps;
mod jacobi;
mod refinement;

pub use cg::Cg;
pub use jacobi::Jacobi;

/// Where a solve stands after an iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The iterations so far.
    pub iterations: usize,
    /// The method's own estimate of ‖b − Ax‖ / ‖b‖.
    pub residual: f64,
}
