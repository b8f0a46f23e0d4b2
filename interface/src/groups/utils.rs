//! The `utils` group, and its default routines.

use super::Routine;
use super::signatures::{InPlace, Reduce, WithScalar};
use crate::array::Packing;
use crate::kernel::{In, InOut, Max, Min, Out, Param, Sum};
use crate::{Context, Element, Kernel, Lanes, Primitive, Scalar, Site};

/// Elementwise operations and reductions.
#[derive(Clone, Copy)]
pub struct Utils<'c>(pub(super) &'c Context);

impl Utils<'_> {
    /// xᵢ = 1 / xᵢ.
    #[inline]
    pub fn invert<T: Scalar>(self) -> Routine<InPlace<T>> {
        Routine::resolve::<T>(self.0, "utils.invert", |context, x| {
            context.elementwise::<T, _, _>(Invert, x.layout(), x)
        })
    }

    /// xᵢ = α.
    #[inline]
    pub fn fill<T: Element>(self) -> Routine<WithScalar<T>> {
        Routine::resolve::<T>(self.0, "utils.fill", |context, alpha, x| {
            context.elementwise::<T, _, _>(Fill, x.layout(), (alpha, x))
        })
    }

    /// Σ xᵢ.
    #[inline]
    pub fn sum<T: Element>(self) -> Routine<Reduce<T, T>> {
        Routine::resolve::<T>(self.0, "utils.sum", |context, x| {
            let mut sum = T::zeroed();
            context.elementwise::<T, _, _>(Total, x.layout(), (x, &mut sum)).map(|()| sum)
        })
    }

    /// The least element, or a NaN if there is one. For an empty array it is the greatest `P`.
    #[inline]
    pub fn min<P: Primitive>(self) -> Routine<Reduce<P, P>> {
        Routine::resolve::<P>(self.0, "utils.min", |context, x| {
            let mut least = P::default();
            context.launch::<P, _>(&Least, (x, &mut least)).map(|()| least)
        })
    }

    /// The greatest element, or a NaN if there is one. For an empty array it is the least `P`.
    #[inline]
    pub fn max<P: Primitive>(self) -> Routine<Reduce<P, P>> {
        Routine::resolve::<P>(self.0, "utils.max", |context, x| {
            let mut greatest = P::default();
            context.launch::<P, _>(&Greatest, (x, &mut greatest)).map(|()| greatest)
        })
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Invert;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Invert {
    type Parameters = InOut<T, P>;

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, x: &Self::Parameters) {
        s.set(x, s.get(x).recip());
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Fill;

impl<T: Element, P: Packing> Kernel<(T, P)> for Fill {
    type Parameters = (Param<T>, Out<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (value, x): &Self::Parameters) {
        s.set(x, s.get(value));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Total;

impl<T: Element, P: Packing> Kernel<(T, P)> for Total {
    type Parameters = (In<T, P>, Sum<T>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, sum): &Self::Parameters) {
        s.reduce(sum, s.get(x));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Least;

impl<P: Primitive> Kernel<P> for Least {
    type Parameters = (In<P>, Min<P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, least): &Self::Parameters) {
        s.reduce(least, s.get(x));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Greatest;

impl<P: Primitive> Kernel<P> for Greatest {
    type Parameters = (In<P>, Max<P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, greatest): &Self::Parameters) {
        s.reduce(greatest, s.get(x));
    }
}
