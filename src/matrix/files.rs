//! Matrices to and from files.

use std::path::Path;

use relama_io::matrix_market;

use super::SparseMatrix;
use super::assembly::{add, blocks};
use crate::{Communicator, Context, Primitive, Result, Scalar};

impl<T: Scalar> SparseMatrix<T> {
    /// Reads a Matrix Market file, into blocks of rows. Each rank keeps only its own.
    pub fn read(
        path: impl AsRef<Path>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        Self::from_matrix_market(
            communicator.agree(matrix_market::Reader::open(path))?,
            communicator,
            context,
        )
    }

    /// Reads the rest of a Matrix Market file, which every rank has opened.
    pub fn from_matrix_market(
        reader: matrix_market::Reader,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let [rows, columns] = blocks::<T>([reader.rows(), reader.columns()], communicator)?;
        let triplets =
            communicator.agree(reader.read_rows(|row| rows.local_index(row).is_some()))?;
        Self::from_own_triplets(&rows, &columns, || triplets.iter().copied(), add, context)
    }

    /// Writes a Matrix Market file, through rank 0. A failure leaves an existing file as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        // Plain words, which every scalar fits exactly.
        let pack = |(row, column, value): (u64, u64, T)| {
            [row, column, value.widen().re.to_bits(), value.widen().im.to_bits()]
        };
        let unpack = |[row, column, re, im]: [u64; 4]| {
            (row, column, T::from_parts(f64::from_bits(re).cast(), f64::from_bits(im).cast()))
        };
        let own = self.communicator().agree(self.triplets())?.map(pack);
        self.communicator().funnel(own, |all| {
            matrix_market::write_matrix(path, self.rows(), self.columns(), all.map(unpack))
        })
    }
}
