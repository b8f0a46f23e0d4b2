//! What the libraries with dense arrays have in common.

use crate::groups::Dimensions;
use crate::{BorrowedArray, Context, Element, Error, Result};

/// Another library's view or array, whose memory can become the host copy of one of relama's.
///
/// | from | to |
/// |---|---|
/// | a view of a vector | a [`BorrowedArray`] |
/// | a view of a matrix | a [`BorrowedArray`], and the [`Dimensions`] of the matrix in it |
/// | an owned vector | a [`LatticeArray`](crate::LatticeArray) |
/// | an owned matrix | a [`DenseMatrix`](crate::DenseMatrix) |
pub trait IntoRelama {
    /// What it becomes.
    type Output;

    /// Fails unless the elements are contiguous: by rows or by columns, forwards and with no gaps.
    fn into_relama(self, context: &Context) -> Result<Self::Output>;
}

/// The dimensions of a matrix with these sizes and strides, if it is contiguous.
pub(super) fn contiguous(
    [rows, columns]: [usize; 2],
    [down, across]: [isize; 2],
) -> Result<Dimensions> {
    // A stride that is never taken may be anything.
    let fits =
        |len: usize, stride: isize, wanted: usize| len == 1 || stride == wanted.cast_signed();
    if rows == 0 || columns == 0 || fits(rows, down, 1) && fits(columns, across, rows) {
        return Dimensions::new(rows, columns);
    }
    if fits(columns, across, 1) && fits(rows, down, columns) {
        return Dimensions::new(columns, rows).map(Dimensions::transposed);
    }
    let found = match columns {
        1 => format!("{rows} elements with stride {down}"),
        _ => format!("{rows} × {columns} elements with strides {down} and {across}"),
    };
    Err(Error::invalid(format_args!(
        "a view of {found} is not contiguous; copy it, or hand over the whole array that owns it"
    )))
}

/// The first element, the sizes and the strides of a view. A vector is one column.
type Parts<P> = (P, [usize; 2], [isize; 2]);

/// # Safety
/// These are the parts of a view that is borrowed for `'a`.
pub(super) unsafe fn borrow<'a, T: Element>(
    (first, sizes, strides): Parts<*const T>,
    context: &Context,
) -> Result<(BorrowedArray<'a, T, false>, Dimensions)> {
    let dimensions = contiguous(sizes, strides)?;
    let elements = if dimensions.is_empty() {
        &[]
    } else {
        // SAFETY: the caller's promise, and with no gaps the view has all these elements.
        unsafe { std::slice::from_raw_parts(first, dimensions.span().end) }
    };
    Ok((BorrowedArray::new(elements, context)?, dimensions))
}

/// # Safety
/// These are the parts of a view that is borrowed exclusively for `'a`.
pub(super) unsafe fn borrow_mut<'a, T: Element>(
    (first, sizes, strides): Parts<*mut T>,
    context: &Context,
) -> Result<(BorrowedArray<'a, T, true>, Dimensions)> {
    let dimensions = contiguous(sizes, strides)?;
    let elements = if dimensions.is_empty() {
        &mut []
    } else {
        // SAFETY: as in `borrow`.
        unsafe { std::slice::from_raw_parts_mut(first, dimensions.span().end) }
    };
    Ok((BorrowedArray::new_mut(elements, context)?, dimensions))
}
