//! Sorts the rows of each tile, and lays out their entries.

use std::ops::Range;

use super::{HEIGHT, Lane, Ragged, Slice, TILE_SLICES};
use crate::groups::CsrView;
use crate::groups::sparse::product::TILE_ROWS;
use crate::{Context, LatticeArray, Result, Scalar};

/// Whether some consecutive rows, by their offsets, are better here than in compressed rows.
pub(in crate::groups::sparse) fn suits(offsets: &[u32]) -> bool {
    let longest = offsets.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
    let mean = (offsets[offsets.len() - 1] - offsets[0]) / (offsets.len() - 1) as u32;
    // A slice is padded to its longest row.
    longest <= u8::MAX.into() && longest <= 3 * mean + 8
}

/// The rows of a tile by falling length.
struct Tile {
    rows: Range<usize>,
    lanes: [Lane; TILE_ROWS],
    /// A bit for each slice that is wide.
    wide: u32,
}

impl Tile {
    fn sort<T: Scalar>(&mut self, view: CsrView<'_, T>) {
        let len = |row| view.entries(row).len();
        let mut next = [0_u16; 256];
        self.rows.clone().for_each(|row| next[len(row)] += 1);
        next.iter_mut().rev().fold(0, |start, count| start + std::mem::replace(count, start));
        for (place, row) in self.rows.clone().enumerate() {
            let lane = usize::from(next[len(row)]);
            next[len(row)] += 1;
            self.lanes[lane] = Lane { row: place as u8, len: len(row) as u8 };
            let is_far = |pair: &[u32]| pair[1] - pair[0] > u16::MAX.into();
            let columns = &view.indexes[view.entries(row)];
            let spans_far = columns.len() > 1 && is_far(&[columns[0], columns[columns.len() - 1]]);
            self.wide |= u32::from(spans_far && columns.windows(2).any(is_far)) << (lane / HEIGHT);
        }
    }

    /// Its slices that have rows, each with the number of its values and of its words.
    fn slices(&self) -> impl Iterator<Item = (Slice, [usize; 2])> {
        self.lanes[..self.rows.len()].chunks(HEIGHT).enumerate().map(move |(index, lanes)| {
            let (width, is_wide) = (lanes[0].len, (self.wide >> index & 1) as u16);
            let gaps =
                usize::from(width.saturating_sub(1)) * HEIGHT / if is_wide == 1 { 1 } else { 2 };
            let (first_row, rows) = (self.rows.start as u32, lanes.len() as u8);
            let slice = Slice { first_row, width, rows, is_wide, ..Slice::default() };
            (slice, [usize::from(width) * HEIGHT, HEIGHT + HEIGHT / 2 + gaps])
        })
    }

    fn fill<T: Scalar>(&self, view: CsrView<'_, T>, mut values: &mut [T], mut words: &mut [u32]) {
        for ((slice, sizes), lanes) in self.slices().zip(self.lanes.chunks(HEIGHT)) {
            let values = values.split_off_mut(..sizes[0]).unwrap_or_default();
            let (firsts, words) =
                words.split_off_mut(..sizes[1]).unwrap_or_default().split_at_mut(HEIGHT);
            let (own_lanes, gaps) = words.split_at_mut(HEIGHT / 2);
            bytemuck::cast_slice_mut(own_lanes).copy_from_slice(lanes);
            for (lane, Lane { row, .. }) in lanes[..slice.rows.into()].iter().enumerate() {
                let entries = view.entries(self.rows.start + usize::from(*row));
                let (columns, place) =
                    (&view.indexes[entries.clone()], |k: usize| k * HEIGHT + lane);
                (0..).zip(&view.values[entries]).for_each(|(k, &value)| values[place(k)] = value);
                firsts[lane] = columns.first().copied().unwrap_or(0);
                let own = (0..).zip(columns.windows(2).map(|pair| pair[1] - pair[0]));
                if slice.is_wide == 1 {
                    own.for_each(|(k, gap)| gaps[place(k)] = gap);
                } else {
                    let gaps: &mut [u16] = bytemuck::cast_slice_mut(gaps);
                    own.for_each(|(k, gap)| gaps[place(k)] = gap as u16);
                }
            }
        }
    }
}

/// These sorted rows, which [suit](suits) it. It is `None` past 32-bit
/// indexes.
pub(in crate::groups::sparse) fn pack<T: Scalar>(
    view: CsrView<'_, T>,
    ranges: &[Range<usize>],
    host: &Context,
) -> Result<Option<(Ragged, LatticeArray<T>)>> {
    let mut tiles = Vec::new();
    for run in ranges.chunk_by(|a, b| a.end == b.start) {
        let end = run[run.len() - 1].end;
        let tile = |first: usize| Tile {
            rows: first..end.min(first + TILE_ROWS),
            lanes: [Lane::default(); TILE_ROWS],
            wide: 0,
        };
        tiles.extend((run[0].start..end).step_by(TILE_ROWS).map(tile));
    }
    host.for_each_chunk(&mut tiles, 16, |_, tiles| {
        tiles.iter_mut().for_each(|tile| tile.sort(view))
    });

    let mut slices =
        LatticeArray::<u32>::zeros(tiles.len() * TILE_SLICES * size_of::<Slice>() / 4, host)?;
    let (mut ends, mut sizes) = ([0_usize; 2], Vec::new());
    let places =
        bytemuck::cast_slice_mut::<_, Slice>(slices.as_mut_slice()?).chunks_mut(TILE_SLICES);
    for (tile, places) in tiles.iter().zip(places) {
        let starts = ends;
        for ((slice, size), place) in tile.slices().zip(places) {
            *place = Slice { first_value: ends[0] as u32, first_word: ends[1] as u32, ..slice };
            ends = [ends[0] + size[0], ends[1] + size[1]];
        }
        sizes.push([ends[0] - starts[0], ends[1] - starts[1]]);
    }
    if ends.iter().any(|&end| end >= u32::MAX as usize) {
        return Ok(None);
    }
    let (mut values, mut words) =
        (LatticeArray::zeros(ends[0], host)?, LatticeArray::zeros(ends[1], host)?);
    let (mut free_values, mut free_words) = (values.as_mut_slice()?, words.as_mut_slice()?);
    let mut shares = Vec::from_iter(tiles.iter().zip(sizes).map(|(tile, [values, words])| {
        (
            tile,
            free_values.split_off_mut(..values).unwrap_or_default(),
            free_words.split_off_mut(..words).unwrap_or_default(),
        )
    }));
    host.for_each_chunk(&mut shares, 16, |_, shares| {
        shares.iter_mut().for_each(|(tile, values, words)| tile.fill(view, values, words));
    });
    Ok(Some((Ragged { slices, words }, values)))
}
