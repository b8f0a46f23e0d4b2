//! The inverse of the coarsest level, which is singular if the finest is.

use num_traits::Float;

use crate::{Complex, Primitive, Result, Scalar, SparseMatrix};

/// The inverse of a small matrix, or if it is singular that of its largest regular part.
pub(super) fn inverse<T: Scalar>(a: &SparseMatrix<T>) -> Result<SparseMatrix<T>> {
    let (rows, ranks, n) = (a.row_distribution(), a.communicator(), a.rows() as usize);
    let mut dense = vec![Complex::<f64>::ZERO; n * n];
    for (row, column, value) in ranks.agree(a.triplets())? {
        dense[row as usize * n + column as usize] = value.widen();
    }
    ranks.sum_each(&mut dense)?;

    let scale = |i: usize| Some(dense[i * n + i].norm().sqrt().recip()).filter(|s| s.is_finite());
    let scales = Vec::from_iter((0..n).map(|i| scale(i).unwrap_or(0.0)));
    let rescale = |dense: &mut [Complex<f64>]| {
        (0..n * n).for_each(|at| dense[at] = dense[at] * scales[at / n] * scales[at % n]);
    };
    rescale(&mut dense);
    sweep(&mut dense, n, T::Real::epsilon().cast::<f64>().powf(0.7));
    rescale(&mut dense);

    let offsets = Vec::from_iter((0..=rows.local_len()).map(|row| row * n));
    let own = rows.local_indexes().flat_map(|row| (0..n).map(move |j| (j, row as usize * n + j)));
    let (indexes, values): (Vec<_>, Vec<_>) = own.map(|(j, at)| (j, T::narrow(dense[at]))).unzip();
    SparseMatrix::from_local_csr(rows, rows, &offsets, &indexes, &values, a.context())
}

/// Gauss-Jordan inversion in place, by the greatest pivots on the diagonal. The rows and columns
/// that are left when none is above `floor` become zero.
fn sweep(a: &mut [Complex<f64>], n: usize, floor: f64) {
    let mut left = Vec::from_iter(0..n);
    loop {
        left.sort_by(|&i, &j| a[i * n + i].norm_sqr().total_cmp(&a[j * n + j].norm_sqr()));
        let Some(k) = left.pop_if(|k| a[*k * n + *k].norm() > floor) else { break };
        let inverse = std::mem::replace(&mut a[k * n + k], Complex::ONE).inv();
        let pivot_row = Vec::from_iter(a[k * n..][..n].iter().map(|entry| entry * inverse));
        for row in a.chunks_mut(n) {
            let factor = std::mem::take(&mut row[k]);
            row.iter_mut().zip(&pivot_row).for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
        a[k * n..][..n].copy_from_slice(&pivot_row);
    }
    for k in left {
        (0..n).for_each(|i| (a[k * n + i], a[i * n + k]) = (Complex::ZERO, Complex::ZERO));
    }
}
