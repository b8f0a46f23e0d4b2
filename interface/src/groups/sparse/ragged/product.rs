//! The product of sliced ELL.

use super::{HEIGHT, Lane, Ragged, Slice, TILE_SLICES};
use crate::groups::sparse::addresses;
use crate::groups::sparse::product::{Product, Source, TILE_ROWS};
use crate::{LatticeArray, Result, Scalar};

const ARRAYS: &[(&str, &str)] =
    &[("uint4", "slices"), ("u32", "words"), ("unsigned short", "halves")];
const SOURCE: Source = Source {
    constants: &[("HEIGHT", HEIGHT), ("ROUND", 4)],
    ..Source::new("ragged_product", ARRAYS, include_str!("product.c"))
};

impl Ragged {
    /// # Safety
    /// The values and the product fit it.
    pub unsafe fn multiply<T: Scalar>(
        &self,
        values: &LatticeArray<T>,
        product: &Product<'_, T>,
    ) -> Result<()> {
        let arrays = addresses(self.arrays(), values, product.context)?;
        let slices: &[[Slice; TILE_SLICES]] = bytemuck::cast_slice(self.slices.as_slice()?);
        let (words, size) = (self.words.as_slice()?, (slices.len(), 2 * values.raw().data_bytes));
        let values = if product.context.is_host() { values.as_slice()? } else { &[] };
        // SAFETY: packing keeps each row inside the arrays and the matrix, and the caller answers
        // for the rest.
        unsafe {
            product.launch(&SOURCE, &arrays, size, &|product, tiles| {
                slices[tiles].iter().map(|tile| multiply_tile(product, tile, words, values)).sum()
            })
        }
    }
}

/// The host's form, for a matrix that was arranged for a device. Gives its share of the form.
unsafe fn multiply_tile<T: Scalar>(
    product: Product<'_, T>,
    slices: &[Slice],
    words: &[u32],
    values: &[T],
) -> f64 {
    let (mut sums, mut rows) = ([T::zero(); TILE_ROWS], 0);
    for slice in slices.iter().filter(|slice| slice.rows > 0) {
        let (firsts, words) = words[slice.first_word as usize..].split_at(HEIGHT);
        let (lanes, gaps) = words.split_at(HEIGHT / 2);
        let gap = |at: usize| match slice.is_wide {
            0 => bytemuck::cast_slice::<_, u16>(gaps)[at].into(),
            _ => gaps[at] as usize,
        };
        for (lane, &Lane { row, len }) in
            bytemuck::cast_slice(lanes)[..slice.rows.into()].iter().enumerate()
        {
            let mut column = firsts[lane] as usize;
            for at in (lane..).step_by(HEIGHT).take(len.into()) {
                column += at.checked_sub(HEIGHT).map_or(0, gap);
                // SAFETY: the caller's promise.
                sums[usize::from(row)] +=
                    values[slice.first_value as usize + at] * unsafe { product.x(column) };
            }
        }
        rows += usize::from(slice.rows);
    }
    // SAFETY: the caller's promise.
    unsafe { product.finish_rows(slices[0].first_row as usize, &mut sums[..rows]) }
}
