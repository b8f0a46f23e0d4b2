//! A rank's two blocks, read together on the host.

use super::SparseMatrix;
use crate::groups::CsrView;
use crate::{Distribution, Geometry, Result, Scalar};

#[derive(Clone, Copy)]
pub(crate) struct HostRows<'a, T> {
    pub local: CsrView<'a, T>,
    /// With the global column of each slot. A process alone has none.
    pub remote: Option<(CsrView<'a, T>, &'a [u64])>,
    /// Its slots, by rising column.
    order: &'a [usize],
    rows: &'a Distribution,
    columns: &'a Distribution,
}

impl<'a, T: Scalar> HostRows<'a, T> {
    pub fn of(matrix: &'a SparseMatrix<T>) -> Result<Self> {
        let remote =
            matrix.halo_block().map(|(block, columns)| block.view().map(|block| (block, columns)));
        Ok(Self {
            local: matrix.local.view()?,
            remote: remote.transpose()?,
            order: matrix.remote.as_ref().map_or(&[], |remote| &remote.order),
            rows: &matrix.rows,
            columns: &matrix.columns,
        })
    }

    /// The same for all ranks, or an error on all.
    pub fn agreed(matrix: &'a SparseMatrix<T>) -> Result<Self> {
        matrix.communicator().agree(Self::of(matrix))
    }

    /// The global column of each slot of the halo.
    pub fn slots(&self) -> &'a [u64] {
        self.remote.map_or(&[], |(_, columns)| columns)
    }

    /// Where the entry in a local row and a global column is: in block 0 or 1, and at which place.
    pub fn find(&self, row: usize, column: u64) -> Option<(usize, usize)> {
        let Some(own) = self.columns.local_index(column) else {
            let (block, columns) = self.remote?;
            let at = self.order.binary_search_by_key(&column, |&slot| columns[slot]).ok()?;
            return Some((1, block.find(row, self.order[at] as u32)?));
        };
        Some((0, self.local.find(row, own as u32)?))
    }

    /// That entry, or zero.
    pub fn get(&self, row: usize, column: u64) -> T {
        match (self.find(row, column), self.remote) {
            (Some((0, entry)), _) => self.local.values[entry],
            (Some((_, entry)), Some((block, _))) => block.values[entry],
            _ => T::zero(),
        }
    }

    /// A local row, whose columns count the rank's own and then the slots of its halo.
    #[inline]
    pub fn numbered(self, row: usize) -> impl Iterator<Item = (usize, T)> + use<'a, T> {
        let (first, own) = (self.columns.local_len(), self.local.row(row));
        let remote = self.remote.into_iter().flat_map(move |(block, _)| block.row(row));
        (own.map(|(column, value)| (column as usize, value)))
            .chain(remote.map(move |(slot, value)| (first + slot as usize, value)))
    }

    /// Calls `visit` with each entry of [`numbered`](Self::numbered), in loops that are always inlined.
    #[inline(always)]
    pub fn visit(&self, row: usize, mut visit: impl FnMut(usize, T)) {
        let blocks = [
            Some((0, self.local)),
            self.remote.map(|(block, _)| (self.columns.local_len(), block)),
        ];
        for (first, block) in blocks.into_iter().map_while(|block| block) {
            for (column, value) in block.row(row) {
                visit(first + column as usize, value);
            }
        }
    }

    /// A local row's entries in other ranks' columns, by global columns.
    #[inline]
    pub fn foreign(&self, row: usize) -> impl Iterator<Item = (u64, T)> + use<'a, T> {
        self.remote.into_iter().flat_map(move |(block, columns)| {
            block.row(row).map(move |(slot, value)| (columns[slot as usize], value))
        })
    }

    /// A local row by global columns, in no order.
    #[inline]
    pub fn global(self, row: usize) -> impl Iterator<Item = (u64, T)> + use<'a, T> {
        let global = move |number: usize| match number.checked_sub(self.columns.local_len()) {
            Some(slot) => self.slots()[slot],
            None => self.columns.global_index(number),
        };
        self.numbered(row).map(move |(number, value)| (global(number), value))
    }

    pub fn triplets(self) -> impl ExactSizeIterator<Item = (u64, u64, T)> {
        let len = self.local.values.len() + self.remote.map_or(0, |(block, _)| block.values.len());
        // A rank's own columns rise, so only a row's foreign entries need sorting.
        let (mut next_row, mut row, mut own, mut foreign) = (0, 0, 0..0, Vec::new());
        (0..len).map(move |_| {
            while own.is_empty() && foreign.is_empty() {
                if self.remote.is_some() {
                    foreign.extend(self.foreign(next_row));
                    foreign.sort_unstable_by_key(|&(column, _)| std::cmp::Reverse(column));
                }
                (row, own) = (self.rows.global_index(next_row), self.local.entries(next_row));
                next_row += 1;
            }
            let column = match own.is_empty() {
                true => u64::MAX,
                false => self.columns.global_index(self.local.indexes[own.start] as usize),
            };
            let (column, value) = foreign.pop_if(|next| next.0 < column).unwrap_or_else(|| {
                own.start += 1;
                (column, self.local.values[own.start - 1])
            });
            (row, column, value)
        })
    }
}
