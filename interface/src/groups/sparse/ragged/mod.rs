//! Sliced ELL with narrow indexes: what a matrix from an irregular mesh compresses to on a device.
//!
//! The rows of a tile are sorted by length, and cut into slices whose entries are stored column
//! after column. A row keeps its first column, and then the gaps between its columns, which take 16
//! bits in a slice where all fit.

mod packing;
mod product;

use bytemuck::{Pod, Zeroable};

use super::product::TILE_ROWS;
use crate::{LatticeArray, Result};
pub(super) use packing::{pack, suits};

/// The rows of a slice, which are one warp.
const HEIGHT: usize = 32;
const TILE_SLICES: usize = TILE_ROWS / HEIGHT;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Slice {
    /// The first row of its tile.
    first_row: u32,
    first_value: u32,
    /// Its words are each row's first column, then each row's [`Lane`], and then the gaps.
    first_word: u32,
    /// The length of its longest row.
    width: u8,
    /// 0 past the last row of a short tile.
    rows: u8,
    /// 1 if its gaps take 32 bits.
    is_wide: u16,
}

/// One row of a slice.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Lane {
    /// Its place in the tile.
    row: u8,
    len: u8,
}

#[derive(Debug)]
pub(super) struct Ragged {
    /// [`Slice`]s, in whole tiles.
    slices: LatticeArray<u32>,
    words: LatticeArray<u32>,
}

impl Ragged {
    pub fn arrays(&self) -> [&LatticeArray<u32>; 3] {
        [&self.slices, &self.words, &self.words]
    }

    /// Tells `visit` each entry of the matrix with these offsets that is here, and its place.
    pub fn places(&self, offsets: &[u32], mut visit: impl FnMut(usize, usize)) -> Result<()> {
        let words = self.words.as_slice()?;
        for slice in bytemuck::cast_slice::<_, Slice>(self.slices.as_slice()?) {
            let words = words.get(slice.first_word as usize + HEIGHT..).unwrap_or_default();
            let lanes = bytemuck::cast_slice::<_, Lane>(words).iter().take(slice.rows.into());
            for (first, lane) in (slice.first_value as usize..).zip(lanes) {
                let entry = offsets[slice.first_row as usize + usize::from(lane.row)] as usize;
                (0..lane.len.into()).for_each(|k: usize| visit(entry + k, first + k * HEIGHT));
            }
        }
        Ok(())
    }
}
