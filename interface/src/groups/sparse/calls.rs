//! The default routines: from guards to a checked product.

use super::Format;
use super::product::{Finish, Product, VECTORS};
use crate::array::RawArray;
use crate::timers::{Work, timed};
use crate::{Context, DeviceScalar, Error, Layout, ReadAccess, Result, Scalar, WriteAccess};

fn check<T: Scalar>(a: &dyn Format<T>, name: &str, len: usize, found: Layout) -> Result<()> {
    if found == (Layout::Plain { len }) {
        return Ok(());
    }
    let (rows, columns) = (a.rows(), a.columns());
    Err(Error::shape(format_args!("{name} of length {len} for a {rows} × {columns} matrix"), found))
}

/// The address of a vector that must be as long as y.
pub(super) fn beside_y<T: Scalar>(
    a: &dyn Format<T>,
    name: &str,
    vector: &ReadAccess<'_, T>,
) -> Result<usize> {
    check(a, name, a.rows(), vector.layout()).map(|()| vector.address())
}

/// Runs a product into y, whose old values it needs if it `reads_y`. `finish` is given y's address.
pub(super) fn run<T: Scalar>(
    context: &Context,
    a: &dyn Format<T>,
    x: &ReadAccess<'_, T>,
    (y, reads_y): (&mut WriteAccess<'_, T>, bool),
    finish: impl FnOnce(usize) -> Finish<'static, T>,
) -> Result<()> {
    check(a, "x", a.columns(), x.layout()).and(check(a, "y", a.rows(), y.layout()))?;
    a.prefetch(context)?;
    let array = y.array_mut().raw();
    let y = if reads_y { array.fetch(context)? } else { array.reserve(context)? };
    // SAFETY: the lengths have been checked, and the matrix is there.
    unsafe { multiply(a, Product { context, x: x.address(), y, finish: finish(y) }, &[array]) }
}

/// y = A·x and form = Re wᴴAx or, if it `adds`, the same added to both.
pub(super) fn with_form<T: Scalar>(
    context: &Context,
    a: &dyn Format<T>,
    [x, w]: [&ReadAccess<'_, T>; 2],
    (y, adds): (&mut WriteAccess<'_, T>, bool),
    form: DeviceScalar<'_, T::Real>,
) -> Result<()> {
    let (w, (array, index)) = (beside_y(a, "the form's x", w)?, form.locate()?);
    let result = (array.fetch(context)?, index);
    run(context, a, x, (y, adds), |_| Finish::Form { w, result, adds, continues: adds })?;
    array.commit(context);
    Ok(())
}

pub(super) fn many<T: Scalar>(
    context: &Context,
    a: &dyn Format<T>,
    xs: &[ReadAccess<'_, T>],
    ys: &mut [WriteAccess<'_, T>],
) -> Result<()> {
    if xs.len() != ys.len() {
        return Err(Error::shape(format_args!("a y for each of {} x", xs.len()), ys.len()));
    }
    for (x, y) in xs.iter().zip(&*ys) {
        check(a, "x", a.columns(), x.layout()).and(check(a, "y", a.rows(), y.layout()))?;
    }
    a.prefetch(context)?;
    // With so few bytes a row, there is nothing to share.
    let together = if a.bytes() < 5 * a.rows() * size_of::<T>() { 1 } else { VECTORS };
    for (xs, ys) in xs.chunks(together).zip(ys.chunks_mut(together)) {
        let arrays = smallvec::SmallVec::<[_; VECTORS]>::from_iter(
            ys.iter_mut().map(|y| y.array_mut().raw()),
        );
        let mut pairs = [[0; 2]; VECTORS];
        for (pair, (x, y)) in pairs.iter_mut().zip(xs.iter().zip(&arrays)) {
            *pair = [x.address(), y.reserve(context)?];
        }
        let all = Product { context, x: 0, y: 0, finish: Finish::Many(&pairs[..xs.len()]) };
        // SAFETY: the lengths have been checked, and the matrix is there.
        unsafe { multiply(a, if xs.len() == 1 { all.plain(pairs[0]) } else { all }, &arrays) }?;
    }
    Ok(())
}

unsafe fn multiply<T: Scalar>(
    a: &dyn Format<T>,
    product: Product<'_, T>,
    outputs: &[&RawArray],
) -> Result<()> {
    let beside_y = match product.finish {
        Finish::Scaled { beta, .. } => usize::from(!beta.is_zero()),
        Finish::Relaxed { .. } => 2,
        _ => 0,
    };
    let vectors = outputs.len() * (a.columns() + (1 + beside_y) * a.rows());
    let work = Work {
        bytes: (a.bytes() + vectors * size_of::<T>()) as u64,
        flops: (2 * T::COMPONENTS.pow(2) * a.entries() * outputs.len()) as u64,
    };
    // SAFETY: the caller's promise.
    timed(product.context, format_args!("sparse product"), work, || unsafe {
        a.multiply(&product)
    })?;
    outputs.iter().for_each(|array| array.commit(product.context));
    Ok(())
}
