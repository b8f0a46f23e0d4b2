//! The rows of a matrix that a rank needs as the right factor of a product: its own, and copies of
//! some of the others'.

use super::SparseMatrix;
use super::assembly::add;
use super::blocks::HostRows;
use super::numbering::Numbering;
use crate::groups::{Csr, RowAccumulator};
use crate::{Distribution, Geometry, Plan, Result, Scalar};

/// Copies of other ranks' rows.
pub(super) struct Fetched<T: Scalar> {
    /// This rank's rows of it are the copies.
    pub rows: SparseMatrix<T>,
    /// Reaches their entries, where each rank lists its local block and then its remote one.
    pub plan: Plan,
    /// The row and the global column of each entry in the plan's list.
    pub places: Vec<(usize, u64)>,
}

impl<T: Scalar> Fetched<T> {
    /// `None` on a process alone.
    pub fn new(matrix: &SparseMatrix<T>, wanted: &[u64]) -> Result<Option<Self>> {
        let (ranks, Some((remote, slots))) = (matrix.communicator(), matrix.halo_block()) else {
            return Ok(None);
        };
        let (local, remote) = (ranks.agree(matrix.local.view())?, ranks.agree(remote.view())?);
        let all = Distribution::from_local_len(local.values.len() + remote.values.len(), ranks)?;
        let first = all.local_indexes().next().unwrap_or_default();
        let ranges = matrix.rows.plan(wanted)?.gather_with(|row| {
            [(local.entries(row), 0), (remote.entries(row), local.values.len())]
                .map(|(row, skip)| [row.start, row.end].map(|at| first + (skip + at) as u64))
        })?;
        let len = ranges.iter().flatten().map(|[start, end]| u128::from(end - start)).sum();
        ranks.agree(
            Csr::<T>::check_size(0, 0, len).and(crate::backend::check_available(64 * len)),
        )?;
        let listed = ranges.iter().enumerate().flat_map(|(row, ranges)| {
            ranges.iter().flat_map(move |&[start, end]| (start..end).map(move |entry| (row, entry)))
        });
        let (rows, entries): (Vec<_>, Vec<_>) = listed.unzip();
        let entry = |at: usize| match at.checked_sub(local.values.len()) {
            Some(at) => (slots[remote.indexes[at] as usize], remote.values[at]),
            None => (matrix.columns.global_index(local.indexes[at] as usize), local.values[at]),
        };
        let plan = all.plan(&entries)?;
        let places = Vec::from_iter(rows.into_iter().zip(plan.gather_with(|at| entry(at).0)?));
        let values = plan.gather_with(|at| entry(at).1)?;
        let entries = |own: std::ops::Range<usize>| {
            places[own.clone()]
                .iter()
                .zip(&values[own])
                .map(|(&(row, column), &value)| (row, column, value))
        };
        let entries = crate::groups::Listing { items: values.len(), size: values.len(), entries };
        let copies = Distribution::from_local_len(wanted.len(), ranks)?;
        let rows =
            SparseMatrix::from_rows(&copies, &matrix.columns, entries, &add, &matrix.context)?;
        Ok(Some(Self { rows, plan, places }))
    }
}

/// A rank's own rows and then the fetched ones, with one numbering of their columns.
pub(crate) struct Reach<'a, T> {
    own: Numbered<'a, T>,
    fetched: Option<Numbered<'a, T>>,
    pub numbering: Numbering,
}

struct Numbered<'a, T> {
    rows: HostRows<'a, T>,
    /// The number of each slot of their halo.
    slots: Vec<u32>,
}

impl<T: Scalar> Reach<'_, T> {
    /// Lends `user` the rows of a matrix, with the `wanted` ones after this rank's own.
    pub fn with<R>(
        matrix: &SparseMatrix<T>,
        wanted: &[u64],
        user: impl FnOnce(&Reach<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let copies = Fetched::new(matrix, wanted)?.map(|fetched| fetched.rows);
        let (own, fetched) =
            (HostRows::agreed(matrix)?, copies.as_ref().map(HostRows::agreed).transpose()?);
        let seen = [own].into_iter().chain(fetched).flat_map(|rows| rows.slots());
        let numbering = Numbering::new(&matrix.columns, seen.copied())?;
        let numbered = |rows| Numbered {
            slots: HostRows::slots(&rows).iter().map(|&column| numbering.number(column)).collect(),
            rows,
        };
        user(&Reach { own: numbered(own), fetched: fetched.map(numbered), numbering })
    }

    /// The number of this rank's own rows.
    #[inline(always)]
    pub fn own_len(&self) -> usize {
        self.own.rows.local.offsets.len() - 1
    }

    #[inline(always)]
    fn locate(&self, row: usize) -> (&Numbered<'_, T>, usize) {
        match (&self.fetched, row.checked_sub(self.own_len())) {
            (Some(fetched), Some(row)) => (fetched, row),
            _ => (&self.own, row),
        }
    }

    /// The number of entries in a row.
    #[inline]
    pub fn len(&self, row: usize) -> usize {
        let (Numbered { rows, .. }, row) = self.locate(row);
        rows.local.entries(row).len() + rows.remote.map_or(0, |(block, _)| block.entries(row).len())
    }

    /// Adds a multiple of each of some rows to a sum.
    #[inline(always)]
    pub fn add_rows(
        &self,
        sum: &mut RowAccumulator<T>,
        terms: impl Iterator<Item = (usize, T)> + Clone,
    ) {
        sum.add_rows(self.own.rows.local, terms.clone());
        if self.fetched.is_some() {
            terms.for_each(|(row, factor)| self.add_rest(sum, factor, row));
        }
    }

    /// What a row has outside this rank's local block.
    #[inline]
    fn add_rest(&self, sum: &mut RowAccumulator<T>, factor: T, row: usize) {
        let (Numbered { rows, slots }, own) = self.locate(row);
        if row >= self.own_len() {
            sum.add_row(factor, rows.local, own);
        }
        if let Some((block, _)) = rows.remote.filter(|(block, _)| !block.entries(own).is_empty()) {
            sum.add(block.row(own).map(|(slot, value)| (slots[slot as usize], factor * value)));
        }
    }
}
