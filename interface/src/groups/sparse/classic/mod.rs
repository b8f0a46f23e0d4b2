//! The formats that can be asked for by name, in their usual layouts.
//!
//! | format | table | indexes | values |
//! |---|---|---|---|
//! | COO | the row of each entry | its column | by row |
//! | ELL | the length of each row | the columns | entry k of row i at k·rows + i |
//! | JDS | the rows by falling length, those lengths, the start of each jagged diagonal | the columns | entry k of the i-th longest row at startₖ + i |
//! | DIA | the offset of each diagonal | a bit for each value that is an entry | diagonal k of row i at k·rows + i |
//! | dense | | | column k of row i at k·rows + i |

mod product;

use super::Storage;
use crate::groups::CsrView;
use crate::{Context, Error, LatticeArray, Result, Scalar};

#[derive(Debug)]
pub(super) struct Classic {
    storage: Storage,
    /// The rows, and the width: the most entries of a row, or the number of diagonals, of columns
    /// or, in COO, of entries.
    sizes: LatticeArray<u32>,
    table: LatticeArray<u32>,
    indexes: LatticeArray<u32>,
}

impl Classic {
    /// A matrix with sorted rows, in one of the five formats.
    pub fn pack<T: Scalar>(
        view: CsrView<'_, T>,
        columns: usize,
        storage: Storage,
        host: &Context,
    ) -> Result<(Self, LatticeArray<T>)> {
        let (rows, entries) = (view.offsets.len() - 1, view.values.len());
        let len = |row: u32| view.entries(row as usize).len() as u32;
        let (all, longest) =
            (0..rows as u32, (0..rows as u32).map(len).max().unwrap_or(0) as usize);
        let (table, width) = match storage {
            Storage::Coo => {
                (all.flat_map(|row| std::iter::repeat_n(row, len(row) as usize)).collect(), entries)
            }
            Storage::Ell => (all.map(len).collect(), longest),
            Storage::Jds => {
                let mut order = Vec::from_iter(all);
                order.sort_by_key(|&row| std::cmp::Reverse(len(row)));
                let lens = Vec::from_iter(order.iter().copied().map(len));
                let starts = (0..longest as u32).scan(0, |start, k| {
                    Some(std::mem::replace(
                        start,
                        *start + lens.partition_point(|&len| len > k) as u32,
                    ))
                });
                ([order, lens.clone(), starts.collect()].concat(), longest)
            }
            Storage::Dia => {
                let mut offsets = rustc_hash::FxHashSet::default();
                all.for_each(|row| {
                    offsets
                        .extend(view.row(row as usize).map(|(column, _)| column.wrapping_sub(row)))
                });
                let mut offsets = Vec::from_iter(offsets);
                offsets.sort_unstable_by_key(|&offset| offset as i32);
                let count = offsets.len();
                (offsets, count)
            }
            _ => (Vec::new(), columns),
        };
        let is_padded = !matches!(storage, Storage::Coo | Storage::Jds);
        let stored = if is_padded { rows as u128 * width as u128 } else { entries as u128 };
        Error::check_limit("the number of values in this storage", stored, u32::MAX as u128 - 1)?;
        let index_count = match storage {
            Storage::Dense => 0,
            Storage::Dia => stored.div_ceil(32),
            _ => stored,
        };
        let mut values = LatticeArray::zeros(stored as usize, host)?;
        let mut indexes = LatticeArray::zeros(index_count as usize, host)?;
        let shape = Self {
            storage,
            sizes: LatticeArray::from_slice(&[rows as u32, width as u32], host)?,
            table: LatticeArray::from_vec(table, host)?,
            indexes: LatticeArray::zeros(0, host)?,
        };
        let (own_values, own_indexes) = (values.as_mut_slice()?, indexes.as_mut_slice()?);
        shape.places(view.offsets, view.indexes, |entry, place| {
            own_values[place] = view.values[entry];
            match storage {
                Storage::Dense => {}
                Storage::Dia => own_indexes[place / 32] |= 1 << (place % 32),
                _ => own_indexes[place] = view.indexes[entry],
            }
        })?;
        Ok((Self { indexes, ..shape }, values))
    }

    pub fn arrays(&self) -> [&LatticeArray<u32>; 3] {
        [&self.sizes, &self.table, &self.indexes]
    }

    /// Tells `visit` each entry of the matrix with these arrays, and its place.
    pub fn places(
        &self,
        offsets: &[u32],
        indexes: &[u32],
        mut visit: impl FnMut(usize, usize),
    ) -> Result<()> {
        let (rows, table) = (offsets.len() - 1, self.table.as_slice()?);
        for i in 0..rows {
            let row = if self.storage == Storage::Jds { table[i] as usize } else { i };
            for (k, entry) in (offsets[row] as usize..offsets[row + 1] as usize).enumerate() {
                let offset = indexes[entry].wrapping_sub(row as u32) as i32;
                let place = match self.storage {
                    Storage::Coo => entry,
                    Storage::Ell => k * rows + i,
                    Storage::Jds => table[2 * rows + k] as usize + i,
                    Storage::Dia => {
                        table.partition_point(|&known| (known as i32) < offset) * rows + i
                    }
                    _ => indexes[entry] as usize * rows + i,
                };
                visit(entry, place);
            }
        }
        Ok(())
    }
}
