//! Vectors to and from files.

use std::path::Path;

use relama_io::matrix::write_vector;

use super::{in_file, open_for};
use crate::{
    Communicator, Context, Distribution, Format, LatticeArray, MatrixReader, Result, Scalar, Vector,
};

impl<T: Scalar> Vector<T> {
    /// Reads a file of any [format](Format), which its content tells, into blocks. It has a vector,
    /// or a matrix of one column or one row; of a PETSc file, the first `Vec` is read.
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
        let reader = reader.to_vector();
        let blocks = reader.vector_len().and_then(|len| Distribution::block(len, communicator));
        let blocks = blocks.map_err(|error| in_file(reader.path(), error));
        // A file of a few bytes can stand for a vector of any length.
        let blocks = communicator.agree(blocks.and_then(|blocks| {
            crate::backend::check_available(blocks.local_len() as u128 * size_of::<T>() as u128)?;
            Ok(blocks)
        }))?;
        let array = LatticeArray::from_vec(reader.read_vector(communicator)?, context);
        Self::from_array(&blocks, communicator.agree(array)?, context)
    }

    /// Writes the format that the name's extension [asks for](Format::of_name), or else Matrix
    /// Market. A failure leaves an existing file as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_as(&path, Format::of_name(&path).unwrap_or(Format::MatrixMarket))
    }

    /// The same in this format, whatever the name.
    pub fn write_as(&self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        let (path, ranks) = (path.as_ref(), self.communicator());
        if !self.geometry().is_in_blocks() {
            return self
                .redistributed(&Distribution::block(self.len(), ranks)?)?
                .write_as(path, format);
        }
        write_vector(path, format, ranks.agree(self.local())?, ranks)
    }
}
