//! The CSR product on the host.

use std::ptr::with_exposed_provenance_mut;

use super::Product;
use crate::kernel::{chunk_cost, with_words};
use crate::{Context, Primitive, Result, Scalar, WriteAccess};

pub(super) fn run<T: Scalar>(
    product: Product<'_, T>,
    context: &Context,
    y: &mut WriteAccess<'_, T>,
) -> Result<()> {
    let Product { alpha, a, x, beta, form } = product;
    super::device::prepare::<T>(context, form.is_some());
    let (tiles, offsets) = (a.tiles().as_slice()?, a.offsets().as_slice()?);
    let (indexes, values, x) = (a.indexes().as_slice()?, a.values().as_slice()?, x.as_slice()?);
    let form = form.map(|form| form.locate()).transpose()?;
    let form = form
        .map(|(array, index)| array.fetch(context).map(|address| (array, address, index)))
        .transpose()?;
    let (wants_form, y) = (form.is_some(), y.address());

    let cost = (values.len() + 2 * a.rows()) * (size_of::<T>() + size_of::<u32>());
    let chunk_tiles = a.tile_count().div_ceil(cost.div_ceil(chunk_cost(cost).max(1)).max(1)).max(1);
    let chunks = a.tile_count().div_ceil(chunk_tiles);
    let total: f64 = with_words(chunks, |partials| {
        context.for_each_chunk(partials, 1, |chunk, partial| {
            let row_of = |chunk: usize| tiles[2 * a.tile_count().min(chunk * chunk_tiles)] as usize;
            let rows = row_of(chunk)..row_of(chunk + 1);
            // SAFETY: y has an element for each row, and the chunks' rows lie apart.
            let y = unsafe {
                std::slice::from_raw_parts_mut(
                    with_exposed_provenance_mut::<T>(y).add(rows.start),
                    rows.len(),
                )
            };
            let block = Rows { offsets: &offsets[rows.start..=rows.end], indexes, values, x };
            let mut form = 0.0;
            if wants_form {
                block.for_each(y.iter_mut().zip(&x[rows]), |(y, x), sum| {
                    *y = sum;
                    form += (x.conjugate() * sum).parts().0.cast::<f64>();
                });
            } else if beta.is_zero() {
                block.for_each(y.iter_mut(), |y, sum| *y = alpha * sum);
            } else {
                block.for_each(y.iter_mut(), |y, sum| *y = alpha * sum + beta * *y);
            }
            partial[0] = f64::to_bits(form);
        });
        partials.iter().copied().map(f64::from_bits).sum()
    });
    if let Some((array, address, index)) = form {
        // SAFETY: the index is in the array, of which no slice is ever held.
        unsafe { with_exposed_provenance_mut::<T::Real>(address).add(index).write(total.cast()) };
        array.commit(context);
    }
    Ok(())
}

/// Consecutive rows of a [`Csr`](super::Csr), and an x with an element for each of its columns.
struct Rows<'a, T> {
    offsets: &'a [u32],
    indexes: &'a [u32],
    values: &'a [T],
    x: &'a [T],
}

impl<T: Scalar> Rows<'_, T> {
    /// Hands each row's product with x to `finish`, beside the row's item.
    #[inline(always)]
    fn for_each<I: Iterator>(self, items: I, mut finish: impl FnMut(I::Item, T)) {
        let mut entry = self.offsets[0] as usize;
        for (item, &end) in items.zip(&self.offsets[1..]) {
            let mut sum = T::zero();
            while entry < end as usize {
                // SAFETY: the matrix has checked its offsets and indexes, and the product x's length.
                sum += unsafe {
                    *self.values.get_unchecked(entry)
                        * *self.x.get_unchecked(*self.indexes.get_unchecked(entry) as usize)
                };
                entry += 1;
            }
            finish(item, sum);
        }
    }
}
