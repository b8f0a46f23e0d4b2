//! The product of compressed rows.
//!
//! A row that is longer than a tile is cut into pieces. A first launch sums all but the last of them.

use std::ops::Range;
use std::ptr::with_exposed_provenance as pointer;

use super::pattern::{TILE_ENTRIES, Tile};
use super::schedule::{Kind, Plan};
use super::{Csr, Pattern, Schedule};
use crate::groups::sparse::addresses;
use crate::groups::sparse::product::{AHEAD, Finish, Multiply, Product, Source, TILE_ROWS};
use crate::{Isa, LatticeArray, Result, Scalar};

const ARRAYS: &[(&str, &str)] =
    &[("u32", "tiles"), ("u32", "offsets"), ("u32", "indexes"), ("REAL", "piece_sums")];
const ROWS: Source = Source {
    constants: &[("TILE_ENTRIES", TILE_ENTRIES), ("PIECES", 0)],
    resident: Some(6),
    ..Source::new("csr_product", ARRAYS, include_str!("product.c"))
};
const PIECES: Source = Source {
    arrays: &[ARRAYS[0], ARRAYS[1], ARRAYS[2], ("u32", "pieces")],
    constants: &[("TILE_ENTRIES", TILE_ENTRIES), ("PIECES", 1)],
    ..ROWS
};

impl<T: Scalar> Multiply<T> for Csr<T> {
    fn entries(&self) -> usize {
        self.values.len()
    }

    unsafe fn multiply(&self, product: &Product<'_, T>) -> Result<()> {
        // SAFETY: the caller's promise, and there is a value for each index.
        unsafe { self.pattern.multiply(&self.values, &Schedule::default(), product) }
    }
}

impl Pattern {
    /// # Safety
    /// The values and the product fit the pattern, and the schedule is its own or empty.
    pub unsafe fn multiply<T: Scalar>(
        &self,
        values: &LatticeArray<T>,
        schedule: &Schedule,
        product: &Product<'_, T>,
    ) -> Result<()> {
        let context = product.context;
        let [tiles, offsets, indexes, own] = addresses(self.arrays(), values, context)?;
        let bytes = |entries: usize| entries * (size_of::<T>() + size_of::<u32>());
        let rows = |piece_sums| {
            let (arrays, size) = (
                [tiles, offsets, indexes, piece_sums, own],
                (self.tile_count(), bytes(values.len() + 2 * self.offsets.len())),
            );
            // SAFETY: the offsets and indexes have been checked, and the caller answers for the
            // rest. The host form is only called with host addresses.
            unsafe {
                product.launch(&ROWS, &arrays, size, &|product, range| {
                    Host { product, arrays, entries: values.len() }.multiply_rows(schedule, range)
                })
            }
        };
        let Some(pieces) = &self.pieces else { return rows(own) };
        if let Finish::Many(pairs) = product.finish {
            // SAFETY: the caller's promise.
            let one = |&pair| unsafe { self.multiply(values, schedule, &product.plain(pair)) };
            return pairs.iter().try_for_each(one);
        }
        // The lock keeps another product's pieces from coming between the two launches.
        let room = pieces.sums.lock();
        let (sums, count) = (room.raw().reserve(context)?, pieces.tiles.len());
        let arrays = [tiles, offsets, indexes, pieces.tiles.raw().fetch(context)?, own];
        // SAFETY: as above, and the sums have room for a scalar for each tile.
        unsafe {
            let size = (count, bytes(count * TILE_ENTRIES));
            product.plain([product.x, sums]).launch(
                &PIECES,
                &arrays,
                size,
                &|product, range| {
                    Host { product, arrays, entries: values.len() }.multiply_pieces(range)
                },
            )?;
        }
        rows(sums)
    }
}

/// A product, and the host addresses of the arrays of a [`Source`] for a matrix that fits it.
struct Host<'a, T> {
    product: Product<'a, T>,
    arrays: [usize; 5],
    entries: usize,
}

