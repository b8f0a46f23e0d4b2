//! Views to and from `ndarray`.

use ndarray::{
    Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, Ix2, ShapeBuilder,
    StrideShape,
};

use super::views::{IntoRelama, borrow, borrow_mut, contiguous};
use crate::groups::Dimensions;
use crate::{
    BorrowedArray, Context, DenseMatrix, Element, Error, LatticeArray, Result, Scalar, Vector,
};

/// An array, a vector or a dense matrix, seen by `ndarray`. A view shows this rank's host copy, which
/// is brought up to date first.
pub trait AsNdarray {
    /// The view to read.
    type View<'a>
    where
        Self: 'a;
    /// The view to change.
    type ViewMut<'a>
    where
        Self: 'a;

    /// A view to read.
    fn as_ndarray(&self) -> Result<Self::View<'_>>;

    /// A view to change. The copies on devices become stale.
    fn as_ndarray_mut(&mut self) -> Result<Self::ViewMut<'_>>;
}

impl<T: Element> AsNdarray for LatticeArray<T> {
    type View<'a> = ArrayView1<'a, T>;
    type ViewMut<'a> = ArrayViewMut1<'a, T>;

    fn as_ndarray(&self) -> Result<Self::View<'_>> {
        self.as_slice().map(ArrayView1::from)
    }

    fn as_ndarray_mut(&mut self) -> Result<Self::ViewMut<'_>> {
        self.as_mut_slice().map(ArrayViewMut1::from)
    }
}

impl<T: Element> AsNdarray for Vector<T> {
    type View<'a> = ArrayView1<'a, T>;
    type ViewMut<'a> = ArrayViewMut1<'a, T>;

    fn as_ndarray(&self) -> Result<Self::View<'_>> {
        self.array().as_ndarray()
    }

    fn as_ndarray_mut(&mut self) -> Result<Self::ViewMut<'_>> {
        self.array_mut().as_ndarray_mut()
    }
}

impl<T: Scalar> AsNdarray for DenseMatrix<T> {
    type View<'a> = ArrayView2<'a, T>;
    type ViewMut<'a> = ArrayViewMut2<'a, T>;

    fn as_ndarray(&self) -> Result<Self::View<'_>> {
        ArrayView2::from_shape(shape(self.dimensions()), self.as_slice()?).map_err(Error::invalid)
    }

    fn as_ndarray_mut(&mut self) -> Result<Self::ViewMut<'_>> {
        ArrayViewMut2::from_shape(shape(self.dimensions()), self.as_mut_slice()?)
            .map_err(Error::invalid)
    }
}

fn shape(dimensions: Dimensions) -> StrideShape<Ix2> {
    let sizes = [dimensions.rows(), dimensions.columns()];
    if dimensions.is_empty() { sizes.into() } else { sizes.strides(dimensions.strides()) }
}

impl<'a, T: Element> IntoRelama for ArrayView1<'a, T> {
    type Output = BorrowedArray<'a, T, false>;

    fn into_relama(self, context: &Context) -> Result<Self::Output> {
        let parts = (self.as_ptr(), [self.len(), 1], [self.strides()[0], 0]);
        // SAFETY: the view hands over its borrow.
        unsafe { borrow(parts, context) }.map(|(array, _)| array)
    }
}

impl<'a, T: Element> IntoRelama for ArrayViewMut1<'a, T> {
    type Output = BorrowedArray<'a, T, true>;

    fn into_relama(mut self, context: &Context) -> Result<Self::Output> {
        let parts = (self.as_mut_ptr(), [self.len(), 1], [self.strides()[0], 0]);
        // SAFETY: the view hands over its borrow.
        unsafe { borrow_mut(parts, context) }.map(|(array, _)| array)
    }
}

impl<'a, T: Element> IntoRelama for ArrayView2<'a, T> {
    type Output = (BorrowedArray<'a, T, false>, Dimensions);

    fn into_relama(self, context: &Context) -> Result<Self::Output> {
        let parts = (self.as_ptr(), self.dim().into(), [self.strides()[0], self.strides()[1]]);
        // SAFETY: the view hands over its borrow.
        unsafe { borrow(parts, context) }
    }
}

impl<'a, T: Element> IntoRelama for ArrayViewMut2<'a, T> {
    type Output = (BorrowedArray<'a, T, true>, Dimensions);

    fn into_relama(mut self, context: &Context) -> Result<Self::Output> {
        let parts = (self.as_mut_ptr(), self.dim().into(), [self.strides()[0], self.strides()[1]]);
        // SAFETY: the view hands over its borrow.
        unsafe { borrow_mut(parts, context) }
    }
}

impl<T: Element> IntoRelama for Array1<T> {
    type Output = LatticeArray<T>;

    fn into_relama(mut self, context: &Context) -> Result<Self::Output> {
        let len = contiguous([self.len(), 1], [self.strides()[0], 0])?.rows();
        // SAFETY: the array has these elements, on the heap.
        unsafe { LatticeArray::from_owner(self.as_mut_ptr(), len, self, context) }
    }
}

impl<T: Scalar> IntoRelama for Array2<T> {
    type Output = DenseMatrix<T>;

    fn into_relama(mut self, context: &Context) -> Result<Self::Output> {
        let dimensions = contiguous(self.dim().into(), [self.strides()[0], self.strides()[1]])?;
        // SAFETY: the array has these elements, on the heap.
        let array =
            unsafe { LatticeArray::from_owner(self.as_mut_ptr(), self.len(), self, context)? };
        DenseMatrix::from_array(dimensions, array, context)
    }
}
