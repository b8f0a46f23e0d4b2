//! Lays out the diagonals that inspection found, block by block on the host's threads.
//!
//! The values of one offset are stored slice after slice, in a band. A row's value is then at a
//! fixed distance from its number, which lets slices share a pattern, and lets a diagonal read its
//! mirror image even where that starts in the middle of a slice.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::inspection::{BLOCK_SLICES, Found};
use super::product::{ROUND, TILE_SLICES};
use super::sharing::{Inspected, Plan, Source};
use super::{Diagonal, Diagonals, Packing, SLICE_ROWS, Slice};
use crate::dictionary::Dictionary;
use crate::{Context, LatticeArray, Result, Scalar};

/// Where one block's values are among all.
#[derive(Clone, Default)]
struct Places {
    uniform: Vec<u32>,
    bands: FxHashMap<i32, usize>,
}

/// What one block writes. Its slices point into its own patterns, until all are merged.
struct Share<'a, T> {
    slices: &'a mut [Slice],
    bands: FxHashMap<i32, &'a mut [T]>,
    patterns: Result<Dictionary<Diagonal>>,
}

struct Packer<'a, T> {
    found: Inspected<'a, T>,
    plans: Vec<Plan>,
    places: Vec<Places>,
    columns: usize,
}

/// The compressed matrix, or `None` if its values would be past 32-bit indexes.
pub(super) fn pack<T: Scalar>(
    found: Inspected<'_, T>,
    columns: usize,
    may_share: bool,
    host: &Context,
) -> Result<Option<Packing<T>>> {
    let mut plans = Vec::from_iter(found.blocks.iter().map(|_| Ok(Plan::default())));
    host.for_each_chunk(&mut plans, 1, |block, plan| plan[0] = found.plan(block, may_share));
    let plans: Vec<_> = plans.into_iter().collect::<Result<_>>()?;

    // The single values, room to read a slice before the first band, the bands, and room after.
    let (mut places, mut uniform) = (vec![Places::default(); plans.len()], Dictionary::default());
    let mut bands = BTreeMap::<i32, Vec<(usize, usize)>>::new();
    for (block, plan) in plans.iter().enumerate() {
        for value in plan.uniform.entries.chunks(size_of::<T>()) {
            places[block].uniform.push(uniform.start_of(value)? / size_of::<T>() as u32);
        }
        for (&offset, &slices) in &plan.bands {
            bands.entry(offset).or_default().push((block, slices as usize * SLICE_ROWS));
        }
    }
    let mut start = uniform.entries.len() / size_of::<T>() + SLICE_ROWS;
    let len = start + bands.values().flatten().map(|&(_, len)| len).sum::<usize>() + SLICE_ROWS;
    if len > u32::MAX as usize {
        return Ok(None);
    }
    let (mut values, rows) = (LatticeArray::<T>::zeros(len, host)?, found.matrix.offsets.len() - 1);
    let (singles, mut free) = values.as_mut_slice()?.split_at_mut(start);
    bytemuck::cast_slice_mut(singles)[..uniform.entries.len()].copy_from_slice(&uniform.entries);
    let mut slices =
        vec![Slice::default(); rows.div_ceil(SLICE_ROWS).next_multiple_of(TILE_SLICES)];
    let share =
        |slices| Share { slices, bands: FxHashMap::default(), patterns: Ok(Dictionary::default()) };
    let mut shares = Vec::from_iter(slices.chunks_mut(BLOCK_SLICES).map(share));
    for (offset, (block, len)) in
        bands.iter().flat_map(|(&offset, own)| own.iter().map(move |&own| (offset, own)))
    {
        shares[block].bands.insert(offset, free.split_off_mut(..len).unwrap_or_default());
        places[block].bands.insert(offset, start);
        start += len;
    }

    let packer = Packer { found, plans, places, columns };
    host.for_each_chunk(&mut shares, 1, |block, share| {
        share[0].patterns = packer.fill(block, &mut share[0])
    });
    let mut patterns = Dictionary::default();
    for share in shares {
        let (own, mut known) = (share.patterns?.entries, FxHashMap::default());
        for slice in share.slices.iter_mut().filter(|slice| slice.rows > 0) {
            let pattern = &own[slice.first_diagonal as usize..][..slice.width.into()];
            slice.first_diagonal = match known.entry((slice.first_diagonal, slice.width)) {
                Entry::Occupied(first) => *first.get(),
                Entry::Vacant(first) => *first.insert(patterns.start_of(pattern)?),
            };
        }
    }
    patterns.entries.extend([Diagonal::default(); ROUND]);
    let all = (0..rows).step_by(SLICE_ROWS).zip(&slices);
    let rest = all
        .filter(|(_, slice)| slice.rows == 0)
        .map(|(first, _)| first..rows.min(first + SLICE_ROWS));
    let shape = Diagonals {
        rows,
        entries: found.blocks.iter().map(|block| block.entries).sum(),
        slices: LatticeArray::from_slice(bytemuck::cast_slice(&slices), host)?,
        diagonals: LatticeArray::from_slice(bytemuck::cast_slice(&patterns.entries), host)?,
    };
    Ok(Some((shape, values, rest.collect())))
}

