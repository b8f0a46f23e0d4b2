//! The products of the named formats.

use super::Classic;
use crate::groups::sparse::product::{Product, Source, TILE_ROWS};
use crate::groups::sparse::{Storage, addresses};
use crate::{LatticeArray, Result, Scalar};

const DENSE: Source = Source {
    name: "dense_product",
    arrays: &[("u32", "sizes"), ("u32", "table"), ("u32", "indexes")],
    constants: &[],
    body: include_str!("product.c"),
};

impl Classic {
    /// # Safety
    /// The values and the product fit it.
    pub unsafe fn multiply<T: Scalar>(
        &self,
        values: &LatticeArray<T>,
        product: &Product<'_, T>,
    ) -> Result<()> {
        let source = match self.storage {
            Storage::Coo => Source { name: "coo_product", constants: &[("COO", 1)], ..DENSE },
            Storage::Ell => Source { name: "ell_product", constants: &[("ELL", 1)], ..DENSE },
            Storage::Jds => Source { name: "jds_product", constants: &[("JDS", 1)], ..DENSE },
            Storage::Dia => Source { name: "dia_product", constants: &[("DIA", 1)], ..DENSE },
            _ => DENSE,
        };
        let arrays = addresses(self.arrays(), values, product.context)?;
        let (sizes, table, indexes) =
            (self.sizes.as_slice()?, self.table.as_slice()?, self.indexes.as_slice()?);
        let own = if product.context.is_host() { values.as_slice()? } else { &[] };
        let host = Host {
            storage: self.storage,
            rows: sizes[0] as usize,
            width: sizes[1] as usize,
            table,
            indexes,
            values: own,
        };
        let size = (host.rows.div_ceil(TILE_ROWS), 2 * (values.len() + host.rows) * size_of::<T>());
        // SAFETY: packing keeps each entry inside the arrays and the matrix, and the caller answers
        // for the rest.
        unsafe {
            product.launch(&source, &arrays, size, &|product, tiles| {
                tiles.map(|tile| host.multiply(product, tile)).sum()
            })
        }
    }
}

struct Host<'a, T> {
    storage: Storage,
    rows: usize,
    width: usize,
    table: &'a [u32],
    indexes: &'a [u32],
    values: &'a [T],
}

impl<T: Scalar> Host<'_, T> {
    /// Goes through a tile in the order of memory, and gives its share of the form.
    unsafe fn multiply(&self, product: Product<'_, T>, tile: usize) -> f64 {
        let Self { rows, width, table, indexes, values, .. } = *self;
        let (own, mut sums) =
            (tile * TILE_ROWS..rows.min((tile + 1) * TILE_ROWS), [T::zero(); TILE_ROWS]);
        let mut add = |i: usize, place: usize, column: u32| {
            // SAFETY: the caller's promise, and the column is that of an entry.
            sums[i % TILE_ROWS] += values[place] * unsafe { product.x(column as usize) };
        };
        match self.storage {
            Storage::Coo => {
                let [start, end] =
                    [own.start, own.end].map(|i| table.partition_point(|&row| (row as usize) < i));
                (start..end).for_each(|entry| add(table[entry] as usize, entry, indexes[entry]));
            }
            Storage::Ell => {
                for k in 0..table[own.clone()].iter().copied().max().unwrap_or(0) as usize {
                    let present = own.clone().filter(|&i| k < table[i] as usize);
                    present.for_each(|i| add(i, k * rows + i, indexes[k * rows + i]));
                }
            }
            Storage::Jds => {
                for k in 0..table[rows + own.start] {
                    let start = table[2 * rows + k as usize] as usize;
                    let present = own.clone().take_while(|&i| k < table[rows + i]);
                    present.for_each(|i| add(i, start + i, indexes[start + i]));
                }
                // SAFETY: the caller's promise, and each row is in one tile.
                let finish = |i: usize| unsafe {
                    product.finish_rows(table[i] as usize, &mut [sums[i % TILE_ROWS]])
                };
                return own.map(finish).sum();
            }
            Storage::Dia => {
                for (k, offset) in table.iter().enumerate() {
                    let places = own.clone().map(|i| (i, k * rows + i));
                    let present =
                        places.filter(|(_, place)| indexes[place / 32] >> (place % 32) & 1 == 1);
                    present.for_each(|(i, place)| add(i, place, offset.wrapping_add(i as u32)));
                }
            }
            _ => (0..width).for_each(|k| own.clone().for_each(|i| add(i, k * rows + i, k as u32))),
        }
        // SAFETY: the caller's promise.
        unsafe { product.finish_rows(own.start, &mut sums[..own.len()]) }
    }
}