impl<T: Scalar> Host<'_, T> {
    unsafe fn multiply_pieces(&self, range: Range<usize>) -> f64 {
        for piece in range {
            // SAFETY: the caller has these pieces, each of which is a whole tile.
            unsafe {
                let tile = *pointer::<u32>(self.arrays[3]).add(piece) as usize;
                let first = (*pointer::<Tile>(self.arrays[0]).add(tile)).entry as usize;
                let sum = self.sum::<false, false>(first..first + TILE_ENTRIES, first);
                self.product.finish_rows(tile, &mut [sum]);
            }
        }
        0.0
    }

    unsafe fn multiply_rows(&self, schedule: &Schedule, range: Range<usize>) -> f64 {
        let (tiles, mut form) = (pointer::<Tile>(self.arrays[0]), 0.0);
        let mut sums = [T::zero(); TILE_ROWS];
        for index in range {
            // SAFETY: the caller has these tiles, and a plan lists each row of its tile once.
            unsafe {
                let (tile, end) = (*tiles.add(index), *tiles.add(index + 1));
                let (first, last) = (tile.entry as usize, end.entry as usize);
                let offsets = pointer::<u32>(self.arrays[1]).add(tile.row as usize);
                let plan = schedule.plan(index, (end.row - tile.row) as usize);
                let pieces = (first - *offsets as usize) / TILE_ENTRIES;
                if plan.order.is_empty() {
                    continue;
                } else if pieces > 0 {
                    let earlier =
                        (index - pieces..index).map(|k| *pointer::<T>(self.arrays[3]).add(k));
                    sums[0] =
                        earlier.fold(self.sum::<false, false>(first..last, first), |a, b| a + b);
                } else {
                    let (near, sums) = (first + AHEAD / 4, &mut sums);
                    match plan.kind {
                        Kind::Scattered if last + AHEAD / 4 <= self.entries => {
                            self.sum_rows::<true, true>(offsets, &plan, near, sums)
                        }
                        Kind::Straight => self.sum_rows::<true, false>(offsets, &plan, near, sums),
                        Kind::Reordered => self.sum_rows::<true, false>(offsets, &plan, last, sums),
                        _ => self.sum_rows::<false, false>(offsets, &plan, first, sums),
                    }
                }
                form +=
                    self.product.finish_rows(tile.target as usize, &mut sums[..plan.order.len()]);
            }
        }
        form
    }

    #[inline(never)]
    unsafe fn sum_rows<const ASKS: bool, const ASKS_X: bool>(
        &self,
        offsets: *const u32,
        plan: &Plan<'_>,
        mut ahead: usize,
        sums: &mut [T; TILE_ROWS],
    ) {
        let (mut columns, share) = (plan.columns, plan.columns.len().div_ceil(plan.order.len()));
        for row in plan.order.iter().map(|&row| usize::from(row)) {
            if let Some(now) = columns.split_off(..share.min(columns.len())) {
                now.iter().for_each(|&column| self.prefetch_x(column));
            }
            // SAFETY: the caller's promise.
            unsafe {
                let entries = *offsets.add(row) as usize..*offsets.add(row + 1) as usize;
                sums[row] = self.sum::<ASKS, ASKS_X>(entries.clone(), ahead);
                ahead += entries.end - entries.start;
            }
        }
    }

    #[inline(always)]
    fn prefetch_x(&self, column: u32) {
        Isa::prefetch(pointer::<T>(self.product.x).wrapping_add(column as usize));
    }

    /// The sum over some entries. It may ask for as many from `ahead` on, and for their x: then
    /// those must be entries of the matrix too.
    #[inline(always)]
    unsafe fn sum<const ASKS: bool, const ASKS_X: bool>(
        &self,
        entries: Range<usize>,
        ahead: usize,
    ) -> T {
        let (indexes, values) = (pointer::<u32>(self.arrays[2]), pointer::<T>(self.arrays[4]));
        let (distance, mut entry) = (ahead.wrapping_sub(entries.start), entries.start);
        let prefetch = |entry: usize| {
            if ASKS {
                let ahead = entry.wrapping_add(distance) + AHEAD / 4;
                Isa::prefetch(values.wrapping_add(ahead));
                Isa::prefetch(indexes.wrapping_add(ahead + AHEAD / 2));
            }
        };
        // SAFETY: the caller's promise.
        let term = |entry: usize| unsafe {
            if ASKS_X {
                self.prefetch_x(*indexes.add(entry.wrapping_add(distance)));
            }
            *values.add(entry) * self.product.x(*indexes.add(entry) as usize)
        };
        // Two sums, so that a long row does not wait for each addition.
        let (mut even, mut odd) = (T::zero(), T::zero());
        prefetch(entry);
        while entry + 3 < entries.end {
            prefetch(entry + 4);
            (even, odd) = (even + term(entry), odd + term(entry + 1));
            (even, odd, entry) = (even + term(entry + 2), odd + term(entry + 3), entry + 4);
        }
        if entry + 1 < entries.end {
            (even, odd, entry) = (even + term(entry), odd + term(entry + 1), entry + 2);
        }
        if entry < entries.end {
            even += term(entry);
        }
        even + odd
    }
}