impl<T: Scalar> Packer<'_, T> {
    /// Writes a block's values and slices, and gives its patterns.
    fn fill(&self, block: usize, share: &mut Share<'_, T>) -> Result<Dictionary<Diagonal>> {
        let (mut patterns, mut pattern) = (Dictionary::default(), Vec::new());
        for (slice, own) in (block * BLOCK_SLICES..)
            .zip(&mut *share.slices)
            .take(self.found.blocks[block].slices.len())
        {
            let Some((diagonals, first_source)) = self.found.diagonals(slice) else { continue };
            let first = slice * SLICE_ROWS;
            pattern.clear();
            for (at, (&found, &source)) in
                diagonals.iter().zip(&self.plans[block].sources[first_source..]).enumerate()
            {
                if let (Source::Own(index), Some(band)) =
                    (source, share.bands.get_mut(&found.offset))
                {
                    self.found.read(
                        slice,
                        &diagonals[..=at],
                        &mut band[index as usize * SLICE_ROWS..][..SLICE_ROWS],
                    );
                }
                let (start, stride) = (
                    self.start(slice, found, source),
                    u32::from(!matches!(source, Source::Uniform(_))),
                );
                let base = (start as u32).wrapping_sub(stride * first as u32);
                pattern.push(Diagonal { offset: found.offset, mask: found.mask, base, stride });
            }
            let is_inside = |diagonal: &Diagonal| {
                first
                    .checked_add_signed(diagonal.offset as isize)
                    .is_some_and(|column| column + SLICE_ROWS <= self.columns)
            };
            let rows = SLICE_ROWS.min(self.found.matrix.offsets.len() - 1 - first);
            *own = Slice {
                first_diagonal: patterns.start_of(&pattern)?,
                width: pattern.len() as u16,
                rows: rows as u8,
                is_inner: (rows == SLICE_ROWS && pattern.iter().all(is_inside)).into(),
            };
        }
        Ok(patterns)
    }

    /// The place of the value for the first row of a slice, whether or not that row has one.
    fn start(&self, slice: usize, found: Found, source: Source) -> usize {
        let places = &self.places[slice / BLOCK_SLICES];
        match source {
            Source::Uniform(byte) => places.uniform[byte as usize / size_of::<T>()] as usize,
            Source::Own(index) => places.bands[&found.offset] + index as usize * SLICE_ROWS,
            Source::Mirror => {
                let lane = found.mask.trailing_zeros() as usize;
                let (other, other_lane, at) =
                    self.found.image(slice, found, lane).expect("it has an image");
                let (images, first_source) = self.found.diagonals(other).unwrap_or_default();
                let source = self.plans[other / BLOCK_SLICES].sources[first_source + at];
                self.start(other, images[at], source) + other_lane - lane
            }
        }
    }
}
