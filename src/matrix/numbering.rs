//! Making a matrix row by row, on the host's threads.

use super::assembly::add;
use super::column_set::ColumnSet;
use super::{Remote, SparseMatrix};
use crate::groups::{Csr, Listing};
use crate::{Context, Distribution, Geometry, Result, Scalar};

/// Numbers the columns that a rank's rows can have: first its own, and then the rest, rising.
#[derive(Clone)]
pub(crate) struct Numbering {
    pub distribution: Distribution,
    pub foreign: ColumnSet,
}

impl Numbering {
    pub fn new(distribution: &Distribution, seen: impl Iterator<Item = u64>) -> Result<Self> {
        let foreign = match distribution.communicator().size() {
            1 => ColumnSet::default(),
            _ => ColumnSet::new(seen.filter(|&j| distribution.local_index(j).is_none())),
        };
        let numbering = Self { distribution: distribution.clone(), foreign };
        let fits = Csr::<f32>::check_size(0, numbering.len() as u128, 0);
        distribution.communicator().agree(fits).map(|()| numbering)
    }

    pub fn len(&self) -> usize {
        self.distribution.local_len() + self.foreign.len()
    }

    #[inline]
    pub fn number(&self, column: u64) -> u32 {
        let foreign = || self.distribution.local_len() + self.foreign.position(column);
        self.distribution.local_index(column).unwrap_or_else(foreign) as u32
    }
}

impl<T: Scalar> SparseMatrix<T> {
    /// From the (global column, value) entries of each local row, which are inside the matrix.
    /// Repeats add up.
    pub(crate) fn from_row_fn<I: Iterator<Item = (u64, T)>>(
        rows: &Distribution,
        columns: &Distribution,
        context: &Context,
        row: impl Fn(usize) -> I + Sync,
    ) -> Result<Self> {
        super::assembly::check_ranks(rows, columns)?;
        let seen = (0..rows.local_len()).flat_map(&row).map(|(column, _)| column);
        let numbering = Numbering::new(columns, seen)?;
        Self::from_numbered_rows(rows, &numbering, context, || {
            |local, entries: &mut Vec<_>| {
                row(local)
                    .for_each(|(column, value)| entries.push((numbering.number(column), value)));
            }
        })
    }

    /// The same from numbered columns, with workers as for [`Csr::from_rows`].
    pub(crate) fn from_numbered_rows<W: FnMut(usize, &mut Vec<(u32, T)>) + Send>(
        rows: &Distribution,
        numbering: &Numbering,
        context: &Context,
        worker: impl Fn() -> W,
    ) -> Result<Self> {
        let whole = Csr::from_rows([rows.local_len(), numbering.len()], context, worker);
        Self::split(rows.communicator().agree(whole)?, rows, numbering, context)
    }

    /// Takes the foreign columns out of a rank's rows.
    fn split(
        whole: Csr<T>,
        rows: &Distribution,
        numbering: &Numbering,
        context: &Context,
    ) -> Result<Self> {
        let (ranks, columns) = (rows.communicator(), &numbering.distribution);
        let (view, own) = (ranks.agree(whole.view())?, columns.local_len());
        let is_own = |&(number, _): &(u32, T)| (number as usize) < own;
        let foreign = |row| {
            let first =
                view.indexes[view.entries(row)].partition_point(|&number| (number as usize) < own);
            let entries = view.row(row).skip(first);
            entries
                .map(move |(number, value)| (row, numbering.foreign[number as usize - own], value))
        };
        let entries = |rows: std::ops::Range<usize>| rows.flat_map(foreign);
        let listing = Listing { items: rows.local_len(), size: view.values.len(), entries };
        let remote = Remote::new(rows, columns, listing, &add, context)?;
        let local = match numbering.foreign.is_empty() {
            true => Ok(whole.clone()),
            false => Csr::from_rows([rows.local_len(), own], context, || {
                |row, entries: &mut Vec<_>| entries.extend(view.row(row).take_while(is_own))
            }),
        };
        Self::from_blocks(ranks.agree(local)?, remote, rows, columns, context)
    }
}
