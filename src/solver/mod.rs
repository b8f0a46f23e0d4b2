//! Iterative solvers and preconditioners. They use only what users have.

mod amg;
mod ilu;
mod jacobi;
pub mod method;
mod refinement;

pub use amg::Amg;
pub use ilu::Ilu;
pub use jacobi::Jacobi;

use crate::{Distributed, Geometry, Operator, Report, Result, Scalar, Tensor};
use method::{Method, System};

/// [Conjugate gradients](method::Cg), for Hermitian definite operators and preconditioners.
pub type Cg<'a, S, G> = Solver<'a, method::Cg, S, G>;
/// [MINRES](method::Minres), for Hermitian operators and positive definite preconditioners.
pub type Minres<'a, S, G> = Solver<'a, method::Minres, S, G>;
/// [BiCGStab](method::BiCgStab), for any operator.
pub type BiCgStab<'a, S, G> = Solver<'a, method::BiCgStab, S, G>;
/// [Restarted GMRES](method::Gmres), for any operator.
pub type Gmres<'a, S, G> = Solver<'a, method::Gmres, S, G>;

/// Where a solve stands after an iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The iterations so far.
    pub iterations: usize,
    /// The method's own estimate of ‖b − Ax‖ / ‖b‖.
    pub residual: f64,
}

/// An iterative method `M` with a goal and a preconditioner. It keeps nothing between solves.
pub struct Solver<'a, M, S, G> {
    method: M,
    tolerance: f64,
    max_iterations: Option<usize>,
    preconditioner: Option<Box<dyn Operator<S, G> + 'a>>,
}

impl<M: Default, S: Tensor, G: Geometry> Default for Solver<'_, M, S, G> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, M, S: Tensor, G: Geometry> Solver<'a, M, S, G> {
    /// The solver with its default settings, and no preconditioner.
    pub fn new() -> Self
    where
        M: Default,
    {
        Self::with_method(M::default())
    }

    /// The same, for a method with settings of its own.
    pub fn with_method(method: M) -> Self {
        let tolerance = if size_of::<S::Primitive>() == 8 { 1e-8 } else { 1e-4 };
        Self { method, tolerance, max_iterations: None, preconditioner: None }
    }

    /// The true ‖b − Ax‖ / ‖b‖ to reach. The default is 1e-8, or 1e-4 in single precision.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most iterations. The default is ten for each unknown, within 10⁴ and 10⁵.
    pub fn max_iterations(self, limit: usize) -> Self {
        Self { max_iterations: Some(limit), ..self }
    }

    /// An operator that is near the inverse of the one to solve with.
    pub fn preconditioner(self, preconditioner: impl Operator<S, G> + 'a) -> Self {
        self.boxed_preconditioner(Box::new(preconditioner))
    }

    /// The same, for one that is chosen at run time.
    pub fn boxed_preconditioner(self, preconditioner: Box<dyn Operator<S, G> + 'a>) -> Self {
        Self { preconditioner: Some(preconditioner), ..self }
    }
}

impl<M: Method, T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>
    Solver<'_, M, S, G>
{
    /// Solves A·x = b on the context of x, starting from x.
    ///
    /// Anything but convergence is [`Error::NotConverged`](crate::Error::NotConverged). x then
    /// holds the last iterate if the limit was reached, and otherwise is no worse than it was.
    pub fn solve(
        &self,
        a: &impl Operator<S, G>,
        b: &Distributed<S, G>,
        x: &mut Distributed<S, G>,
    ) -> Result<Report> {
        self.solve_monitored(a, b, x, drop)
    }

    /// [`solve`](Self::solve), telling `monitor` of each iteration. On a device the calls may come
    /// in batches.
    pub fn solve_monitored(
        &self,
        a: &impl Operator<S, G>,
        b: &Distributed<S, G>,
        x: &mut Distributed<S, G>,
        mut monitor: impl FnMut(Progress),
    ) -> Result<Report> {
        let limit = self.max_iterations.unwrap_or(
            (x.geometry().global_len() as usize)
                .saturating_mul(10 * S::ELEMENTS)
                .clamp(10_000, 100_000),
        );
        let system = System { a, preconditioner: self.preconditioner.as_deref() };
        refinement::solve(&self.method, &system, b, x, self.tolerance, limit, &mut monitor)
    }
}
