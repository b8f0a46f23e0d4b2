//! The product of two sparse matrices, row by row (Gustavson, 1978).

use std::ops::Range;

use super::SparseMatrix;
use super::assembly::add;
use super::blocks::{Block, HostRows};
use crate::groups::Csr;
use crate::{Distribution, Error, Geometry, Result, Scalar};

/// The most runs of rows that the host's threads share. Each has a table as long as a row of B.
const PARTS: usize = 32;

/// Compressed rows, whose columns are numbered by [`Columns`].
struct Rows<T> {
    offsets: Vec<u32>,
    entries: Vec<(u32, T)>,
}

impl<T> Rows<T> {
    fn row(&self, row: usize) -> &[(u32, T)] {
        &self.entries[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }
}

/// Numbers the columns that a rank's rows of the product can have: first its own, then the rest.
struct Columns<'a> {
    distribution: &'a Distribution,
    foreign: Vec<u64>,
}

impl<'a> Columns<'a> {
    fn new(distribution: &'a Distribution, seen: impl Iterator<Item = u64>) -> Self {
        let mut foreign = Vec::from_iter(seen.filter(|&j| distribution.local_index(j).is_none()));
        foreign.sort_unstable();
        foreign.dedup();
        Self { distribution, foreign }
    }

    fn len(&self) -> usize {
        self.distribution.local_len() + self.foreign.len()
    }

    fn number(&self, column: u64) -> u32 {
        let foreign =
            || self.distribution.local_len() + self.foreign.partition_point(|&j| j < column);
        self.distribution.local_index(column).unwrap_or_else(foreign) as u32
    }

    fn global(&self, number: u32) -> u64 {
        match (number as usize).checked_sub(self.distribution.local_len()) {
            Some(foreign) => self.foreign[foreign],
            None => self.distribution.global_index(number as usize),
        }
    }
}

/// All that this rank's rows of A·B are made from.
struct Factors<'a, T> {
    a: HostRows<'a, T>,
    b: HostRows<'a, T>,
    /// The number of each slot in the halo of B.
    slots: Vec<u32>,
    /// The row of B for each slot in the halo of A.
    fetched: Rows<T>,
    columns: Columns<'a>,
}

impl<'a, T: Scalar> Factors<'a, T> {
    fn gather(a: &'a SparseMatrix<T>, b: &'a SparseMatrix<T>) -> Result<Self> {
        let ranks = a.communicator();
        let (a, b, distributions) =
            (ranks.agree(HostRows::of(a))?, ranks.agree(HostRows::of(b))?, [&b.rows, &b.columns]);
        let (mut offsets, mut indexes, mut values) = (vec![0], Vec::new(), Vec::new());
        if let (Some((_, wanted)), Some((remote, slots))) = (a.remote, b.remote) {
            // The entries of all ranks count through, each rank's local block before its remote one.
            let local_len = b.local.values.len();
            let all = Distribution::from_local_len(local_len + remote.values.len(), ranks)?;
            let first = all.local_indexes().next().unwrap_or_default();
            let ranges = distributions[0].plan(wanted)?.gather_with(|row| {
                [(b.local.entries(row), 0), (remote.entries(row), local_len)]
                    .map(|(row, skip)| [row.start, row.end].map(|at| first + (skip + at) as u64))
            })?;
            let mut entries = Vec::new();
            for ranges in ranges {
                entries.extend(ranges.into_iter().flat_map(|[start, end]| start..end));
                offsets.push(entries.len() as u32);
            }
            ranks.agree(Csr::<T>::check_size(0, 0, entries.len() as u128))?;
            let entry = |at: usize| match at.checked_sub(local_len) {
                Some(at) => (slots[remote.indexes[at] as usize], remote.values[at]),
                None => (
                    distributions[1].global_index(b.local.indexes[at] as usize),
                    b.local.values[at],
                ),
            };
            let plan = all.plan(&entries)?;
            indexes = plan.gather_with(|at| entry(at).0)?;
            values = plan.gather_with(|at| entry(at).1)?;
        }
        let slots = b.remote.map_or(&[][..], |(_, slots)| slots);
        let columns = Columns::new(distributions[1], slots.iter().chain(&indexes).copied());
        ranks.agree(Csr::<T>::check_size(0, columns.len() as u128, 0))?;
        let entries = indexes.into_iter().map(|j| columns.number(j)).zip(values).collect();
        let slots = slots.iter().map(|&j| columns.number(j)).collect();
        Ok(Self { a, b, slots, fetched: Rows { offsets, entries }, columns })
    }

