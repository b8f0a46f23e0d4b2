//! A dense matrix, its transpose or its adjoint, as an operand.

use super::DenseMatrix;
use crate::groups::{Op, Operand};
use crate::{Distribution, Error, Operator, ReadAccess, Result, Scalar, Vector};

/// A [`DenseMatrix`], or its [transpose](DenseMatrix::transpose) or [adjoint](DenseMatrix::adjoint).
/// New matrices that are made of it belong to its context.
#[derive(Clone, Copy, Debug)]
pub struct DenseView<'a, T: Scalar> {
    pub(super) matrix: &'a DenseMatrix<T>,
    pub(super) op: Op,
}

impl<'a, T: Scalar> From<&'a DenseMatrix<T>> for DenseView<'a, T> {
    fn from(matrix: &'a DenseMatrix<T>) -> Self {
        Self { matrix, op: Op::None }
    }
}

impl<T: Scalar> DenseView<'_, T> {
    /// The number of rows.
    pub fn rows(self) -> usize {
        self.op.dimensions(self.matrix.dimensions).rows()
    }

    /// The number of columns.
    pub fn columns(self) -> usize {
        self.op.dimensions(self.matrix.dimensions).columns()
    }

    /// A column-major copy.
    pub fn to_matrix(self) -> Result<DenseMatrix<T>> {
        self.sum(T::zero(), self)
    }

    /// y = α·A·x + β·y, on y's context. If β is 0, y is not read.
    pub fn multiply_add(self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()> {
        check_whole(x).and(check_whole(y))?;
        let gemv = y.context().interface().blas2.gemv();
        let (a, x) = (gemv.read(&self.matrix.array)?, gemv.read(x.array())?);
        let mut y = if beta.is_zero() {
            gemv.write_only(y.array_mut())?
        } else {
            gemv.write(y.array_mut())?
        };
        gemv.call(alpha, self.operand(&a), &x, beta, &mut y)
    }

    /// A·B, as a new matrix.
    pub fn times<'b>(self, b: impl Into<DenseView<'b, T>>) -> Result<DenseMatrix<T>> {
        let b = b.into();
        let mut product = DenseMatrix::zeros(self.rows(), b.columns(), &self.matrix.context)?;
        product.assign_product(T::one(), self, b, T::zero()).map(|()| product)
    }

    /// A + B, as a new matrix.
    pub fn plus<'b>(self, b: impl Into<DenseView<'b, T>>) -> Result<DenseMatrix<T>> {
        self.sum(T::one(), b.into())
    }

    fn sum(self, beta: T, b: DenseView<'_, T>) -> Result<DenseMatrix<T>> {
        let mut sum = DenseMatrix::zeros(self.rows(), self.columns(), &self.matrix.context)?;
        sum.assign_sum(T::one(), self, beta, b).map(|()| sum)
    }

    /// The operand, given a guard of the matrix's array.
    pub(super) fn operand<'g>(self, access: &'g ReadAccess<'g, T>) -> Operand<'g, T> {
        self.matrix.dimensions.of(access, self.op)
    }
}

/// Fails unless this rank holds all of a vector, as it does of a dense matrix.
pub(super) fn check_whole<T: Scalar>(vector: &Vector<T>) -> Result<()> {
    if vector.communicator().size() == 1 {
        return Ok(());
    }
    Err(Error::shape("a vector that one rank holds whole, for a dense matrix", vector.geometry()))
}

impl<T: Scalar> Operator<T, Distribution> for DenseView<'_, T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.multiply_add(T::one(), x, T::zero(), y)
    }
}
