//! The peers that relama is timed against: PETSc with hypre, MKL, cuSPARSE with cuBLAS, and the memory system.
//!
//! Every peer is found at run time. A missing one gives an error that says what to install.

pub mod cuda;
pub mod host;
#[cfg(unix)]
pub mod mkl;
pub mod petsc;
mod system;
mod timing;

pub use system::{Run, System};

/// A result inside the crate. The public functions turn its error into text.
type Fallible<T> = Result<T, Box<dyn std::error::Error>>;
