//! Matrices and vectors in any format, as each rank's block of rows.
//!
//! `relama::SparseMatrix` and `relama::Vector` read and write through these.

mod arrays;
mod entries;
pub(crate) mod lmf;
mod objects;
pub(crate) mod petsc;
mod reader;
pub(crate) mod samg;
mod samg_text;
mod scalar_type;
mod stored;
mod writer;

pub use entries::Entries;
pub use reader::Reader;
pub use scalar_type::ScalarType;
pub use writer::{check_vector_name, write_matrix, write_vector};

/// A row and a column, counted from 0, and the value there.
pub(crate) type Entry<T> = (u64, u64, T);
