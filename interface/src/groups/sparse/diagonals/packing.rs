//! Lays out the diagonals that inspection found.
//!
//! The values of one offset are stored slice after slice, in a band. A row's value is then at a
//! fixed distance from its number, which lets slices share a pattern, and lets a diagonal read its
//! mirror image even where that starts in the middle of a slice.

use rustc_hash::FxHashMap;

use super::inspection::{BLOCK_SLICES, Block, Found, is_same};
use super::product::TILE_SLICES;
use super::{Diagonal, Diagonals, Packing, SLICE_ROWS, Slice};
use crate::dictionary::Dictionary;
use crate::groups::{Csr, Format};
use crate::{LatticeArray, Result, Scalar};

/// Where a diagonal's values come from.
#[derive(Clone, Copy)]
enum Place {
    /// The list of single values, at this index.
    Uniform(u32),
    /// The band of an offset, at this index. It is below the band's start where the first rows of a
    /// mirrored diagonal are absent.
    Band { offset: i32, index: i64, is_mirror: bool },
}

struct Packer<'a, T> {
    blocks: &'a [Block<T>],
    may_share: bool,
    /// Beside the blocks' diagonals.
    places: Vec<Vec<Place>>,
    uniform: Dictionary<u8>,
    /// The number of values in each offset's band.
    bands: FxHashMap<i32, usize>,
}

/// The compressed matrix, or `None` if its values would be past 32-bit indexes.
pub(super) fn pack<T: Scalar>(
    matrix: &Csr<T>,
    blocks: &[Block<T>],
    may_share: bool,
) -> Result<Option<Packing<T>>> {
    let (rows, columns, host) = (matrix.rows(), matrix.columns(), matrix.offsets().raw().host());
    let mut packer = Packer {
        blocks,
        may_share,
        places: Vec::new(),
        uniform: Dictionary::default(),
        bands: FxHashMap::default(),
    };
    packer.place_all()?;

    // The single values, room to read a slice before the first band, the bands, and room after.
    let mut len = packer.uniform.entries.len() / size_of::<T>() + SLICE_ROWS;
    for band in packer.bands.values_mut() {
        len += std::mem::replace(band, len);
    }
    if len + SLICE_ROWS > u32::MAX as usize {
        return Ok(None);
    }
    let mut values = LatticeArray::<T>::zeros(len + SLICE_ROWS, host)?;
    let target = values.as_mut_slice()?;
    bytemuck::cast_slice_mut(target)[..packer.uniform.entries.len()]
        .copy_from_slice(&packer.uniform.entries);

    let mut slices =
        vec![Slice::default(); rows.div_ceil(SLICE_ROWS).next_multiple_of(TILE_SLICES)];
    let (mut patterns, mut pattern, mut left_over) =
        (Dictionary::default(), Vec::new(), Vec::new());
    for (index, first) in (0..rows).step_by(SLICE_ROWS).enumerate() {
        let own_rows = first..rows.min(first + SLICE_ROWS);
        let Some(diagonals) = packer.diagonals(index) else {
            left_over.push(own_rows);
            continue;
        };
        pattern.clear();
        for (found, place) in diagonals {
            let (base, stride) = match place {
                Place::Uniform(index) => (index, 0),
                Place::Band { offset, index: within, is_mirror } => {
                    let start = (packer.bands[&offset] as i64 + within) as usize;
                    if !is_mirror {
                        target[start..][..SLICE_ROWS].copy_from_slice(packer.values(index, found));
                    }
                    (start.wrapping_sub(first) as u32, 1)
                }
            };
            pattern.push(Diagonal { offset: found.offset, mask: found.mask, base, stride });
        }
        let is_inside = |diagonal: &Diagonal| {
            first
                .checked_add_signed(diagonal.offset as isize)
                .is_some_and(|column| column + SLICE_ROWS <= columns)
        };
        slices[index] = Slice {
            first_diagonal: patterns.start_of(&pattern)?,
            width: pattern.len() as u16,
            rows: own_rows.len() as u8,
            is_inner: (own_rows.len() == SLICE_ROWS && pattern.iter().all(is_inside)).into(),
        };
    }
    let shape = Diagonals {
        rows,
        entries: blocks.iter().map(|block| block.entries).sum(),
        slices: LatticeArray::from_slice(bytemuck::cast_slice(&slices), host)?,
        diagonals: LatticeArray::from_slice(bytemuck::cast_slice(&patterns.entries), host)?,
    };
    Ok(Some((shape, values, left_over)))
}

impl<'a, T: Scalar> Packer<'a, T> {
    /// Mirror images lie in the same slice or in earlier ones, so one pass finds them, if it takes
    /// each slice's diagonals from the highest offset down.
    fn place_all(&mut self) -> Result<()> {
        for (number, block) in self.blocks.iter().enumerate() {
            self.places.push(vec![Place::Uniform(0); block.diagonals.len()]);
            for (slice, diagonals) in (number * BLOCK_SLICES..).zip(&block.slices) {
                for index in diagonals.clone().unwrap_or_default().rev() {
                    self.places[number][index] = self.place(slice, block.diagonals[index])?;
                }
            }
        }
        Ok(())
    }

    fn place(&mut self, slice: usize, found: Found) -> Result<Place> {
        if found.is_uniform {
            let start = self.uniform.start_of(bytemuck::cast_slice(self.values(slice, found)))?;
            return Ok(Place::Uniform(start / size_of::<T>() as u32));
        }
        Ok(self.mirror(slice, found).unwrap_or_else(|| {
            let len = self.bands.entry(found.offset).or_default();
            *len += SLICE_ROWS;
            Place::Band {
                offset: found.offset,
                index: (*len - SLICE_ROWS) as i64,
                is_mirror: false,
            }
        }))
    }

    /// The place of the transposed entries, if they are in a band and equal these.
    fn mirror(&self, slice: usize, found: Found) -> Option<Place> {
        let offset = found.offset.checked_neg().filter(|&offset| offset > 0 && self.may_share)?;
        let first = (slice * SLICE_ROWS) as i64 - i64::from(offset);
        let (mut index, mut mask, own) = (None, found.mask, self.values(slice, found));
        // The image lies in one slice, or in two that follow each other in the band.
        while mask != 0 {
            let lane = mask.trailing_zeros() as usize;
            let row = (first + lane as i64) as usize;
            let (other, other_lane) = (row / SLICE_ROWS, row % SLICE_ROWS);
            let (image, Place::Band { index: start, .. }) =
                self.diagonals(other)?.find(|(image, _)| image.offset == offset)?
            else {
                return None;
            };
            for (lane, value) in (lane..SLICE_ROWS).zip(&self.values(other, image)[other_lane..]) {
                if mask >> lane & 1 == 1 && !is_same(value, &own[lane]) {
                    return None;
                }
                mask &= !(1 << lane);
            }
            index = Some(start + other_lane as i64 - lane as i64);
        }
        Some(Place::Band { offset, index: index?, is_mirror: true })
    }

    /// The diagonals of a slice that compresses, with their places.
    fn diagonals(&self, slice: usize) -> Option<impl Iterator<Item = (Found, Place)>> {
        let (block, places) =
            (&self.blocks[slice / BLOCK_SLICES], &self.places[slice / BLOCK_SLICES]);
        Some(
            block.slices[slice % BLOCK_SLICES]
                .clone()?
                .map(|index| (block.diagonals[index], places[index])),
        )
    }

    fn values(&self, slice: usize, found: Found) -> &'a [T] {
        &self.blocks[slice / BLOCK_SLICES].values[found.start as usize..]
            [..if found.is_uniform { 1 } else { SLICE_ROWS }]
    }
}
