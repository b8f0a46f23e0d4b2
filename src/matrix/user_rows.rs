//! From a user's compressed rows.

use std::fmt::Display;
use std::ops::Range;

use super::SparseMatrix;
use super::assembly::{blocks, check_ranks};
use crate::groups::Csr;
use crate::{Communicator, Context, Distribution, Error, Geometry, LatticeArray, Result, Scalar};

impl<T: Scalar> SparseMatrix<T> {
    /// The matrix whose row i has the entries `offsets[i]..offsets[i + 1]` of `indexes` (their
    /// columns) and `values`, of which repeats add up. Every rank passes the same arrays, and keeps
    /// a block of rows.
    pub fn from_csr<O: Index, I: Index>(
        columns: u64,
        offsets: &[O],
        indexes: &[I],
        values: &[T],
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let csr = communicator.agree(UserCsr::new(columns, offsets, indexes, values, context))?;
        let [rows, columns] = blocks::<T>([offsets.len() as u64 - 1, columns], communicator)?;
        csr.into_matrix(rows.global_index(0) as usize, &rows, &columns, context)
    }

    /// The same from each rank's own rows of `rows`, with global column indexes.
    pub fn from_local_csr<O: Index, I: Index>(
        rows: &Distribution,
        columns: &Distribution,
        offsets: &[O],
        indexes: &[I],
        values: &[T],
        context: &Context,
    ) -> Result<Self> {
        let csr = match offsets.len() == rows.local_len() + 1 {
            true => UserCsr::new(columns.global_len(), offsets, indexes, values, context),
            false => Err(Error::shape(
                format_args!("offsets for this rank's {} rows", rows.local_len()),
                offsets.len(),
            )),
        };
        let csr = rows.communicator().agree(csr)?;
        csr.into_matrix(0, rows, columns, context)
    }
}

/// Any integer type, as the offsets or the column indexes of a user's arrays.
pub trait Index: Copy + TryInto<u64> + Display + Sync {}

impl<I: Copy + TryInto<u64> + Display + Sync> Index for I {}

/// A user's compressed rows, which have been checked.
#[derive(Clone, Copy)]
struct UserCsr<'a, O, I, T> {
    offsets: &'a [O],
    indexes: &'a [I],
    values: &'a [T],
}

/// A negative index is as far outside as the largest.
fn wide(index: impl Index) -> u64 {
    index.try_into().unwrap_or(u64::MAX)
}

/// Indexes that are known to fit.
fn narrowed(indexes: &[impl Index], host: &Context) -> Result<LatticeArray<u32>> {
    let mut array = LatticeArray::zeros(indexes.len(), host)?;
    host.for_each_part(array.as_mut_slice()?, 1, |first, part| {
        part.iter_mut().zip(&indexes[first..]).for_each(|(own, &index)| *own = wide(index) as u32);
    });
    Ok(array)
}

impl<'a, O: Index, I: Index, T: Scalar> UserCsr<'a, O, I, T> {
    fn new(
        columns: u64,
        offsets: &'a [O],
        indexes: &'a [I],
        values: &'a [T],
        context: &Context,
    ) -> Result<Self> {
        let entries = values.len();
        if offsets.is_empty() || indexes.len() != entries {
            let found = format!(
                "{} offsets, {} indexes and {entries} values",
                offsets.len(),
                indexes.len()
            );
            return Err(Error::shape(
                "one offset more than rows, and an index for each value",
                found,
            ));
        }
        if wide(offsets[0]) != 0
            || wide(offsets[offsets.len() - 1]) != entries as u64
            || !offsets.is_sorted_by_key(|&offset| wide(offset))
        {
            return Err(Error::invalid(format_args!(
                "row offsets must rise from 0 to the number of entries, {entries}"
            )));
        }
        let outside = |own: Range<usize>| {
            // Without an early end, the compiler compares many at once.
            let is_any = indexes[own.clone()]
                .iter()
                .fold(false, |any, &index| any | (wide(index) >= columns));
            is_any.then(|| indexes[own].iter().find(|&&index| wide(index) >= columns))?
        };
        match context.map_ranges(entries, 1 << 16, outside).flatten().next() {
            Some(index) => Err(Error::invalid(format_args!(
                "column index {index} is outside a matrix of {columns} columns"
            ))),
            None => Ok(Self { offsets, indexes, values }),
        }
    }

    /// The matrix whose rows on this rank are these, from the `first` on.
    fn into_matrix(
        self,
        first: usize,
        rows: &Distribution,
        columns: &Distribution,
        context: &Context,
    ) -> Result<SparseMatrix<T>> {
        if rows.communicator().size() > 1 {
            return SparseMatrix::from_row_fn(rows, columns, context, |row| self.row(first + row));
        }
        check_ranks(rows, columns)?;
        Csr::<T>::check_size(0, columns.global_len().into(), self.values.len() as u128)?;
        let host = context.host_context();
        let (offsets, indexes) = (narrowed(self.offsets, host)?, narrowed(self.indexes, host)?);
        let local = Csr::new(
            columns.local_len(),
            offsets,
            indexes,
            LatticeArray::from_slice(self.values, host)?,
        )?;
        SparseMatrix::from_blocks(local.sorted()?, None, rows, columns, context)
    }

    fn row(self, row: usize) -> impl Iterator<Item = (u64, T)> {
        let entries = wide(self.offsets[row]) as usize..wide(self.offsets[row + 1]) as usize;
        entries.map(move |entry| (wide(self.indexes[entry]), self.values[entry]))
    }
}
