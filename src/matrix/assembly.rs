//! From users' entries to a rank's two blocks. Indexes count from 0, and their order is free.

use std::fmt::Display;

use super::draft::draft;
use super::{Remote, SparseMatrix, check_position};
use crate::groups::Csr;
use crate::{Communicator, Context, Distribution, Error, Geometry, Result, Scalar};

pub(super) fn add<T: Scalar>(sum: &mut T, term: T) {
    *sum += term;
}

/// Block distributions of the rows and the columns, if a rank can hold one block.
pub(super) fn blocks<T: Scalar>(
    shape: [u64; 2],
    communicator: &Communicator,
) -> Result<[Distribution; 2]> {
    let [rows, columns] = shape.map(|len| u128::from(len).div_ceil(communicator.size() as u128));
    let sizes = [("the number of rows", shape[0]), ("the number of columns", shape[1])];
    communicator.agree_on(&sizes, Csr::<T>::check_size(rows, columns, 0))?;
    Ok([Distribution::block(shape[0], communicator)?, Distribution::block(shape[1], communicator)?])
}

impl<T: Scalar> SparseMatrix<T> {
    /// The matrix of this shape, [rows, columns], with these (row, column, value) entries, of which
    /// repeats add up. Every rank passes the same entries, and keeps a block of rows.
    pub fn from_triplets(
        shape: [u64; 2],
        triplets: &[(u64, u64, T)],
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let [rows, columns] = blocks::<T>(shape, communicator)?;
        communicator.agree(
            triplets.iter().try_for_each(|&(row, column, _)| check_position(shape, row, column)),
        )?;
        Self::from_own_triplets(&rows, &columns, || triplets.iter().copied(), add, context)
    }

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
        let csr = communicator.agree(UserCsr::new(columns, offsets, indexes, values))?;
        let [rows, columns] = blocks::<T>([offsets.len() as u64 - 1, columns], communicator)?;
        Self::from_row_fn(&rows, &columns, context, |row| csr.row(rows.global_index(row) as usize))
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
            true => UserCsr::new(columns.global_len(), offsets, indexes, values),
            false => Err(Error::shape(
                format_args!("offsets for this rank's {} rows", rows.local_len()),
                offsets.len(),
            )),
        };
        let csr = rows.communicator().agree(csr)?;
        Self::from_row_fn(rows, columns, context, |row| csr.row(row))
    }

    /// Assembles a matrix from entries that any rank gives for any row. `combine` joins those for
    /// one place, which come by rank and then in the order given; `|sum, term| *sum += term` adds.
    pub fn assemble(
        rows: &Distribution,
        columns: &Distribution,
        triplets: impl IntoIterator<Item = (u64, u64, T)>,
        combine: impl Fn(&mut T, T),
        context: &Context,
    ) -> Result<Self> {
        let (ranks, given) = (rows.communicator(), triplets.into_iter());
        let (mut triplets, len) = (Vec::new(), given.size_hint().0);
        let bytes = len as u128 * size_of::<(u64, u64, T)>() as u128;
        ranks.agree(crate::backend::check_available(bytes).and_then(|()| {
            let refusal = |_| Error::OutOfMemory { context: "host".into(), bytes };
            triplets.try_reserve_exact(len).map_err(refusal)
        }))?;
        triplets.extend(given);
        let shape = [rows.global_len(), columns.global_len()];
        ranks.agree(
            triplets.iter().try_for_each(|&(row, column, _)| check_position(shape, row, column)),
        )?;
        if ranks.size() == 1 {
            return Self::from_own_triplets(
                rows,
                columns,
                || triplets.iter().copied(),
                combine,
                context,
            );
        }
        let (mut places, mut values) =
            (vec![Vec::new(); ranks.size()], vec![Vec::new(); ranks.size()]);
        let owners = rows.owners(&Vec::from_iter(triplets.iter().map(|&(row, ..)| row)))?;
        for (owner, (_, column, value)) in owners.into_iter().zip(triplets) {
            places[owner.rank].push([owner.site as u64, column]);
            values[owner.rank].push(value);
        }
        (places, values) = (ranks.all_to_all(&places)?, ranks.all_to_all(&values)?);
        let entries = || {
            places
                .iter()
                .flatten()
                .zip(values.iter().flatten())
                .map(|(&[row, column], &value)| (row as usize, column, value))
        };
        Self::from_rows(rows, columns, entries, combine, context)
    }

    /// The same matrix in other distributions over the same ranks.
    pub fn redistributed(&self, rows: &Distribution, columns: &Distribution) -> Result<Self> {
        if [rows.global_len(), columns.global_len()] != [self.rows(), self.columns()] {
            return Err(Error::shape(
                self,
                format_args!("{} × {}", rows.global_len(), columns.global_len()),
            ));
        }
        let own = self.communicator().agree(self.triplets())?;
        match (self.communicator().size(), rows.communicator()) {
            // Each rank has it all, and keeps its share.
            (1, _) => Self::from_own_triplets(
                rows,
                columns,
                || self.triplets().into_iter().flatten(),
                add,
                &self.context,
            ),
            (_, ranks) if ranks == self.communicator() => {
                Self::assemble(rows, columns, own, add, &self.context)
            }
            _ => Err(Error::shape(
                format_args!("rows on the ranks of {}, and not replicated over them", self.rows),
                rows,
            )),
        }
    }

    /// From entries inside the matrix, of which those in this rank's rows are kept.
    pub(super) fn from_own_triplets<I: Iterator<Item = (u64, u64, T)>>(
        rows: &Distribution,
        columns: &Distribution,
        triplets: impl Fn() -> I,
        combine: impl Fn(&mut T, T),
        context: &Context,
    ) -> Result<Self> {
        let own = || {
            triplets()
                .filter_map(|(row, column, value)| Some((rows.local_index(row)?, column, value)))
        };
        Self::from_rows(rows, columns, own, combine, context)
    }

    /// From (local row, global column, value) entries inside the matrix, which are gone through
    /// twice.
    pub(crate) fn from_rows<I: Iterator<Item = (usize, u64, T)>>(
        rows: &Distribution,
        columns: &Distribution,
        entries: impl Fn() -> I,
        combine: impl Fn(&mut T, T),
        context: &Context,
    ) -> Result<Self> {
        check_ranks(rows, columns)?;
        let own = || {
            entries()
                .filter_map(|(row, column, value)| Some((row, columns.local_index(column)?, value)))
        };
        let local =
            draft([rows.local_len(), columns.local_len()], own, &combine, context.host_context());
        let local = rows.communicator().agree(local)?;
        let foreign = || entries().filter(|&(_, column, _)| columns.local_index(column).is_none());
        let remote = Remote::new(rows, columns, foreign, &combine, context)?;
        Self::from_blocks(local, remote, rows, columns, context)
    }
}

pub(super) fn check_ranks(rows: &Distribution, columns: &Distribution) -> Result<()> {
    if columns.communicator() == rows.communicator() {
        return Ok(());
    }
    Err(Error::shape(
        format_args!("columns on the ranks of {rows}, and not replicated over them"),
        columns,
    ))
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

impl<'a, O: Index, I: Index, T: Scalar> UserCsr<'a, O, I, T> {
    fn new(columns: u64, offsets: &'a [O], indexes: &'a [I], values: &'a [T]) -> Result<Self> {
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
        match indexes.iter().find(|&&index| wide(index) >= columns) {
            Some(index) => Err(Error::invalid(format_args!(
                "column index {index} is outside a matrix of {columns} columns"
            ))),
            None => Ok(Self { offsets, indexes, values }),
        }
    }

    fn row(self, row: usize) -> impl Iterator<Item = (u64, T)> {
        let entries = wide(self.offsets[row]) as usize..wide(self.offsets[row + 1]) as usize;
        entries.map(move |entry| (wide(self.indexes[entry]), self.values[entry]))
    }
}
