//! Checking and sorting the columns of rows, on the host's threads.

use std::ops::Range;

use super::entries::Arrays;
use crate::{Context, LatticeArray, Result, Scalar};

/// The rows that a thread takes at a time.
pub(super) const BAND: usize = 4096;
/// Up to this length, counting each entry's smaller ones is quicker than mispredicted comparisons.
const SHORT: usize = 32;

/// For each band of rows, its greatest column and whether the columns of each row rise.
pub(super) fn survey(offsets: &[u32], indexes: &[u32], host: &Context) -> Vec<(Option<u32>, bool)> {
    let isa = host.host_backend().isa();
    let band = |rows: Range<usize>| {
        let (start, end) = (offsets[rows.start] as usize, offsets[rows.end] as usize);
        let own = &indexes[start..end];
        let (greatest, falls) = isa.enter(
            #[inline(always)]
            || {
                let (mut greatest, mut falls) = (own.first().copied().unwrap_or(0), 0_u32);
                for (&a, &b) in own.iter().zip(own.get(1..).unwrap_or_default()) {
                    (greatest, falls) = (greatest.max(b), falls + u32::from(a >= b));
                }
                (greatest, falls)
            },
        );
        // Only the start of a row may be a fall.
        let starts = offsets[rows.start..=rows.end].array_windows().filter(|[a, b]| a < b).skip(1);
        let allowed = starts.filter(|&&[at, _]| indexes[at as usize - 1] >= indexes[at as usize]);
        ((start < end).then_some(greatest), allowed.count() == falls as usize)
    };
    host.map_ranges(offsets.len() - 1, BAND, band).collect()
}

/// Sorts bands of 2 to the power `shift` rows by row, given each entry's row within its band.
pub(super) fn from_bands<T: Scalar>(
    (starts, mut indexes, mut values): Arrays<T>,
    low_rows: &[i16],
    rows: usize,
    shift: u32,
) -> Result<Arrays<T>> {
    let host = starts.raw().host();
    let mut offsets = LatticeArray::<u32>::zeros(rows + 1, host)?;
    let mut free = (indexes.as_mut_slice()?, values.as_mut_slice()?);
    let all =
        offsets.as_mut_slice()?[1..].chunks_mut(1 << shift).zip(starts.as_slice()?.array_windows());
    let mut bands = Vec::from_iter(all.map(|(ends, &[first, end])| {
        let (indexes, values) = split_off(&mut free, (end - first) as usize);
        Band { first, ends, indexes, values }
    }));
    let at_a_time = bands.len().div_ceil(4 * host.host_backend().threads());
    host.for_each_chunk(&mut bands, at_a_time, |_, bands| {
        let mut spare = (Vec::new(), Vec::new());
        for Band { first, ends, indexes, values } in bands {
            let (rows, ends) = (&low_rows[*first as usize..][..values.len()], &mut **ends);
            rows.iter().for_each(|&row| ends[row as usize] += 1);
            // Each row's start moves on to its end.
            ends.iter_mut().fold(*first, |start, count| start + std::mem::replace(count, start));
            (**indexes).clone_into(&mut spare.0);
            (**values).clone_into(&mut spare.1);
            let (first, indexes, values) = (*first, &mut **indexes, &mut **values);
            for ((&row, &column), &value) in rows.iter().zip(&spare.0).zip(&spare.1) {
                let place = (ends[row as usize] - first) as usize;
                ends[row as usize] += 1;
                (indexes[place], values[place]) = (column, value);
            }
        }
    });
    Ok((offsets, indexes, values))
}

