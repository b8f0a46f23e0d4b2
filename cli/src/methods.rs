//! The methods and preconditioners that the tool can name.

use clap::ValueEnum;
use relama::prelude::*;
use relama::{Error, Progress, Report, Result, Solver, method};

#[derive(Clone, Copy, ValueEnum)]
pub enum Method {
    /// Conjugate gradients, for symmetric or Hermitian positive definite matrices
    Cg,
    /// For symmetric or Hermitian matrices that may be indefinite
    Minres,
    /// For any matrix
    Bicgstab,
    /// For any matrix, restarted every 30 iterations
    Gmres,
}

impl Method {
    pub fn needs_symmetry(self) -> bool {
        matches!(self, Self::Cg | Self::Minres)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Preconditioner {
    None,
    /// Division by the diagonal
    Jacobi,
    /// Incomplete LU without fill, on the host
    Ilu,
    /// Algebraic multigrid, for scalar elliptic problems
    Amg,
}

type Built<'a, T> = Option<Box<dyn Operator<T, Distribution> + 'a>>;

impl Preconditioner {
    pub fn build<T: Scalar>(self, a: &SparseMatrix<T>) -> Result<Built<'_, T>> {
        let built: Result<Built<'_, T>> = match self {
            Self::None => Ok(None),
            Self::Jacobi => Jacobi::new(a).map(|built| Some(Box::new(built) as _)),
            Self::Ilu => Ilu::new(a).map(|built| Some(Box::new(built) as _)),
            Self::Amg => Amg::new(a).map(|built| Some(Box::new(built) as _)),
        };
        // Files count their rows from 1.
        built.map_err(|error| match error {
            Error::ZeroDiagonal { row } => Error::invalid(format_args!(
                "the preconditioner finds a zero for the diagonal entry of row {}; try --precond none",
                row + 1
            )),
            other => other,
        })
    }
}

/// A system, and how closely to solve it.
pub struct Job<'a, T: Scalar> {
    pub a: &'a SparseMatrix<T>,
    pub b: &'a Vector<T>,
    pub preconditioner: Built<'a, T>,
    pub tolerance: f64,
    pub limit: Option<usize>,
}

impl<T: Scalar> Job<'_, T> {
    pub fn run(
        self,
        method: Method,
        x: &mut Vector<T>,
        monitor: impl FnMut(Progress),
    ) -> Result<Report> {
        match method {
            Method::Cg => self.run_with(method::Cg, x, monitor),
            Method::Minres => self.run_with(method::Minres, x, monitor),
            Method::Bicgstab => self.run_with(method::BiCgStab, x, monitor),
            Method::Gmres => self.run_with(method::Gmres::default(), x, monitor),
        }
    }

    fn run_with(
        self,
        method: impl method::Method,
        x: &mut Vector<T>,
        monitor: impl FnMut(Progress),
    ) -> Result<Report> {
        let mut solver = Solver::with_method(method).tolerance(self.tolerance);
        if let Some(limit) = self.limit {
            solver = solver.max_iterations(limit);
        }
        if let Some(preconditioner) = self.preconditioner {
            solver = solver.boxed_preconditioner(preconditioner);
        }
        solver.solve_monitored(self.a, self.b, x, monitor)
    }
}
