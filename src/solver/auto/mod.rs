//! The solver that chooses for itself.

mod names;
mod plan;
mod recipe;

use std::fmt;
use std::ops::ControlFlow;
use std::time::Instant;

use num_traits::Float;

use super::refinement::checked_norm;
use super::solve::outcome;
use super::{Cg, Criterion, Progress, Verdict};
use crate::{
    Error, Operator, Primitive, Report, Result, Scalar, SparseMatrix, Status, Storage, Vector,
};
pub use names::{MethodName, PreconditionerName};
use recipe::{Job, Recipe};

/// Solves A·x = b from the x given, to the default tolerance, in the way of [`AutoSolver`]. The
/// report says how.
pub fn solve<T: Scalar>(a: &SparseMatrix<T>, b: &Vector<T>, x: &mut Vector<T>) -> Result<Report> {
    AutoSolver::default().solve(a, b, x)
}

/// Picks a method and a preconditioner from the matrix, and goes on to sturdier ones if those fail.
///
/// It starts with multigrid or Jacobi under a Krylov method, and comes to a direct solve where the
/// factors fit. Each attempt starts from the x given, and x ends as the best that any reached.
#[derive(Clone, Debug, Default)]
pub struct AutoSolver {
    /// The true ‖b − Ax‖ / ‖b‖ to reach, in place of [the default](crate::Solver::tolerance).
    pub tolerance: Option<f64>,
    /// The most iterations of all attempts together, in place of
    /// [the default](crate::Solver::max_iterations) for the last.
    pub max_iterations: Option<usize>,
    /// The one method to use. Its default preconditioner is Jacobi, if the diagonal allows.
    pub method: Option<MethodName>,
    /// The one preconditioner to use.
    pub preconditioner: Option<PreconditionerName>,
    /// What the last solve tried, in order.
    pub attempts: Vec<Attempt>,
}

/// One thing that an [`AutoSolver`] tried.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// The method.
    pub method: MethodName,
    /// The preconditioner.
    pub preconditioner: PreconditionerName,
    /// How it ended, or why it could not be set up.
    pub outcome: Result<Report, String>,
    /// The time that this rank took to set it up.
    pub setup_seconds: f64,
}

/// The method and any preconditioner, as in `cg with amg`.
impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.preconditioner {
            PreconditionerName::None => write!(f, "{}", self.method),
            preconditioner => write!(f, "{} with {preconditioner}", self.method),
        }
    }
}

impl AutoSolver {
    /// Solves A·x = b. The report counts the iterations of all attempts, and has their histories end to
    /// end. Anything but convergence is [`Error::NotConverged`].
    pub fn solve<T: Scalar>(
        &mut self,
        a: &SparseMatrix<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
    ) -> Result<Report> {
        self.solve_monitored(a, b, x, drop)
    }

    /// The same with a [monitor](crate::Solver::solve_monitored).
    pub fn solve_monitored<T: Scalar, V: Verdict>(
        &mut self,
        a: &SparseMatrix<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
        mut monitor: impl FnMut(Progress) -> V,
    ) -> Result<Report> {
        let monitor = &mut |progress| match monitor(progress).cancels() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        self.try_each(a, b, x, monitor, V::CAN_CANCEL).and_then(outcome)
    }

