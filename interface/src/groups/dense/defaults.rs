//! The default dense routines. Each checks all its sizes, and only then touches anything.

use super::block::check_size;
use super::lu::{Factors, substitute};
use super::product::multiply;
use super::sum::{add, assign, permute_rows};
use super::triangular::{check_diagonal, solve};
use super::{Block, Dimensions, Op, Operand, Side, Triangle};
use crate::timers::{Work, timed};
use crate::{Context, Error, Layout, ReadAccess, Result, Scalar, WriteAccess};

/// Runs `body` in a span that moves `entries` scalars, and does `products` multiply-adds of them.
fn counted<T: Scalar>(
    context: &Context,
    region: &str,
    [entries, products]: [usize; 2],
    body: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (bytes, flops) =
        (entries * size_of::<T>(), products.saturating_mul(2 * T::COMPONENTS.pow(2)));
    timed(
        context,
        format_args!("dense {region}"),
        Work { bytes: bytes as u64, flops: flops as u64 },
        body,
    )
}

fn check_len(name: &str, found: Layout, len: usize, a: Dimensions) -> Result<()> {
    if found == (Layout::Plain { len }) {
        return Ok(());
    }
    Err(Error::shape(format_args!("{name} of length {len} for {a}"), found))
}

pub fn gemv<T: Scalar>(
    context: &Context,
    alpha: T,
    a: Operand<'_, T>,
    x: &ReadAccess<'_, T>,
    beta: T,
    y: &mut WriteAccess<'_, T>,
) -> Result<()> {
    let size = a.op.dimensions(a.dimensions);
    check_len("x", x.layout(), size.columns(), size)?;
    check_len("y", y.layout(), size.rows(), size)?;
    let x = Dimensions::packed(size.columns(), 1).of(x, Op::None);
    gemm(context, alpha, a, x, beta, y, Dimensions::packed(size.rows(), 1))
}

pub fn gemm<T: Scalar>(
    context: &Context,
    alpha: T,
    a: Operand<'_, T>,
    b: Operand<'_, T>,
    beta: T,
    c: &mut WriteAccess<'_, T>,
    dimensions: Dimensions,
) -> Result<()> {
    let (a, b) = (Block::read(a)?, Block::read(b)?);
    check_size("op(B)", b.dimensions, [a.columns(), b.columns()])?;
    check_size("C", dimensions, [a.rows(), b.columns()])?;
    Block::write(context, dimensions, c, !beta.is_zero(), |c| {
        let entries = a.len() + b.len() + if beta.is_zero() { c.len() } else { 2 * c.len() };
        let work = [entries, c.len().saturating_mul(a.columns())];
        // SAFETY: the sizes have been checked, and C is borrowed exclusively.
        counted::<T>(context, "product", work, || unsafe {
            multiply(context, alpha, a, b, beta, c)
        })
    })
}

