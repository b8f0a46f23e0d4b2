//! The products of the named formats.

use std::ops::Range;

use super::Classic;
use crate::groups::sparse::product::{AHEAD, Product, Source, TILE_ROWS};
use crate::groups::sparse::{Storage, addresses};
use crate::{Isa, LatticeArray, Result, Scalar};

const ARRAYS: &[(&str, &str)] = &[("u32", "sizes"), ("u32", "table"), ("u32", "indexes")];
const DENSE: Source = Source::new("dense_product", ARRAYS, include_str!("product.c"));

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
            product.launch(&source, &arrays, size, &|product, tiles| host.multiply(product, tiles))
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

/// Some elements of a stream, of which the host has too many to follow by itself. It asks for those
/// of the next tile.
#[inline(always)]
fn stream<E>(all: &[E], places: Range<usize>) -> &[E] {
    let own = &all[places];
    for offset in (0..size_of_val(own)).step_by(64) {
        Isa::prefetch(own.as_ptr_range().end.wrapping_byte_add(offset));
    }
    own
}

impl<T: Scalar> Host<'_, T> {
    /// Goes through each tile in the order of memory, and gives their share of the form.
    unsafe fn multiply(&self, product: Product<'_, T>, tiles: Range<usize>) -> f64 {
        let Self { rows, width, table, indexes, values, storage } = *self;
        // SAFETY: the caller's promise, and it is only given the columns of entries.
        let x = |column: u32| unsafe { product.x(column as usize) };
        let is_earlier = |&row: &u32| (row as usize) < tiles.start * TILE_ROWS;
        let (mut form, mut entry) =
            (0.0, if storage == Storage::Coo { table.partition_point(is_earlier) } else { 0 });
        for first in tiles.map(|tile| tile * TILE_ROWS) {
            let len = TILE_ROWS.min(rows - first);
            let (sums, column) =
                (&mut [T::zero(); TILE_ROWS][..len], |k| k * rows + first..k * rows + first + len);
            match storage {
                Storage::Coo => {
                    let (table, indexes) = (&table[..values.len()], &indexes[..values.len()]);
                    for (row, sum) in (first as u32..).zip(&mut *sums) {
                        Isa::prefetch(values.as_ptr().wrapping_add(entry + AHEAD));
                        [table, indexes].iter().for_each(|own| {
                            Isa::prefetch(own.as_ptr().wrapping_add(entry + AHEAD))
                        });
                        let mut own = T::zero();
                        while table.get(entry) == Some(&row) {
                            (own, entry) = (own + values[entry] * x(indexes[entry]), entry + 1);
                        }
                        *sum = own;
                    }
                }
                Storage::Ell => self.add_columns(&table[first..], |k| k * rows + first, sums, x),
                Storage::Jds => {
                    let start = |k: usize| table[2 * rows + k] as usize + first;
                    self.add_columns(&table[rows + first..], start, sums, x);
                }
                Storage::Dia => {
                    for (k, offset) in table.iter().enumerate() {
                        let columns = |i| offset.wrapping_add((first + i) as u32);
                        // SAFETY: the caller's promise.
                        unsafe { self.add_diagonal(column(k), columns, sums, &product) };
                    }
                }
                _ => {
                    for k in 0..width {
                        let x = x(k as u32);
                        sums.iter_mut()
                            .zip(stream(values, column(k)))
                            .for_each(|(sum, &a)| *sum += a * x);
                    }
                }
            }
            // SAFETY: the caller's promise, and each row is in one tile.
            let mut finish =
                |row, sums: &mut [T]| form += unsafe { product.finish_rows(row, sums) };
            if storage == Storage::Jds {
                let mut rest = sums;
                for run in table[first..first + len].chunk_by(|a, b| a + 1 == *b) {
                    finish(run[0] as usize, rest.split_off_mut(..run.len()).unwrap_or_default());
                }
            } else {
                finish(first, sums);
            }
        }
        form
    }

    /// Sums rows of these lengths, whose entries number k lie side by side from `start(k)`.
    #[inline(always)]
    fn add_columns(
        &self,
        lens: &[u32],
        start: impl Fn(usize) -> usize,
        sums: &mut [T],
        x: impl Fn(u32) -> T,
    ) {
        const GROUP: usize = 8;
        let Self { indexes, values, .. } = *self;
        for (first, sums) in (0..).step_by(GROUP).zip(sums.chunks_mut(GROUP)) {
            let (lens, mut own) = (&lens[first..first + sums.len()], [T::zero(); GROUP]);
            let shared = lens
                .first_chunk::<GROUP>()
                .map_or(0, |lens| lens.iter().fold(u32::MAX, |a, &b| a.min(b)));
            for place in (0..shared as usize).map(|k| start(k) + first) {
                Isa::prefetch(values.as_ptr().wrapping_add(place + AHEAD / 8));
                Isa::prefetch(indexes.as_ptr().wrapping_add(place + AHEAD / 4));
                let entries =
                    values[place..place + GROUP].iter().zip(&indexes[place..place + GROUP]);
                own.iter_mut().zip(entries).for_each(|(sum, (&a, &j))| *sum += a * x(j));
            }
            for (lane, (sum, &len)) in sums.iter_mut().zip(lens).enumerate() {
                let places = (shared..len).map(|k| start(k as usize) + first + lane);
                *sum = places.fold(own[lane], |sum, place| sum + values[place] * x(indexes[place]));
            }
        }
    }

    /// Adds the values at these places that are entries, run by run. `column` has that of each sum.
    #[inline(always)]
    unsafe fn add_diagonal(
        &self,
        places: Range<usize>,
        column: impl Fn(usize) -> u32,
        sums: &mut [T],
        product: &Product<'_, T>,
    ) {
        let (values, mut i) = (stream(self.values, places.clone()), 0);
        while i < sums.len() {
            let place = places.start + i;
            let bits = self.indexes[place / 32] >> (place % 32);
            let (run, first) =
                ((bits.trailing_ones() as usize).min(sums.len() - i), column(i) as usize);
            for (k, (sum, &a)) in sums[i..i + run].iter_mut().zip(&values[i..]).enumerate() {
                // SAFETY: the caller's promise, and this is the column of an entry.
                *sum += a * unsafe { product.x(first + k) };
            }
            i += run.max((bits.trailing_zeros() as usize).min(32 - place % 32));
        }
    }
}
