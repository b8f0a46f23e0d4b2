//! The order in which a launch visits data that is larger than the caches. No result depends on it.
//!
//! Every other launch runs backwards, and so starts with what the last one left in the caches.
//!
//! A stencil reads a site again one layer of the lattice later. If a layer does not stay in the
//! host's cache that long, the lattice is visited in columns that cross all layers.

use std::cell::Cell;
use std::ops::Range;

/// The bytes of cache that the layers of one column may take up.
const COLUMN_BYTES: usize = 3 << 20;
/// A column is at least this many times as wide as its edges, which are read twice.
const COLUMN_EDGES: usize = 16;

thread_local! {
    static RAN_FORWARDS: Cell<bool> = const { Cell::new(false) };
}

/// Whether this launch runs backwards.
pub(super) fn turn() -> bool {
    RAN_FORWARDS.replace(!RAN_FORWARDS.get())
}

/// The same for one that cannot.
pub(super) fn keep_forwards() -> bool {
    RAN_FORWARDS.set(true);
    false
}

/// The index that is as far from the other end of its share, when threads share `count` evenly.
pub(super) fn mirror(index: usize, count: usize, threads: usize) -> usize {
    let start = |share: usize| (share * count).div_ceil(threads);
    let share = index * threads / count;
    start(share) + start(share + 1) - 1 - index
}

/// How the sites of a stencil are stacked along the lattice's last direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layers {
    /// The sites of one layer, or 0 if there are no layers.
    pub sites: usize,
    /// The most layers by which a neighbour is away.
    pub reach: usize,
    /// The most sites by which it is away inside its layer. A column's edges are this wide.
    pub edge: usize,
}

/// The columns of a launch, which have `width` sites of each layer.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub layer: usize,
    pub width: usize,
}

impl Layers {
    /// Those of a kernel that reads through both.
    pub(super) fn with(self, other: Self) -> Self {
        Self {
            sites: self.sites.max(other.sites),
            reach: self.reach.max(other.reach),
            edge: self.edge.max(other.edge),
        }
    }

    /// The columns, if whole layers are too large for the cache.
    #[inline]
    pub(super) fn columns(self, site_bytes: usize) -> Option<Columns> {
        if self.reach == 0 {
            return None;
        }
        let fitting = COLUMN_BYTES / (site_bytes * (2 * self.reach + 1));
        let count = self.sites / fitting.max(COLUMN_EDGES * self.edge).max(1);
        (count > 1).then(|| Columns { layer: self.sites, width: self.sites.div_ceil(count) })
    }
}

impl Columns {
    /// The number of pieces of `len` sites, each of which is one layer of one column.
    pub fn pieces(self, len: usize) -> usize {
        len.div_ceil(self.layer) * self.layer.div_ceil(self.width)
    }

    /// The sites of a piece, counting column after column.
    pub fn piece(self, index: usize, len: usize) -> Range<usize> {
        let layers = len.div_ceil(self.layer);
        let (column, layer) = (index / layers, index % layers);
        let edge = |column: usize| layer * self.layer + self.layer.min(column * self.width);
        edge(column).min(len)..edge(column + 1).min(len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_order_visits_everything_once() {
        for (count, threads) in (1..40).flat_map(|count| (1..9).map(move |n| (count, n))) {
            let mut mirrored = Vec::from_iter((0..count).map(|i| mirror(i, count, threads)));
            mirrored.sort_unstable();
            assert!(mirrored.into_iter().eq(0..count), "{count} on {threads} threads");

            let columns = Columns { layer: 7, width: threads };
            let pieces = (0..columns.pieces(count)).map(|piece| columns.piece(piece, count));
            let mut sites = Vec::from_iter(pieces.flatten());
            sites.sort_unstable();
            assert!(sites.into_iter().eq(0..count), "{count} in columns of {threads}");
        }
    }
}
