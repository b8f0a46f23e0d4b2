//! Decides where each diagonal gets its values: from one number, from its mirror image, or its own.

use rustc_hash::FxHashMap;

use super::SLICE_ROWS;
use super::inspection::{BLOCK_SLICES, Block, Found, is_same};
use crate::dictionary::Dictionary;
use crate::groups::CsrView;
use crate::{Result, Scalar};

/// The source of one diagonal, by its place in a [`Plan`].
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// Its one value starts at this byte.
    Uniform(u32),
    /// Its values are those of this many slices into its offset's band.
    Own(u32),
    Mirror,
}

/// What one block stores.
#[derive(Default)]
pub(super) struct Plan {
    /// Beside the block's diagonals.
    pub sources: Vec<Source>,
    pub uniform: Dictionary<u8>,
    /// The number of slices that have values of their own at each offset.
    pub bands: FxHashMap<i32, u32>,
}

/// A matrix, and the diagonals that were found in it.
#[derive(Clone, Copy)]
pub(super) struct Inspected<'a, T> {
    pub matrix: CsrView<'a, T>,
    pub blocks: &'a [Block],
}

impl<'a, T: Scalar> Inspected<'a, T> {
    /// The diagonals of a slice that compresses, and where the first is among its block's.
    pub fn diagonals(&self, slice: usize) -> Option<(&'a [Found], usize)> {
        let block = &self.blocks[slice / BLOCK_SLICES];
        let own = block.slices[slice % BLOCK_SLICES].as_ref()?;
        Some((&block.diagonals[own.start as usize..own.end as usize], own.start as usize))
    }

    /// Copies the values of the last of these diagonals, which are the first few of a slice.
    #[inline]
    pub fn read(&self, slice: usize, diagonals: &[Found], values: &mut [T]) {
        let [before @ .., own] = diagonals else { return };
        let offsets = &self.matrix.offsets[slice * SLICE_ROWS..];
        let is_whole = before.iter().fold(u32::MAX, |all, diagonal| all & diagonal.mask);
        for (lane, (value, &start)) in values.iter_mut().zip(offsets).enumerate() {
            if own.mask >> lane & 1 == 1 {
                let skipped = match is_whole >> lane & 1 {
                    1 => before.len(),
                    _ => before.iter().filter(|diagonal| diagonal.mask >> lane & 1 == 1).count(),
                };
                *value = self.matrix.values[start as usize + skipped];
            }
        }
    }

    /// The slice and the lane of the transpose of a lane of a diagonal, and the diagonal there.
    pub fn image(&self, slice: usize, found: Found, lane: usize) -> Option<(usize, usize, usize)> {
        let row = (slice * SLICE_ROWS + lane).wrapping_add_signed(found.offset as isize);
        let (diagonals, _) = self.diagonals(row / SLICE_ROWS)?;
        let at = diagonals
            .binary_search_by_key(&found.offset.checked_neg()?, |image| image.offset)
            .ok()?;
        Some((row / SLICE_ROWS, row % SLICE_ROWS, at))
    }

    /// Whether the last of these diagonals equals its image, which lies in one slice or two that follow
    /// each other, and is stored there.
    fn has_mirror(&self, slice: usize, diagonals: &[Found]) -> Option<()> {
        let found = *diagonals.last().filter(|found| found.offset < 0)?;
        let (mut mask, mut own) = (found.mask, [T::zero(); SLICE_ROWS]);
        self.read(slice, diagonals, &mut own);
        while mask != 0 {
            let lane = mask.trailing_zeros() as usize;
            let (other, other_lane, at) = self.image(slice, found, lane)?;
            let (images, mut values) = (&self.diagonals(other)?.0[..=at], [T::zero(); SLICE_ROWS]);
            self.read(other, images, &mut values);
            let mut is_equal = !images[at].is_uniform;
            for (lane, value) in (lane..SLICE_ROWS).zip(&values[other_lane..]) {
                is_equal &= mask >> lane & 1 == 0 || is_same(value, &own[lane]);
                mask &= !(1 << lane);
            }
            is_equal.then_some(())?;
        }
        Some(())
    }

    pub fn plan(&self, block: usize, may_share: bool) -> Result<Plan> {
        let mut plan = Plan {
            sources: Vec::with_capacity(self.blocks[block].diagonals.len()),
            ..Plan::default()
        };
        for slice in (block * BLOCK_SLICES..).take(self.blocks[block].slices.len()) {
            let (diagonals, _) = self.diagonals(slice).unwrap_or_default();
            for (at, found) in diagonals.iter().enumerate() {
                plan.sources.push(if may_share && found.is_uniform {
                    Source::Uniform(
                        plan.uniform.start_of(bytemuck::bytes_of(
                            &self.matrix.values[found.entry as usize],
                        ))?,
                    )
                } else if may_share && self.has_mirror(slice, &diagonals[..=at]).is_some() {
                    Source::Mirror
                } else {
                    let len = plan.bands.entry(found.offset).or_default();
                    Source::Own(std::mem::replace(len, *len + 1))
                });
            }
        }
        Ok(plan)
    }
}
