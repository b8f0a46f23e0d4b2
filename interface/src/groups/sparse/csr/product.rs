//! The product of compressed rows.

use std::ops::Range;

use super::pattern::{TILE_ENTRIES, Tile};
use super::{Csr, Pattern};
use crate::groups::sparse::addresses;
use crate::groups::sparse::product::{Multiply, Product, Source, TILE_ROWS};
use crate::{LatticeArray, Result, Scalar};

const SOURCE: Source = Source {
    name: "csr_product",
    arrays: &[("u32", "tiles"), ("u32", "offsets"), ("u32", "indexes")],
    constants: &[("TILE_ENTRIES", TILE_ENTRIES)],
    body: include_str!("product.c"),
};

impl<T: Scalar> Multiply<T> for Csr<T> {
    fn entries(&self) -> usize {
        self.values.len()
    }

    unsafe fn multiply(&self, product: &Product<'_, T>) -> Result<()> {
        // SAFETY: the caller's promise, and there is a value for each index.
        unsafe { self.pattern.multiply(&self.values, product) }
    }
}

impl Pattern {
    /// # Safety
    /// The values and the product fit the pattern.
    pub unsafe fn multiply<T: Scalar>(
        &self,
        values: &LatticeArray<T>,
        product: &Product<'_, T>,
    ) -> Result<()> {
        let arrays = addresses(self.arrays(), values, product.context)?;
        let bytes = (values.len() + 2 * self.offsets.len()) * (size_of::<T>() + size_of::<u32>());
        // SAFETY: the offsets and indexes have been checked, and the caller answers for the rest.
        // The host form is only called with host addresses.
        unsafe {
            let on_host = |product: Product<'_, T>, tiles| multiply_tiles(product, arrays, tiles);
            product.launch(&SOURCE, &arrays, (self.tile_count(), bytes), &on_host)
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
    let (mut form, mut sums) = (0.0, [T::zero(); TILE_ROWS]);
    // SAFETY: the caller's promise.
    unsafe {
        let term = |entry: usize| *values.add(entry) * product.x(*indexes.add(entry) as usize);
        for tile in range {
            let (Tile { row: first, entry, target }, end) =
                (*tiles.add(tile), (*tiles.add(tile + 1)).row);
            let (mut entry, sums) = (entry as usize, &mut sums[..(end - first) as usize]);
            for (row, sum) in (first as usize..).zip(&mut *sums) {
                // Two sums, so that a long row does not wait for each addition.
                let (mut even, mut odd, end) =
                    (T::zero(), T::zero(), *offsets.add(row + 1) as usize);
                while entry + 1 < end {
                    (even, odd, entry) = (even + term(entry), odd + term(entry + 1), entry + 2);
                }
                if entry < end {
                    (even, entry) = (even + term(entry), end);
                }
                *sum = even + odd;
            }
            form += product.finish_rows(target as usize, sums);
        }
    }
    form
}
