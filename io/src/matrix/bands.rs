//! A rank's entries, and their sorting into rows.

use std::ops::Range;

use relama_interface::{Context, Error, Result, Scalar};

use super::Entry;
use crate::memory;

/// The bands that a thread sorts with one spare list.
const BANDS_AT_A_TIME: usize = 16;

/// The `(row, column, value)` entries of a rank's rows, in bands of consecutive rows.
#[derive(Debug)]
pub struct Bands<T> {
    pub(crate) rows: Range<u64>,
    /// A band has 2 to this power of rows.
    pub(crate) shift: u32,
    pub(crate) lists: Vec<Vec<Entry<T>>>,
}

/// The same entries, with each row's together.
#[derive(Debug)]
pub struct SortedRows<T> {
    bands: Bands<T>,
    /// Where each row ends in its band.
    ends: Vec<u32>,
}

impl<T: Scalar> Bands<T> {
    pub(crate) fn single(rows: Range<u64>, entries: Vec<Entry<T>>) -> Self {
        Self { rows, shift: 63, lists: vec![entries] }
    }

    /// Every entry. Those of one row come in the file's order.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u64, T)> {
        self.lists.iter().flatten().copied()
    }

    /// Sorts each band by row, on the threads of `host`. It takes 4 bytes for each row.
    pub fn sorted(mut self, host: &Context) -> Result<SortedRows<T>> {
        let count = self.lists.iter().map(Vec::len).sum::<usize>();
        Error::check_limit("the number of entries on one rank", count as u128, u32::MAX.into())?;
        let (mut ends, height) = (memory::zeros(self.rows.end - self.rows.start)?, 1 << self.shift);
        let bands = self
            .lists
            .iter_mut()
            .zip(ends.chunks_mut(height))
            .zip(self.rows.clone().step_by(height));
        let mut bands =
            Vec::from_iter(bands.map(|((list, ends), first)| (list, ends, first, Ok(()))));
        host.for_each_chunk(&mut bands, BANDS_AT_A_TIME, |_, bands| {
            let mut spare = Vec::new();
            for (list, ends, first, outcome) in bands {
                *outcome = sort(list, ends, *first, &mut spare);
            }
        });
        bands.into_iter().try_for_each(|(.., outcome)| outcome)?;
        Ok(SortedRows { bands: self, ends })
    }
}

/// A counting sort of the rows from `first` on, which keeps the order within each.
fn sort<T: Scalar>(
    list: &mut Vec<Entry<T>>,
    ends: &mut [u32],
    first: u64,
    spare: &mut Vec<Entry<T>>,
) -> Result<()> {
    let (mut is_sorted, mut last) = (true, first);
    for &(row, ..) in list.iter() {
        ends[(row - first) as usize] += 1;
        (is_sorted, last) = (is_sorted & (last <= row), row);
    }
    // A list that is to be sorted needs each row's start, which then moves to its end.
    ends.iter_mut().fold(0, |start, count| {
        let end = start + *count;
        *count = if is_sorted { end } else { start };
        end
    });
    if !is_sorted {
        if spare.capacity() < list.len() {
            *spare = memory::room(list.len() as u64)?;
        }
        spare.resize(list.len(), (0, 0, T::zero()));
        for &entry in list.iter() {
            let place = &mut ends[(entry.0 - first) as usize];
            (spare[*place as usize], *place) = (entry, *place + 1);
        }
        std::mem::swap(list, spare);
    }
    Ok(())
}

impl<T: Scalar> SortedRows<T> {
    /// The `(column, value)` entries of a row, counted from this rank's first, in the file's order.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u64, T)> {
        let Bands { shift, lists, .. } = &self.bands;
        let start = if row.trailing_zeros() >= *shift { 0 } else { self.ends[row - 1] };
        let entries = &lists[row >> shift][start as usize..self.ends[row] as usize];
        entries.iter().map(|&(_, column, value)| (column, value))
    }
}
