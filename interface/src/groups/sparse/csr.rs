//! One rank's matrix in compressed sparse rows.

use crate::{Context, Error, LatticeArray, Result, Scalar};

/// The most rows of a tile, which is the share of one block of device threads.
pub(super) const TILE_ROWS: usize = 256;
/// The most entries of a tile, unless it is a single longer row.
pub(super) const TILE_ENTRIES: usize = 2048;

/// A matrix in compressed sparse rows, whose indexes have been checked.
#[derive(Debug)]
pub struct Csr<T: Scalar> {
    columns: usize,
    offsets: LatticeArray<u32>,
    indexes: LatticeArray<u32>,
    values: LatticeArray<T>,
    /// The first row and the first entry of each tile, and then the totals.
    tiles: LatticeArray<u32>,
}

impl<T: Scalar> Csr<T> {
    /// The most rows, columns or entries: local indexes are 32-bit.
    pub const LIMIT: usize = u32::MAX as usize - TILE_ENTRIES;

    /// Fails if a matrix of this size is past [`Self::LIMIT`].
    pub fn check_size(rows: u128, columns: u128, entries: u128) -> Result<()> {
        Error::check_limit("the number of rows on one rank", rows, Self::LIMIT as u128)?;
        Error::check_limit("the number of columns on one rank", columns, Self::LIMIT as u128)?;
        Error::check_limit("the number of entries on one rank", entries, Self::LIMIT as u128)
    }

    /// Fails unless `offsets` rise from 0 to `entries`.
    pub fn check_offsets(offsets: &[u32], entries: usize) -> Result<()> {
        if offsets.first() == Some(&0)
            && offsets[offsets.len() - 1] as usize == entries
            && offsets.is_sorted()
        {
            return Ok(());
        }
        Err(Error::invalid(format_args!(
            "row offsets must rise from 0 to the number of entries, {entries}"
        )))
    }

    /// The matrix whose row i has the entries `offsets[i]..offsets[i + 1]` of `indexes` (their
    /// columns) and `values`. A row may be in any order, and repeated columns add up.
    pub fn new(
        columns: usize,
        offsets: LatticeArray<u32>,
        indexes: LatticeArray<u32>,
        values: LatticeArray<T>,
    ) -> Result<Self> {
        let (starts, found, entries) =
            (offsets.as_slice()?, indexes.as_slice()?, values.as_slice()?.len());
        Self::check_size(starts.len().saturating_sub(1) as u128, columns as u128, entries as u128)?;
        if found.len() != entries {
            return Err(Error::shape(
                format_args!("a column index for each of {entries} values"),
                found.len(),
            ));
        }
        Self::check_offsets(starts, entries)?;
        if let Some(column) =
            found.iter().copied().max().filter(|&column| column as usize >= columns)
        {
            return Err(Error::invalid(format_args!(
                "column index {column} is outside a matrix of {columns} columns"
            )));
        }
        let tiles = LatticeArray::from_slice(&tiles(starts), offsets.raw().host())?;
        Ok(Self { columns, offsets, indexes, values, tiles })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Where each row starts, and then the number of entries.
    pub fn offsets(&self) -> &LatticeArray<u32> {
        &self.offsets
    }

    /// The column of each entry.
    pub fn indexes(&self) -> &LatticeArray<u32> {
        &self.indexes
    }

    /// The value of each entry.
    pub fn values(&self) -> &LatticeArray<T> {
        &self.values
    }

    /// The values on the host, to change.
    pub fn values_mut(&mut self) -> Result<&mut [T]> {
        self.values.as_mut_slice()
    }

    /// Brings the matrix to `context` ahead of its first product there.
    pub fn prefetch(&self, context: &Context) -> Result<()> {
        self.addresses(context).map(drop)
    }

    pub(super) fn tiles(&self) -> &LatticeArray<u32> {
        &self.tiles
    }

    pub(super) fn tile_count(&self) -> usize {
        self.tiles.len() / 2 - 1
    }

    /// The addresses of the tiles, offsets, indexes and values on `context`.
    pub(super) fn addresses(&self, context: &Context) -> Result<[usize; 4]> {
        let [tiles, offsets, indexes] =
            [&self.tiles, &self.offsets, &self.indexes].map(|array| array.raw().fetch(context));
        Ok([tiles?, offsets?, indexes?, self.values.raw().fetch(context)?])
    }
}

fn tiles(offsets: &[u32]) -> Vec<u32> {
    let (mut tiles, mut row) = (vec![0, 0], 0);
    while row + 1 < offsets.len() {
        let ends = &offsets[row + 1..offsets.len().min(row + 1 + TILE_ROWS)];
        row += ends.partition_point(|&end| (end - offsets[row]) as usize <= TILE_ENTRIES).max(1);
        tiles.extend([row as u32, offsets[row]]);
    }
    tiles
}
