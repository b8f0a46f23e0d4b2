//! Making a matrix from entries in any order, on the host's threads.
//!
//! It is a counting sort. Each thread counts a part of the entries by row, and then places the same
//! part, so a row has its entries in the order given. Entries that jump between distant rows would
//! each miss the caches, so they are sorted into bands of rows first, and each band in a cache.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

use super::{Csr, Pattern, outside, rows};
use crate::groups::Format;
use crate::{Context, Error, Isa, LatticeArray, Result, Scalar};

/// The fewest entries that are worth a thread.
const SHARE: usize = 1 << 14;
/// The consecutive entries that show how far apart their rows are.
const SAMPLE: usize = 1024;

/// Offsets, indexes and values.
pub(super) type Arrays<T> = (LatticeArray<u32>, LatticeArray<u32>, LatticeArray<T>);

/// Entries that come from a list of items, such as triplets or the rows of another matrix.
pub struct Listing<F> {
    /// The number of items.
    pub items: usize,
    /// About how many entries they give.
    pub size: usize,
    /// Gives the (row, column, value) entries of a range of items, the same on each call.
    pub entries: F,
}

impl<T: Scalar> Csr<T> {
    /// The matrix of this shape with these entries. `combine` joins those for one place, in the
    /// order in which they are listed.
    pub fn from_entries<I: Iterator<Item = (usize, usize, T)>>(
        shape: [usize; 2],
        listing: Listing<impl Fn(Range<usize>) -> I + Sync>,
        combine: &(dyn Fn(&mut T, T) + Sync),
        context: &Context,
    ) -> Result<Self> {
        let arrays = by_rows(shape, listing, context.host_context())?;
        Self::from_sorted(shape[1], rows::sort(arrays, combine)?)
    }

    /// Aᵀ, or Aᴴ if it `conjugates`. It is computed on the host.
    pub fn transpose(&self, conjugates: bool) -> Result<Self> {
        let sorted = self.sorted()?;
        let view = sorted.view()?;
        let entries = |rows: Range<usize>| {
            let (mut row, end) = (rows.start, view.offsets[rows.end] as usize);
            (view.offsets[row] as usize..end).map(
                #[inline(always)]
                move |entry| {
                    while view.offsets[row + 1] as usize <= entry {
                        row += 1;
                    }
                    let value = view.values[entry];
                    (
                        view.indexes[entry] as usize,
                        row,
                        if conjugates { value.conjugate() } else { value },
                    )
                },
            )
        };
        let listing = Listing { items: self.rows(), size: view.values.len(), entries };
        let arrays = by_rows([self.columns(), self.rows()], listing, self.pattern.host())?;
        Self::from_sorted(self.rows(), arrays)
    }

    /// The arrays are those of a matrix whose columns rise in each row.
    pub(super) fn from_sorted(
        columns: usize,
        (offsets, indexes, values): Arrays<T>,
    ) -> Result<Self> {
        let pattern = Arc::new(Pattern::new(columns, offsets, indexes, true)?);
        Ok(Self { pattern, values: Arc::new(values) })
    }
}

