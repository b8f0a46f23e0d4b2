//! Making a matrix row by row, on the host's threads.
//!
//! The rows go in waves. Each worker fills a buffer that stays in its cache, and then all copy theirs
//! to the ends of the arrays, whose size has been estimated from a sample of rows.

use std::ops::Range;

use super::{Csr, outside};
use crate::{Context, Element, LatticeArray, Result, Scalar};

const SAMPLES: usize = 128;
/// About how many entries a worker makes in a wave.
const WAVE_ENTRIES: usize = 1 << 16;

type Fill<'a, T> = dyn FnMut(usize, &mut Vec<(u32, T)>) + Send + 'a;

/// It has cache lines of its own, since each row changes its lists.
#[repr(align(128))]
struct Worker<'a, T> {
    fill: Box<Fill<'a, T>>,
    row: Vec<(u32, T)>,
    /// For each of its rows in this wave, where it ends in the other two, which may be longer.
    ends: Vec<u32>,
    indexes: Vec<u32>,
    values: Vec<T>,
    /// Its entries in this wave.
    len: usize,
    greatest_column: Option<u32>,
}

impl<T: Scalar> Worker<'_, T> {
    fn make(&mut self, rows: Range<usize>) {
        let Self { fill, row: entries, ends, indexes, values, greatest_column, .. } = self;
        ends.clear();
        let (mut len, mut greatest) = (0, *greatest_column);
        for row in rows {
            entries.clear();
            fill(row, entries);
            if indexes.len() < len + entries.len() {
                indexes.resize(2 * (len + entries.len()), 0);
                values.resize(indexes.len(), T::zero());
            }
            while !copy_if_rising(entries, &mut indexes[len..], &mut values[len..]) {
                entries.sort_by_key(|&(column, _)| column);
                entries.dedup_by(|next, kept| {
                    let is_repeat = next.0 == kept.0;
                    kept.1 = if is_repeat { kept.1 + next.1 } else { kept.1 };
                    is_repeat
                });
            }
            greatest = entries.last().map(|&(column, _)| column).max(greatest);
            len += entries.len();
            ends.push(len as u32);
        }
        (self.len, *greatest_column) = (len, greatest);
    }
}

#[inline(always)]
fn copy_if_rising<T: Copy>(entries: &[(u32, T)], indexes: &mut [u32], values: &mut [T]) -> bool {
    let mut last = -1;
    entries.iter().zip(indexes).zip(values).all(|((&(column, value), index), own)| {
        (*index, *own) = (column, value);
        std::mem::replace(&mut last, i64::from(column)) < i64::from(column)
    })
}

