//! The `blas1` group, and its default routines.

use num_traits::{Float, One, Zero};

use super::Routine;
use super::elementwise::Order;
use super::signatures::{Assign, Axpby, Axpy, Dot, Reduce, Swap, WithScalar};
use crate::array::Packing;
use crate::kernel::{In, InOut, Max, Min, Out, Param, Sum};
use crate::{Context, Element, Kernel, Lanes, Primitive, ReadAccess, Result, Scalar, Site, Value};

/// Vector operations. The arrays of one call must have the same layout.
#[derive(Clone, Copy)]
pub struct Blas1<'c>(pub(super) &'c Context);

impl Blas1<'_> {
    /// x = α·x.
    #[inline]
    pub fn scal<T: Element>(self) -> Routine<WithScalar<T>> {
        Routine::resolve::<T>(self.0, "blas1.scal", |context, alpha, x| {
            context.elementwise::<T, _, _>(Scal, x.layout(), (alpha, x))
        })
    }

    /// y = x.
    #[inline]
    pub fn copy<T: Element>(self) -> Routine<Assign<T>> {
        Routine::resolve::<T>(self.0, "blas1.copy", |context, x, y| {
            context.elementwise::<T, _, _>(Duplicate, x.layout(), (x, y))
        })
    }

    /// Exchanges the elements of x and y.
    #[inline]
    pub fn swap<T: Element>(self) -> Routine<Swap<T>> {
        Routine::resolve::<T>(self.0, "blas1.swap", |context, x, y| {
            context.elementwise::<T, _, _>(Exchange, x.layout(), (x, y))
        })
    }

    /// y = α·x + y.
    #[inline]
    pub fn axpy<T: Element>(self) -> Routine<Axpy<T>> {
        Routine::resolve::<T>(self.0, "blas1.axpy", |context, alpha, x, y| {
            context.elementwise::<T, _, _>(AddScaled, x.layout(), (alpha, x, y))
        })
    }

    /// z = α·x + β·y.
    #[inline]
    pub fn axpby<T: Element>(self) -> Routine<Axpby<T>> {
        Routine::resolve::<T>(self.0, "blas1.axpby", |context, alpha, x, beta, y, z| {
            context.elementwise::<T, _, _>(Combine, x.layout(), (alpha, x, beta, y, z))
        })
    }

    /// Σ conj(xᵢ)·yᵢ.
    #[inline]
    pub fn dot<T: Element>(self) -> Routine<Dot<T>> {
        Routine::resolve::<T>(self.0, "blas1.dot", |context, x, y| {
            let mut sum = T::zeroed();
            context.elementwise::<T, _, _>(InnerProduct, x.layout(), (x, y, &mut sum))?;
            Ok(sum)
        })
    }

    /// The 2-norm. It overflows or vanishes only where the result does.
    #[inline]
    pub fn nrm2<T: Scalar>(self) -> Routine<Reduce<T, T::Real>> {
        Routine::resolve::<T>(self.0, "blas1.nrm2", nrm2)
    }

    /// The 1-norm Σ |xᵢ|. Unlike the BLAS, it takes the true magnitude of a complex number.
    #[inline]
    pub fn asum<T: Scalar>(self) -> Routine<Reduce<T, T::Real>> {
        Routine::resolve::<T>(self.0, "blas1.asum", |context, x| {
            let mut sum = T::Real::zero();
            context.elementwise::<T, _, _>(SumOfMagnitudes, x.layout(), (x, &mut sum))?;
            Ok(sum)
        })
    }

    /// The max norm: the greatest |xᵢ|, a NaN if there is one, and 0 for an empty array.
    #[inline]
    pub fn amax<T: Scalar>(self) -> Routine<Reduce<T, T::Real>> {
        Routine::resolve::<T>(self.0, "blas1.amax", amax)
    }

    /// The index of the first element with the greatest magnitude, or of the first NaN. Elements
    /// count site after site, and an empty array has none.
    #[inline]
    pub fn iamax<T: Scalar>(self) -> Routine<Reduce<T, Option<usize>>> {
        Routine::resolve::<T>(self.0, "blas1.iamax", |context, x| {
            let (greatest, mut index) = (amax(context, x)?, 0);
            context.elementwise::<T, _, _>(
                FirstOfMagnitude(Order::of::<T>(x.layout())),
                x.layout(),
                (x, greatest, &mut index),
            )?;
            Ok((index != u64::MAX).then_some(index as usize))
        })
    }
}