pub fn geam<T: Scalar>(
    context: &Context,
    (alpha, a): (T, Operand<'_, T>),
    (beta, b): (T, Operand<'_, T>),
    c: &mut WriteAccess<'_, T>,
    dimensions: Dimensions,
) -> Result<()> {
    let (a, b) = (Block::read(a)?, Block::read(b)?);
    check_size("op(B)", b.dimensions, [a.rows(), a.columns()])?;
    check_size("C", dimensions, [a.rows(), a.columns()])?;
    let terms = usize::from(!alpha.is_zero()) + usize::from(!beta.is_zero());
    Block::write(context, dimensions, c, false, |c| {
        let work = [(terms + 1) * c.len(), terms * c.len()];
        // SAFETY: the sizes have been checked, and C is borrowed exclusively.
        counted::<T>(context, "sum", work, || unsafe { add(context, alpha, a, beta, b, c) })
    })
}

pub fn trsm<T: Scalar>(
    context: &Context,
    side: Side,
    triangle: Triangle,
    alpha: T,
    a: Operand<'_, T>,
    b: &mut WriteAccess<'_, T>,
    dimensions: Dimensions,
) -> Result<()> {
    // X·A = B is Aᵀ·Xᵀ = Bᵀ.
    let is_left = side == Side::Left;
    let from_left = |block: Block| if is_left { block } else { block.transposed() };
    let triangle = if is_left == (a.op == Op::None) { triangle } else { triangle.transposed() };
    let (order, a) = (a.dimensions.order()?, from_left(Block::read(a)?));
    let size = if is_left { [order, dimensions.columns()] } else { [dimensions.rows(), order] };
    check_size("B", dimensions, size)?;
    Block::write(context, dimensions, b, true, |b| {
        let work = [a.len() / 2 + 2 * b.len(), b.len().saturating_mul(order) / 2];
        // SAFETY: the sizes have been checked, and B is borrowed exclusively.
        counted::<T>(context, "triangular solve", work, || unsafe {
            if !triangle.is_unit() {
                check_diagonal::<T>(context, a)?;
            }
            if !alpha.is_one() {
                assign(context, alpha, b, b)?;
            }
            solve::<T>(context, triangle, a, from_left(b))
        })
    })
}

/// Only for a host context.
pub fn lu<T: Scalar>(
    context: &Context,
    a: &mut WriteAccess<'_, T>,
    dimensions: Dimensions,
    order: &mut WriteAccess<'_, u32>,
) -> Result<()> {
    check_len("a row order", order.layout(), dimensions.order()?, dimensions)?;
    Block::write(context, dimensions, a, true, |a| {
        // SAFETY: A is square, on the host, and borrowed exclusively.
        counted::<T>(context, "LU", [2 * a.len(), a.len() * a.rows() / 3], || unsafe {
            let factors = Factors::<T>::new(context, a)?;
            order.as_mut_slice()?.copy_from_slice(&factors.order);
            assign(context, T::one(), factors.block, a)
        })
    })
}

pub fn lu_solve<T: Scalar>(
    context: &Context,
    factors: Operand<'_, T>,
    order: &ReadAccess<'_, u32>,
    b: Operand<'_, T>,
    x: &mut WriteAccess<'_, T>,
    dimensions: Dimensions,
) -> Result<()> {
    if factors.op != Op::None {
        return Err(Error::invalid("LU factors are used as they are, with Op::None"));
    }
    let (rows, factors, b) = (factors.dimensions.order()?, Block::read(factors)?, Block::read(b)?);
    check_len("a row order", order.layout(), rows, factors.dimensions)?;
    check_size("op(B)", b.dimensions, [rows, b.columns()])?;
    check_size("X", dimensions, [rows, b.columns()])?;
    let mut is_taken = vec![false; rows];
    for &row in order.array().as_slice()? {
        if is_taken.get_mut(row as usize).is_none_or(|is_taken| std::mem::replace(is_taken, true)) {
            return Err(Error::invalid(format_args!(
                "the row order is not a permutation: row {row} is repeated, or not below {rows}"
            )));
        }
    }
    Block::write(context, dimensions, x, false, |x| {
        let work = [factors.len() + 2 * b.len(), b.len().saturating_mul(rows)];
        // SAFETY: the sizes and the order have been checked, and X is borrowed exclusively.
        counted::<T>(context, "LU solve", work, || unsafe {
            check_diagonal::<T>(context, factors)?;
            permute_rows::<T>(context, order.address(), b, x)?;
            substitute::<T>(context, factors, x)
        })
    })
}

/// Only for a host context.
pub fn inverse<T: Scalar>(
    context: &Context,
    a: &mut WriteAccess<'_, T>,
    dimensions: Dimensions,
) -> Result<()> {
    let rows = dimensions.order()?;
    Block::write(context, dimensions, a, true, |a| {
        // SAFETY: A is square, on the host, and borrowed exclusively.
        counted::<T>(context, "inverse", [2 * a.len(), 4 * a.len() * rows / 3], || unsafe {
            let factors = Factors::<T>::new(context, a)?;
            assign(context, T::zero(), a, a)?;
            for (row, &column) in factors.order.iter().enumerate() {
                *a.pointer(row, column as usize) = T::one();
            }
            substitute::<T>(context, factors.block, a)
        })
    })
}