impl<T: Scalar> Csr<T> {
    /// The matrix of this shape whose rows are made on the host's threads.
    ///
    /// `worker` is called once for each thread. What it gives is called with a row,
    /// perhaps more than once, and pushes its (column, value) entries in any order. Repeats add up.
    pub fn from_rows<W: FnMut(usize, &mut Vec<(u32, T)>) + Send>(
        [rows, columns]: [usize; 2],
        host: &Context,
        worker: impl Fn() -> W,
    ) -> Result<Self> {
        Self::check_size(rows as u128, columns as u128, 0)?;
        let count = host.host_backend().threads().min(rows / 32).max(1);
        let fills = (0..count).map(|_| Box::new(worker()) as Box<Fill<'_, T>>);
        build([rows, columns], host.host_context(), fills.collect())
    }
}

fn build<T: Scalar>(
    [rows, columns]: [usize; 2],
    host: &Context,
    fills: Vec<Box<Fill<'_, T>>>,
) -> Result<Csr<T>> {
    let mut workers = Vec::from_iter(fills.into_iter().map(|fill| Worker {
        fill,
        row: Vec::new(),
        ends: Vec::new(),
        indexes: Vec::new(),
        values: Vec::new(),
        len: 0,
        greatest_column: None,
    }));
    let mean = mean_length(rows, &mut workers[0]);
    let run =
        ((WAVE_ENTRIES as f64 / (mean + 4.0)) as usize).min(rows.div_ceil(workers.len())).max(1);
    let expected = ((1.06 * mean * rows as f64) as usize).min(Csr::<T>::LIMIT);
    let mut offsets = LatticeArray::<u32>::zeros(rows + 1, host)?;
    let (mut indexes, mut values) = (LatticeArray::zeros(0, host)?, LatticeArray::zeros(0, host)?);

    let mut len = 0;
    for first in (0..rows).step_by(run * workers.len()) {
        host.for_each_chunk(&mut workers, 1, |k, worker| {
            worker[0].make(rows.min(first + k * run)..rows.min(first + (k + 1) * run));
        });
        let needed = len + workers.iter().map(|worker| worker.len).sum::<usize>();
        Csr::<T>::check_size(0, 0, needed as u128)?;
        if needed > values.len() {
            let is_last = first + run * workers.len() >= rows;
            let room = if is_last { needed } else { expected.max(needed + needed / 2) };
            (indexes, values) = (resized(&indexes, len, room)?, resized(&values, len, room)?);
        }
        let mut free_offsets = &mut offsets.as_mut_slice()?[first + 1..];
        let (mut free_indexes, mut free_values) =
            (&mut indexes.as_mut_slice()?[len..], &mut values.as_mut_slice()?[len..]);
        let mut shares = Vec::from_iter(workers.iter_mut().map(|worker| {
            let (entries, start) = (..worker.len, len as u32);
            len += entries.end;
            let ends = free_offsets.split_off_mut(..worker.ends.len());
            (
                worker,
                start,
                ends,
                free_indexes.split_off_mut(entries),
                free_values.split_off_mut(entries),
            )
        }));
        host.for_each_chunk(&mut shares, 1, |_, share| {
            if let (worker, start, Some(ends), Some(indexes), Some(values)) = &mut share[0] {
                ends.iter_mut().zip(&worker.ends).for_each(|(end, own)| *end = *start + own);
                indexes.copy_from_slice(&worker.indexes[..worker.len]);
                values.copy_from_slice(&worker.values[..worker.len]);
            }
        });
    }

    let greatest = workers.iter().filter_map(|worker| worker.greatest_column).max();
    if let Some(column) = greatest.filter(|&column| column as usize >= columns) {
        return Err(outside(column as usize, columns));
    }
    if values.len() > len + len / 4 {
        (indexes, values) = (resized(&indexes, len, len)?, resized(&values, len, len)?);
    }
    Csr::from_sorted(columns, (offsets, indexes.truncated(len)?, values.truncated(len)?))
}

/// The mean length of some rows, without the longest, which may be the only one of its kind.
fn mean_length<T: Scalar>(rows: usize, worker: &mut Worker<'_, T>) -> f64 {
    let count = SAMPLES.min(rows / 16);
    let length = |k: usize| {
        // The golden ratio keeps the samples out of step with any grid.
        let row = ((k as f64 * 0.618_033_988_749_895 + 0.3).fract() * rows as f64) as usize;
        worker.make(row..row + 1);
        worker.len
    };
    let (sum, longest) =
        (0..count).map(length).fold((0, 0), |(sum, most), len| (sum + len, len.max(most)));
    (sum - longest) as f64 / (count.max(2) - 1) as f64
}

/// An array of `len` elements that starts with the first `kept` of this one.
fn resized<T: Element>(
    array: &LatticeArray<T>,
    kept: usize,
    len: usize,
) -> Result<LatticeArray<T>> {
    let (host, old) = (array.raw().host(), array.as_slice()?);
    let mut new = LatticeArray::zeros(len, host)?;
    host.for_each_chunk(&mut new.as_mut_slice()?[..kept], WAVE_ENTRIES, |k, chunk| {
        chunk.copy_from_slice(&old[k * WAVE_ENTRIES..][..chunk.len()]);
    });
    Ok(new)
}
