//! The solve that most programs want, with every speed-up that is safe.

use std::any::Any;

use super::wilson::{Dirac, Squared};
use super::{LinkStorage, Schur, Spinor, Spinors, Wilson, WilsonOptions, links};
use crate::method::{Correction, Method, System, Watch};
use crate::{
    Distributed, Error, Field, GaugeField, Geometry, Lattice, MixedCg, Parity, Progress, Report,
    Result, Scalar, SiteVector, Solver, Status, Tensor,
};

/// The right-hand sides of one pass. A GPU thread has the registers for four in `f32`.
const SIDES: usize = 4;

type Fermion<const N: usize> = Field<Spinor<f64, N>, 4>;

/// Solves M·x = b for a [`Wilson`] operator, to a true residual in `f64`.
///
/// It runs [`MixedCg`] on SS†, where S is the [`Schur`] complement, or M itself if there is none.
/// On a device the inner operator works in 16 bits, if the links are in SU(3) and the options name no storage.
pub struct WilsonSolver<const N: usize> {
    operator: Wilson<f64, N>,
    inner: Inner<N>,
    /// Whether every rank has a device.
    on_devices: bool,
    tolerance: f64,
    max_iterations: usize,
}

enum Inner<const N: usize> {
    EvenOdd(Box<(Schur<f64, N>, Schur<f32, N>)>),
    Whole(Box<Wilson<f32, N>>),
}

impl<const N: usize> WilsonSolver<N> {
    /// The solver for these links, on their context. A storage in the options that loses digits
    /// applies to the inner operator alone.
    pub fn new(gauge: &GaugeField<f64, N>, options: &WilsonOptions) -> Result<Self> {
        let (single, mut low, mut high) = (gauge.with::<f32>()?, *options, *options);
        let on_devices = gauge.is_on_devices()?;
        if options.storage == LinkStorage::SixteenBit {
            high.storage = LinkStorage::Automatic;
        } else if options.storage == LinkStorage::Automatic
            && on_devices
            && links::choose(&single, options.storage)? == LinkStorage::TwoRows
        {
            low.storage = LinkStorage::SixteenBit;
        }
        let operator = Wilson::new(gauge, &high)?;
        let even_odd = || {
            gauge.lattice().sublattice(Parity::Even)?;
            let high = Schur::with_term(gauge, &high, operator.term())?;
            high.single(&single, &low).map(|low| (high, low))
        };
        let inner = match even_odd() {
            Ok(both) => Inner::EvenOdd(Box::new(both)),
            // An odd extent or a singular term, which all ranks find alike.
            Err(Error::InvalidArgument(_)) => Inner::Whole(Box::new(Wilson::new(&single, &low)?)),
            Err(error) => return Err(error),
        };
        Ok(Self { operator, inner, on_devices, tolerance: 1e-8, max_iterations: 100_000 })
    }

    /// The true ‖b − Mx‖ / ‖b‖ to reach. The default is 1e-8.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most iterations of one solve. The default is 10⁵.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// M.
    pub fn operator(&self) -> &Wilson<f64, N> {
        &self.operator
    }

    /// Whether it solves on the even sites.
    pub fn is_even_odd(&self) -> bool {
        matches!(self.inner, Inner::EvenOdd(_))
    }

    /// How the operator in `f32` keeps its links.
    pub fn inner_storage(&self) -> LinkStorage {
        match &self.inner {
            Inner::EvenOdd(both) => both.1.storage(),
            Inner::Whole(low) => low.storage(),
        }
    }

    /// Solves M·x = b as [`Solver::solve`] does, starting from x.
    pub fn solve(&self, b: &Fermion<N>, x: &mut Fermion<N>) -> Result<Report> {
        self.solver::<false>().solve(&self.operator, b, x)
    }

    /// The same as [`Solver::solve_many`] does. On devices, four right-hand sides share each pass over
    /// the links; on the host that gains nothing.
    pub fn solve_many(&self, bs: &[Fermion<N>], xs: &mut [Fermion<N>]) -> Result<Vec<Report>> {
        match self.on_devices {
            true => self.solver::<true>().solve_many(&self.operator, bs, xs),
            false => self.solver::<false>().solve_many(&self.operator, bs, xs),
        }
    }

    fn solver<const STACKS: bool>(
        &self,
    ) -> Solver<'_, OnSquare<'_, N, STACKS>, Spinor<f64, N>, Lattice<4>> {
        Solver::with_method(OnSquare(self))
            .tolerance(self.tolerance)
            .max_iterations(self.max_iterations)
    }

