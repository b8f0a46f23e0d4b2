//! Algebraic multigrid by smoothed aggregation (Vaněk, Mandel and Brezina, 1996).

mod aggregation;
mod coarsest;
mod cycle;
mod hierarchy;
mod prolongation;
mod tentative;

use super::polynomial::check_degree;
use crate::matrix::Following;
use crate::operator::Lowered;
use crate::{Distribution, Error, Operator, Result, Scalar, SparseMatrix, Vector};
use cycle::Cycle;
use hierarchy::Hierarchy;
use tentative::Modes;

/// The settings of [`Amg`].
#[derive(Clone, Copy, Debug)]
pub struct AmgOptions {
    /// The consecutive unknowns that belong to one node, such as 3 in elasticity. The default is 1.
    pub block_size: usize,
    /// A coupling is strong if it is at least this share of the greatest in its row, after scaling by
    /// the diagonal. The default is 0.1.
    pub strength: f64,
    /// The Jacobi sweeps before and after each coarse correction. The default is 2.
    pub degree: usize,
    /// Whether a cycle may run in `f32` under an `f64` solve. It does so by default, unless the
    /// diagonal is beyond 10^±20 or the coarsest level is badly conditioned.
    pub allows_single: bool,
}

impl Default for AmgOptions {
    fn default() -> Self {
        Self { block_size: 1, strength: 0.1, degree: 2, allows_single: true }
    }
}

/// One V-cycle of smoothed-aggregation multigrid, for elliptic problems.
///
/// The levels are built on the host's threads, and cycles run on the context of the matrix. For a
/// Hermitian definite matrix the cycle is one too, so it serves [`Cg`](crate::Cg).
///
/// When the values of the matrix change, the next solve [refreshes](Self::refresh) it.
pub struct Amg<T: Scalar> {
    state: Following<State<T>>,
}

struct State<T: Scalar> {
    options: AmgOptions,
    /// The vectors that the user gave, for when the places of the matrix change.
    given: Vec<Vector<T>>,
    hierarchy: Hierarchy<T>,
    cycle: Precision<T>,
}

enum Precision<T: Scalar> {
    Full(Box<Cycle<T>>),
    Single(Box<LoweredCycle<T, T::Single>>),
}

type LoweredCycle<T, S> = Lowered<Cycle<S>, T, S, Distribution>;

impl<T: Scalar> Amg<T> {
    /// The levels for a scalar problem. A zero on the diagonal is an error that names its row.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self> {
        Self::with_options(a, AmgOptions::default(), &[])
    }

    /// The same with other settings, and with the vectors that A nearly annuls, such as the rigid
    /// motions in elasticity. With none, they are a constant for each unknown of a node.
    pub fn with_options(
        a: &SparseMatrix<T>,
        options: AmgOptions,
        near_null_space: &[Vector<T>],
    ) -> Result<Self> {
        check_degree(options.degree)?;
        if !(0.0..=1.0).contains(&options.strength) {
            return Err(Error::invalid(format_args!(
                "the strength must be from 0 to 1, not {}",
                options.strength
            )));
        }
        let given = near_null_space.iter().map(Vector::try_clone).collect::<Result<_>>()?;
        Ok(Self { state: Following::new(Some(a), State::new(a, options, given)?) })
    }

    /// Takes new values from the matrix that it was made from, if they have changed.
    ///
    /// The aggregates and the maps between levels stay, and the coarse matrices and the smoothers are
    /// computed again on the context. The first call plans that on the host. If the values have changed
    /// in kind, as when a jump moves, a new `Amg` takes fewer iterations.
    pub fn refresh(&self, a: &SparseMatrix<T>) -> Result<()> {
        match self.state.is_from(a) {
            true => self.follow(a),
            false => Err(Error::invalid("this multigrid was made from another matrix")),
        }
    }

    /// The rows and the entries of each level, from the finest.
    pub fn sizes(&self) -> Vec<(u64, u64)> {
        self.state.get().hierarchy.sizes.clone()
    }

    /// Whether its cycles run in a lower precision than that of the matrix.
    pub fn is_lowered(&self) -> bool {
        matches!(self.state.get().cycle, Precision::Single(_))
    }
}

impl<T: Scalar> State<T> {
    fn new(a: &SparseMatrix<T>, options: AmgOptions, given: Vec<Vector<T>>) -> Result<Self> {
        let modes = Modes::new(a.square_distribution()?, options.block_size, &given, a.context())?;
        let mut hierarchy = Hierarchy::new(a, modes, options.strength)?;
        let cycle = Precision::new(a, &mut hierarchy, options, None)?;
        Ok(Self { options, given, hierarchy, cycle })
    }
}

impl<T: Scalar> Precision<T> {
    /// An `earlier` cycle has the storage of each level.
    fn new(
        a: &SparseMatrix<T>,
        hierarchy: &mut Hierarchy<T>,
        AmgOptions { degree, allows_single, .. }: AmgOptions,
        earlier: Option<&mut Self>,
    ) -> Result<Self> {
        if size_of::<T::Real>() == 4 || !allows_single || !hierarchy.suits_single {
            let earlier = if let Some(Self::Full(cycle)) = earlier { Some(&**cycle) } else { None };
            return Cycle::new(a, hierarchy, degree, earlier)
                .map(|cycle| Self::Full(Box::new(cycle)));
        }
        let earlier = if let Some(Self::Single(lowered)) = earlier {
            Some(&*lowered.inner_mut())
        } else {
            None
        };
        let cycle = Cycle::new(a, hierarchy, degree, earlier)?;
        Ok(Self::Single(Box::new(Lowered::new(cycle, a.row_distribution(), a.context())?)))
    }
}

impl<T: Scalar> Operator<T, Distribution> for Amg<T> {
    fn apply(&self, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        match &self.state.get().cycle {
            Precision::Full(cycle) => cycle.apply(b, x),
            Precision::Single(lowered) => lowered.apply(b, x),
        }
    }

    fn follow(&self, a: &dyn Operator<T, Distribution>) -> Result<()> {
        self.state.follow(a.as_source(), |state, a, has_same_places| {
            let State { options, given, hierarchy, cycle } = state;
            if has_same_places {
                hierarchy.refresh(a)?;
                *cycle = Precision::new(a, hierarchy, *options, Some(cycle))?;
            } else {
                *state = State::new(
                    a,
                    *options,
                    given.iter().map(Vector::try_clone).collect::<Result<_>>()?,
                )?;
            }
            Ok(())
        })
    }
}
