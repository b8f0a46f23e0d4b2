//! The `blas2` group.

use super::Routine;
use super::dense::defaults;
use super::signatures::{Geam, Gemv};
use crate::{Context, Scalar};

/// The dense operations that read each entry once, on plain arrays. A term whose factor is 0 is
/// not read.
#[derive(Clone, Copy)]
pub struct Blas2<'c>(pub(super) &'c Context);

impl Blas2<'_> {
    /// y = α·op(A)·x + β·y.
    pub fn gemv<T: Scalar>(self) -> Routine<Gemv<T>> {
        Routine::resolve::<T>(self.0, "blas2.gemv", defaults::gemv)
    }

    /// C = α·op(A) + β·op(B).
    pub fn geam<T: Scalar>(self) -> Routine<Geam<T>> {
        Routine::resolve::<T>(self.0, "blas2.geam", defaults::geam)
    }
}
