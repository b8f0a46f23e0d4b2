//! Slices of rows stored by their diagonals: what a matrix from a regular grid compresses to.
//!
//! Within a slice of 32 rows, the entries at one distance from the main diagonal need no column
//! indexes, and their x is one contiguous load. A diagonal whose entries are equal keeps one value,
//! and one below the main diagonal of a symmetric matrix reads those of its mirror image. Slices
//! with the same diagonals share one pattern. Slices that do not compress are left to other forms,
//! so a few odd rows cost nothing elsewhere.

mod inspection;
mod packing;
mod product;
mod sharing;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Csr;
use crate::{LatticeArray, Result, Scalar};

/// The rows of a slice: one bit of a mask each, and one warp of a GPU.
pub(super) const SLICE_ROWS: usize = 32;

/// One diagonal of a pattern. Row r has the entry `values[base + stride·r]`, with wrapping
/// arithmetic, in column `r + offset`, if its bit of the mask is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
struct Diagonal {
    offset: i32,
    mask: u32,
    base: u32,
    stride: u32,
}

/// Which pattern a slice has, and which of its rows that is for.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Slice {
    first_diagonal: u32,
    /// The number of diagonals.
    width: u16,
    /// 0 for a slice that does not compress, and less than 32 for a short last one.
    rows: u8,
    /// 1 if even the rows that a diagonal lacks have their columns inside the matrix.
    is_inner: u8,
}

/// The slices that compress. A whole slice's worth of values can be read wherever a diagonal points.
#[derive(Debug)]
pub(super) struct Diagonals {
    rows: usize,
    entries: usize,
    /// [`Slice`]s, in whole tiles.
    slices: LatticeArray<u32>,
    /// [`Diagonal`]s. A whole round of them can be read after any pattern.
    diagonals: LatticeArray<u32>,
}

/// The shape, its values, and the rows of each slice that does not compress.
pub(super) type Packing<T> = (Diagonals, LatticeArray<T>, Vec<Range<usize>>);

/// Inspects a matrix with sorted rows on the host, and compresses it if that makes its products
/// faster, or if it `is_forced` to. Equal entries are stored once if it `may_share`.
pub(super) fn pack<T: Scalar>(
    matrix: &Csr<T>,
    is_forced: bool,
    may_share: bool,
) -> Result<Option<Packing<T>>> {
    let (view, host) = (matrix.view()?, matrix.pattern.host());
    if !is_forced && !inspection::is_promising(view) {
        return Ok(None);
    }
    let blocks = &inspection::inspect(view, is_forced, host);
    if !is_forced
        && 2 * blocks.iter().map(|block| block.entries).sum::<usize>() <= view.values.len()
    {
        return Ok(None);
    }
    packing::pack(
        sharing::Inspected { matrix: view, blocks },
        matrix.pattern.columns,
        may_share,
        host,
    )
}

impl Diagonals {
    pub fn arrays(&self) -> [&LatticeArray<u32>; 3] {
        [&self.slices, &self.diagonals, &self.diagonals]
    }

    /// Tells `visit` each entry of the matrix with these offsets that is here, and its place.
    pub fn places(&self, offsets: &[u32], mut visit: impl FnMut(usize, usize)) -> Result<()> {
        let slices: &[Slice] = bytemuck::cast_slice(self.slices.as_slice()?);
        let diagonals: &[Diagonal] = bytemuck::cast_slice(self.diagonals.as_slice()?);
        for (first, slice) in (0..).step_by(SLICE_ROWS).zip(slices) {
            let diagonals = &diagonals[slice.first_diagonal as usize..][..slice.width.into()];
            for lane in 0..u32::from(slice.rows) {
                let (row, present) = (
                    first + lane,
                    diagonals.iter().filter(|diagonal| diagonal.mask >> lane & 1 == 1),
                );
                for (entry, diagonal) in (offsets[row as usize] as usize..).zip(present) {
                    visit(entry, diagonal.base.wrapping_add(diagonal.stride * row) as usize);
                }
            }
        }
        Ok(())
    }
}
