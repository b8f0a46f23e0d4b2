//! Finds the diagonals of each slice.

use std::ops::Range;

use super::SLICE_ROWS;
use crate::groups::CsrView;
use crate::{Context, Scalar};

/// The slices that one thread takes at a time.
pub(super) const BLOCK_SLICES: usize = 256;
/// The most diagonals of a slice.
const MAX_WIDTH: usize = 256;

/// One diagonal of one slice.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub offset: i32,
    pub mask: u32,
    /// The first of its entries in the matrix.
    pub entry: u32,
    /// Whether they all have the same value.
    pub is_uniform: bool,
}

/// What was found in consecutive slices.
#[derive(Clone, Default)]
pub(super) struct Block {
    /// The diagonals of each slice, by rising offset, or `None` if it does not compress.
    pub slices: Vec<Option<Range<u32>>>,
    pub diagonals: Vec<Found>,
    /// The matrix's entries in the slices that compress.
    pub entries: usize,
}

/// Whether two numbers have the same bits, so that either may stand for the other.
#[inline]
pub(super) fn is_same<T: Scalar>(a: &T, b: &T) -> bool {
    bytemuck::bytes_of(a) == bytemuck::bytes_of(b)
}

fn slice_count<T>(matrix: CsrView<'_, T>) -> usize {
    (matrix.offsets.len() - 1).div_ceil(SLICE_ROWS)
}

/// Whether enough of a sample of slices compress for the rest to be worth reading.
pub(super) fn is_promising<T: Scalar>(matrix: CsrView<'_, T>) -> bool {
    let (samples, mut found) =
        ((0..slice_count(matrix)).step_by((slice_count(matrix) / 64) | 1), Vec::new());
    let compresses = |&slice: &usize| read_slice(matrix, slice, false, &mut found).is_some();
    4 * samples.clone().filter(compresses).count() >= samples.len()
}

pub(super) fn inspect<T: Scalar>(
    matrix: CsrView<'_, T>,
    is_forced: bool,
    host: &Context,
) -> Vec<Block> {
    let mut blocks = vec![Block::default(); slice_count(matrix).div_ceil(BLOCK_SLICES)];
    host.for_each_chunk(&mut blocks, 1, |index, block| {
        let (Block { slices, diagonals, entries }, mut found) = (&mut block[0], Vec::new());
        for slice in (index * BLOCK_SLICES..slice_count(matrix)).take(BLOCK_SLICES) {
            slices.push(read_slice(matrix, slice, is_forced, &mut found).map(|own| {
                *entries += own;
                diagonals.extend_from_slice(&found);
                (diagonals.len() - found.len()) as u32..diagonals.len() as u32
            }));
        }
    });
    blocks
}

/// Sorts the entries of a slice into diagonals, and gives their number. It gives up past
/// [`MAX_WIDTH`] diagonals and, unless it `is_forced`, where they would take more room.
#[inline]
fn read_slice<T: Scalar>(
    CsrView { offsets, indexes, values }: CsrView<'_, T>,
    slice: usize,
    is_forced: bool,
    found: &mut Vec<Found>,
) -> Option<usize> {
    let first = slice * SLICE_ROWS;
    let offsets = &offsets[first..offsets.len().min(first + SLICE_ROWS + 1)];
    let entries = (offsets[offsets.len() - 1] - offsets[0]) as usize;
    // A stored diagonal costs a value for every row. An entry of a row costs an index too.
    let budget = (entries + SLICE_ROWS) * (size_of::<T>() + size_of::<u32>())
        / (SLICE_ROWS * size_of::<T>());
    let max_width = if is_forced { MAX_WIDTH } else { budget.min(MAX_WIDTH) };
    found.clear();
    let mut lane = 0;
    while let [start, end, ..] = offsets[lane..] {
        let (own, mut next) = (start as usize..end as usize, 0);
        let rows = repeats(&offsets[lane..], indexes);
        let values_end = offsets[lane + rows] as usize;
        for (entry, &column) in (start..).zip(&indexes[own.clone()]) {
            let offset = i64::from(column) - (first + lane) as i64;
            let is_here = |found: &[Found], at: usize| {
                found.get(at).is_some_and(|own| i64::from(own.offset) == offset)
            };
            if !is_here(found, next) {
                next +=
                    found[next..].iter().take_while(|own| i64::from(own.offset) < offset).count();
                if !is_here(found, next) {
                    let offset = i32::try_from(offset).ok().filter(|_| found.len() < max_width)?;
                    found.insert(next, Found { offset, mask: 0, entry, is_uniform: true });
                }
            }
            let diagonal = &mut found[next];
            let (along, value) =
                (&values[entry as usize..values_end], &values[diagonal.entry as usize]);
            diagonal.mask |= u32::MAX >> (SLICE_ROWS - rows) << lane;
            diagonal.is_uniform = diagonal.is_uniform
                && along.iter().step_by(own.len()).all(|own| is_same(own, value));
            next += 1;
        }
        lane += rows;
    }
    Some(entries)
}

/// How many of the rows with these offsets, from the first on, have the diagonals of the first.
#[inline]
fn repeats(offsets: &[u32], indexes: &[u32]) -> usize {
    let len = offsets[1] - offsets[0];
    let rows = offsets.windows(2).take_while(|ends| ends[1] - ends[0] == len).count();
    let columns = &indexes[offsets[0] as usize..offsets[rows] as usize];
    let other =
        columns.iter().zip(&columns[len as usize..]).position(|(above, own)| above + 1 != *own);
    other.map_or(rows, |entry| 1 + entry / len as usize)
}
