//! The product of compressed rows.

use std::ops::Range;

use super::{Csr, TILE_ENTRIES, TILE_ROWS, Tile};
use crate::groups::sparse::Format;
use crate::groups::sparse::product::{Multiply, Product, Source};
use crate::{Result, Scalar};

const SOURCE: Source = Source {
    name: "csr_product",
    threads: TILE_ROWS,
    arrays: &[
        "GLOBAL const u32* __restrict__ tiles",
        "GLOBAL const u32* __restrict__ offsets",
        "GLOBAL const u32* __restrict__ indexes",
    ],
    constants: &[("TILE_ENTRIES", TILE_ENTRIES)],
    body: include_str!("product.c"),
};

impl<T: Scalar> Multiply<T> for Csr<T> {
    fn entries(&self) -> usize {
        self.values.len()
    }

    unsafe fn multiply(&self, product: &Product<'_, T>) -> Result<()> {
        let arrays = self.addresses(product.context)?;
        let size = (
            self.tiles.len() / Tile::WORDS - 1,
            self.bytes() + 2 * self.offsets.len() * size_of::<T>(),
        );
        // SAFETY: the matrix has checked its offsets and indexes, and the caller answers for x and
        // y. The host form is only called with host addresses.
        unsafe {
            product.launch(&SOURCE, &arrays, size, &|tiles| multiply_tiles(*product, arrays, tiles))
        }
    }
}

/// # Safety
/// `arrays` are the host addresses of a matrix that fits the product, and has these tiles.
unsafe fn multiply_tiles<T: Scalar>(
    product: Product<'_, T>,
    arrays: [usize; 4],
    range: Range<usize>,
) -> f64 {
    use std::ptr::with_exposed_provenance as pointer;
    let (tiles, offsets) = (pointer::<Tile>(arrays[0]), pointer::<u32>(arrays[1]));
    let (indexes, values) = (pointer::<u32>(arrays[2]), pointer::<T>(arrays[3]));
    let mut form = 0.0;
    // SAFETY: the caller's promise.
    unsafe {
        for tile in range {
            let (Tile { row: first, entry, target }, end) =
                (*tiles.add(tile), (*tiles.add(tile + 1)).row);
            let mut entry = entry as usize;
            for row in first as usize..end as usize {
                let (mut sum, end) = (T::zero(), *offsets.add(row + 1) as usize);
                while entry < end {
                    sum += *values.add(entry) * product.x(*indexes.add(entry) as usize);
                    entry += 1;
                }
                form += product.finish_row(row + (target - first) as usize, sum);
            }
        }
    }
    form
}
