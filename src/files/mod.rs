//! Vectors, fields and gauge fields to and from files.

mod reader;
mod vector;
mod writer;

use std::path::Path;

use crate::{Communicator, Error, MatrixReader, Result, Scalar};

pub use reader::{LatticeReader, Loaded};
pub use writer::{ScidacWriter, WriteOptions};

/// Opens a matrix or vector file on every rank.
pub(crate) fn open_for<T: Scalar>(path: &Path, ranks: &Communicator) -> Result<MatrixReader> {
    ranks.agree(relama_io::check_shareable(path, ranks))?;
    ranks.agree(MatrixReader::open_for::<T>(path))
}

/// Adds the file's name to an error about a size that it declares.
pub(crate) fn in_file(path: &Path, error: Error) -> Error {
    match error {
        Error::TooLarge { .. } => Error::invalid(format_args!("{}: {error}", path.display())),
        other => other,
    }
}
