//! A method with its settings, and the calls that run it.

use std::cell::RefCell;
use std::slice;

use super::criterion::Criterion;
use super::method::{Method, System};
use super::null_space::{NullSpace, Projected};
use super::refinement::{Refinement, Residual, checked_norm};
use super::watch::{Monitor, Progress, Verdict};
use crate::operator::{Normal, check_counts};
use crate::{
    Communicator, Distributed, Error, Geometry, Operator, Report, Result, Scalar, Status, Tensor,
};

/// The most right-hand sides that are under way at once, each with the method's vectors.
const TOGETHER: usize = 12;

/// An iterative method `M` with a goal and a preconditioner. It keeps nothing between solves.
pub struct Solver<'a, M, S: Tensor, G> {
    pub(super) method: M,
    criterion: Criterion,
    max_iterations: Option<usize>,
    pub(super) preconditioner: Option<Box<dyn Operator<S, G> + 'a>>,
    pub(super) null_space: Option<&'a NullSpace<S, G>>,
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
        let criterion =
            Criterion::Relative(if size_of::<S::Primitive>() == 8 { 1e-8 } else { 1e-4 });
        Self { method, criterion, max_iterations: None, preconditioner: None, null_space: None }
    }

    /// The true ‖b − Ax‖ / ‖b‖ to reach. The default is 1e-8, or 1e-4 in single precision.
    pub fn tolerance(self, tolerance: f64) -> Self {
        self.stop_when(Criterion::Relative(tolerance))
    }

    /// Another criterion in place of the tolerance.
    pub fn stop_when(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// The most iterations, whatever the criterion. The default is the criterion's own count or, if
    /// it has none, ten for each unknown, within 10⁴ and 10⁵.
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

    /// Declares the operator singular. A solve then gives the x of least norm, and reports a b that
    /// no x fits as [inconsistent](Status::Inconsistent), with the x that fits best.
    pub fn null_space(self, null_space: &'a NullSpace<S, G>) -> Self {
        Self { null_space: Some(null_space), ..self }
    }

    /// The criterion with the limit, for unknowns on `geometry`.
    pub(super) fn criterion(&self, geometry: &G) -> Result<Criterion> {
        self.criterion.check()?;
        let unknowns = (geometry.global_len() as usize).saturating_mul(S::ELEMENTS);
        let own = Some(self.criterion.limit()).filter(|&limit| limit < usize::MAX);
        let limit = self.max_iterations.or(own);
        let limit = limit.unwrap_or(unknowns.saturating_mul(10).clamp(10_000, 100_000));
        Ok(self.criterion.clone() | Criterion::Iterations(limit))
    }
}

/// The report, or the error that carries it.
pub(super) fn outcome(report: Report) -> Result<Report> {
    if report.status == Status::Converged { Ok(report) } else { Err(Error::NotConverged(report)) }
}

/// The same for several.
pub(super) fn outcomes(reports: Vec<Report>) -> Result<Vec<Report>> {
    let have_converged = reports.iter().all(|report| report.status == Status::Converged);
    if have_converged { Ok(reports) } else { Err(Error::NotAllConverged(reports)) }
}