fn amax<T: Scalar>(context: &Context, x: &ReadAccess<'_, T>) -> Result<T::Real> {
    let mut greatest = T::Real::zero();
    context.elementwise::<T, _, _>(GreatestMagnitude, x.layout(), (x, &mut greatest))?;
    Ok(if x.array().is_empty() { T::Real::zero() } else { greatest })
}

fn nrm2<T: Scalar>(context: &Context, x: &ReadAccess<'_, T>) -> Result<T::Real> {
    let squares = |scale: T::Real| {
        let mut sum = T::Real::zero();
        context.elementwise::<T, _, _>(SumOfSquares, x.layout(), (scale, x, &mut sum)).map(|()| sum)
    };
    let sum = squares(T::Real::one())?;
    // Squares that underflow lose less than a rounding error of a sum above this.
    let safe = T::Real::min_positive_value() * (x.array().len() as u64).cast();
    if sum.is_nan() || sum.is_finite() && sum >= safe {
        return Ok(sum.sqrt());
    }
    let greatest = amax(context, x)?;
    if greatest.is_zero() || greatest.is_infinite() {
        return Ok(greatest);
    }
    let scale = greatest.max(T::Real::min_positive_value()).recip();
    Ok(squares(scale)?.sqrt() / scale)
}

#[derive(Clone, PartialEq, Eq)]
struct Scal;

impl<T: Element, P: Packing> Kernel<(T, P)> for Scal {
    type Parameters = (Param<T>, InOut<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (alpha, x): &Self::Parameters) {
        s.set(x, s.get(alpha) * s.get(x));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Duplicate;

impl<T: Element, P: Packing> Kernel<(T, P)> for Duplicate {
    type Parameters = (In<T, P>, Out<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y): &Self::Parameters) {
        s.set(y, s.get(x));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Exchange;

impl<T: Element, P: Packing> Kernel<(T, P)> for Exchange {
    type Parameters = (InOut<T, P>, InOut<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y): &Self::Parameters) {
        let (old_x, old_y) = (s.get(x), s.get(y));
        s.set(x, old_y);
        s.set(y, old_x);
    }
}

#[derive(Clone, PartialEq, Eq)]
struct AddScaled;

impl<T: Element, P: Packing> Kernel<(T, P)> for AddScaled {
    type Parameters = (Param<T>, In<T, P>, InOut<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (alpha, x, y): &Self::Parameters) {
        s.set(y, s.get(alpha).mul_add(s.get(x), s.get(y)));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Combine;

impl<T: Element, P: Packing> Kernel<(T, P)> for Combine {
    type Parameters = (Param<T>, In<T, P>, Param<T>, In<T, P>, Out<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (alpha, x, beta, y, z): &Self::Parameters) {
        s.set(z, s.get(alpha).mul_add(s.get(x), s.get(beta) * s.get(y)));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct InnerProduct;

impl<T: Element, P: Packing> Kernel<(T, P)> for InnerProduct {
    type Parameters = (In<T, P>, In<T, P>, Sum<T>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y, sum): &Self::Parameters) {
        s.reduce(sum, s.get(x).dot(s.get(y)));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct SumOfSquares;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for SumOfSquares {
    type Parameters = (Param<T::Real>, In<T, P>, Sum<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (scale, x, sum): &Self::Parameters) {
        s.reduce(sum, (s.get(scale) * s.get(x)).norm_sqr());
    }
}

#[derive(Clone, PartialEq, Eq)]
struct SumOfMagnitudes;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for SumOfMagnitudes {
    type Parameters = (In<T, P>, Sum<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, sum): &Self::Parameters) {
        s.reduce(sum, s.get(x).abs());
    }
}

#[derive(Clone, PartialEq, Eq)]
struct GreatestMagnitude;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for GreatestMagnitude {
    type Parameters = (In<T, P>, Max<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, greatest): &Self::Parameters) {
        s.reduce(greatest, s.get(x).abs());
    }
}

#[derive(Clone, PartialEq, Eq)]
struct FirstOfMagnitude(Order);

impl<T: Scalar, P: Packing> Kernel<(T, P)> for FirstOfMagnitude {
    type Parameters = (In<T, P>, Param<T::Real>, Min<u64>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, wanted, first): &Self::Parameters) {
        let index = self.0.index(s.index());
        let size = s.get(x).abs();
        s.reduce(
            first,
            (size.equal(s.get(wanted)) | size.is_nan()).select(index, Value::constant(u64::MAX)),
        );
    }
}
