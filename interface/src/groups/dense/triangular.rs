//! Triangular solves. Halving the triangle turns nearly all the work into products.

use num_traits::Float;

use super::device::{Source, THREADS};
use super::host::{Call, Substitute};
use super::product::multiply;
use super::sum::assign;
use super::{Block, Dimensions, Triangle};
use crate::backend::DeviceArgument;
use crate::{Context, Error, LatticeArray, Result, Scalar};

/// The rows of a triangle that is solved by substitution.
const LEAF: usize = 32;

/// The right-hand sides in a host thread's share of such a triangle.
const HOST_COLUMNS: usize = 64;

const TRSM: Source<1, 2> = Source {
    name: "trsm",
    inputs: ["a"],
    parameters: ["const u64 is_lower", "const u64 is_unit"],
    constants: &[("LEAF", LEAF)],
    body: include_str!("trsm.c"),
};

/// B = A⁻¹·B, for a triangle of A.
///
/// # Safety
/// The blocks hold `T`s on `context` and lie apart. A is square, and has the rows of B.
pub(super) unsafe fn solve<T: Scalar>(
    context: &Context,
    triangle: Triangle,
    a: Block,
    b: Block,
) -> Result<()> {
    let order = a.rows();
    if b.len() == 0 {
        return Ok(());
    }
    if order > LEAF {
        let half = (order / 2).next_multiple_of(LEAF);
        let (first, second) =
            if triangle.is_lower() { (0..half, half..order) } else { (half..order, 0..half) };
        let (solved, rest) = (b.some_rows(first.clone()), b.some_rows(second.clone()));
        // SAFETY: these are parts of the blocks, and the two of B lie apart.
        return unsafe {
            solve::<T>(context, triangle, a.part(first.clone(), first.clone()), solved)?;
            multiply(context, -T::one(), a.part(second.clone(), first), solved, T::one(), rest)?;
            solve::<T>(context, triangle, a.part(second.clone(), second), rest)
        };
    }
    if !context.is_host() {
        let flags = [triangle.is_lower(), triangle.is_unit()]
            .map(|flag| DeviceArgument::count(flag.into()));
        let tiles = b.columns().div_ceil(THREADS / LEAF);
        // SAFETY: the caller's promise, and the triangle is small enough.
        return unsafe { TRSM.launch(context, tiles, [a], b, [T::zero(); 2], flags) };
    }
    TRSM.program::<T>(context);
    context.host_backend().for_each(b.columns().div_ceil(HOST_COLUMNS), &|share| {
        let columns = share * HOST_COLUMNS..b.columns().min((share + 1) * HOST_COLUMNS);
        // SAFETY: the caller's promise, and the shares lie apart.
        unsafe { Substitute(triangle, a, b.some_columns(columns)).run::<T>() }
    });
    Ok(())
}

/// Fails unless a solve can divide by each diagonal entry. On a device this waits for them.
///
/// # Safety
/// The block is square, and holds `T`s on `context`.
pub(super) unsafe fn check_diagonal<T: Scalar>(context: &Context, a: Block) -> Result<()> {
    let mut diagonal = LatticeArray::<T>::zeros(a.rows(), context)?;
    let row = Block::new(diagonal.write(context)?.address()?, Dimensions::packed(1, a.rows()));
    // SAFETY: the caller's promise, and the array has an element for each row.
    unsafe { assign(context, T::one(), Block::new(a.address, a.dimensions.diagonal()), row)? };
    diagonal
        .as_slice()?
        .iter()
        .enumerate()
        .try_for_each(|(index, &pivot)| check_pivot(index, pivot, 0.0))
}

/// Fails unless a pivot is larger than `noise`, and it and its reciprocal are finite.
pub(super) fn check_pivot<T: Scalar>(index: usize, pivot: T, noise: f64) -> Result<()> {
    let (re, im) = pivot.parts();
    if !re.is_finite() || !im.is_finite() {
        return Err(Error::invalid(format_args!(
            "pivot {index} (counted from 0) is {pivot}: the matrix is not finite, or has overflowed"
        )));
    }
    if size(pivot) <= noise || !re.abs().max(im.abs()).recip().is_finite() {
        return Err(Error::Singular { pivot: index });
    }
    Ok(())
}

/// The larger magnitude of the two parts, which cannot overflow.
#[inline]
pub(super) fn size<T: Scalar>(x: T) -> f64 {
    if T::IS_COMPLEX { x.widen().re.abs().max(x.widen().im.abs()) } else { x.widen().re.abs() }
}
