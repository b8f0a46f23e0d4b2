//! Matrices to and from files.

use std::path::Path;

use relama_io::matrix::write_matrix;

use super::SparseMatrix;
use super::assembly::{add, blocks};
use crate::files::{in_file, open_for};
use crate::groups::Listing;
use crate::{Communicator, Context, Distribution, Format, Geometry, MatrixReader, Result, Scalar};

impl<T: Scalar> SparseMatrix<T> {
    /// Reads a file of any [format](Format), which its content tells, into blocks of rows.
    pub fn read(
        path: impl AsRef<Path>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        Self::from_reader(open_for::<T>(path.as_ref(), communicator)?, communicator, context)
    }

    /// Reads the rest of a file that every rank has opened.
    pub fn from_reader(
        reader: MatrixReader,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let [rows, columns] = blocks::<T>(reader.shape(), communicator)
            .map_err(|error| in_file(reader.path(), error))?;
        let own = reader.read_entries(communicator)?;
        let entries = |listed| own.part(listed);
        let listing = Listing { items: own.listed(), size: own.listed(), entries };
        Self::from_own_triplets(&rows, &columns, listing, &add, context)
    }

    /// Writes the format that the name's extension [asks for](Format::of_name), or else Matrix
    /// Market. A failure leaves an existing file as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_as(&path, Format::of_name(&path).unwrap_or(Format::MatrixMarket))
    }

    /// The same in this format, whatever the name.
    pub fn write_as(&self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        let (path, ranks, rows) = (path.as_ref(), self.communicator(), self.row_distribution());
        if !rows.is_in_blocks() {
            let blocks = Distribution::block(self.rows(), ranks)?;
            return self.redistributed(&blocks, self.column_distribution())?.write_as(path, format);
        }
        // The entries are on the host from here on, so no later call fails.
        ranks.agree(self.triplets().map(drop))?;
        let entries = || self.triplets().expect("the host has the entries");
        let (shape, first) = ([self.rows(), self.columns()], rows.global_index(0));
        write_matrix(path, format, shape, first..first + rows.local_len() as u64, entries, ranks)
    }
}
