//! Sums and copies of matrices.

use std::ops::Range;

use super::Block;
use super::device::{Source, THREADS};
use crate::backend::DeviceArgument;
use crate::{Context, Result, Scalar};

/// A device tile has 2 to this power entries.
const TILE_SHIFT: usize = 10;

/// The entries that are worth a host thread.
const HOST_TILE: usize = 1 << 14;

const GEAM: Source<2, 1> = Source {
    name: "geam",
    inputs: ["a", "b"],
    parameters: ["const u64 shift"],
    constants: &[("TILE_SHIFT", TILE_SHIFT), ("TILE_ENTRIES", 1 << TILE_SHIFT)],
    body: include_str!("geam.c"),
};

const PERMUTE: Source<1, 1> = Source {
    name: "permute_rows",
    inputs: ["a"],
    parameters: ["GLOBAL const u32* order"],
    constants: &[],
    body: include_str!("permute.c"),
};

/// C = α·A + β·B. A matrix whose factor is 0 is not read.
///
/// # Safety
/// The blocks hold `T`s on `context` and have one size. An input is C itself or lies apart from it.
pub(super) unsafe fn add<T: Scalar>(
    context: &Context,
    alpha: T,
    a: Block,
    beta: T,
    b: Block,
    c: Block,
) -> Result<()> {
    let [a, b, c] =
        [a, b, c].map(|block| if c.is_row_major() { block.transposed() } else { block });
    let turns = a.is_row_major() || b.is_row_major();
    if c.len() == 0 {
        return Ok(());
    }
    if context.is_host() {
        GEAM.program::<T>(context);
        for_each_tile(context, c, if turns { 128 } else { HOST_TILE }, &|rows, columns| {
            // SAFETY: the caller's promise, and the tiles lie apart.
            unsafe {
                add_here(
                    alpha,
                    beta,
                    [a, b, c].map(|block| block.part(rows.clone(), columns.clone())),
                )
            }
        });
        return Ok(());
    }
    let widest = c.columns().next_power_of_two().min(if turns { 32 } else { 4 });
    let height = c.rows().next_power_of_two().min((1 << TILE_SHIFT) / widest);
    let tiles = c.rows().div_ceil(height) * c.columns().div_ceil((1 << TILE_SHIFT) / height);
    let shift = DeviceArgument::count(height.ilog2() as usize);
    // SAFETY: the caller's promise, and the kernel tests each index against C's size.
    unsafe { GEAM.launch(context, tiles, [a, b], c, [alpha, beta], [shift]) }
}

/// C = α·A, under the conditions of [`add`].
pub(super) unsafe fn assign<T: Scalar>(
    context: &Context,
    alpha: T,
    a: Block,
    c: Block,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { add(context, alpha, a, T::zero(), c, c) }
}

/// [`add`] on this host thread.
pub(super) unsafe fn add_here<T: Scalar>(alpha: T, beta: T, [a, b, c]: [Block; 3]) {
    // A real factor acts on each part alone, so that 1 makes an exact copy of an infinity too.
    let scaled = |factor: T, x: T| match (factor.parts(), x.parts()) {
        ((real, _), (re, im)) if factor == factor.conjugate() => {
            T::from_parts(real * re, real * im)
        }
        _ => factor * x,
    };
    // SAFETY: the caller's promise.
    unsafe {
        match (alpha.is_zero(), beta.is_zero()) {
            (true, true) => set_each(c, |_, _| T::zero()),
            (false, true) => set_each(c, |i, j| scaled(alpha, a.get(i, j))),
            (true, false) => set_each(c, |i, j| scaled(beta, b.get(i, j))),
            _ => set_each(c, |i, j| scaled(alpha, a.get(i, j)) + scaled(beta, b.get(i, j))),
        }
    }
}

/// Row i of C = row `order[i]` of A.
///
/// # Safety
/// As for [`add`], but A is not C. `order` is the address of a `u32` for each row, each below
/// their number.
pub(super) unsafe fn permute_rows<T: Scalar>(
    context: &Context,
    order: usize,
    a: Block,
    c: Block,
) -> Result<()> {
    if c.len() == 0 {
        return Ok(());
    }
    if !context.is_host() {
        let (tiles, order) = (c.len().div_ceil(THREADS), DeviceArgument::Memory(order));
        // SAFETY: the caller's promise.
        return unsafe { PERMUTE.launch(context, tiles, [a], c, [T::zero(); 2], [order]) };
    }
    PERMUTE.program::<T>(context);
    // SAFETY: the caller's promise, and the tiles lie apart.
    for_each_tile(context, c, HOST_TILE, &|rows, columns| unsafe {
        let order = std::ptr::with_exposed_provenance::<u32>(order).add(rows.start);
        let a = a.some_columns(columns.clone());
        set_each(c.part(rows, columns), |i, j| a.get::<T>(*order.add(i) as usize, j));
    });
    Ok(())
}

#[inline(always)]
unsafe fn set_each<T>(c: Block, entry: impl Fn(usize, usize) -> T) {
    for j in 0..c.columns() {
        for i in 0..c.rows() {
            // SAFETY: the caller's promise that the block is on the host, and its own.
            unsafe { *c.pointer(i, j) = entry(i, j) };
        }
    }
}

/// Shares out tiles of at most `height` rows of a matrix with entries among the host's threads.
pub(super) fn for_each_tile(
    context: &Context,
    c: Block,
    height: usize,
    task: &(dyn Fn(Range<usize>, Range<usize>) + Sync),
) {
    let height = height.min(c.rows());
    let (width, down) = (HOST_TILE.div_ceil(height), c.rows().div_ceil(height));
    context.host_backend().for_each(down * c.columns().div_ceil(width), &|tile| {
        let (top, edge) = (tile % down * height, tile / down * width);
        task(top..c.rows().min(top + height), edge..c.columns().min(edge + width));
    });
}
