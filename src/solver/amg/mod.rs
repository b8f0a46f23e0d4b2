//! Algebraic multigrid by smoothed aggregation (Vaněk, Mandel and Brezina, 1996).

mod coarsening;
mod coarsest;
mod smoother;

use parking_lot::Mutex;

use crate::{Distribution, Jacobi, Operator, Result, Scalar, SparseMatrix, Vector};
use smoother::Smoother;

/// The most rows of a level that is solved directly.
const COARSEST: u64 = 128;

/// One V-cycle of smoothed-aggregation multigrid, for scalar elliptic problems.
///
/// The levels are built on the host, and cycles run on the context of the matrix. For a Hermitian
/// definite matrix the cycle is one too, so it serves [`Cg`](crate::Cg).
pub struct Amg<'a, T: Scalar> {
    finest: &'a SparseMatrix<T>,
    levels: Mutex<Vec<Level<T>>>,
}

/// How a cycle treats one matrix.
enum Level<T: Scalar> {
    /// It is small, and this is its inverse.
    Direct(Box<SparseMatrix<T>>),
    /// It has no coarser level if it could not be coarsened.
    Smoothed(Box<Smoother<T>>, Option<Box<Coarse<T>>>),
}

/// The next level, the maps to and from it, and room for its vectors.
struct Coarse<T: Scalar> {
    a: SparseMatrix<T>,
    restriction: SparseMatrix<T>,
    prolongation: SparseMatrix<T>,
    b: Vector<T>,
    x: Vector<T>,
}

impl<'a, T: Scalar> Amg<'a, T> {
    /// Builds the levels. A zero on the diagonal is an error that names its row.
    pub fn new(finest: &'a SparseMatrix<T>) -> Result<Self> {
        let mut smooth = vec![1.0; finest.square_distribution()?.local_len()];
        Jacobi::new(finest)?;
        let mut levels: Vec<Level<T>> = Vec::new();
        while let Some(a) = levels.last().map_or(Some(finest), Level::coarse_matrix) {
            levels.push(Level::new(a, &mut smooth)?);
        }
        Ok(Self { finest, levels: Mutex::new(levels) })
    }

    /// The rows and the entries of each level, from the finest.
    pub fn sizes(&self) -> Vec<(u64, u64)> {
        let levels = self.levels.lock();
        let coarse = levels.iter().filter_map(Level::coarse_matrix);
        [self.finest].into_iter().chain(coarse).map(|a| (a.rows(), a.entries())).collect()
    }
}

impl<T: Scalar> Level<T> {
    /// `smooth` is the vector that A nearly annuls, and becomes that of the next level.
    fn new(a: &SparseMatrix<T>, smooth: &mut Vec<f64>) -> Result<Self> {
        let context = a.context();
        let place = |mut matrix: SparseMatrix<T>| matrix.move_to(context).map(|()| matrix);
        if a.rows() <= COARSEST {
            return Ok(Self::Direct(Box::new(place(coarsest::inverse(a)?)?)));
        }
        let smoother = Box::new(Smoother::new(a)?);
        let prolongation = coarsening::prolongation(a, &smoother, smooth)?;
        if !(1..a.rows() / 10 * 9).contains(&prolongation.columns()) {
            return Ok(Self::Smoothed(smoother, None));
        }
        let restriction = prolongation.adjoint()?;
        let b = Vector::zeros(prolongation.column_distribution(), context)?;
        let coarse = Coarse {
            a: place(restriction.times(&a.times(&prolongation)?)?)?,
            restriction: place(restriction)?,
            prolongation: place(prolongation)?,
            x: b.zeros_like()?,
            b,
        };
        Ok(Self::Smoothed(smoother, Some(Box::new(coarse))))
    }

    fn coarse_matrix(&self) -> Option<&SparseMatrix<T>> {
        match self {
            Self::Smoothed(_, Some(coarse)) => Some(&coarse.a),
            _ => None,
        }
    }
}

fn cycle<T: Scalar>(
    a: &SparseMatrix<T>,
    levels: &mut [Level<T>],
    b: &Vector<T>,
    x: &mut Vector<T>,
) -> Result<()> {
    match levels {
        [] => unreachable!("the last level has no coarser one"),
        [Level::Direct(inverse), ..] => inverse.apply(b, x),
        [Level::Smoothed(smoother, coarse), coarser @ ..] => {
            smoother.start(a, b, x)?;
            if let Some(coarse) = coarse {
                coarse.restriction.apply(smoother.residual(a, b, x)?, &mut coarse.b)?;
                cycle(&coarse.a, coarser, &coarse.b, &mut coarse.x)?;
                coarse.prolongation.multiply_add(T::one(), &coarse.x, T::one(), x)?;
            }
            smoother.improve(a, b, x)
        }
    }
}

impl<T: Scalar> Operator<T, Distribution> for Amg<'_, T> {
    fn apply(&self, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        cycle(self.finest, &mut self.levels.lock(), b, x)
    }
}
