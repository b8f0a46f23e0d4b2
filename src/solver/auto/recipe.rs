//! A method and a preconditioner by their names, set up and run.

use std::ops::ControlFlow;

use super::{MethodName as M, PreconditionerName as P};
use crate::method::{self, Method};
use crate::operator::Lowered;
use crate::preconditioner::DirectKind;
use crate::{
    Amg, BlockJacobi, Cg, ChebyshevPolynomial, Criterion, Direct, Distribution, Error, Gmres, Ilu,
    Jacobi, Kaczmarz, Operator, Primitive, Progress, Report, Result, Scalar, Solver, SparseMatrix,
    Vector,
};

pub(super) type Built<T> = Option<Box<dyn Operator<T, Distribution>>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Recipe {
    pub method: M,
    pub preconditioner: P,
    /// Of a direct method's factors.
    pub most_values: usize,
}

/// A system, and how to watch its solve.
pub(super) struct Job<'a, T: Scalar> {
    pub a: &'a SparseMatrix<T>,
    pub b: &'a Vector<T>,
    pub x: &'a mut Vector<T>,
    pub criterion: Criterion,
    pub monitor: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
    pub can_cancel: bool,
}

fn boxed<T: Scalar>(
    operator: Result<impl Operator<T, Distribution> + 'static>,
) -> Result<Built<T>> {
    Ok(Some(Box::new(operator?)))
}

impl Recipe {
    pub fn set_up<T: Scalar>(self, a: &SparseMatrix<T>) -> Result<Built<T>> {
        let Self { method, preconditioner, most_values } = self;
        match (method, preconditioner) {
            (M::Lu, P::None) => boxed(Direct::new(a, DirectKind::Lu, most_values)),
            (M::Cholesky, P::None) => boxed(Direct::new(a, DirectKind::Cholesky, most_values)),
            (M::Kaczmarz, P::None) => boxed(Kaczmarz::new(a)),
            (M::Jacobi, P::None | P::Jacobi) => boxed(Jacobi::new(a)),
            (M::LeastSquares, P::None) => Ok(None),
            (M::Mixed, P::None | P::Jacobi) => inner_solve(a, preconditioner == P::Jacobi),
            _ if method == M::Mixed || !method.is_preconditioned() => {
                Err(Error::invalid(format_args!(
                    "the method {method} does not take the preconditioner {preconditioner}"
                )))
            }
            (_, P::None) => Ok(None),
            (_, P::Jacobi) => boxed(Jacobi::new(a)),
            (_, P::BlockJacobi) => boxed(BlockJacobi::new(a, 8)),
            (_, P::Chebyshev) => boxed(ChebyshevPolynomial::new(a, 4)),
            (_, P::Ilu) => boxed(Ilu::new(a)),
            (_, P::Ic) => boxed(Ilu::cholesky(a)),
            (_, P::Ilut) => boxed(Ilu::threshold(a, 1e-4, 20)),
            (_, P::Amg) => boxed(Amg::new(a)),
        }
    }

    pub fn run<T: Scalar>(self, built: Built<T>, job: Job<'_, T>) -> Result<Report> {
        match self.method {
            M::Cg => job.run(method::Cg, built),
            M::PipelinedCg => job.run(method::PipelinedCg, built),
            M::Minres => job.run(method::Minres, built),
            M::BiCgStab => job.run(method::BiCgStab, built),
            M::Cgs => job.run(method::Cgs, built),
            M::Qmr => job.run(method::Qmr, built),
            M::Tfqmr => job.run(method::Tfqmr, built),
            M::Gmres | M::Lu | M::Cholesky => job.run(method::Gmres::default(), built),
            M::FlexibleGmres | M::Mixed => job.run(method::Gmres::flexible(), built),
            M::Jacobi | M::Richardson | M::Kaczmarz => {
                job.run(method::Richardson::default(), built)
            }
            M::Chebyshev => job.run(method::Chebyshev::default(), built),
            M::LeastSquares => Cg::new().stop_when(job.criterion).solve_least_squares_monitored(
                job.a,
                job.b,
                job.x,
                job.monitor,
            ),
        }
    }
}

/// A rough solve in single precision, as a preconditioner.
fn inner_solve<T: Scalar>(a: &SparseMatrix<T>, has_jacobi: bool) -> Result<Built<T>> {
    fn wrap<T: Scalar>(
        solver: Solver<'static, impl Method + 'static, T::Single, Distribution>,
        low: SparseMatrix<T::Single>,
        has_jacobi: bool,
    ) -> Result<Built<T>> {
        let solver = if has_jacobi { solver.preconditioner(Jacobi::new(&low)?) } else { solver };
        let (rows, context) = (low.row_distribution().clone(), low.context().clone());
        boxed(Lowered::new(
            solver.tolerance(1e-4).max_iterations(1000).inverse(low),
            &rows,
            &context,
        ))
    }
    if !(1e-30..1e30).contains(&a.norm_max()?.cast::<f64>()) {
        return Err(Error::invalid(
            "the entries are outside the range of single precision; scale the matrix",
        ));
    }
    match a.is_nearly_hermitian()? {
        true => wrap::<T>(Cg::new(), a.converted()?, has_jacobi),
        false => wrap::<T>(Gmres::new(), a.converted()?, has_jacobi),
    }
}

impl<T: Scalar> Job<'_, T> {
    fn run(self, method: impl Method, preconditioner: Built<T>) -> Result<Report> {
        let Self { a, b, x, criterion, monitor, can_cancel } = self;
        let mut solver = Solver::with_method(method).stop_when(criterion);
        solver.preconditioner = preconditioner;
        match can_cancel {
            true => solver.solve_monitored(a, b, x, monitor),
            false => solver.solve_monitored(a, b, x, |progress| _ = monitor(progress)),
        }
    }
}