    fn try_each<T: Scalar>(
        &mut self,
        a: &SparseMatrix<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
        monitor: &mut dyn FnMut(Progress) -> ControlFlow<()>,
        can_cancel: bool,
    ) -> Result<Report> {
        self.attempts.clear();
        b.check_geometry(a.row_distribution()).and(x.check_geometry(a.column_distribution()))?;
        checked_norm(b, b)?;
        let defaults = self.tolerance.into_iter().fold(Cg::<T, _>::new(), Cg::tolerance);
        let goal = self
            .max_iterations
            .into_iter()
            .fold(defaults, Cg::max_iterations)
            .criterion(x.geometry())?;
        let steps = plan::steps(a, self.method, self.preconditioner)?;
        let (start, mut trial) = (x.try_clone()?, x.zeros_like()?);
        let (mut best, mut history, mut refusal) = (None::<Report>, Vec::new(), None);
        let mut done = 0;
        for (index, step) in steps.iter().enumerate() {
            let Recipe { method, preconditioner, .. } = step.recipe;
            if self.is_futile(step.recipe) {
                continue;
            }
            let began = Instant::now();
            let built = step.recipe.set_up(a).and_then(|built| {
                a.communicator().agree(x.context().synchronize()).map(|()| built)
            });
            let setup_seconds = began.elapsed().as_secs_f64();
            let mut note = |outcome| {
                self.attempts.push(Attempt { method, preconditioner, outcome, setup_seconds })
            };
            let built = match built {
                Ok(built) => built,
                Err(error) => {
                    note(Err(error.to_string()));
                    refusal = refusal.or(Some(error));
                    continue;
                }
            };
            let left = self.max_iterations.map_or(usize::MAX, |limit| limit - done);
            let patience = if index + 1 < steps.len() { step.patience.min(left) } else { left };
            let criterion = goal.clone() | Criterion::Iterations(patience);
            let monitor = &mut |progress: Progress| {
                monitor(Progress { iterations: done + progress.iterations, ..progress })
            };
            trial.copy_from(&start)?;
            let report = match step
                .recipe
                .run(built, Job { a, b, x: &mut trial, criterion, monitor, can_cancel })
            {
                Ok(report) | Err(Error::NotConverged(report)) => report,
                Err(error) => return Err(error),
            };
            note(Ok(report.clone()));
            done += report.iterations;
            history.extend(&report.history[usize::from(!history.is_empty())..]);

            let epsilon = T::Real::epsilon().cast::<f64>();
            let is_at_rounding =
                report.residual < if method.is_direct() { epsilon.cbrt() } else { 100.0 * epsilon };
            let is_final = matches!(report.status, Status::Converged | Status::Cancelled)
                || Some(done) == self.max_iterations;
            let is_hopeless =
                !is_final && index + 1 < steps.len() && is_out_of_reach(a, b, &trial)?;
            let status = if is_hopeless { Status::Inconsistent } else { report.status };
            if best.as_ref().is_none_or(|best| report.residual < best.residual) {
                x.copy_from(&trial)?;
                best =
                    Some(Report { chosen: self.attempts.last().map(Attempt::to_string), ..report });
            }
            if is_final || is_at_rounding || is_hopeless {
                best = best.map(|best| Report { status, ..best });
                break;
            }
        }
        let report = best.map(|best| Report { iterations: done, history, ..best });
        report
            .ok_or_else(|| refusal.unwrap_or_else(|| Error::invalid("no method suits this matrix")))
    }

    /// Whether it has been tried, and did not fail for lack of iterations or of allowance.
    fn is_futile(&self, Recipe { method, preconditioner, .. }: Recipe) -> bool {
        let is_direct = method.is_direct();
        let is_same = |attempt: &&Attempt| {
            (attempt.method, attempt.preconditioner) == (method, preconditioner)
        };
        self.attempts.iter().filter(is_same).any(|attempt| match &attempt.outcome {
            Ok(report) => report.status != Status::LimitReached || is_direct,
            Err(_) => !is_direct,
        })
    }
}

/// Whether Aᴴ·(b − A·x) cancels to its own rounding, so that no x has a smaller residual.
fn is_out_of_reach<T: Scalar>(a: &SparseMatrix<T>, b: &Vector<T>, x: &Vector<T>) -> Result<bool> {
    let (mut r, mut image, mut adjoint) = (b.try_clone()?, x.zeros_like()?, a.adjoint()?);
    adjoint.set_storage(Storage::Csr)?;
    a.multiply_add(-T::one(), x, T::one(), &mut r)?;
    adjoint.apply(&r, &mut image)?;
    let (cancelled, ranks) = (image.norm()?.cast::<f64>(), a.communicator());
    let magnitude = |value: &mut T| *value = T::from_f64(value.widen().norm());
    ranks.agree(r.local_mut())?.iter_mut().for_each(magnitude);
    ranks.agree(adjoint.update_values(|_, _, value| magnitude(value)))?;
    adjoint.apply(&r, &mut image)?;
    Ok(cancelled <= 16.0 * T::Real::epsilon().cast::<f64>() * image.norm()?.cast::<f64>()
        && cancelled.is_finite())
}