    /// Finds an e with ‖r − M·e‖ < 1. Each watch is told of that residual, times its own goal.
    fn correct<S>(
        &self,
        r: &Field<S, 4>,
        e: &mut Field<S, 4>,
        watches: &mut [Watch<'_>],
    ) -> Result<Status>
    where
        S: Spinors<f64, N, With<f32>: Spinors<f32, N>>,
    {
        match &self.inner {
            Inner::Whole(low) => solve_squared(&self.operator, &**low, r, e, watches),
            Inner::EvenOdd(both) => {
                let (high, low) = &**both;
                let source = high.source(r)?;
                let mut even = source.zeros_like()?;
                let ending = solve_squared(high, low, &source, &mut even, watches)?;
                high.solution(r, &even, e).map(|()| ending)
            }
        }
    }
}

/// A [`WilsonSolver`] as the method that a [`Solver`] holds to the residual of M. A program that
/// never `STACKS` sides does not compile their kernels.
struct OnSquare<'a, const N: usize, const STACKS: bool>(&'a WilsonSolver<N>);

/// A method is generic over the field, but this one is only ever given its own.
fn own<const N: usize>(field: &mut dyn Any) -> &mut Fermion<N> {
    field.downcast_mut().expect("the solver is one for these fields")
}

impl<const N: usize, const STACKS: bool> Method for OnSquare<'_, N, STACKS> {
    const LOWERS_ERROR: bool = true;

    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        _: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let goal = watch.goal();
        r.scal(T::from_f64(goal.recip()))?;
        let ending = self.0.correct(own::<N>(r), own(e), &mut [watch.reborrow()])?;
        e.scal(T::from_f64(goal)).map(|()| ending)
    }

    fn correct_many<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        mut corrections: &mut [Correction<'_, S, G>],
    ) -> Result<Vec<Status>> {
        let mut endings = Vec::new();
        if const { STACKS } {
            let (stacks, rest) = corrections.as_chunks_mut::<SIDES>();
            corrections = rest;
            // One system of four blocks has the spectrum of each, and converges as fast.
            for sides in stacks {
                let (goals, first) =
                    (sides.each_ref().map(|side| side.watch.goal()), own::<N>(sides[0].e));
                let mut r =
                    Field::<SiteVector<_, SIDES>, 4>::zeros(first.lattice(), first.context())?;
                let (mut e, mut scaled) = (r.zeros_like()?, sides.iter_mut().zip(goals));
                scaled.try_for_each(|(side, goal)| side.r.scal(T::from_f64(goal.recip())))?;
                r.stack(sides.each_mut().map(|side| &*own::<N>(side.r)))?;
                let ending = self.0.correct(
                    &r,
                    &mut e,
                    &mut sides.each_mut().map(|side| side.watch.reborrow()),
                )?;
                e.unstack(sides.each_mut().map(|side| own(side.e)))?;
                sides
                    .iter_mut()
                    .zip(goals)
                    .try_for_each(|(side, goal)| side.e.scal(T::from_f64(goal)))?;
                endings.extend([ending; SIDES]);
            }
        }
        for Correction { r, e, watch } in corrections {
            endings.push(self.correct(system, r, e, watch)?);
        }
        Ok(endings)
    }
}

/// x = A†y, where AA†y = b. That system has the residual of A·x = b, unlike A†A·x = A†b.
fn solve_squared<S: Spinors<f64, N>, G: Geometry, const N: usize>(
    high: &impl Dirac<S, G>,
    low: &impl Dirac<S::With<f32>, G>,
    b: &Distributed<S, G>,
    x: &mut Distributed<S, G>,
    watches: &mut [Watch<'_>],
) -> Result<Status> {
    let (low, mut y, norm) = (Squared::new(low, true), b.zeros_like()?, b.norm()?);
    let limit = watches.iter().map(Watch::remaining).min().unwrap_or_default();
    let solver = MixedCg::with_single(&low).tolerance(0.95 / norm).max_iterations(limit);
    let tell = |progress: Progress| {
        for watch in &mut *watches {
            watch.step(progress.residual * norm * watch.goal());
        }
    };
    let ending = match solver.solve_monitored(&Squared::new(high, true), b, &mut y, tell) {
        // AA† stagnates long before A does, so that alone ends nothing.
        Ok(_) | Err(Error::NotConverged(Report { status: Status::Stagnated, .. })) => {
            Status::Converged
        }
        Err(Error::NotConverged(report)) => report.status,
        Err(error) => return Err(error),
    };
    high.multiply(true, &y, x, None).map(|()| ending)
}
