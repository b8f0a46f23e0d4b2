//! Views to and from `faer`.

use faer::{Col, ColMut, ColRef, Mat, MatMut, MatRef};

use super::views::{IntoRelama, borrow, borrow_mut};
use crate::groups::Dimensions;
use crate::{BorrowedArray, Context, DenseMatrix, Element, LatticeArray, Result, Scalar, Vector};

/// An array, a vector or a dense matrix, seen by `faer`. A view shows this rank's host copy, which
/// is brought up to date first.
pub trait AsFaer {
    /// The view to read.
    type View<'a>
    where
        Self: 'a;
    /// The view to change.
    type ViewMut<'a>
    where
        Self: 'a;

    /// A view to read.
    fn as_faer(&self) -> Result<Self::View<'_>>;

    /// A view to change. The copies on devices become stale.
    fn as_faer_mut(&mut self) -> Result<Self::ViewMut<'_>>;
}

impl<T: Element> AsFaer for LatticeArray<T> {
    type View<'a> = ColRef<'a, T>;
    type ViewMut<'a> = ColMut<'a, T>;

    fn as_faer(&self) -> Result<Self::View<'_>> {
        self.as_slice().map(ColRef::from_slice)
    }

    fn as_faer_mut(&mut self) -> Result<Self::ViewMut<'_>> {
        self.as_mut_slice().map(ColMut::from_slice_mut)
    }
}

impl<T: Element> AsFaer for Vector<T> {
    type View<'a> = ColRef<'a, T>;
    type ViewMut<'a> = ColMut<'a, T>;

    fn as_faer(&self) -> Result<Self::View<'_>> {
        self.array().as_faer()
    }

    fn as_faer_mut(&mut self) -> Result<Self::ViewMut<'_>> {
        self.array_mut().as_faer_mut()
    }
}

impl<T: Scalar> AsFaer for DenseMatrix<T> {
    type View<'a> = MatRef<'a, T>;
    type ViewMut<'a> = MatMut<'a, T>;

    fn as_faer(&self) -> Result<Self::View<'_>> {
        let [down, across] = self.dimensions().strides().map(usize::cast_signed);
        let first = self.as_slice()?.as_ptr();
        // SAFETY: the slice runs from the first entry to the last, and stays borrowed.
        Ok(unsafe { MatRef::from_raw_parts(first, self.rows(), self.columns(), down, across) })
    }

    fn as_faer_mut(&mut self) -> Result<Self::ViewMut<'_>> {
        let [down, across] = self.dimensions().strides().map(usize::cast_signed);
        let first = self.as_mut_slice()?.as_mut_ptr();
        // SAFETY: as for reading, and no two entries share a place.
        Ok(unsafe { MatMut::from_raw_parts_mut(first, self.rows(), self.columns(), down, across) })
    }
}

impl<'a, T: Element> IntoRelama for ColRef<'a, T> {
    type Output = BorrowedArray<'a, T, false>;

    fn into_relama(self, context: &Context) -> Result<Self::Output> {
        let parts = (self.as_ptr(), [self.nrows(), 1], [self.row_stride(), 0]);
        // SAFETY: the view hands over its borrow.
        unsafe { borrow(parts, context) }.map(|(array, _)| array)
    }
}

impl<'a, T: Element> IntoRelama for ColMut<'a, T> {
    type Output = BorrowedArray<'a, T, true>;

    fn into_relama(self, context: &Context) -> Result<Self::Output> {
        let parts = (self.as_ptr_mut(), [self.nrows(), 1], [self.row_stride(), 0]);
        // SAFETY: the view hands over its borrow.
        unsafe { borrow_mut(parts, context) }.map(|(array, _)| array)
    }
}

impl<'a, T: Element> IntoRelama for MatRef<'a, T> {
    type Output = (BorrowedArray<'a, T, false>, Dimensions);

    fn into_relama(self, context: &Context) -> Result<Self::Output> {
        let parts = (self.as_ptr(), self.shape().into(), [self.row_stride(), self.col_stride()]);
        // SAFETY: the view hands over its borrow.
        unsafe { borrow(parts, context) }
    }
}

impl<'a, T: Element> IntoRelama for MatMut<'a, T> {
    type Output = (BorrowedArray<'a, T, true>, Dimensions);

    fn into_relama(self, context: &Context) -> Result<Self::Output> {
        let parts =
            (self.as_ptr_mut(), self.shape().into(), [self.row_stride(), self.col_stride()]);
        // SAFETY: the view hands over its borrow.
        unsafe { borrow_mut(parts, context) }
    }
}

impl<T: Element> IntoRelama for Col<T> {
    type Output = LatticeArray<T>;

    fn into_relama(mut self, context: &Context) -> Result<Self::Output> {
        // SAFETY: a column owns its elements, one after another on the heap.
        unsafe { LatticeArray::from_owner(self.as_ptr_mut(), self.nrows(), self, context) }
    }
}

impl<T: Scalar> IntoRelama for Mat<T> {
    type Output = DenseMatrix<T>;

    /// The padding that faer puts after each column stays, as the leading dimension.
    fn into_relama(mut self, context: &Context) -> Result<Self::Output> {
        let (rows, leading, first) =
            (self.nrows(), self.col_stride().unsigned_abs(), self.as_ptr_mut());
        let dimensions = Dimensions::with_leading(rows, self.ncols(), leading.max(rows))?;
        let len = dimensions.span().end;
        // SAFETY: a matrix is one allocation on the heap. Only the gaps between its columns are
        // uninitialised, and they are zeroed here.
        let array = unsafe {
            for gap in (rows..len).step_by(dimensions.leading()) {
                first.add(gap).write_bytes(0, leading - rows);
            }
            LatticeArray::from_owner(first, len, self, context)?
        };
        DenseMatrix::from_array(dimensions, array, context)
    }
}
