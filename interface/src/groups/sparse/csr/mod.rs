//! One rank's matrix in compressed sparse rows.

mod product;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Format;
use crate::{Context, Error, LatticeArray, Result, Scalar};

/// The most rows of a tile, which is the share of one block of device threads.
const TILE_ROWS: usize = 256;
/// The most entries of a tile, unless it is a single longer row.
const TILE_ENTRIES: usize = 2048;

/// Where a tile starts. It ends where the next one starts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tile {
    row: u32,
    entry: u32,
    /// The element of y for its first row. It differs from `row` in a part of a matrix.
    target: u32,
}

impl Tile {
    const WORDS: usize = size_of::<Self>() / size_of::<u32>();
}

/// A matrix in compressed sparse rows, whose indexes have been checked.
#[derive(Debug)]
pub struct Csr<T: Scalar> {
    /// The length of y. In a part of a matrix, it is more than the rows that are stored.
    rows: usize,
    columns: usize,
    offsets: LatticeArray<u32>,
    indexes: LatticeArray<u32>,
    values: LatticeArray<T>,
    /// [`Tile`]s, and one more for the end.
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
    fn check_offsets(offsets: &[u32], entries: usize) -> Result<()> {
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
        let tiles =
            tiles(starts, std::slice::from_ref(&(0..starts.len() - 1)), offsets.raw().host())?;
        Ok(Self { rows: starts.len() - 1, columns, offsets, indexes, values, tiles })
    }

    /// Some of the rows, in rising ranges. Their product writes to their places in the whole y.
    pub(super) fn part(&self, ranges: &[Range<usize>]) -> Result<Self> {
        let (offsets, host) = (self.offsets.as_slice()?, self.offsets.raw().host());
        let mut starts = vec![0];
        for row in ranges.iter().cloned().flatten() {
            starts.push(starts[starts.len() - 1] + (offsets[row + 1] - offsets[row]));
        }
        let entries =
            || ranges.iter().map(|rows| offsets[rows.start] as usize..offsets[rows.end] as usize);
        let (indexes, values) = (self.indexes.as_slice()?, self.values.as_slice()?);
        Ok(Self {
            rows: self.rows,
            columns: self.columns,
            indexes: LatticeArray::from_vec(
                entries().flat_map(|entries| &indexes[entries]).copied().collect(),
                host,
            )?,
            values: LatticeArray::from_vec(
                entries().flat_map(|entries| &values[entries]).copied().collect(),
                host,
            )?,
            tiles: tiles(&starts, ranges, host)?,
            offsets: LatticeArray::from_vec(starts, host)?,
        })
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

    /// The offsets, the indexes and the values, on the host.
    pub fn as_slices(&self) -> Result<(&[u32], &[u32], &[T])> {
        Ok((self.offsets.as_slice()?, self.indexes.as_slice()?, self.values.as_slice()?))
    }

    /// Changes each value on the host, given its row and column.
    pub fn update_values(&mut self, mut change: impl FnMut(usize, usize, &mut T)) -> Result<()> {
        let (indexes, values) = (self.indexes.as_slice()?, self.values.as_mut_slice()?);
        for (row, ends) in self.offsets.as_slice()?.windows(2).enumerate() {
            (ends[0] as usize..ends[1] as usize)
                .for_each(|entry| change(row, indexes[entry] as usize, &mut values[entry]));
        }
        Ok(())
    }

    /// The addresses of the tiles, offsets, indexes and values on `context`.
    fn addresses(&self, context: &Context) -> Result<[usize; 4]> {
        let [tiles, offsets, indexes] =
            [&self.tiles, &self.offsets, &self.indexes].map(|array| array.raw().fetch(context));
        Ok([tiles?, offsets?, indexes?, self.values.raw().fetch(context)?])
    }
}

impl<T: Scalar> Format<T> for Csr<T> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn columns(&self) -> usize {
        self.columns
    }

    fn bytes(&self) -> usize {
        self.offsets.raw().data_bytes + self.indexes.raw().data_bytes + self.values.raw().data_bytes
    }

    fn prefetch(&self, context: &Context) -> Result<()> {
        self.addresses(context).map(drop)
    }
}

/// Cuts rows into tiles. `targets` are the rows of y that they stand for, in order.
fn tiles(offsets: &[u32], targets: &[Range<usize>], host: &Context) -> Result<LatticeArray<u32>> {
    let (mut tiles, mut row) = (Vec::new(), 0);
    for run in targets.chunk_by(|a, b| a.end == b.start) {
        let (mut target, end) = (run[0].start, run[run.len() - 1].end);
        while target < end {
            tiles.push(Tile { row: row as u32, entry: offsets[row], target: target as u32 });
            let ends = &offsets[row + 1..][..TILE_ROWS.min(end - target)];
            let rows =
                ends.partition_point(|&end| (end - offsets[row]) as usize <= TILE_ENTRIES).max(1);
            (row, target) = (row + rows, target + rows);
        }
    }
    tiles.push(Tile { row: row as u32, entry: offsets[row], target: 0 });
    LatticeArray::from_slice(bytemuck::cast_slice(&tiles), host)
}
