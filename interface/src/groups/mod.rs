//! The [`Interface`] of a context: its routines, in typed groups.
//!
//! Every routine works on one rank's arrays. Elementwise routines and reductions are right on both
//! layouts, and never see padding.

mod blas1;
mod blas2;
mod blas3;
mod catalogue;
pub(crate) mod dense;
mod elementwise;
mod routine;
pub mod signatures;
mod sparse;
mod stencil;
mod together;
mod utils;

use crate::Context;
pub use blas1::Blas1;
pub use blas2::Blas2;
pub use blas3::Blas3;
pub use catalogue::GroupReport;
pub use dense::{Dimensions, Op, Operand, Side, Triangle};
pub use elementwise::Order;
pub(crate) use routine::Overrides;
pub use routine::Routine;
pub use sparse::{
    Arrangement, Csr, CsrView, Format, ListedRows, Listing, Packed, RowAccumulator, Sparse, Storage,
};
pub use stencil::{Adjacency, Face, Stencil, Weights};
pub use together::{Routines, together};
pub use utils::{Binary, Combiner, Direction, Relation, Section, Unary, Utils};

/// The function groups of one context.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Interface<'c> {
    /// Vector operations.
    pub blas1: Blas1<'c>,
    /// Dense matrix-vector products and sums of matrices.
    pub blas2: Blas2<'c>,
    /// Dense matrix products, solves and factorisations.
    pub blas3: Blas3<'c>,
    /// Elementwise operations and reductions.
    pub utils: Utils<'c>,
    /// Weighted sums over neighbours.
    pub stencil: Stencil<'c>,
    /// Sparse matrix products.
    pub sparse: Sparse<'c>,
}

impl<'c> Interface<'c> {
    #[inline]
    pub(crate) fn new(context: &'c Context) -> Self {
        Self {
            blas1: Blas1(context),
            blas2: Blas2(context),
            blas3: Blas3(context),
            utils: Utils(context),
            stencil: Stencil(context),
            sparse: Sparse(context),
        }
    }
}
