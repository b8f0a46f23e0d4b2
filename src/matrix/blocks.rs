//! A rank's two blocks, read together on the host by global columns.

use std::ops::Range;

use super::SparseMatrix;
use crate::groups::Csr;
use crate::{Distribution, Geometry, Result, Scalar};

#[derive(Clone, Copy)]
pub(super) struct Block<'a, T> {
    pub offsets: &'a [u32],
    pub indexes: &'a [u32],
    pub values: &'a [T],
}

impl<'a, T: Scalar> Block<'a, T> {
    fn of(csr: &'a Csr<T>) -> Result<Self> {
        csr.as_slices().map(|(offsets, indexes, values)| Self { offsets, indexes, values })
    }

    pub fn entries(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    pub fn row(self, row: usize) -> impl Iterator<Item = (usize, T)> {
        self.entries(row).map(move |entry| (self.indexes[entry] as usize, self.values[entry]))
    }
}

#[derive(Clone, Copy)]
pub(super) struct HostRows<'a, T> {
    pub local: Block<'a, T>,
    pub remote: Option<(Block<'a, T>, &'a [u64])>,
    rows: &'a Distribution,
    columns: &'a Distribution,
}

impl<'a, T: Scalar> HostRows<'a, T> {
    pub fn of(matrix: &'a SparseMatrix<T>) -> Result<Self> {
        let remote = matrix
            .halo_block()
            .map(|(block, columns)| Block::of(block).map(|block| (block, columns)));
        Ok(Self {
            local: Block::of(&matrix.local)?,
            remote: remote.transpose()?,
            rows: &matrix.rows,
            columns: &matrix.columns,
        })
    }

    /// The entry in a local row and a global column.
    pub fn get(&self, row: usize, column: u64) -> T {
        let Some(column) = self.columns.local_index(column) else {
            return self
                .remote_row(row)
                .find(|&(found, _)| found == column)
                .map_or(T::zero(), |(_, value)| value);
        };
        let entries = self.local.entries(row);
        let found = self.local.indexes[entries.clone()].binary_search(&(column as u32));
        found.map_or(T::zero(), |entry| self.local.values[entries.start + entry])
    }

    pub fn triplets(self) -> impl ExactSizeIterator<Item = (u64, u64, T)> {
        let len = self.local.values.len() + self.remote.map_or(0, |(block, _)| block.values.len());
        let (mut next_row, mut row, mut pending) = (0, 0, Vec::new());
        (0..len).map(move |_| {
            loop {
                if let Some((column, value)) = pending.pop() {
                    return (row, column, value);
                }
                pending.extend(
                    self.local
                        .row(next_row)
                        .map(|(column, value)| (self.columns.global_index(column), value)),
                );
                pending.extend(self.remote_row(next_row));
                pending.sort_unstable_by_key(|&(column, _)| std::cmp::Reverse(column));
                (row, next_row) = (self.rows.global_index(next_row), next_row + 1);
            }
        })
    }

    fn remote_row(self, row: usize) -> impl Iterator<Item = (u64, T)> {
        self.remote.into_iter().flat_map(move |(block, columns)| {
            block.row(row).map(|(slot, value)| (columns[slot], value))
        })
    }
}
