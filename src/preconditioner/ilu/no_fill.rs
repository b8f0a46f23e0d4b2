//! Factors with the places of the matrix.

use super::factors::{Factors, Outcome};
use crate::Scalar;
use crate::groups::CsrView;

pub(super) fn lu<T: Scalar>(a: CsrView<'_, T>) -> Outcome<T> {
    eliminate(a, 1.0, |_, _| true)
}

/// For a Hermitian matrix, whose pivots must each keep a part of their diagonal entry.
pub(super) fn cholesky<T: Scalar>(a: CsrView<'_, T>) -> Outcome<T> {
    let is_sound = |pivot: T, diagonal: T| pivot.widen().re / diagonal.widen().re > 1e-8;
    let mut shift = 0.0;
    loop {
        // With enough of a shift the matrix is diagonally dominant, and then all pivots are sound.
        match eliminate(a, 1.0 + shift, is_sound) {
            Err(row)
                if shift < 1e4
                    && a.find(row, row as u32).is_some_and(|at| !a.values[at].is_zero()) =>
            {
                shift = f64::max(2.0 * shift, 1e-3);
            }
            outcome => return outcome,
        }
    }
}

/// The diagonal is multiplied by `gain`, and `is_sound` is given each pivot and its diagonal entry.
fn eliminate<T: Scalar>(
    a: CsrView<'_, T>,
    gain: f64,
    is_sound: impl Fn(T, T) -> bool,
) -> Outcome<T> {
    let (mut factors, mut entries) = (Factors::<T>::default(), Vec::new());
    for row in 0..a.offsets.len() - 1 {
        let pivot = a.find(row, row as u32).ok_or(row)? - a.entries(row).start;
        entries.clear();
        entries.extend(a.row(row));
        let diagonal = entries[pivot].1;
        entries[pivot].1 *= T::from_f64(gain);
        for lower in 0..pivot {
            let (above, upper) = (entries[lower].0 as usize, factors.upper());
            entries[lower].1 *= factors.inverse_pivots[above];
            let (factor, ours) = (entries[lower].1, &mut entries[lower + 1..]);
            // The shorter row leads, so that one dense row does not cost its length each time.
            if upper.entries(above).len() <= ours.len() {
                for (column, value) in upper.row(above) {
                    if let Ok(at) = ours.binary_search_by_key(&column, |entry| entry.0) {
                        ours[at].1 -= factor * value;
                    }
                }
            } else {
                for (column, own) in ours {
                    upper
                        .find(above, *column)
                        .into_iter()
                        .for_each(|at| *own -= factor * upper.values[at]);
                }
            }
        }
        if !is_sound(entries[pivot].1, diagonal) {
            return Err(row);
        }
        factors.push(&entries[..pivot], entries[pivot].1, &entries[pivot + 1..])?;
    }
    Ok(factors)
}