    /// Each aᵢₖ·bₖⱼ of row i, with the number of j.
    #[inline]
    fn for_each_term(&self, row: usize, mut term: impl FnMut(u32, T)) {
        for (k, a) in self.a.local.row(row) {
            self.b.local.row(k).for_each(|(j, b)| term(j as u32, a * b));
            if let Some((remote, _)) = self.b.remote {
                remote.row(k).for_each(|(slot, b)| term(self.slots[slot], a * b));
            }
        }
        if let Some((remote, _)) = self.a.remote {
            for (slot, a) in remote.row(row) {
                self.fetched.row(slot).iter().for_each(|&(j, b)| term(j, a * b));
            }
        }
    }

    /// The number of terms in all rows.
    fn terms(&self) -> u128 {
        let len = |block: Block<T>, row: u32| block.entries(row as usize).len() as u128;
        let own = |&k: &u32| len(self.b.local, k) + self.b.remote.map_or(0, |(b, _)| len(b, k));
        let slots = self.a.remote.map_or(&[][..], |(remote, _)| remote.indexes);
        let fetched = slots.iter().map(|&slot| self.fetched.row(slot as usize).len() as u128);
        self.a.local.indexes.iter().map(own).chain(fetched).sum()
    }

    fn count(&self, rows: Range<usize>) -> u128 {
        let (mut last_row, mut count) = (vec![u32::MAX; self.columns.len()], 0_u64);
        for row in rows {
            self.for_each_term(row, |j, _| {
                let last = std::mem::replace(&mut last_row[j as usize], row as u32);
                count += u64::from(last != row as u32);
            });
        }
        count.into()
    }

    fn multiply(&self, rows: Range<usize>) -> Rows<T> {
        // One past the entry that each column had last.
        let mut ends = vec![0; self.columns.len()];
        let (mut offsets, mut entries) = (vec![0], Vec::<(u32, T)>::new());
        for row in rows {
            let start = entries.len();
            self.for_each_term(row, |j, term| match &mut ends[j as usize] {
                end if *end as usize > start => entries[*end as usize - 1].1 += term,
                end => {
                    entries.push((j, term));
                    *end = entries.len() as u32;
                }
            });
            entries[start..].sort_unstable_by_key(|&(j, _)| j);
            offsets.push(entries.len() as u32);
        }
        Rows { offsets, entries }
    }
}

impl<T: Scalar> SparseMatrix<T> {
    /// A·B, where the rows of B are distributed as the columns of A are. It is computed on the
    /// host's threads, and belongs to the context of A. Entries that cancel are kept as zeros.
    pub fn times(&self, b: &Self) -> Result<Self> {
        if b.rows != self.columns {
            return Err(Error::shape(format_args!("rows of {} for {self}", self.columns), &b.rows));
        }
        let (factors, len) = (Factors::gather(self, b)?, self.rows.local_len());
        let run = len.div_ceil(PARTS).max(1024);
        let (parts, rows) =
            (len.div_ceil(run), |part: usize| part * run..len.min((part + 1) * run));

        let check = |entries: u128| {
            Csr::<T>::check_size(0, 0, entries)?;
            relama_host::check_available(entries * 2 * size_of::<(u32, T)>() as u128)
        };
        self.communicator().agree(check(factors.terms()).or_else(|_| {
            let mut counts = vec![0; parts];
            self.context.for_each_chunk(&mut counts, 1, |part, count| {
                count[0] = factors.count(rows(part));
            });
            check(counts.into_iter().sum())
        }))?;

        let mut product = Vec::from_iter((0..parts).map(|_| factors.multiply(0..0)));
        self.context.for_each_chunk(&mut product, 1, |part, product| {
            product[0] = factors.multiply(rows(part));
        });
        let columns = &factors.columns;
        let entries = || {
            (0..len).flat_map(|row| {
                let entries = product[row / run].row(row % run).iter();
                entries.map(move |&(j, value)| (row, columns.global(j), value))
            })
        };
        Self::from_rows(&self.rows, &b.columns, entries, add, &self.context)
    }
}
