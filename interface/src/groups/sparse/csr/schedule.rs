//! How the host goes through compressed rows that are irregular.
//!
//! Two things cost more than the bytes do: the end of each row is mispredicted, and x misses the
//! cache. So the rows of a tile go by length, and meanwhile the next tile's x is asked for. The
//! matrix itself is not copied.

use super::pattern::{Pattern, Tile};
use crate::Result;
use crate::groups::sparse::product::TILE_ROWS;

/// The tiles that one thread plans at a time.
const CHUNK_TILES: usize = 128;
/// With fewer entries, the caches and the branch predictor hold it all.
const FEWEST_ENTRIES: usize = 1 << 16;
/// An x of fewer bytes stays in a core's cache.
const CACHED_BYTES: usize = 256 << 10;
/// A line of x counts as cached for this many tiles after its last use.
const CACHED_TILES: u32 = 8;
const LINE_BYTES: usize = 64;

const IN_ORDER: [u8; TILE_ROWS] = {
    let (mut rows, mut row) = ([0; TILE_ROWS], 0);
    while row < TILE_ROWS {
        (rows[row], row) = (row as u8, row + 1);
    }
    rows
};

#[derive(Debug, Default)]
pub(in crate::groups::sparse) struct Schedule(Vec<Chunk>);

#[derive(Clone, Debug, Default)]
struct Chunk {
    /// Where each tile's share of the other two starts, and its kind. One more has the ends.
    marks: Vec<(u32, u32, Kind)>,
    order: Vec<u8>,
    columns: Vec<u32>,
}

/// What the host asks for ahead of its use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Nothing.
    Plain,
    /// The matrix a little ahead, and the listed lines of x.
    Straight,
    /// The same with the whole next tile of the matrix, whose rows are out of order.
    Reordered,
    /// The matrix, and x for each entry, since nearly each needs a line of its own.
    Scattered,
}

/// What to do in one tile.
pub(super) struct Plan<'a> {
    pub kind: Kind,
    /// Its rows, in the order in which to take them.
    pub order: &'a [u8],
    /// A column in each line of x that the next tile needs.
    pub columns: &'a [u32],
}

impl Schedule {
    /// For an x whose elements have `size` bytes.
    pub fn new(pattern: &Pattern, size: usize) -> Result<Self> {
        let (offsets, indexes) = (pattern.offsets.as_slice()?, pattern.indexes.as_slice()?);
        if indexes.len() < FEWEST_ENTRIES {
            return Ok(Self::default());
        }
        let tiles: &[Tile] = bytemuck::cast_slice(pattern.tiles.as_slice()?);
        let mut chunks = vec![Chunk::default(); pattern.tile_count().div_ceil(CHUNK_TILES)];
        pattern.host().for_each_chunk(&mut chunks, 1, |index, chunk| {
            let (chunk, mut cache) = (&mut chunk[0], Cache::new(size));
            for tile in (index * CHUNK_TILES..pattern.tile_count()).take(CHUNK_TILES) {
                let (order, columns) = (chunk.order.len(), chunk.columns.len());
                let next = tiles.get(tile + 2).filter(|_| pattern.columns * size > CACHED_BYTES);
                let next = next.map_or(&[][..], |end| {
                    &indexes[tiles[tile + 1].entry as usize..end.entry as usize]
                });
                let offsets = &offsets[tiles[tile].row as usize..=tiles[tile + 1].row as usize];
                let kind = match cache.list_misses(next, &mut chunk.columns) {
                    false => Kind::Scattered,
                    true if by_length(offsets, &mut chunk.order) => Kind::Reordered,
                    true => Kind::Straight,
                };
                chunk.marks.push((order as u32, columns as u32, kind));
            }
            chunk.marks.push((chunk.order.len() as u32, chunk.columns.len() as u32, Kind::Plain));
        });
        Ok(Self(chunks))
    }

    /// The plan of a tile with this many rows.
    #[inline]
    pub(super) fn plan(&self, tile: usize, rows: usize) -> Plan<'_> {
        let plain = Plan { kind: Kind::Plain, order: &IN_ORDER[..rows], columns: &[] };
        let Some(chunk) = self.0.get(tile / CHUNK_TILES) else { return plain };
        let [start, end] = [0, 1].map(|k| chunk.marks[tile % CHUNK_TILES + k]);
        let order = &chunk.order[start.0 as usize..end.0 as usize];
        Plan {
            order: if order.is_empty() { plain.order } else { order },
            columns: &chunk.columns[start.1 as usize..end.1 as usize],
            kind: start.2,
        }
    }

    pub fn bytes(&self) -> usize {
        let bytes = |own: &Chunk| {
            size_of_val(&own.marks[..]) + own.order.len() + size_of_val(&own.columns[..])
        };
        self.0.iter().map(bytes).sum()
    }
}

/// Lists the rows with these offsets by rising length and gives `true`, unless that seldom changes.
fn by_length(offsets: &[u32], order: &mut Vec<u8>) -> bool {
    let changes = offsets.windows(3).filter(|ends| ends[2] - ends[1] != ends[1] - ends[0]).count();
    if 4 * changes < offsets.len() {
        return false;
    }
    let lens = || offsets.windows(2).map(|ends| (ends[1] - ends[0]).min(127) as usize);
    let mut next = [0; 128];
    lens().for_each(|len| next[len] += 1);
    let end =
        next.iter_mut().fold(order.len(), |start, count| start + std::mem::replace(count, start));
    order.resize(end, 0);
    for (row, len) in lens().enumerate() {
        order[next[len]] = row as u8;
        next[len] += 1;
    }
    true
}

/// A model of the lines of x that a core holds.
struct Cache {
    /// A line, and the tile until which it stays.
    slots: Box<[(u32, u32); 4096]>,
    tile: u32,
    /// From a column to its line.
    shift: u32,
}

impl Cache {
    fn new(size: usize) -> Self {
        Self { slots: Box::new([(0, 0); 4096]), tile: 0, shift: (LINE_BYTES / size).ilog2() }
    }

    /// Appends the columns of a tile that miss and gives `true`, unless a third or more do.
    fn list_misses(&mut self, columns: &[u32], misses: &mut Vec<u32>) -> bool {
        let (start, mut len) = (misses.len(), 0);
        misses.extend_from_slice(columns);
        self.tile += 1;
        let (own, tile) = (&mut misses[start..], self.tile);
        for &column in columns {
            let line = column >> self.shift;
            let slot = &mut self.slots[(line.wrapping_mul(0x9e37_79b9) >> 20) as usize];
            own[len] = column;
            len += usize::from((slot.0 != line) | (slot.1 < tile));
            *slot = (line, tile + CACHED_TILES);
        }
        let are_few = 3 * len <= columns.len();
        misses.truncate(start + if are_few { len } else { 0 });
        are_few
    }
}
