//! The places of the entries of a matrix in compressed rows.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::groups::sparse::product::TILE_ROWS;
use crate::groups::sparse::select::NONE;
use crate::{Complex, Context, LatticeArray, Result};

/// The most entries of a tile.
pub(super) const TILE_ENTRIES: usize = 2048;

/// Where a tile starts. It ends where the next one starts, and has the rows that end in it: several
/// whole ones, or the last piece of a long one, or none for its other pieces.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tile {
    pub row: u32,
    pub entry: u32,
    /// The element of y for its first row. It differs from `row` in a part of a matrix.
    pub target: u32,
}

/// The tiles in which no row ends.
#[derive(Debug)]
pub(super) struct Pieces {
    pub tiles: LatticeArray<u32>,
    /// Room for a scalar of any type for each tile of the matrix.
    pub sums: Mutex<LatticeArray<Complex<f64>>>,
}

/// Checked offsets and indexes, which matrices with different values share.
#[derive(Debug)]
pub(in crate::groups::sparse) struct Pattern {
    /// The length of y. In a part of a matrix, it is more than the rows that are stored.
    pub rows: usize,
    pub columns: usize,
    pub offsets: LatticeArray<u32>,
    pub indexes: LatticeArray<u32>,
    /// Whether the columns of each row rise.
    pub is_sorted: bool,
    /// [`Tile`]s, and one more for the end.
    pub(super) tiles: LatticeArray<u32>,
    pub(super) pieces: Option<Pieces>,
    diagonal: OnceCell<LatticeArray<u32>>,
}

impl Pattern {
    /// The offsets rise from 0 to the number of indexes, which are below `columns`.
    pub fn new(
        columns: usize,
        offsets: LatticeArray<u32>,
        indexes: LatticeArray<u32>,
        is_sorted: bool,
    ) -> Result<Self> {
        let rows = offsets.len() - 1;
        let (tiles, pieces) =
            tiles(offsets.as_slice()?, std::slice::from_ref(&(0..rows)), offsets.raw().host())?;
        Ok(Self {
            rows,
            columns,
            offsets,
            indexes,
            is_sorted,
            tiles,
            pieces,
            diagonal: OnceCell::new(),
        })
    }

    pub fn host(&self) -> &Context {
        self.offsets.raw().host()
    }

    /// Some of the rows, in rising ranges. Their product writes to their places in the whole y.
    pub fn part(&self, ranges: &[Range<usize>]) -> Result<Self> {
        let (offsets, mut starts) = (self.offsets.as_slice()?, vec![0]);
        for row in ranges.iter().cloned().flatten() {
            starts.push(starts[starts.len() - 1] + (offsets[row + 1] - offsets[row]));
        }
        let (tiles, pieces) = tiles(&starts, ranges, self.host())?;
        Ok(Self {
            indexes: self.take(ranges, &self.indexes)?,
            tiles,
            pieces,
            offsets: LatticeArray::from_vec(starts, self.host())?,
            diagonal: OnceCell::new(),
            ..*self
        })
    }

    /// What an array with an element for each entry has for some of the rows.
    pub fn take<T: crate::Element>(
        &self,
        ranges: &[Range<usize>],
        array: &LatticeArray<T>,
    ) -> Result<LatticeArray<T>> {
        let (offsets, all) = (self.offsets.as_slice()?, array.as_slice()?);
        let runs = ranges
            .iter()
            .map(|rows| &all[offsets[rows.start] as usize..offsets[rows.end] as usize]);
        LatticeArray::from_vec(Vec::from_iter(runs).concat(), self.host())
    }

    /// Tells `visit` each entry of the `whole` that is in this part of it, and its place here.
    pub fn places(&self, whole: &[u32], mut visit: impl FnMut(usize, usize)) -> Result<()> {
        let tiles: &[Tile] = bytemuck::cast_slice(self.tiles.as_slice()?);
        let offsets = self.offsets.as_slice()?;
        for pair in tiles.windows(2) {
            let Tile { row, entry, target } = pair[0];
            let entries = (whole[target as usize] + (entry - offsets[row as usize])) as usize..;
            entries
                .zip(pair[0].entry..pair[1].entry)
                .for_each(|(entry, place)| visit(entry, place as usize));
        }
        Ok(())
    }

    /// The entry on the diagonal of each row, or [`NONE`]. The rows are sorted.
    pub fn diagonal(&self) -> Result<&LatticeArray<u32>> {
        self.diagonal.get_or_try_init(|| {
            let (offsets, indexes) = (self.offsets.as_slice()?, self.indexes.as_slice()?);
            let mut places = LatticeArray::zeros(self.rows, self.host())?;
            self.host().for_each_chunk(places.as_mut_slice()?, 4096, |chunk, places| {
                for (row, place) in (4096 * chunk..).zip(places) {
                    let columns = &indexes[offsets[row] as usize..offsets[row + 1] as usize];
                    let found = columns.binary_search(&(row as u32));
                    *place = found.map_or(NONE, |at| offsets[row] + at as u32);
                }
            });
            Ok(places)
        })
    }

    pub fn tile_count(&self) -> usize {
        self.tiles.raw().data_bytes / size_of::<Tile>() - 1
    }

    /// What a product reads.
    pub fn arrays(&self) -> [&LatticeArray<u32>; 3] {
        [&self.tiles, &self.offsets, &self.indexes]
    }
}

/// Cuts rows into tiles. `targets` are the rows of y that they stand for, in order.
fn tiles(
    offsets: &[u32],
    targets: &[Range<usize>],
    host: &Context,
) -> Result<(LatticeArray<u32>, Option<Pieces>)> {
    let (mut tiles, mut pieces, mut row) = (Vec::new(), Vec::new(), 0);
    for run in targets.chunk_by(|a, b| a.end == b.start) {
        let (mut target, end) = (run[0].start, run[run.len() - 1].end);
        while target < end {
            let tile = |entry| Tile { row: row as u32, entry, target: target as u32 };
            tiles.push(tile(offsets[row]));
            for entry in (offsets[row]..offsets[row + 1]).step_by(TILE_ENTRIES).skip(1) {
                pieces.push(tiles.len() as u32 - 1);
                tiles.push(tile(entry));
            }
            let ends = &offsets[row + 1..][..TILE_ROWS.min(end - target)];
            let rows =
                ends.partition_point(|&end| (end - offsets[row]) as usize <= TILE_ENTRIES).max(1);
            (row, target) = (row + rows, target + rows);
        }
    }
    tiles.push(Tile { row: row as u32, entry: offsets[row], target: 0 });
    let pieces = match pieces.is_empty() {
        true => None,
        false => Some(Pieces {
            tiles: LatticeArray::from_vec(pieces, host)?,
            sums: Mutex::new(LatticeArray::zeros(tiles.len(), host)?),
        }),
    };
    Ok((LatticeArray::from_slice(bytemuck::cast_slice(&tiles), host)?, pieces))
}
