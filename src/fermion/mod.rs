//! Spinors, and Wilson's Dirac operator with its clover term and its even-odd form.
//!
//! [`WilsonOptions`] defines an operator, and [`WilsonSolver`] solves with it. [`Wilson`] and
//! [`Schur`] are [operators](crate::Operator) for any other solver.

mod clover;
mod dslash;
mod fixed;
mod gamma;
mod hopping;
mod links;
mod options;
mod packed;
mod room;
mod schur;
mod solver;
mod spinor;
mod wilson;

pub use fixed::{Pack, PackedSpinor, Unpack};
pub use gamma::{SpinMatrix, gamma, gamma5};
pub use options::{LinkStorage, WilsonOptions};
pub use schur::Schur;
pub use solver::WilsonSolver;
pub use spinor::{Colour, Spinor, Spinors};
pub use wilson::{Squared, Wilson};

use crate::array::Rows;
use crate::{Complex, Geometry, LatticeSites, Real};

/// A lattice in four dimensions, or its sites of one parity.
trait Sites<R: Real>: LatticeSites<4> + Geometry<Packing<Complex<R>> = Rows> {}

impl<R: Real, G: LatticeSites<4> + Geometry<Packing<Complex<R>> = Rows>> Sites<R> for G {}
