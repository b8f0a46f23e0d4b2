//! Small dense blocks: what a matrix with several unknowns at each node compresses to.
//!
//! A group is a few consecutive rows with the same columns, which come in runs of that length. It
//! keeps the first column of each run. Its values stay where the compressed rows have them.

mod product;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::CsrView;
use crate::{Context, LatticeArray, Result, Scalar};

/// The sizes of a block. One of 6, 8 or 9 is several of these.
const SIZES: [usize; 4] = [5, 4, 3, 2];
/// The most entries in a row of a group.
const LONGEST: usize = 1024;
/// The rows that one thread inspects at a time. Each size divides it.
const CHUNK_ROWS: usize = 3840;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Group {
    first_row: u32,
    first_value: u32,
    first_block: u32,
    blocks: u32,
}

#[derive(Debug)]
pub(super) struct Blocks {
    size: usize,
    /// [`Group`]s, in whole tiles. Those past the last have no blocks.
    groups: LatticeArray<u32>,
    /// The first column of each block.
    columns: LatticeArray<u32>,
}

/// The columns of the group that starts at `row`, if one does. The rows are sorted.
fn group_at<'a, T: Copy>(view: CsrView<'a, T>, row: usize, size: usize) -> Option<&'a [u32]> {
    let ends = view.offsets.get(row..=row + size)?;
    let columns = |ends: &[u32]| &view.indexes[ends[0] as usize..ends[1] as usize];
    let own = columns(ends);
    let is_run = |run: &[u32]| run.len() == size && (run[size - 1] - run[0]) as usize == size - 1;
    let is_group = (1..=LONGEST).contains(&own.len())
        && ends[1..].windows(2).all(|ends| columns(ends) == own)
        && own.chunks(size).all(is_run);
    is_group.then_some(own)
}

/// The groups of a matrix with sorted rows, and the rows outside them, if those have few entries.
pub(super) fn pack<T: Scalar>(
    view: CsrView<'_, T>,
    host: &Context,
) -> Result<Option<(Blocks, Vec<Range<usize>>)>> {
    let rows = view.offsets.len() - 1;
    let samples = (0..rows).step_by((rows / 64) | 1);
    let suits = |&size: &usize| {
        let is_near =
            |&row: &usize| (row..row + size).any(|row| group_at(view, row, size).is_some());
        4 * samples.clone().filter(is_near).count() > 3 * samples.len()
    };
    let Some(size) = SIZES.into_iter().find(suits) else { return Ok(None) };

    let mut chunks = vec![(Vec::new(), Vec::new()); rows.div_ceil(CHUNK_ROWS)];
    host.for_each_chunk(&mut chunks, 1, |chunk, own| {
        let ((groups, columns), mut row) = (&mut own[0], chunk * CHUNK_ROWS);
        while row + size <= rows.min((chunk + 1) * CHUNK_ROWS) {
            let Some(own) = group_at(view, row, size) else {
                row += 1;
                continue;
            };
            let (first_value, blocks) = (view.offsets[row], (own.len() / size) as u32);
            groups.push(Group { first_row: row as u32, first_value, first_block: 0, blocks });
            columns.extend(own.iter().step_by(size));
            row += size;
        }
    });
    let (groups, columns): (Vec<_>, Vec<Vec<u32>>) = chunks.into_iter().unzip();
    let (mut groups, mut rest, mut row, mut blocks) = (groups.concat(), Vec::new(), 0, 0);
    for group in &mut groups {
        (group.first_block, blocks) = (blocks, blocks + group.blocks);
        rest.extend(Some(row..group.first_row as usize).filter(|gap| !gap.is_empty()));
        row = group.first_row as usize + size;
    }
    rest.extend((row < rows).then_some(row..rows));
    // Compressed rows are slow in many short runs.
    if 9 * blocks as usize * size * size <= 8 * view.values.len() || 8 * rest.len() > groups.len() {
        return Ok(None);
    }
    groups.resize(groups.len().next_multiple_of(product::TILE_GROUPS), Group::zeroed());
    let groups = LatticeArray::from_slice(bytemuck::cast_slice(&groups), host)?;
    Ok(Some((
        Blocks { size, groups, columns: LatticeArray::from_vec(columns.concat(), host)? },
        rest,
    )))
}

impl Blocks {
    pub fn arrays(&self) -> [&LatticeArray<u32>; 3] {
        [&self.groups, &self.columns, &self.columns]
    }
}
