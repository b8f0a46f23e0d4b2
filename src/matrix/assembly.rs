//! From users' entries to sorted rows without repeats.

use super::{SparseMatrix, check_position};
use crate::groups::{Csr, Format};
use crate::{Communicator, Context, Distribution, Error, LatticeArray, Result, Scalar};

impl<T: Scalar> SparseMatrix<T> {
    /// The matrix of this shape, [rows, columns], with these (row, column, value) entries.
    /// Indexes count from 0, the order is free, and repeated entries add up.
    pub fn from_triplets(
        shape: [u64; 2],
        triplets: &[(u64, u64, T)],
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let mut draft = Draft::new(shape.map(u128::from), triplets.len() as u128, context)?;
        let (offsets, indexes, values) = draft.arrays()?;
        for &(row, column, _) in triplets {
            check_position(shape, row, column)?;
            offsets[row as usize] += 1;
        }
        // Each offset becomes its row's end, and moves back to its start as the row is filled.
        for row in 1..offsets.len() {
            offsets[row] += offsets[row - 1];
        }
        for &(row, column, value) in triplets.iter().rev() {
            offsets[row as usize] -= 1;
            let entry = offsets[row as usize] as usize;
            (indexes[entry], values[entry]) = (column as u32, value);
        }
        draft.finish(communicator, context)
    }

    /// The matrix whose row i has the entries `offsets[i]..offsets[i + 1]` of `indexes` (their
    /// columns) and `values`. Indexes count from 0, a row may be in any order, and repeated
    /// columns add up.
    pub fn from_csr<O, I>(
        columns: u64,
        offsets: &[O],
        indexes: &[I],
        values: &[T],
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self>
    where
        O: Copy + TryInto<u32> + std::fmt::Display,
        I: Copy + TryInto<u32> + std::fmt::Display,
    {
        if offsets.is_empty() || indexes.len() != values.len() {
            let found = format!(
                "{} offsets, {} indexes and {} values",
                offsets.len(),
                indexes.len(),
                values.len()
            );
            return Err(Error::shape(
                "one offset more than rows, and an index for each value",
                found,
            ));
        }
        let mut draft =
            Draft::new([offsets.len() as u128 - 1, columns.into()], values.len() as u128, context)?;
        let arrays = draft.arrays()?;
        narrow("row offset", offsets, arrays.0)?;
        narrow("column index", indexes, arrays.1)?;
        arrays.2.copy_from_slice(values);
        draft.finish(communicator, context)
    }
}

fn narrow<I: Copy + TryInto<u32> + std::fmt::Display>(
    what: &str,
    from: &[I],
    to: &mut [u32],
) -> Result<()> {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = from
            .try_into()
            .map_err(|_| Error::invalid(format_args!("{what} {from} is outside the matrix")))?;
    }
    Ok(())
}

/// Compressed rows on the host, which have not been checked and may be unsorted.
pub(super) struct Draft<T: Scalar> {
    columns: usize,
    offsets: LatticeArray<u32>,
    indexes: LatticeArray<u32>,
    values: LatticeArray<T>,
}

impl<T: Scalar> Draft<T> {
    pub fn new([rows, columns]: [u128; 2], entries: u128, context: &Context) -> Result<Self> {
        Csr::<T>::check_size(rows, columns, entries)?;
        relama_host::check_available(4 * rows + (4 + size_of::<T>() as u128) * entries)?;
        let host = context.host_context();
        Ok(Self {
            columns: columns as usize,
            offsets: LatticeArray::zeros(rows as usize + 1, host)?,
            indexes: LatticeArray::zeros(entries as usize, host)?,
            values: LatticeArray::zeros(entries as usize, host)?,
        })
    }

    pub fn arrays(&mut self) -> Result<(&mut [u32], &mut [u32], &mut [T])> {
        Ok((
            self.offsets.as_mut_slice()?,
            self.indexes.as_mut_slice()?,
            self.values.as_mut_slice()?,
        ))
    }

    pub fn finish(
        mut self,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<SparseMatrix<T>> {
        let (offsets, indexes, values) = self.arrays()?;
        Csr::<T>::check_offsets(offsets, values.len())?;
        let kept = sort_and_merge(offsets, indexes, values);
        if kept < self.values.len() {
            self.indexes = LatticeArray::from_slice(
                &self.indexes.as_slice()?[..kept],
                context.host_context(),
            )?;
            self.values =
                LatticeArray::from_slice(&self.values.as_slice()?[..kept], context.host_context())?;
        }
        let local = Csr::new(self.columns, self.offsets, self.indexes, self.values)?;
        let [rows, columns] = [local.rows(), local.columns()]
            .map(|len| Distribution::block(len as u64, communicator));
        Ok(SparseMatrix {
            local,
            sliced: Default::default(),
            rows: rows?,
            columns: columns?,
            context: context.clone(),
        })
    }
}

/// Sorts each row by column and adds up its repeats, in the order given. Returns the entries left.
fn sort_and_merge<T: Scalar>(offsets: &mut [u32], indexes: &mut [u32], values: &mut [T]) -> usize {
    let (mut start, mut kept, mut row) = (0, 0, Vec::new());
    for end in &mut offsets[1..] {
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
            indexes[kept] = repeats[0].0;
            values[kept] = repeats[1..].iter().fold(repeats[0].1, |sum, &(_, value)| sum + value);
            kept += 1;
        }
        *end = kept as u32;
    }
    kept
}