/// Sorts each row by column, and joins its repeats in their order.
pub(super) fn sort<T: Scalar>(
    (mut offsets, mut indexes, mut values): Arrays<T>,
    combine: &(dyn Fn(&mut T, T) + Sync),
) -> Result<Arrays<T>> {
    let host = &offsets.raw().host().clone();
    let surveyed = survey(offsets.as_slice()?, indexes.as_slice()?, host);
    if surveyed.iter().all(|&(_, is_sorted)| is_sorted) {
        return Ok((offsets, indexes, values));
    }
    let (len, mut start) = (values.len(), 0);
    let mut free = (indexes.as_mut_slice()?, values.as_mut_slice()?);
    let mut bands = Vec::from_iter(offsets.as_mut_slice()?[1..].chunks_mut(BAND).map(|ends| {
        let first = std::mem::replace(&mut start, ends[ends.len() - 1]);
        let (indexes, values) = split_off(&mut free, (start - first) as usize);
        Band { first, ends, indexes, values }
    }));
    host.for_each_chunk(&mut bands, 1, |k, band| {
        if !surveyed[k].1 {
            band[0].sort(combine);
        }
    });
    let kept = bands.iter().map(Band::len).sum();
    if kept == len {
        return Ok((offsets, indexes, values));
    }

    let (mut indexes, mut values) =
        (LatticeArray::zeros(kept, host)?, LatticeArray::zeros(kept, host)?);
    let (mut free, mut start) = ((indexes.as_mut_slice()?, values.as_mut_slice()?), 0);
    let mut moves = Vec::from_iter(bands.into_iter().map(|band| {
        let (to, first) = (split_off(&mut free, band.len()), start);
        start += band.len() as u32;
        (band, to, first)
    }));
    host.for_each_chunk(&mut moves, 1, |_, own| {
        let (band, (indexes, values), first) = &mut own[0];
        indexes.copy_from_slice(&band.indexes[..band.len()]);
        values.copy_from_slice(&band.values[..band.len()]);
        band.ends.iter_mut().for_each(|end| *end -= band.first - *first);
    });
    Ok((offsets, indexes, values))
}

/// Takes the first `len` off some indexes and their values.
fn split_off<'a, T>(
    (indexes, values): &mut (&'a mut [u32], &'a mut [T]),
    len: usize,
) -> (&'a mut [u32], &'a mut [T]) {
    (
        indexes.split_off_mut(..len).unwrap_or_default(),
        values.split_off_mut(..len).unwrap_or_default(),
    )
}

/// Some rows, whose entries start at `first` in the whole matrix.
struct Band<'a, T> {
    first: u32,
    ends: &'a mut [u32],
    indexes: &'a mut [u32],
    values: &'a mut [T],
}

impl<T: Scalar> Band<'_, T> {
    fn len(&self) -> usize {
        (self.ends[self.ends.len() - 1] - self.first) as usize
    }

    /// The entries that are kept move to its start.
    fn sort(&mut self, combine: &dyn Fn(&mut T, T)) {
        let (indexes, values) = (&mut *self.indexes, &mut *self.values);
        let (mut start, mut kept, mut short, mut long) =
            (0, 0, [(0, T::zero()); SHORT], Vec::new());
        for end in &mut *self.ends {
            let entries = start..(*end - self.first) as usize;
            let (columns, own) = (&indexes[entries.clone()], &values[entries.clone()]);
            let row = match columns.len() {
                0..=8 => place_by_rank::<T, 8>(columns, own, &mut short),
                9..=SHORT => place_by_rank::<T, SHORT>(columns, own, &mut short),
                _ => {
                    long.clear();
                    long.extend(columns.iter().copied().zip(own.iter().copied()));
                    long.sort_by_key(|&(column, _)| column);
                    &long
                }
            };
            let first = kept;
            for &(column, value) in row {
                if kept > first && indexes[kept - 1] == column {
                    combine(&mut values[kept - 1], value);
                } else {
                    (indexes[kept], values[kept], kept) = (column, value, kept + 1);
                }
            }
            (start, *end) = (entries.end, self.first + kept as u32);
        }
    }
}

/// A stable sort of at most `N` entries, with no branch on their columns.
#[inline(always)]
fn place_by_rank<'a, T: Copy, const N: usize>(
    columns: &[u32],
    values: &[T],
    sorted: &'a mut [(u32, T); SHORT],
) -> &'a [(u32, T)] {
    let all: [u32; N] = std::array::from_fn(|k| columns.get(k).copied().unwrap_or(u32::MAX));
    let mut is_taken = 0_u64;
    for (&column, &value) in columns.iter().zip(values) {
        let smaller: u32 = all.iter().map(|&other| u32::from(other < column)).sum();
        let rank = smaller + (is_taken >> smaller).trailing_ones();
        is_taken |= 1 << rank;
        sorted[rank as usize % SHORT] = (column, value);
    }
    &sorted[..columns.len()]
}
