//! The site types of fermion fields.

use crate::kernel::{Around, In, Out};
use crate::{Complex, Lanes, Real, Site, SiteVector, Tensor, Value};

/// A colour vector.
pub type Colour<R, const N: usize> = SiteVector<Complex<R>, N>;
/// A Dirac spinor: `spinor[spin][colour]`.
pub type Spinor<R, const N: usize> = SiteVector<Colour<R, N>, 4>;

/// A [`Spinor`], or a [`SiteVector`] of them: several right-hand sides, which an operator treats
/// in one pass over its links.
pub trait Spinors<R: Real, const N: usize>: Tensor<Element = Complex<R>, Primitive = R> {
    #[doc(hidden)]
    fn columns<L: Lanes>(value: &mut Value<Self, L>) -> &mut [Value<Spinor<R, N>, L>];

    #[doc(hidden)]
    fn here<L: Lanes>(s: &Site<L>, field: &In<Self>, column: usize) -> Value<Spinor<R, N>, L>;

    #[doc(hidden)]
    fn there<L: Lanes>(
        s: &Site<L>,
        field: &Around<Self>,
        point: usize,
        column: usize,
    ) -> Value<Spinor<R, N>, L>;

    #[doc(hidden)]
    fn set<L: Lanes>(s: &Site<L>, field: &Out<Self>, column: usize, spinor: Value<Spinor<R, N>, L>);
}

impl<R: Real, const N: usize> Spinors<R, N> for Spinor<R, N> {
    #[inline(always)]
    fn columns<L: Lanes>(value: &mut Value<Self, L>) -> &mut [Value<Self, L>] {
        std::slice::from_mut(value)
    }

    #[inline(always)]
    fn here<L: Lanes>(s: &Site<L>, field: &In<Self>, _: usize) -> Value<Self, L> {
        s.get(field)
    }

    #[inline(always)]
    fn there<L: Lanes>(
        s: &Site<L>,
        field: &Around<Self>,
        point: usize,
        _: usize,
    ) -> Value<Self, L> {
        s.neighbour(field, point)
    }

    #[inline(always)]
    fn set<L: Lanes>(s: &Site<L>, field: &Out<Self>, _: usize, spinor: Value<Self, L>) {
        s.set(field, spinor);
    }
}

impl<R: Real, const N: usize, const K: usize> Spinors<R, N> for SiteVector<Spinor<R, N>, K> {
    #[inline(always)]
    fn columns<L: Lanes>(value: &mut Value<Self, L>) -> &mut [Value<Spinor<R, N>, L>] {
        value.entries_mut()
    }

    #[inline(always)]
    fn here<L: Lanes>(s: &Site<L>, field: &In<Self>, column: usize) -> Value<Spinor<R, N>, L> {
        s.get_entry(field, column)
    }

    #[inline(always)]
    fn there<L: Lanes>(
        s: &Site<L>,
        field: &Around<Self>,
        point: usize,
        column: usize,
    ) -> Value<Spinor<R, N>, L> {
        s.neighbour_entry(field, point, column)
    }

    #[inline(always)]
    fn set<L: Lanes>(
        s: &Site<L>,
        field: &Out<Self>,
        column: usize,
        spinor: Value<Spinor<R, N>, L>,
    ) {
        s.set_entry(field, column, spinor);
    }
}