fn by_rows<T: Scalar, I: Iterator<Item = (usize, usize, T)>>(
    [rows, columns]: [usize; 2],
    Listing { items, size, entries }: Listing<impl Fn(Range<usize>) -> I + Sync>,
    host: &Context,
) -> Result<Arrays<T>> {
    Csr::<T>::check_size(rows as u128, columns as u128, 0)?;
    let shift = band_shift(rows, size, &|k| {
        let first = items / 4 * k;
        entries(first..items.min(first + SAMPLE)).take(SAMPLE).map(|(row, ..)| row).collect()
    });
    let bands = rows.div_ceil(1 << shift);
    // The further threads' counts take no more memory than the indexes do.
    let threads =
        host.host_backend().threads().min(size / SHARE).min(1 + size / bands.max(1)).max(1);
    let part = |k: usize| entries(items * k / threads..items * (k + 1) / threads);
    let mut offsets = LatticeArray::<u32>::zeros(bands + 1, host)?;
    let mut spare = LatticeArray::<u32>::zeros((threads - 1) * bands, host)?;
    // For each thread and band, a count and then the next place. The last thread's end as offsets.
    let lists =
        spare.as_mut_slice()?.chunks_mut(bands.max(1)).chain([&mut offsets.as_mut_slice()?[1..]]);
    let mut shares = Vec::from_iter(lists.map(|next| (next, 0_usize)));
    host.for_each_chunk(&mut shares, 1, |k, share| {
        let (counts, len) = &mut share[0];
        let counts = &mut **counts;
        let (mut count, rows, shift) = (0, rows, shift);
        for (row, ..) in part(k) {
            if row < rows {
                counts[row >> shift] = counts[row >> shift].wrapping_add(1);
            }
            count += 1;
        }
        *len = count;
    });
    let len = shares.iter().map(|share| share.1).sum();
    Csr::<T>::check_size(0, 0, len as u128)?;
    if counts_to_places(&mut shares, bands) != len {
        return Err(Error::invalid(format_args!("an entry is outside a matrix of {rows} rows")));
    }

    let (mut indexes, mut values) =
        (LatticeArray::zeros(len, host)?, LatticeArray::zeros(len, host)?);
    let mut low_rows = LatticeArray::<i16>::zeros(if shift > 0 { len } else { 0 }, host)?;
    let low: *mut [i16] = low_rows.as_mut_slice()?;
    // SAFETY: the two types have one layout, and the borrow is exclusive.
    let low = unsafe { &*(low as *const [AtomicU16]) };
    let outputs = (words(indexes.as_mut_slice()?), words(values.as_mut_slice()?));
    host.for_each_chunk(&mut shares, 1, |k, share| {
        share[0].1 = match shift {
            0 => place(part(k), share[0].0, 0, outputs, &[]),
            _ => place(part(k), share[0].0, shift, outputs, low),
        }
        .max(len.min(1));
    });
    if let Some(&(_, width)) = shares.iter().find(|share| share.1 > columns) {
        return Err(outside(width - 1, columns));
    }
    // Products trust the offsets, even if the two passes have been given different entries.
    super::check_offsets(offsets.as_slice()?, len)?;
    let arrays = (offsets, indexes, values);
    if shift == 0 {
        Ok(arrays)
    } else {
        rows::from_bands(arrays, low_rows.as_slice()?, rows, shift)
    }
}

/// Stores entries at the `next` places of their bands, and gives the columns that they need.
#[inline(always)]
fn place<T: Scalar>(
    entries: impl Iterator<Item = (usize, usize, T)>,
    next: &mut [u32],
    shift: u32,
    (indexes, values): (&[AtomicU32], &[AtomicU32]),
    low_rows: &[AtomicU16],
) -> usize {
    let mut width = 0;
    for (row, column, value) in entries {
        let parts: &[u32] = bytemuck::must_cast_slice(std::slice::from_ref(&value));
        let place = next[row >> shift] as usize;
        let (index, own) = (&indexes[place], &values[place * parts.len()..][..parts.len()]);
        next[row >> shift] = place as u32 + 1;
        index.store(column as u32, Relaxed);
        own.iter().zip(parts).for_each(|(own, &part)| own.store(part, Relaxed));
        if let Some(low) = low_rows.get(place) {
            low.store((row % (1 << shift)) as u16, Relaxed);
            // No processor follows so many streams itself.
            Isa::prefetch(low.as_ptr().wrapping_byte_add(64));
            Isa::prefetch(index.as_ptr().wrapping_byte_add(64));
            Isa::prefetch(own.as_ptr().wrapping_byte_add(64));
        }
        width = column.saturating_add(1).max(width);
    }
    width
}

/// A band has 2 to this power of rows. It is 0 unless the rows of four samples lie far apart.
fn band_shift(rows: usize, size: usize, sample: &dyn Fn(usize) -> Vec<usize>) -> u32 {
    let regions = |k| {
        let mut regions = Vec::from_iter(sample(k).into_iter().map(|row| row / 256));
        regions.sort_unstable();
        regions.chunk_by(|a, b| a == b).count()
    };
    if size < 1 << 18 || (0..4).map(regions).sum::<usize>() < SAMPLE {
        return 0;
    }
    // Each band that is being filled takes lines of the cache, and entries of the page table's.
    let bands = (size >> 15).min(256);
    rows.div_ceil(bands).next_power_of_two().ilog2().min(15)
}

/// Turns each count into the sum of those before it, band by band, and gives the sum of all.
fn counts_to_places(shares: &mut [(&mut [u32], usize)], bands: usize) -> usize {
    let mut start = 0;
    for band in 0..bands {
        for (counts, _) in &mut *shares {
            start += std::mem::replace(&mut counts[band], start);
        }
    }
    start as usize
}

/// Numbers as words that several threads may store to.
fn words<X: bytemuck::Pod>(numbers: &mut [X]) -> &[AtomicU32] {
    let words: *mut [u32] = bytemuck::cast_slice_mut(numbers);
    // SAFETY: the two types have one layout, and the borrow is exclusive.
    unsafe { &*(words as *const [AtomicU32]) }
}
