//! One block while it is filled: from entries in any order to sorted rows without repeats.

use crate::groups::Csr;
use crate::{Context, LatticeArray, Result, Scalar};

/// The entries come twice: first to be [counted](Self::counts), and then to be placed.
pub(super) struct Draft<T: Scalar> {
    /// While entries are placed, where the next one of each row goes, one position late.
    offsets: LatticeArray<u32>,
    indexes: LatticeArray<u32>,
    values: LatticeArray<T>,
}

impl<T: Scalar> Draft<T> {
    pub fn new(rows: usize, host: &Context) -> Result<Self> {
        Ok(Self {
            offsets: LatticeArray::zeros(rows + 1, host)?,
            indexes: LatticeArray::zeros(0, host)?,
            values: LatticeArray::zeros(0, host)?,
        })
    }

    /// The number of entries in each row.
    pub fn counts(&mut self) -> Result<&mut [u32]> {
        Ok(&mut self.offsets.as_mut_slice()?[1..])
    }

    /// Makes room for the entries that have been counted, and gives what places one.
    pub fn placer(&mut self) -> Result<impl FnMut(usize, usize, T)> {
        let host = self.offsets.valid_context();
        let next = &mut self.offsets.as_mut_slice()?[1..];
        let entries =
            next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start))
                as usize;
        (self.indexes, self.values) =
            (LatticeArray::zeros(entries, &host)?, LatticeArray::zeros(entries, &host)?);
        let (indexes, values) = (self.indexes.as_mut_slice()?, self.values.as_mut_slice()?);
        Ok(move |row: usize, column: usize, value| {
            (indexes[next[row] as usize], values[next[row] as usize]) = (column as u32, value);
            next[row] += 1;
        })
    }

    /// Sorts each row by column, and joins its repeats in the order in which they came.
    pub fn finish(mut self, columns: usize, combine: &impl Fn(&mut T, T)) -> Result<Csr<T>> {
        let (indexes, values) = (self.indexes.as_mut_slice()?, self.values.as_mut_slice()?);
        let (mut start, mut kept, mut row) = (0, 0, Vec::new());
        for end in &mut self.offsets.as_mut_slice()?[1..] {
            let entries = start..*end as usize;
            start = entries.end;
            if kept == entries.start && indexes[entries.clone()].is_sorted_by(|a, b| a < b) {
                kept = entries.end;
                continue;
            }
            row.clear();
            row.extend(entries.map(|entry| (indexes[entry], values[entry])));
            row.sort_by_key(|&(column, _)| column);
            for repeats in row.chunk_by(|a, b| a.0 == b.0) {
                (indexes[kept], values[kept]) = repeats[0];
                repeats[1..].iter().for_each(|&(_, value)| combine(&mut values[kept], value));
                kept += 1;
            }
            *end = kept as u32;
        }
        if kept < values.len() {
            let host = self.offsets.valid_context();
            (self.indexes, self.values) = (
                LatticeArray::from_slice(&indexes[..kept], &host)?,
                LatticeArray::from_slice(&values[..kept], &host)?,
            );
        }
        Csr::new(columns, self.offsets, self.indexes, self.values)
    }
}
