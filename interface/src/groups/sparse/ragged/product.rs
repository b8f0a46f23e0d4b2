//! The product of sliced ELL.

use std::ops::Range;
use std::ptr::with_exposed_provenance as pointer;

use super::{HEIGHTS, Lane, Ragged, Slice};
use crate::groups::sparse::addresses;
use crate::groups::sparse::product::{Product, Source, TILE_ROWS};
use crate::{Isa, LatticeArray, Result, Scalar};

const LOW: Source = Source {
    name: "ragged_8_product",
    arrays: &[("uint4", "slices"), ("u32", "words"), ("unsigned short", "halves")],
    constants: &[("HEIGHT", HEIGHTS[0]), ("ROUND", 4)],
    body: include_str!("product.c"),
};
const HIGH: Source =
    Source { name: "ragged_product", constants: &[("HEIGHT", HEIGHTS[1]), ("ROUND", 4)], ..LOW };

/// The rows whose sums the host keeps in registers.
const GROUP: usize = 4;
/// How many bytes ahead it asks for values, since it reads a slice in several passes.
const AHEAD: usize = 4096;

impl Ragged {
    /// # Safety
    /// The values and the product fit it.
    pub unsafe fn multiply<T: Scalar>(
        &self,
        values: &LatticeArray<T>,
        product: &Product<'_, T>,
    ) -> Result<()> {
        let (arrays, height) = (addresses(self.arrays(), values, product.context)?, self.height);
        let size = (self.tile_count(), 2 * (self.bytes() + values.raw().data_bytes));
        // The host lists the device's usual form among its programs.
        let source = if height == HEIGHTS[0] && !product.context.is_host() { &LOW } else { &HIGH };
        // SAFETY: packing keeps each row inside the arrays and the matrix, and the caller answers
        // for the rest. The host form is only called with host addresses.
        unsafe {
            product.launch(source, &arrays, size, &|product, tiles| {
                multiply_tiles(product, arrays, height, tiles)
            })
        }
    }
}

unsafe fn multiply_tiles<T: Scalar>(
    product: Product<'_, T>,
    [slices, words, _, values]: [usize; 4],
    height: usize,
    tiles: Range<usize>,
) -> f64 {
    let (mut form, mut sums, count) = (0.0, [T::zero(); TILE_ROWS], TILE_ROWS / height);
    for tile in tiles {
        // SAFETY: the caller's promise.
        unsafe {
            let (slices, mut rows) =
                (std::slice::from_raw_parts(pointer::<Slice>(slices).add(tile * count), count), 0);
            for slice in slices {
                let words = pointer::<u32>(words).add(slice.first_word as usize);
                let values = pointer::<T>(values).add(slice.first_value as usize);
                match slice.is_wide {
                    0 => multiply_slice::<T, u16>(
                        &product,
                        slice.rows.into(),
                        height,
                        words,
                        values,
                        &mut sums,
                    ),
                    _ => multiply_slice::<T, u32>(
                        &product,
                        slice.rows.into(),
                        height,
                        words,
                        values,
                        &mut sums,
                    ),
                }
                rows += usize::from(slice.rows);
            }
            form += product.finish_rows(slices[0].first_row as usize, &mut sums[..rows]);
        }
    }
    form
}

/// Puts the sums of a slice whose gaps are `G`s in their places among those of its tile.
#[inline(always)]
unsafe fn multiply_slice<T: Scalar, G: Copy + Into<u32>>(
    product: &Product<'_, T>,
    rows: usize,
    height: usize,
    words: *const u32,
    values: *const T,
    sums: &mut [T; TILE_ROWS],
) {
    // SAFETY: the caller's promise. Lanes past the last row have no entries.
    unsafe {
        let (lanes, gaps) =
            (words.add(height).cast::<Lane>(), words.add(height + height / 2).cast::<G>());
        let step = |at: usize, sum: &mut T, column: &mut usize| {
            *sum += *values.add(at) * product.x(*column);
            *column = column.wrapping_add((*gaps.add(at)).into() as usize);
        };
        for first in (0..rows).step_by(GROUP) {
            let lanes = &*lanes.add(first).cast::<[Lane; GROUP]>();
            let mut columns: [usize; GROUP] =
                std::array::from_fn(|lane| *words.add(first + lane) as usize);
            let (mut own, shortest) = ([T::zero(); GROUP], usize::from(lanes[GROUP - 1].len));
            for k in 0..shortest {
                Isa::prefetch(values.add(k * height + first).wrapping_byte_add(AHEAD));
                (0..GROUP).for_each(|lane| {
                    step(k * height + first + lane, &mut own[lane], &mut columns[lane])
                });
            }
            if shortest > 0 && lanes[0].len == lanes[GROUP - 1].len {
                (0..GROUP).for_each(|lane| sums[usize::from(lanes[lane].row)] = own[lane]);
                continue;
            }
            for (lane, (mut sum, mut column)) in
                own.into_iter().zip(columns).enumerate().take(rows - first)
            {
                for k in shortest..lanes[lane].len.into() {
                    step(k * height + first + lane, &mut sum, &mut column);
                }
                sums[usize::from(lanes[lane].row)] = sum;
            }
        }
    }
}
