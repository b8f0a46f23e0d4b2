//! The transpose of compressed rows, on the host's threads.
//!
//! Each thread takes a range of columns, and reads only the bands of rows that reach into it.

use std::ops::Range;
use std::sync::Arc;

use super::{Csr, CsrView, Pattern};
use crate::groups::Format;
use crate::{LatticeArray, Result, Scalar};

const BAND_ROWS: usize = 1024;

/// Calls `visit` with the row, the column within `columns` and the position of each entry there.
#[inline(always)]
fn for_each_in<T: Copy>(
    view: CsrView<'_, T>,
    bands: &[Range<usize>],
    columns: Range<usize>,
    mut visit: impl FnMut(usize, usize, usize),
) {
    let rows = view.offsets.len() - 1;
    let reaches =
        |(_, band): &(usize, &Range<usize>)| band.start < columns.end && columns.start < band.end;
    for (band, _) in bands.iter().enumerate().filter(reaches) {
        for row in band * BAND_ROWS..rows.min((band + 1) * BAND_ROWS) {
            for entry in view.entries(row) {
                let column = (view.indexes[entry] as usize).wrapping_sub(columns.start);
                if column < columns.len() {
                    visit(row, column, entry);
                }
            }
        }
    }
}

impl<T: Scalar> Csr<T> {
    /// Aᵀ, or Aᴴ if it `conjugates`. It is computed on the host.
    pub fn transpose(&self, conjugates: bool) -> Result<Self> {
        let (sorted, host) = (self.sorted()?, self.pattern.host());
        let (view, rows, columns) = (sorted.view()?, self.rows(), self.columns());
        let mut bands = vec![0..0; rows.div_ceil(BAND_ROWS)];
        host.for_each_chunk(&mut bands, 1, |band, reach| {
            let [start, end] =
                [band, band + 1].map(|band| view.offsets[rows.min(band * BAND_ROWS)] as usize);
            let extremes =
                |(least, most): (u32, u32), &column: &u32| (least.min(column), most.max(column));
            let (least, most) = view.indexes[start..end].iter().fold((u32::MAX, 0), extremes);
            reach[0] = least as usize..most as usize + 1;
        });
        let threads = host.host_backend().threads().min(view.values.len() >> 14).max(1);
        let width = columns.div_ceil(threads).max(1);

        let mut offsets = LatticeArray::<u32>::zeros(columns + 1, host)?;
        let next = &mut offsets.as_mut_slice()?[1..];
        host.for_each_chunk(next, width, |k, counts| {
            for_each_in(view, &bands, k * width..k * width + counts.len(), |_, column, _| {
                counts[column] += 1
            });
        });
        // Each offset starts one row early, and moves on as its row is filled.
        let len = next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let (mut indexes, mut values) =
            (LatticeArray::zeros(len as usize, host)?, LatticeArray::zeros(len as usize, host)?);
        let (mut free_indexes, mut free_values) = (indexes.as_mut_slice()?, values.as_mut_slice()?);
        let mut shares = Vec::from_iter(next.chunks_mut(width).rev().map(|next| {
            let entries = next[0] as usize..;
            (next, free_indexes.split_off_mut(entries.clone()), free_values.split_off_mut(entries))
        }));
        shares.reverse();
        host.for_each_chunk(&mut shares, 1, |k, share| {
            let (next, Some(indexes), Some(values)) = &mut share[0] else { return };
            let first = next[0];
            for_each_in(view, &bands, k * width..k * width + next.len(), |row, column, entry| {
                let (place, value) = ((next[column] - first) as usize, view.values[entry]);
                indexes[place] = row as u32;
                values[place] = if conjugates { value.conjugate() } else { value };
                next[column] += 1;
            });
        });
        let pattern = Arc::new(Pattern::new(rows, offsets, indexes, true)?);
        Ok(Self { pattern, values: Arc::new(values) })
    }
}
