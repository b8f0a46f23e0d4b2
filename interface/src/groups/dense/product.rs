//! Products of a matrix with a matrix or a vector.
//!
//! A product with few entries and long sums is cut into pieces along the sums, whose results are
//! then added in order. The cuts depend only on the sizes, so the bits never depend on the threads.

use std::ops::Range;

use super::device::{Source, THREADS};
use super::host::{Call, Matmul};
use super::sum::{add, add_here, assign};
use super::{Block, Dimensions};
use crate::backend::DeviceArgument;
use crate::kernel::with_words;
use crate::{Complex, Context, Primitive, PrimitiveType, Result, Scalar};

/// C = α·A·B + β·C, as a [backend](crate::backend::Backend::gemm) is offered it. No size is 0, and
/// C is column-major. If β is 0, C must not be read.
#[derive(Clone, Copy, Debug)]
pub struct DeviceGemm {
    /// The type of the real parts.
    pub real: PrimitiveType,
    /// Whether imaginary parts follow them.
    pub is_complex: bool,
    /// α and β.
    pub scalars: [Complex<f64>; 2],
    /// A, B and C.
    pub blocks: [Block; 3],
}

const GEMV: Source<2, 4> = Source {
    name: "gemv",
    inputs: ["a", "b"],
    parameters: [
        "const u64 depth",
        "const u64 piece_depth",
        "const u64 shift",
        "const u64 by_columns",
    ],
    constants: &[],
    body: include_str!("gemv.c"),
};

const PIECES: Source<1, 1> = Source {
    name: "add_pieces",
    inputs: ["a"],
    parameters: ["const u64 pieces"],
    constants: &[],
    body: include_str!("pieces.c"),
};

/// C = α·A·B + β·C. If α is 0, A and B are not read; if β is 0, C is not.
///
/// # Safety
/// The blocks hold `T`s on `context`, their sizes agree, and C lies apart from the others.
pub(super) unsafe fn multiply<T: Scalar>(
    context: &Context,
    alpha: T,
    a: Block,
    b: Block,
    beta: T,
    c: Block,
) -> Result<()> {
    let turns = c.columns() > 1 && (c.rows() == 1 || c.is_row_major());
    let blocks = if turns { [b, a, c].map(Block::transposed) } else { [a, b, c] };
    let product = Product { context, alpha, beta, blocks };
    // SAFETY: the caller's promise, and Cᵀ = Bᵀ·Aᵀ.
    unsafe {
        if c.len() == 0 || a.columns() == 0 || alpha.is_zero() {
            assign(context, beta, c, c)
        } else if context.is_host() {
            product.on_host()
        } else {
            product.on_device()
        }
    }
}

/// A product with no size 0, whose C is one column or column-major. Its unsafe methods need the
/// promise of [`multiply`].
#[derive(Clone, Copy)]
struct Product<'a, T> {
    context: &'a Context,
    alpha: T,
    beta: T,
    blocks: [Block; 3],
}