impl<M: Method, T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>
    Solver<'_, M, S, G>
{
    /// Solves A·x = b on the context of x, starting from x.
    ///
    /// Anything but convergence is [`Error::NotConverged`], and x then holds the best iterate.
    pub fn solve(
        &self,
        a: &impl Operator<S, G>,
        b: &Distributed<S, G>,
        x: &mut Distributed<S, G>,
    ) -> Result<Report> {
        self.solve_monitored(a, b, x, drop)
    }

    /// [`solve`](Self::solve), telling `monitor` of each iteration. If it returns
    /// `ControlFlow::Break` on any rank, the solve is [cancelled](Status::Cancelled) on all. On a
    /// device the calls may come in batches, and a batch is always finished.
    pub fn solve_monitored<V: Verdict>(
        &self,
        a: &impl Operator<S, G>,
        b: &Distributed<S, G>,
        x: &mut Distributed<S, G>,
        monitor: impl FnMut(Progress) -> V,
    ) -> Result<Report> {
        let monitor =
            Monitor { tell: &agreed(monitor, b.communicator()), can_cancel: V::CAN_CANCEL };
        let criterion = self.criterion(x.geometry())?;
        outcome(self.run(a, slice::from_ref(b), slice::from_mut(x), criterion, monitor)?.remove(0))
    }

    /// Solves A·xₖ = bₖ for each k. CG takes up to 12 in step, so that they share each pass over A.
    ///
    /// Unless all converge it fails with [`Error::NotAllConverged`], which has the same reports.
    pub fn solve_many(
        &self,
        a: &impl Operator<S, G>,
        bs: &[Distributed<S, G>],
        xs: &mut [Distributed<S, G>],
    ) -> Result<Vec<Report>> {
        check_counts(bs.len(), xs.len())?;
        let Some(b) = bs.first() else { return Ok(Vec::new()) };
        outcomes(self.run(a, bs, xs, self.criterion(b.geometry())?, Monitor::NONE)?)
    }

    /// Finds the x of least ‖b − Ax‖, for an operator of any shape that has an adjoint.
    ///
    /// The method solves AᴴA·x = Aᴴb, so CG gives the iterates of LSQR, and MINRES those of LSMR. The
    /// preconditioner is for AᴴA. The residual that is reported is ‖Aᴴ(b − Ax)‖ / ‖Aᴴb‖.
    pub fn solve_least_squares(
        &self,
        a: &impl Operator<S, G>,
        b: &Distributed<S, G>,
        x: &mut Distributed<S, G>,
    ) -> Result<Report> {
        self.solve_least_squares_monitored(a, b, x, drop)
    }

    /// The same with a [monitor](Self::solve_monitored).
    pub fn solve_least_squares_monitored<V: Verdict>(
        &self,
        a: &impl Operator<S, G>,
        b: &Distributed<S, G>,
        x: &mut Distributed<S, G>,
        monitor: impl FnMut(Progress) -> V,
    ) -> Result<Report> {
        let monitor =
            Monitor { tell: &agreed(monitor, b.communicator()), can_cancel: V::CAN_CANCEL };
        let (misfit, mut rhs) = (RefCell::new(b.zeros_like()?), x.zeros_like()?);
        a.apply_adjoint(b, &mut rhs)?;
        let norms = [checked_norm(&rhs, x)?];
        drop(rhs);
        // Taking Ax from b first keeps the accuracy that forming AᴴA would lose.
        let residual = |_, x: Option<&_>, r: &mut _| {
            let misfit = &mut *misfit.borrow_mut();
            residual(a, b, x, misfit).and_then(|()| a.apply_adjoint(misfit, r))
        };
        let normal = Normal::new(a.by_ref(), b.geometry(), x.context())?;
        let (criterion, xs) = (self.criterion(x.geometry())?, slice::from_mut(x));
        outcome(self.refine(&normal, &residual, &norms, xs, criterion, monitor)?.remove(0))
    }

    pub(super) fn run(
        &self,
        a: &dyn Operator<S, G>,
        bs: &[Distributed<S, G>],
        xs: &mut [Distributed<S, G>],
        criterion: Criterion,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Report>> {
        xs.iter().try_for_each(|x| x.check_geometry(xs[0].geometry()))?;
        let norms: Vec<_> =
            bs.iter().zip(&*xs).map(|(b, x)| checked_norm(b, x)).collect::<Result<_>>()?;
        self.refine(a, &|k, x, r| residual(a, &bs[k], x, r), &norms, xs, criterion, monitor)
    }

    fn refine(
        &self,
        a: &dyn Operator<S, G>,
        residual: &Residual<'_, S, G>,
        b_norms: &[f64],
        xs: &mut [Distributed<S, G>],
        criterion: Criterion,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Report>> {
        let (preconditioner, null_space) = (self.preconditioner.as_deref(), self.null_space);
        preconditioner.iter().try_for_each(|preconditioner| preconditioner.follow(a))?;
        let projected = preconditioner
            .zip(null_space)
            .map(|(preconditioner, null_space)| Projected { preconditioner, null_space });
        let system = System {
            a,
            preconditioner: match &projected {
                Some(projected) => Some(projected),
                None => preconditioner.map(|preconditioner| preconditioner as _),
            },
        };
        let refinement = Refinement { system, residual, criterion, null_space, monitor };
        let mut reports = Vec::new();
        for (norms, xs) in b_norms.chunks(TOGETHER).zip(xs.chunks_mut(TOGETHER)) {
            reports.extend(refinement.run(&self.method, reports.len(), norms, xs)?);
        }
        Ok(reports)
    }
}

/// What tells `monitor`, and says whether any rank's has cancelled.
fn agreed<V: Verdict>(
    monitor: impl FnMut(Progress) -> V,
    ranks: &Communicator,
) -> impl Fn(Progress) -> bool {
    let monitor = RefCell::new(monitor);
    move |progress| {
        let cancels = u32::from(monitor.borrow_mut()(progress).cancels());
        V::CAN_CANCEL && !matches!(ranks.max(cancels), Ok(0))
    }
}

/// r = b − A·x, where no x is zero.
fn residual<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    a: &dyn Operator<S, G>,
    b: &Distributed<S, G>,
    x: Option<&Distributed<S, G>>,
    r: &mut Distributed<S, G>,
) -> Result<()> {
    let Some(x) = x else { return r.copy_from(b) };
    a.apply(x, r).and_then(|()| r.scale_add(-T::one(), T::one(), b))
}
