//! The incomplete LU preconditioner.

use std::ops::Range;

use crate::{Distribution, Error, Geometry, Operator, Result, Scalar, SparseMatrix, Vector};

/// ILU(0): L·U factors with the pattern of the matrix, of each rank's own block.
///
/// For a Hermitian matrix it equals incomplete Cholesky, so it also serves [`Cg`](crate::Cg). It
/// works on one host thread: vectors on a device are copied there and back.
#[derive(Debug)]
pub struct Ilu<'a, T> {
    distribution: &'a Distribution,
    offsets: &'a [u32],
    indexes: &'a [u32],
    /// L without its diagonal of ones, and U with its diagonal inverted.
    factors: Vec<T>,
    /// The entry on the diagonal of each row.
    pivots: Vec<usize>,
}

impl<'a, T: Scalar> Ilu<'a, T> {
    /// Factorises without pivoting. A pivot that is zero is an error that names its row.
    pub fn new(a: &'a SparseMatrix<T>) -> Result<Self> {
        let (distribution, block) = (a.square_distribution()?, a.local_block());
        let copy = || {
            Ok(Self {
                distribution,
                offsets: block.offsets().as_slice()?,
                indexes: block.indexes().as_slice()?,
                factors: block.values().to_vec()?,
                pivots: Vec::new(),
            })
        };
        let mut ilu = a.communicator().agree(copy())?;
        let failed = (0..distribution.local_len()).find(|&row| ilu.eliminate(row).is_none());
        match a.communicator().min(failed.map_or(u64::MAX, |row| distribution.global_index(row)))? {
            u64::MAX => Ok(ilu),
            row => Err(Error::ZeroDiagonal { row }),
        }
    }

    fn entries(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// Subtracts the rows above from this one, and inverts its pivot if it can.
    fn eliminate(&mut self, row: usize) -> Option<()> {
        let (Range { start, end }, indexes) = (self.entries(row), self.indexes);
        let find = |entries: Range<usize>, column: u32| {
            indexes[entries.clone()].binary_search(&column).ok().map(|at| entries.start + at)
        };
        let pivot = find(start..end, row as u32)?;
        for lower in start..pivot {
            let above = indexes[lower] as usize;
            let factor = self.factors[lower] * self.factors[self.pivots[above]];
            self.factors[lower] = factor;
            // The shorter row leads, so that one dense row does not cost its length each time.
            let (theirs, ours) = (self.pivots[above] + 1..self.entries(above).end, lower + 1..end);
            let subtract = |(from, entry): (usize, usize)| {
                let term = factor * self.factors[entry];
                self.factors[from] -= term;
            };
            if theirs.len() <= ours.len() {
                let pair = |entry: usize| Some((find(ours.clone(), indexes[entry])?, entry));
                theirs.filter_map(pair).for_each(subtract);
            } else {
                let pair = |from: usize| Some((from, find(theirs.clone(), indexes[from])?));
                ours.filter_map(pair).for_each(subtract);
            }
        }
        let inverse = T::narrow(self.factors[pivot].widen().finv());
        self.factors[pivot] = inverse;
        self.pivots.push(pivot);
        (inverse.widen().is_finite() && !inverse.is_zero()).then_some(())
    }

    fn substitute(&self, x: &[T], y: &mut [T]) {
        let rest = |start: T, entries: Range<usize>, y: &[T]| {
            let terms = self.factors[entries.clone()].iter().zip(&self.indexes[entries]);
            terms.fold(start, |rest, (&factor, &column)| rest - factor * y[column as usize])
        };
        for (row, &pivot) in self.pivots.iter().enumerate() {
            y[row] = rest(x[row], self.entries(row).start..pivot, y);
        }
        for (row, &pivot) in self.pivots.iter().enumerate().rev() {
            y[row] = rest(y[row], pivot + 1..self.entries(row).end, y) * self.factors[pivot];
        }
    }
}

impl<T: Scalar> Operator<T, Distribution> for Ilu<'_, T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        x.check_geometry(self.distribution).and(y.check_geometry(self.distribution))?;
        y.write_with(|_, y| {
            self.substitute(x.local()?, y.as_mut_slice()?);
            Ok(())
        })
    }
}