impl<T: Scalar> Product<'_, T> {
    /// A device thread sums a square with this side, which takes at most 128 registers.
    const SIDE: usize = 8 / T::COMPONENTS;

    const GEMM: Source<2, 2> = Source {
        name: "gemm",
        inputs: ["a", "b"],
        parameters: ["const u64 depth", "const u64 piece_depth"],
        constants: &[
            ("SIDE", Self::SIDE),
            ("SLAB", 64 / size_of::<T::Real>()),
            ("RUN", 16 / size_of::<T>()),
        ],
        body: include_str!("gemm.c"),
    };

    unsafe fn on_device(self) -> Result<()> {
        let Self { context, alpha, beta, blocks: blocks @ [a, b, c] } = self;
        let (scalars, is_vector, depth) =
            ([alpha.widen(), beta.widen()], c.columns() == 1, a.columns());
        let offer = DeviceGemm { real: T::Real::TYPE, is_complex: T::IS_COMPLEX, scalars, blocks };
        // SAFETY: the caller's promise.
        if !is_vector && unsafe { context.backend().gemm(&offer)? } {
            return Ok(());
        }
        let by_columns = !a.is_row_major();
        let team = if by_columns {
            THREADS / c.rows().next_power_of_two().min(THREADS / 4)
        } else {
            (depth / 16).next_power_of_two().min(THREADS)
        };
        let (tiles, busy, shortest) = if is_vector {
            (c.rows().div_ceil(THREADS / team), 4096, 32 * team)
        } else {
            (c.rows().div_ceil(16 * Self::SIDE) * c.columns().div_ceil(16 * Self::SIDE), 256, 128)
        };
        let piece_depth = depth.div_ceil((busy / tiles).clamp(1, 512)).next_multiple_of(shortest);
        let pieces = depth.div_ceil(piece_depth);
        let [depth, piece_depth, shift, by_columns] =
            [depth, piece_depth, team.ilog2() as usize, by_columns.into()]
                .map(DeviceArgument::count);
        // SAFETY: the caller's promise. Piece p writes C's size, p times its columns to the right.
        let launch = |c, scalars: [T; 2]| unsafe {
            if is_vector {
                GEMV.launch(
                    context,
                    tiles * pieces,
                    [a, b],
                    c,
                    scalars,
                    [depth, piece_depth, shift, by_columns],
                )
            } else {
                Self::GEMM.launch(context, tiles * pieces, [a, b], c, scalars, [depth, piece_depth])
            }
        };
        if pieces == 1 {
            return launch(c, [alpha, beta]);
        }
        context.with_results(pieces * c.len() * size_of::<T>(), |memory| {
            let first = Block::new(memory.address(), Dimensions::packed(c.rows(), c.columns()));
            launch(first, [T::one(), T::zero()])?;
            let (tiles, pieces) = (c.len().div_ceil(THREADS), DeviceArgument::count(pieces));
            // SAFETY: the memory holds all the pieces.
            unsafe { PIECES.launch(context, tiles, [first], c, [alpha, beta], [pieces]) }
        })
    }

    unsafe fn on_host(self) -> Result<()> {
        let Self { context, alpha, beta, blocks: [a, b, c] } = self;
        let (is_vector, depth) = (c.columns() == 1, a.columns());
        _ = if is_vector { GEMV.program::<T>(context) } else { Self::GEMM.program::<T>(context) };
        let shortest = if is_vector && !a.is_row_major() { 256 } else { 8192 };
        let pieces =
            if c.len() <= 1 << 14 { (depth / shortest).min(a.len() >> 16).clamp(1, 64) } else { 1 };
        let threads = context.host_backend().threads();
        if pieces == 1 {
            let grid = self.grid(threads);
            // SAFETY: the caller's promise, and each tile is visited once.
            context
                .host_backend()
                .for_each(grid[0] * grid[1], &|tile| unsafe { self.tile(grid, tile) });
            return Ok(());
        }
        PIECES.program::<T>(context);
        with_words((pieces * c.len() * size_of::<T>()).div_ceil(8), |words| {
            let results = &mut bytemuck::cast_slice_mut::<_, T>(words)[..pieces * c.len()];
            let dimensions = Dimensions::packed(c.rows(), pieces * c.columns());
            let all = Block::new(results.as_mut_ptr().expose_provenance(), dimensions);
            let piece = |index: usize| {
                let (sums, own) = (share(depth, pieces, index), index * c.columns());
                let blocks = [
                    a.some_columns(sums.clone()),
                    b.some_rows(sums),
                    all.some_columns(own..own + c.columns()),
                ];
                Self { context, alpha: T::one(), beta: T::zero(), blocks }
            };
            let grid = piece(0).grid(threads.div_ceil(pieces));
            // SAFETY: the caller's promise, and each tile of each piece is visited once.
            context.host_backend().for_each(pieces * grid[0] * grid[1], &|task| unsafe {
                piece(task % pieces).tile(grid, task / pieces)
            });
            let (total, rest) = results.split_at_mut(c.len());
            context.for_each_chunk(total, 1024, |chunk, sums| {
                for terms in rest.chunks_exact(c.len()) {
                    sums.iter_mut()
                        .zip(&terms[1024 * chunk..])
                        .for_each(|(sum, &term)| *sum += term);
                }
            });
            let total = Block::new(
                total.as_ptr().expose_provenance(),
                Dimensions::packed(c.rows(), c.columns()),
            );
            // SAFETY: the total has C's size.
            unsafe { add(context, alpha, total, beta, c, c) }
        })
    }

    /// How many ways to cut C's rows and columns. Square tiles repeat the least packing. None is so
    /// small that faer would sum it in another order.
    fn grid(self, threads: usize) -> [usize; 2] {
        let [a, _, c] = self.blocks;
        let work = a.len().saturating_mul(c.columns().max(4) * T::COMPONENTS);
        let tasks = threads.min(work >> 18).max(1);
        let grids = (1..=tasks.min(c.rows() / 32).max(1))
            .map(|down| [down, (tasks / down).min(c.columns() / 32).max(1)]);
        let cost = |&[down, across]: &[usize; 2]| {
            (tasks - down * across, c.rows() / down + c.columns() / across)
        };
        grids.min_by_key(cost).unwrap_or([1, 1])
    }

    unsafe fn tile(self, [down, across]: [usize; 2], tile: usize) {
        let Self { alpha, beta, blocks: [a, b, c], .. } = self;
        let (rows, columns) =
            (share(c.rows(), down, tile % down), share(c.columns(), across, tile / down));
        let c = c.part(rows.clone(), columns.clone());
        let blocks = [a.some_rows(rows), b.some_columns(columns), c];
        // SAFETY: the caller's promise.
        unsafe {
            if !beta.is_zero() && !beta.is_one() {
                add_here(beta, T::zero(), [c; 3]);
            }
            Matmul { alpha: alpha.widen(), blocks, adds: !beta.is_zero() }.run::<T>();
        }
    }
}

/// One of `shares` nearly equal parts of `len`, each starting on a multiple of 16.
fn share(len: usize, shares: usize, index: usize) -> Range<usize> {
    let start = |index| if index == shares { len } else { (len / 16 * index / shares) * 16 };
    start(index)..start(index + 1)
}
