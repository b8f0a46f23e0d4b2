//! The inverse of a small dense matrix, or of its largest regular part.

use crate::Complex;

/// Inverts an n × n matrix, stored by rows, and gives the size of each pivot that it took.
///
/// It is Gauss-Jordan elimination with complete pivoting, which stops when no pivot is above `floor`.
/// What is then left of a singular matrix becomes zero.
pub(super) fn invert(a: &mut [Complex<f64>], n: usize, floor: f64) -> Vec<f64> {
    let (mut rows, mut columns) = (Vec::from_iter(0..n), Vec::from_iter(0..n));
    let (mut pivots, mut sizes) = (Vec::new(), Vec::new());
    loop {
        // A Hermitian matrix keeps its symmetry if ties go to the diagonal.
        let merit =
            |(i, j): (usize, usize)| a[i * n + j].norm_sqr() * if i == j { 1.01 } else { 1.0 };
        let places = rows.iter().flat_map(|&i| columns.iter().map(move |&j| (i, j)));
        let best = places.map(|place| (merit(place), place)).max_by(|x, y| x.0.total_cmp(&y.0));
        let Some((_, (p, q))) = best.filter(|(merit, _)| merit.sqrt() > floor) else { break };
        sizes.push(a[p * n + q].norm());
        let inverse = std::mem::replace(&mut a[p * n + q], Complex::ONE).inv();
        let pivot_row = Vec::from_iter(a[p * n..][..n].iter().map(|entry| entry * inverse));
        for row in a.chunks_mut(n) {
            let factor = std::mem::take(&mut row[q]);
            row.iter_mut().zip(&pivot_row).for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
        a[p * n..][..n].copy_from_slice(&pivot_row);
        rows.retain(|&i| i != p);
        columns.retain(|&j| j != q);
        pivots.push((p, q));
    }
    // Each pivot has exchanged a row with a column.
    let exchanged = a.to_vec();
    a.fill(Complex::ZERO);
    for &(p, q) in &pivots {
        pivots
            .iter()
            .for_each(|&(other_p, other_q)| a[q * n + other_p] = exchanged[p * n + other_q]);
    }
    sizes
}
