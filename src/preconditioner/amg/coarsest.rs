//! The inverse of the coarsest level, which is singular if the finest is.

use num_traits::Float;

use crate::preconditioner::small_inverse::invert;
use crate::{Complex, Geometry, Primitive, Result, Scalar, SparseMatrix, Vector};

/// The inverse of a small matrix or of its largest regular part, and its least pivot once its diagonal
/// is scaled to 1. The rows in which `inverse_diagonal` is zero are left out.
pub(super) fn inverse<T: Scalar>(
    a: &SparseMatrix<T>,
    inverse_diagonal: &Vector<T>,
) -> Result<(SparseMatrix<T>, f64)> {
    let (rows, ranks, n) = (a.row_distribution(), a.communicator(), a.rows() as usize);
    let mut dense = vec![Complex::<f64>::ZERO; n * n];
    for (row, column, value) in ranks.agree(a.triplets())? {
        dense[row as usize * n + column as usize] = value.widen();
    }
    ranks.sum_each(&mut dense)?;

    let scales =
        Vec::from_iter(inverse_diagonal.to_vec()?.iter().map(|entry| entry.widen().norm().sqrt()));
    let rescale = |dense: &mut [Complex<f64>]| {
        (0..n * n).for_each(|at| dense[at] = dense[at] * scales[at / n] * scales[at % n]);
    };
    rescale(&mut dense);
    let pivots = invert(&mut dense, n, T::Real::epsilon().cast::<f64>().powf(0.7));
    rescale(&mut dense);
    let inverse = SparseMatrix::from_row_fn(rows, rows, a.context(), |row| {
        (0..).zip(dense[rows.global_index(row) as usize * n..][..n].iter().copied().map(T::narrow))
    })?;
    Ok((inverse, pivots.into_iter().fold(1.0, f64::min)))
}
