//! Sums and copies of matrices.

use std::array::from_fn;
use std::ops::Range;

use super::Block;
use super::device::{Source, THREADS};
use crate::backend::DeviceArgument;
use crate::{Context, Isa, Result, Scalar};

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
        for_each_tile(context, c, if turns { 256 } else { HOST_TILE }, &|rows, columns| {
            let blocks = [a, b, c].map(|block| block.part(rows.clone(), columns.clone()));
            // SAFETY: the caller's promise, and the tiles lie apart.
            unsafe { add_here(alpha, beta, blocks) }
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
    let [(first, a), (second, b)] =
        if alpha.is_zero() { [(beta, b), (alpha, a)] } else { [(alpha, a), (beta, b)] };
    let is_real = |factor: T| factor == factor.conjugate();
    // A real factor acts on each part alone, so that 1 makes an exact copy of an infinity too.
    let by_parts = |factor: T, block: Block| {
        let real = factor.parts().0;
        let signed = if block.is_conjugated { -real } else { real };
        move |stored: T| T::from_parts(real * stored.parts().0, signed * stored.parts().1)
    };
    let (x, y) = (by_parts(first, a), by_parts(second, b));
    // SAFETY: the caller's promise.
    unsafe {
        if first.is_zero() {
            set_each(c, |_, _| T::zero())
        } else if T::IS_COMPLEX && !(is_real(first) && is_real(second)) {
            let term = |factor: T, block: Block, i, j| match is_real(factor) {
                true => by_parts(factor, block)(*block.pointer(i, j)),
                false => factor * block.get(i, j),
            };
            set_each(c, |i, j| match second.is_zero() {
                true => term(first, a, i, j),
                false => term(first, a, i, j) + term(second, b, i, j),
            })
        } else if second.is_zero() {
            combine([a], c, move |[own]| x(own))
        } else {
            combine([a, b], c, move |[own, other]| x(own) + y(other))
        }
    }
}

/// Sets each entry of C from what the inputs store for it, under the conditions of [`add_here`].
#[inline(always)]
unsafe fn combine<T: Copy, const N: usize>(
    inputs: [Block; N],
    c: Block,
    entry: impl Fn([T; N]) -> T,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if const { size_of::<T>() > 8 } {
            in_squares::<T, N, 4>(inputs, c, entry)
        } else {
            in_squares::<T, N, 8>(inputs, c, entry)
        }
    }
}

/// The same with squares whose side is at most a cache line.
#[inline(always)]
unsafe fn in_squares<T: Copy, const N: usize, const SIDE: usize>(
    inputs: [Block; N],
    c: Block,
    entry: impl Fn([T; N]) -> T,
) {
    // Inputs that lie across C go in squares, so that all of each cache line is used at once.
    let turns = !c.is_row_major() && inputs.iter().any(|input| input.is_row_major());
    let [height, width] =
        [c.rows(), c.columns()].map(|len| if turns { len / SIDE * SIDE } else { 0 });
    // SAFETY: the caller's promise, and each square and each rest is inside the blocks.
    unsafe {
        for j in (0..width).step_by(SIDE) {
            for i in (0..height).step_by(SIDE) {
                let squares = inputs.map(
                    #[inline(always)]
                    |input| square::<T, SIDE>(input, i, j),
                );
                #[expect(clippy::needless_range_loop, reason = "it is the inner index")]
                for k in 0..SIDE {
                    Isa::prefetch(c.pointer::<T>(i, j + k + SIDE));
                    let column: [T; SIDE] = from_fn(
                        #[inline(always)]
                        |l| entry(from_fn(|n| squares[n][k][l])),
                    );
                    *c.pointer::<T>(i, j + k).cast() = column;
                }
            }
        }
        for (rows, columns) in [(height..c.rows(), 0..width), (0..c.rows(), width..c.columns())] {
            let inputs = inputs.map(|input| input.part(rows.clone(), columns.clone()));
            set_each(c.part(rows, columns), |i, j| entry(from_fn(|n| *inputs[n].pointer(i, j))));
        }
    }
}

/// The columns of the square that starts at an entry. It asks for a square to its right, since the
/// lines are too short for the processor to follow.
///
/// # Safety
/// The square is inside the block, which holds `T`s on the host.
#[inline(always)]
unsafe fn square<T: Copy, const SIDE: usize>(
    block: Block,
    i: usize,
    j: usize,
) -> [[T; SIDE]; SIDE] {
    let (first, step) = (block.pointer::<T>(i, j), block.dimensions.leading());
    let ahead = if block.is_row_major() { 2 * SIDE } else { SIDE * step };
    let lines: [[T; SIDE]; SIDE] = from_fn(
        #[inline(always)]
        |k| {
            Isa::prefetch(first.wrapping_add(k * step + ahead));
            // SAFETY: the caller's promise.
            unsafe { *first.add(k * step).cast() }
        },
    );
    if block.is_row_major() {
        from_fn(
            #[inline(always)]
            |k| from_fn(|l| lines[l][k]),
        )
    } else {
        lines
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
