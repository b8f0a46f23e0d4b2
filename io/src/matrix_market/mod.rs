//! Matrix Market files: coordinate and array, of every field and symmetry, gzipped or not.
//!
//! ```
//! use relama_io::matrix_market::{Reader, write_matrix};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("a.mtx");
//! let entries = [(0, 0, 4.0), (1, 2, -0.1)];
//! write_matrix(&path, 2, 3, entries.into_iter())?;
//!
//! let reader = Reader::open(&path)?;
//! assert_eq!((reader.rows(), reader.columns()), (2, 3));
//! assert_eq!(reader.read_entries::<f64>()?, entries);
//! # Ok::<(), relama_interface::Error>(())
//! ```

mod header;
mod reader;
mod shares;
mod symmetry;
mod writer;

pub use reader::Reader;
pub(crate) use symmetry::Symmetry;
pub use writer::{write_matrix, write_values, write_vector};

use crate::matrix::Entry;
