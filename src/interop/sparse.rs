//! Sparse matrices to and from `faer` and `sprs`. These copy, since the layouts differ.

use crate::{Communicator, Context, Result, Scalar, SparseMatrix};

impl<T: Scalar> SparseMatrix<T> {
    /// The offsets, the global columns and the values of this rank's rows.
    fn own_arrays(&self) -> Result<(Vec<usize>, Vec<usize>, Vec<T>)> {
        let (rows, mut arrays) = (self.row_distribution(), (vec![0], Vec::new(), Vec::new()));
        let mut triplets = self.triplets()?.peekable();
        for row in rows.local_indexes() {
            while let Some((_, column, value)) = triplets.next_if(|entry| entry.0 == row) {
                arrays.1.push(column as usize);
                arrays.2.push(value);
            }
            arrays.0.push(arrays.1.len());
        }
        Ok(arrays)
    }

    /// A copy of a `faer` matrix, which every rank passes whole. For one that is stored by rows,
    /// pass its `transpose()`, and take the transpose of the result.
    #[cfg(feature = "faer")]
    pub fn from_faer<I: faer::Index>(
        matrix: faer::sparse::SparseColMatRef<'_, I, T>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let entries =
            matrix.triplet_iter().map(|entry| (entry.row as u64, entry.col as u64, *entry.val));
        let shape = [matrix.nrows() as u64, matrix.ncols() as u64];
        Self::from_triplets(shape, &Vec::from_iter(entries), communicator, context)
    }

    /// This rank's rows, with all columns. It is not collective.
    #[cfg(feature = "faer")]
    pub fn to_faer(&self) -> Result<faer::sparse::SparseRowMat<usize, T>> {
        use faer::sparse::{SparseRowMat, SymbolicSparseRowMat};
        let (offsets, indexes, values) = self.own_arrays()?;
        let (rows, columns) = (offsets.len() - 1, self.columns() as usize);
        Ok(SparseRowMat::new(
            SymbolicSparseRowMat::new_checked(rows, columns, offsets, None, indexes),
            values,
        ))
    }

    /// A copy of an `sprs` matrix, by rows or by columns, which every rank passes whole.
    #[cfg(feature = "sprs")]
    pub fn from_sprs<I: sprs::SpIndex, P: sprs::SpIndex>(
        matrix: sprs::CsMatViewI<'_, T, I, P>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let entries = matrix
            .iter()
            .map(|(&value, (row, column))| (row.index() as u64, column.index() as u64, value));
        let shape = [matrix.rows() as u64, matrix.cols() as u64];
        Self::from_triplets(shape, &Vec::from_iter(entries), communicator, context)
    }

    /// This rank's rows, with all columns. It is not collective.
    #[cfg(feature = "sprs")]
    pub fn to_sprs(&self) -> Result<sprs::CsMat<T>> {
        let (offsets, indexes, values) = self.own_arrays()?;
        Ok(sprs::CsMat::new((offsets.len() - 1, self.columns() as usize), offsets, indexes, values))
    }
}
