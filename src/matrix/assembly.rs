//! From users' entries to a rank's two blocks. Indexes count from 0, and their order is free.

use std::ops::Range;

use super::blocks::HostRows;
use super::{Remote, SparseMatrix, check_position};
use crate::array::prefer_huge_pages;
use crate::groups::{Csr, Listing};
use crate::{Communicator, Context, Distribution, Error, Geometry, Result, Scalar};

pub(super) fn add<T: Scalar>(sum: &mut T, term: T) {
    *sum += term;
}

/// Fails unless all triplets are inside a matrix.
fn check_triplets<T>(sides: [&Distribution; 2], triplets: &[(u64, u64, T)]) -> Result<()> {
    let shape = sides.map(Geometry::global_len);
    triplets.iter().try_for_each(|&(row, column, _)| check_position(shape, row, column))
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
        Self::from_list(&rows, &columns, triplets, &add, context)
    }

    /// Assembles a matrix from entries that any rank gives for any row. `combine` joins those for
    /// one place, which come by rank and then in the order given; `|sum, term| *sum += term` adds.
    pub fn assemble(
        rows: &Distribution,
        columns: &Distribution,
        triplets: impl IntoIterator<Item = (u64, u64, T)>,
        combine: impl Fn(&mut T, T) + Sync,
        context: &Context,
    ) -> Result<Self> {
        let (ranks, given) = (rows.communicator(), triplets.into_iter());
        let (mut triplets, len) = (Vec::new(), given.size_hint().0);
        let bytes = len as u128 * size_of::<(u64, u64, T)>() as u128;
        ranks.agree(crate::backend::check_available(bytes).and_then(|()| {
            let refusal = |_| Error::OutOfMemory { context: "host".into(), bytes };
            triplets.try_reserve_exact(len).map_err(refusal)
        }))?;
        prefer_huge_pages(&triplets);
        triplets.extend(given);
        if ranks.size() == 1 {
            return Self::from_list(rows, columns, &triplets, &combine, context);
        }
        ranks.agree(check_triplets([rows, columns], &triplets))?;
        // Only the entries of other ranks' rows travel.
        let is_own = |&(row, ..): &(u64, u64, T)| rows.local_index(row).is_some();
        let foreign = Vec::from_iter(triplets.extract_if(.., |entry| !is_own(entry)));
        let (mut places, mut values) =
            (vec![Vec::new(); ranks.size()], vec![Vec::new(); ranks.size()]);
        let owners = rows.owners(&Vec::from_iter(foreign.iter().map(|&(row, ..)| row)))?;
        for (owner, (row, column, value)) in owners.into_iter().zip(foreign) {
            places[owner.rank].push([row, column]);
            values[owner.rank].push(value);
        }
        (places, values) = (ranks.all_to_all(&places)?, ranks.all_to_all(&values)?);
        let from = |senders: Range<usize>| {
            let pairs =
                places[senders.clone()].iter().flatten().zip(values[senders].iter().flatten());
            Vec::from_iter(pairs.map(|(&[row, column], &value)| (row, column, value)))
        };
        let lists = [from(0..ranks.rank()), triplets, from(ranks.rank()..ranks.size())];
        drop((places, values));
        let (items, starts) = (
            lists.iter().map(Vec::len).sum(),
            [0, lists[0].len(), lists[0].len() + lists[1].len()],
        );
        let entries = |own: Range<usize>| {
            lists.iter().zip(starts).flat_map(move |(list, start)| {
                let [first, end] =
                    [own.start, own.end].map(|item| item.saturating_sub(start).min(list.len()));
                list[first..end].iter().copied()
            })
        };
        Self::from_own_triplets(
            rows,
            columns,
            Listing { items, size: items, entries },
            &combine,
            context,
        )
    }

    /// The same matrix in other distributions over the same ranks.
    pub fn redistributed(&self, rows: &Distribution, columns: &Distribution) -> Result<Self> {
        if [rows.global_len(), columns.global_len()] != [self.rows(), self.columns()] {
            return Err(Error::shape(
                self,
                format_args!("{} × {}", rows.global_len(), columns.global_len()),
            ));
        }
        let own = HostRows::agreed(self)?;
        match (self.communicator().size(), rows.communicator()) {
            _ if (rows, columns) == (&self.rows, &self.columns) => self.converted(),
            // Each rank has it all, and keeps its share.
            (1, _) => Self::from_row_fn(rows, columns, &self.context, |row| {
                own.global(rows.global_index(row) as usize)
            }),
            (_, ranks) if ranks == self.communicator() => {
                Self::assemble(rows, columns, own.triplets(), add, &self.context)
            }
            _ => Err(Error::shape(
                format_args!("rows on the ranks of {}, and not replicated over them", self.rows),
                rows,
            )),
        }
    }

    /// From triplets that are the same on all ranks.
    fn from_list(
        rows: &Distribution,
        columns: &Distribution,
        triplets: &[(u64, u64, T)],
        combine: &(dyn Fn(&mut T, T) + Sync),
        context: &Context,
    ) -> Result<Self> {
        let (ranks, check) = (rows.communicator(), || check_triplets([rows, columns], triplets));
        // A process alone meets any that is outside on its way, and then only has to name it.
        if ranks.size() > 1 {
            ranks.agree(check())?;
        }
        let entries = |own: Range<usize>| triplets[own].iter().copied();
        let listing = Listing { items: triplets.len(), size: triplets.len(), entries };
        Self::from_own_triplets(rows, columns, listing, combine, context)
            .or_else(|error| check().and(Err(error)))
    }

    /// From entries inside the matrix, of which those in this rank's rows are kept.
    pub(super) fn from_own_triplets<I: Iterator<Item = (u64, u64, T)>>(
        rows: &Distribution,
        columns: &Distribution,
        Listing { items, size, entries }: Listing<impl Fn(Range<usize>) -> I + Sync>,
        combine: &(dyn Fn(&mut T, T) + Sync),
        context: &Context,
    ) -> Result<Self> {
        if rows.communicator().size() == 1 {
            // All indexes are local as they are.
            let narrow = |index: u64| index.try_into().unwrap_or(usize::MAX);
            let entries = |items| entries(items).map(|(i, j, value)| (narrow(i), narrow(j), value));
            let shape =
                check_ranks(rows, columns).map(|()| [rows.local_len(), columns.local_len()])?;
            let local =
                Csr::from_entries(shape, Listing { items, size, entries }, combine, context)?;
            return Self::from_blocks(local, None, rows, columns, context);
        }
        let own = |(row, column, value)| Some((rows.local_index(row)?, column, value));
        let entries = |items| entries(items).filter_map(own);
        Self::from_rows(rows, columns, Listing { items, size, entries }, combine, context)
    }

    /// From (local row, global column, value) entries inside the matrix.
    pub(crate) fn from_rows<I: Iterator<Item = (usize, u64, T)>>(
        rows: &Distribution,
        columns: &Distribution,
        Listing { items, size, entries }: Listing<impl Fn(Range<usize>) -> I + Sync>,
        combine: &(dyn Fn(&mut T, T) + Sync),
        context: &Context,
    ) -> Result<Self> {
        check_ranks(rows, columns)?;
        let own = |(row, column, value)| Some((row, columns.local_index(column)?, value));
        let listing = Listing { items, size, entries: |items| entries(items).filter_map(own) };
        let local =
            Csr::from_entries([rows.local_len(), columns.local_len()], listing, combine, context);
        let local = rows.communicator().agree(local)?;
        let is_foreign = |&(_, column, _): &(usize, u64, T)| columns.local_index(column).is_none();
        let listing = Listing { items, size, entries: |items| entries(items).filter(is_foreign) };
        let remote = Remote::new(rows, columns, listing, combine, context)?;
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
