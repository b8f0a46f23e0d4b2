//! Finds the diagonals of each slice.

use std::ops::Range;

use super::SLICE_ROWS;
use crate::groups::{Csr, CsrView, Format};
use crate::{Result, Scalar};

/// The slices that one thread inspects at a time.
pub(super) const BLOCK_SLICES: usize = 64;
/// The most diagonals of a slice.
const MAX_WIDTH: usize = 256;

/// One diagonal of one slice.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub offset: i32,
    pub mask: u32,
    /// Where its values start in the block's.
    pub start: u32,
    /// Whether it has one value for all its rows, and not one for each row of the slice.
    pub is_uniform: bool,
}

/// What was found in consecutive slices.
pub(super) struct Block<T> {
    /// The diagonals of each slice, by rising offset, or `None` if it does not compress.
    pub slices: Vec<Option<Range<usize>>>,
    pub diagonals: Vec<Found>,
    pub values: Vec<T>,
    /// The matrix's entries in the slices that compress.
    pub entries: usize,
}

/// A diagonal while its slice is read.
struct Draft<T> {
    offset: i32,
    mask: u32,
    values: [T; SLICE_ROWS],
}

/// Whether two numbers have the same bits, so that either may stand for the other.
#[inline]
pub(super) fn is_same<T: Scalar>(a: &T, b: &T) -> bool {
    bytemuck::bytes_of(a) == bytemuck::bytes_of(b)
}

/// Whether enough of a sample of slices compress for the rest to be worth reading.
pub(super) fn is_promising<T: Scalar>(matrix: &Csr<T>) -> Result<bool> {
    let (view, slices, mut drafts) =
        (matrix.view()?, matrix.rows().div_ceil(SLICE_ROWS), Vec::new());
    let samples = (0..slices).step_by((slices / 64) | 1);
    let compresses =
        |slice: &usize| read_slice(view, slice * SLICE_ROWS, false, &mut drafts).is_some();
    Ok(4 * samples.clone().filter(compresses).count() >= samples.len())
}

pub(super) fn inspect<T: Scalar>(
    matrix: &Csr<T>,
    is_forced: bool,
    may_share: bool,
) -> Result<Vec<Block<T>>> {
    let view = matrix.view()?;
    let new_block =
        || Block { slices: Vec::new(), diagonals: Vec::new(), values: Vec::new(), entries: 0 };
    let mut blocks: Vec<_> = std::iter::repeat_with(new_block)
        .take(matrix.rows().div_ceil(BLOCK_SLICES * SLICE_ROWS))
        .collect();
    matrix.offsets().raw().host().for_each_chunk(&mut blocks, 1, |index, block| {
        let (block, mut drafts) = (&mut block[0], Vec::new());
        for first in (index * BLOCK_SLICES * SLICE_ROWS..matrix.rows())
            .step_by(SLICE_ROWS)
            .take(BLOCK_SLICES)
        {
            let entries = read_slice(view, first, is_forced, &mut drafts);
            let diagonals = entries.map(|entries| block.keep(&drafts, entries, may_share));
            block.slices.push(diagonals);
        }
    });
    Ok(blocks)
}

/// Sorts the entries of the slice from row `first` into diagonals, and gives their number. It gives
/// up past [`MAX_WIDTH`] diagonals and, unless it `is_forced`, where they would take more room.
#[inline]
fn read_slice<T: Scalar>(
    CsrView { offsets, indexes, values }: CsrView<'_, T>,
    first: usize,
    is_forced: bool,
    drafts: &mut Vec<Draft<T>>,
) -> Option<usize> {
    let offsets = &offsets[first..offsets.len().min(first + SLICE_ROWS + 1)];
    let entries = (offsets[offsets.len() - 1] - offsets[0]) as usize;
    // A stored diagonal costs a value for every row. An entry of a row costs an index too.
    let budget = (entries + SLICE_ROWS) * (size_of::<T>() + size_of::<u32>())
        / (SLICE_ROWS * size_of::<T>());
    let max_width = if is_forced { MAX_WIDTH } else { budget.min(MAX_WIDTH) };
    drafts.clear();
    for (lane, ends) in offsets.windows(2).enumerate() {
        let (entries, mut next) = (ends[0] as usize..ends[1] as usize, 0);
        for (&column, &value) in indexes[entries.clone()].iter().zip(&values[entries]) {
            let offset = i32::try_from(i64::from(column) - (first + lane) as i64).ok()?;
            if drafts.get(next).is_none_or(|draft| draft.offset != offset) {
                next += drafts[next..].iter().take_while(|draft| draft.offset < offset).count();
                if drafts.get(next).is_none_or(|draft| draft.offset != offset) {
                    if drafts.len() == max_width {
                        return None;
                    }
                    drafts.insert(next, Draft { offset, mask: 0, values: [T::zero(); SLICE_ROWS] });
                }
            }
            drafts[next].mask |= 1 << lane;
            drafts[next].values[lane] = value;
            next += 1;
        }
    }
    Some(entries)
}

impl<T: Scalar> Block<T> {
    fn keep(&mut self, drafts: &[Draft<T>], entries: usize, may_share: bool) -> Range<usize> {
        for &Draft { offset, mask, ref values } in drafts {
            let first = &values[mask.trailing_zeros() as usize];
            let equal = (0..SLICE_ROWS)
                .fold(0, |equal, lane| equal | u32::from(is_same(&values[lane], first)) << lane);
            let is_uniform = may_share && equal & mask == mask;
            self.diagonals.push(Found {
                offset,
                mask,
                start: self.values.len() as u32,
                is_uniform,
            });
            self.values.extend_from_slice(if is_uniform {
                std::slice::from_ref(first)
            } else {
                values
            });
        }
        self.entries += entries;
        self.diagonals.len() - drafts.len()..self.diagonals.len()
    }
}
