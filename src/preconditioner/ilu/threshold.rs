//! Factors that keep their largest entries, wherever they are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::factors::{Factors, Outcome};
use crate::groups::{Csr, CsrView};
use crate::{Result, Scalar};

/// The entries that count of a row of U. Each row below may have to go through them all.
const LONGEST: usize = 200;

pub(super) fn lu<T: Scalar>(a: CsrView<'_, T>, drop: f64, fill: usize) -> Result<Outcome<T>> {
    let (len, size) = (a.offsets.len() - 1, |value: T| value.widen().norm());
    let (mut factors, mut work) = (Factors::<T>::default(), vec![None::<T>; len]);
    let (mut pending, mut beyond, mut lower, mut upper) =
        (BinaryHeap::new(), Vec::new(), Vec::new(), Vec::new());
    let mut checked = 0;
    for row in 0..len {
        let norm = a.row(row).fold(0.0, |norm: f64, (_, value)| norm.hypot(size(value)));
        let (least, below) =
            (drop * norm, a.row(row).filter(|&(column, _)| (column as usize) < row).count());
        let mut terms = (T::one(), a, row);
        lower.clear();
        'row: loop {
            for (column, value) in terms.1.row(terms.2) {
                match &mut work[column as usize] {
                    Some(sum) => *sum += terms.0 * value,
                    empty => {
                        *empty = Some(terms.0 * value);
                        if (column as usize) < row {
                            pending.push(Reverse(column))
                        } else {
                            beyond.push(column)
                        }
                    }
                }
            }
            // The leftmost entry that is not small gives the next row to take away.
            loop {
                let Some(Reverse(column)) = pending.pop() else { break 'row };
                if let Some(value) =
                    work[column as usize].take().filter(|&value| size(value) > least)
                {
                    let factor = value * factors.inverse_pivots[column as usize];
                    lower.push((column, factor, size(value)));
                    terms = (-factor, factors.upper(), column as usize);
                    break;
                }
            }
        }
        let small = T::from_f64((1e-4 + drop) * norm);
        let pivot = work[row].take().filter(|&pivot| size(pivot) > 1e-12 * norm).unwrap_or(small);
        let kept =
            beyond.drain(..).filter_map(|column| Some((column, work[column as usize].take()?)));
        upper.clear();
        upper.extend(
            kept.map(|(column, value)| (column, value, size(value)))
                .filter(|entry| entry.2 > least),
        );
        let lower = largest(&mut lower, below.saturating_add(fill));
        if let Err(row) = factors.push(
            &lower,
            pivot,
            &largest(&mut upper, (a.entries(row).len() - below).min(LONGEST).saturating_add(fill)),
        ) {
            return Ok(Err(row));
        }
        if factors.entries() > checked {
            // There must be room to double.
            checked = 2 * factors.entries();
            Csr::<T>::check_size(0, 0, (checked + 2 * len) as u128)?;
            crate::backend::check_available(checked as u128 * size_of::<(u32, T)>() as u128)?;
        }
    }
    Ok(Ok(factors))
}

/// The `count` (column, value, size) entries of greatest size, by column.
fn largest<T: Copy>(entries: &mut Vec<(u32, T, f64)>, count: usize) -> Vec<(u32, T)> {
    if entries.len() > count {
        entries.select_nth_unstable_by(count, |a, b| b.2.total_cmp(&a.2));
        entries.truncate(count);
    }
    entries.sort_unstable_by_key(|entry| entry.0);
    entries.iter().map(|&(column, value, _)| (column, value)).collect()
}
