//! The `blas3` group.

use super::Routine;
use super::dense::defaults;
use super::signatures::{Factorise, Gemm, MatrixInPlace, SolveFactors, Trsm};
use crate::{Context, Scalar};

/// Dense products, solves and factorisations, on plain arrays.
///
/// A singular matrix gives [`Error::Singular`](crate::Error::Singular), and changes nothing.
#[derive(Clone, Copy)]
pub struct Blas3<'c>(pub(super) &'c Context);

impl Blas3<'_> {
    /// C = α·op(A)·op(B) + β·C. A term whose factor is 0 is not read.
    pub fn gemm<T: Scalar>(self) -> Routine<Gemm<T>> {
        Routine::resolve::<T>(self.0, "blas3.gemm", defaults::gemm)
    }

    /// Overwrites B with the X of op(A)·X = α·B or X·op(A) = α·B, for a triangle of A.
    pub fn trsm<T: Scalar>(self) -> Routine<Trsm<T>> {
        Routine::resolve::<T>(self.0, "blas3.trsm", defaults::trsm)
    }

    /// P·A = L·U, with partial pivoting. A square A is overwritten with L below its diagonal, whose
    /// own diagonal is ones, and with U. Row i of P·A is row `order[i]` of A. Devices fall back.
    pub fn lu<T: Scalar>(self) -> Routine<Factorise<T>> {
        Routine::resolve::<T>(self.0, "blas3.lu", defaults::lu)
    }

    /// X = A⁻¹·op(B), from what [`lu`](Self::lu) has made of A.
    pub fn lu_solve<T: Scalar>(self) -> Routine<SolveFactors<T>> {
        Routine::resolve::<T>(self.0, "blas3.lu_solve", defaults::lu_solve)
    }

    /// A = A⁻¹. Devices fall back.
    pub fn inverse<T: Scalar>(self) -> Routine<MatrixInPlace<T>> {
        Routine::resolve::<T>(self.0, "blas3.inverse", defaults::inverse)
    }
}
