//! The loop around an iterative method, which holds it to the true residual.
//!
//! A method's recurrence drifts away from b − Ax. So the method only ever solves A·e = r for a
//! correction, from a fresh residual that is scaled to length 1, and is run again if x + e falls
//! short. The scaling also keeps its inner products in range, whatever the size of b.

use num_traits::Float;

use super::NullSpace;
use super::criterion::{Course, Criterion};
use super::method::{Correction, Method, System};
use super::watch::{Monitor, Watch};
use crate::{Distributed, Error, Geometry, Primitive, Report, Result, Scalar, Status, Tensor};

/// Sets its last argument to the residual of system number k for an x, or for zero.
pub(super) type Residual<'a, S, G> =
    dyn Fn(usize, Option<&Distributed<S, G>>, &mut Distributed<S, G>) -> Result<()> + 'a;

/// What the systems of one call have in common.
pub(super) struct Refinement<'a, S: Tensor, G> {
    pub system: System<'a, S, G>,
    pub residual: &'a Residual<'a, S, G>,
    pub criterion: Criterion,
    pub null_space: Option<&'a NullSpace<S, G>>,
    pub monitor: Monitor<'a>,
}

/// One system on its way.
struct Column<'a, S: Tensor, G> {
    number: usize,
    x: &'a mut Distributed<S, G>,
    r: Distributed<S, G>,
    e: Distributed<S, G>,
    course: Course,
    sizes: Sizes,
    /// What r was divided by for the running round, and the iterations before it.
    round: (f64, usize),
    failure: Option<Status>,
    /// Whether a round has ended in a breakdown, which then explains a lack of progress.
    has_broken_down: bool,
}

/// The norms of the two parts of a true residual, over ‖b‖.
#[derive(Clone, Copy)]
struct Sizes {
    /// What a better x would remove.
    reducible: f64,
    /// What lies in the null space of the adjoint.
    fixed: f64,
}

impl Sizes {
    fn whole(self) -> f64 {
        self.reducible.hypot(self.fixed)
    }
}

/// A power of two near a norm, so that scaling by it rounds nothing.
pub(super) fn scale_of<T: Scalar>(norm: f64) -> f64 {
    norm.max(T::Real::min_positive_value().cast()).log2().floor().min(1022.0).exp2()
}

/// ‖b‖, if b and x make a system.
pub(super) fn checked_norm<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    b: &Distributed<S, G>,
    x: &Distributed<S, G>,
) -> Result<f64> {
    if b.geometry() != x.geometry() {
        let expected = format!("x like b, {}, and a square operator", b.geometry());
        return Err(Error::shape(expected, x.geometry()));
    }
    let norm: f64 = b.norm()?.cast();
    let refusal = "the right-hand side has an infinity or a NaN, or its norm overflows";
    if norm.is_finite() { Ok(norm) } else { Err(Error::invalid(refusal)) }
}

