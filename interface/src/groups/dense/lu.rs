//! LU with partial pivoting, on the host. Halving the columns turns nearly all the work into
//! products, which the context's threads share.

use num_traits::Float;

use super::product::multiply;
use super::sum::{assign, for_each_tile};
use super::triangular::{check_pivot, size, solve};
use super::{Block, Dimensions, Triangle};
use crate::{Context, LatticeArray, Primitive, Result, Scalar};

/// P·A = L·U, in memory of its own, so that a failure leaves A as it was.
pub(super) struct Factors<T> {
    /// L below the diagonal, and U on and above it.
    pub block: Block,
    /// Row i of P·A is row `order[i]` of A.
    pub order: Vec<u32>,
    _array: LatticeArray<T>,
}

impl<T: Scalar> Factors<T> {
    /// # Safety
    /// `a` is square, and holds `T`s on the host `context`.
    pub unsafe fn new(context: &Context, a: Block) -> Result<Self> {
        // Columns that are a power of two apart would share a few sets of the caches.
        let (rows, leading) = (a.rows(), a.rows().next_multiple_of(8) | 8);
        let mut array = LatticeArray::zeros(leading * rows, context)?;
        let block = Block::new(
            array.write(context)?.address()?,
            Dimensions::with_leading(rows, rows, leading)?,
        );
        let mut swaps = vec![0; rows];
        // SAFETY: the caller's promise, and the array holds the block.
        unsafe {
            assign(context, T::one(), a, block)?;
            eliminate::<T>(context, block, &mut swaps)?;
            check_pivots::<T>(context, block)?;
        }
        let mut order: Vec<_> = (0..rows as u32).collect();
        swaps.iter().enumerate().for_each(|(row, distance)| order.swap(row, row + distance));
        Ok(Self { block, order, _array: array })
    }
}

/// B = (L·U)⁻¹·B, on any context, under the conditions of [`solve`].
pub(super) unsafe fn substitute<T: Scalar>(
    context: &Context,
    factors: Block,
    b: Block,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        solve::<T>(context, Triangle::UnitLower, factors, b)?;
        solve::<T>(context, Triangle::Upper, factors, b)
    }
}

/// Factorises a column-major panel that is no wider than high. Step k exchanges row k with the one
/// `swaps[k]` below it. After a zero pivot, the later columns mean nothing.
unsafe fn eliminate<T: Scalar>(context: &Context, a: Block, swaps: &mut [usize]) -> Result<()> {
    let (rows, columns, half) = (a.rows(), a.columns(), a.columns() / 2);
    if columns <= 1 {
        if let [swap] = swaps {
            // SAFETY: the caller's promise.
            *swap = eliminate_column::<T>(unsafe {
                std::slice::from_raw_parts_mut(a.pointer(0, 0), rows)
            });
        }
        return Ok(());
    }
    let half = if half > 16 { half.next_multiple_of(16) } else { half };
    let (first, second) = swaps.split_at_mut(half);
    let (above, below) = (a.part(0..half, half..columns), a.part(half..rows, half..columns));
    let multipliers = a.part(half..rows, 0..half);
    // SAFETY: these are parts of the panel, and each output lies apart from its inputs.
    unsafe {
        eliminate::<T>(context, a.some_columns(0..half), first)?;
        swap_rows::<T>(context, a.some_columns(half..columns), first);
        solve::<T>(context, Triangle::UnitLower, a.part(0..half, 0..half), above)?;
        multiply(context, -T::one(), multipliers, above, T::one(), below)?;
        eliminate::<T>(context, below, second)?;
        swap_rows::<T>(context, multipliers, second);
    }
    Ok(())
}

/// Moves the largest entry to the top, divides the others by it, and gives its old place.
fn eliminate_column<T: Scalar>(column: &mut [T]) -> usize {
    let (mut place, mut largest) = (0, 0.0);
    for (row, &entry) in column.iter().enumerate() {
        if size(entry) > largest {
            (place, largest) = (row, size(entry));
        }
    }
    column.swap(0, place);
    let reciprocal = (column[0].widen() / largest).inv() / largest;
    let reciprocal = T::narrow(reciprocal);
    column[1..].iter_mut().for_each(|entry| *entry *= reciprocal);
    place
}

unsafe fn swap_rows<T>(context: &Context, a: Block, swaps: &[usize]) {
    for_each_tile(context, a.some_rows(0..swaps.len()), usize::MAX, &|_, columns| {
        for column in columns {
            // SAFETY: the caller's promise, and each column is in one tile.
            let column =
                unsafe { std::slice::from_raw_parts_mut(a.pointer::<T>(0, column), a.rows()) };
            swaps.iter().enumerate().for_each(|(row, distance)| column.swap(row, row + distance));
        }
    });
}

/// A singular matrix seldom gives an exact zero. So pivot k also counts as zero if it is within the
/// rounding errors of what was subtracted from it, Σ |Lₖⱼ|·|Uⱼₖ|, which holds at any scale.
unsafe fn check_pivots<T: Scalar>(context: &Context, factors: Block) -> Result<()> {
    const CHUNK: usize = 32;
    // SAFETY: the caller's promise, and only entries of the block are asked for.
    let entry = |row, column| unsafe { factors.get::<T>(row, column) };
    let (mut noise, rounding) = (vec![0.0; factors.rows()], 2.0 * T::Real::epsilon().cast::<f64>());
    context.for_each_chunk(&mut noise, CHUNK, |chunk, noise| {
        for j in 0..chunk * CHUNK + noise.len() {
            for (k, noise) in (chunk * CHUNK..).zip(noise.iter_mut()).filter(|&(k, _)| j < k) {
                *noise += rounding * size(entry(k, j)) * size(entry(j, k));
            }
        }
    });
    noise.iter().enumerate().try_for_each(|(k, &noise)| check_pivot(k, entry(k, k), noise))
}