impl<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry> Refinement<'_, S, G> {
    /// Solves the systems from number `first` on, given the norm of each one's b.
    pub fn run<M: Method>(
        &self,
        method: &M,
        first: usize,
        b_norms: &[f64],
        xs: &mut [Distributed<S, G>],
    ) -> Result<Vec<Report>> {
        let start = |((number, x), &b_norm)| self.start(number, b_norm, x);
        let mut columns: Vec<_> =
            (first..).zip(xs).zip(b_norms).map(start).collect::<Result<_>>()?;
        loop {
            let mut open: Vec<_> =
                columns.iter_mut().filter(|column| self.ending(column).is_none()).collect();
            if open.is_empty() {
                break;
            }
            let begin = open.iter_mut().map(|column| self.begin_round(column));
            let mut corrections = begin.collect::<Result<Vec<_>>>()?;
            let (context, ranks) =
                (corrections[0].r.context().clone(), corrections[0].r.communicator().size());
            let mut correct = || method.correct_many(&self.system, &mut corrections);
            // Kernels that were held back would not overlap the messages between ranks.
            let endings = if ranks == 1 { context.batch(correct) } else { correct() }?;
            drop(corrections);
            for (column, ending) in open.into_iter().zip(endings) {
                self.end_round(column, ending, M::LOWERS_ERROR)?;
            }
        }
        let report = |column: Column<'_, S, G>| Report {
            status: self.ending(&column).unwrap_or(Status::Stagnated),
            iterations: column.course.iterations(),
            residual: column.sizes.whole(),
            history: column.course.history,
            chosen: None,
        };
        Ok(columns.into_iter().map(report).collect())
    }

    fn start<'x>(
        &self,
        number: usize,
        b_norm: f64,
        x: &'x mut Distributed<S, G>,
    ) -> Result<Column<'x, S, G>> {
        let (mut r, e) = (x.zeros_like()?, x.zeros_like()?);
        // The operator checks the shapes before x changes: here, or else in the first iteration.
        let goal = self.criterion.goal(&Course::new(b_norm, 1.0));
        let iterates =
            b_norm > 0.0 && self.criterion.limit() > 0 && goal.is_none_or(|goal| goal < 0.5);
        let is_zero = iterates && x.norm_max()?.cast::<f64>() == 0.0;
        let mut sizes = self.measure(number, b_norm, (!is_zero).then_some(&*x), &mut r)?;
        if let Some(null_space) = self.null_space.filter(|_| sizes.whole().is_finite()) {
            null_space.remove_from_solution(x)?;
            sizes = self.measure(number, b_norm, Some(x), &mut r)?;
        }
        if b_norm == 0.0 {
            x.fill(T::zero())?;
            sizes = Sizes { reducible: 0.0, fixed: 0.0 };
        }
        let failure = (!sizes.whole().is_finite()).then_some(Status::NotFinite);
        let course = Course::new(b_norm, sizes.whole());
        Ok(Column {
            number,
            x,
            r,
            e,
            course,
            sizes,
            round: (1.0, 0),
            failure,
            has_broken_down: false,
        })
    }

    fn measure(
        &self,
        number: usize,
        b_norm: f64,
        x: Option<&Distributed<S, G>>,
        r: &mut Distributed<S, G>,
    ) -> Result<Sizes> {
        (self.residual)(number, x, r)?;
        let fixed = self.null_space.map_or(Ok(0.0), |null_space| null_space.remove_from_rhs(r))?;
        Ok(Sizes { reducible: r.norm()?.cast::<f64>() / b_norm, fixed: fixed / b_norm })
    }

    fn ending(&self, Column { course, sizes, failure, .. }: &Column<'_, S, G>) -> Option<Status> {
        let goal = self.criterion.goal(course).unwrap_or(0.0);
        match failure.or_else(|| self.criterion.failure(course)) {
            _ if sizes.whole() <= goal => Some(Status::Converged),
            _ if sizes.fixed > goal && sizes.reducible <= goal => Some(Status::Inconsistent),
            ending => ending,
        }
    }

    fn begin_round<'c>(&'c self, column: &'c mut Column<'_, S, G>) -> Result<Correction<'c, S, G>> {
        let Column { r, e, course, sizes, round, .. } = column;
        *round = (scale_of::<T>(sizes.reducible * course.b_norm), course.iterations());
        r.scal(T::from_f64(round.0.recip()))?;
        e.fill(T::zero())?;
        let watch = Watch {
            criterion: &self.criterion,
            monitor: self.monitor,
            unit: round.0 / course.b_norm,
            // After a miss, aim lower.
            aim: if round.1 == 0 { 1.0 } else { 0.25 },
            floor: T::Real::epsilon().cast(),
            course,
        };
        Ok(Correction { r, e, watch })
    }

    fn end_round(
        &self,
        column: &mut Column<'_, S, G>,
        ending: Status,
        lowers_error: bool,
    ) -> Result<()> {
        let Column {
            number,
            x,
            r,
            e,
            course,
            sizes,
            round: (scale, before),
            failure,
            has_broken_down,
        } = column;
        *has_broken_down |= ending == Status::Breakdown;
        e.scale_add(T::from_f64(*scale), T::one(), x)?;
        if let Some(null_space) = self.null_space {
            null_space.remove_from_solution(e)?;
        }
        let new = self.measure(*number, course.b_norm, Some(e), r)?;
        let (is_finite, has_gained) =
            (new.whole().is_finite(), new.reducible < 0.9 * sizes.reducible);
        // A criterion may ask for more iterations, however small the residual is.
        let must_go_on = self.criterion.goal(course).is_none() && course.iterations() > *before;
        *failure = match ending {
            Status::Converged | Status::LimitReached if !is_finite => Some(Status::NotFinite),
            Status::Converged | Status::Breakdown if has_gained => None,
            Status::Converged if must_go_on => None,
            Status::Converged | Status::Stagnated | Status::NotFinite if *has_broken_down => {
                Some(Status::Breakdown)
            }
            Status::Converged => Some(Status::Stagnated),
            other => Some(other),
        };
        let is_cut_short = matches!(ending, Status::LimitReached | Status::Cancelled);
        if new.reducible < sizes.reducible
            || failure.is_none()
            || is_cut_short && lowers_error && is_finite
        {
            x.copy_from(e)?;
            *sizes = new;
        }
        Ok(())
    }
}
