//! The kernels that reduce arrays.

use super::combiner::check_defined;
use crate::array::Packing;
use crate::kernel::{In, Max, Min, Param, Sum};
use crate::{Element, Kernel, Lanes, Primitive, Result, Scalar, Site, Value};

/// How two elements compare. Only `NotEqual` holds for a NaN, and complex numbers have no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// x < y.
    Less,
    /// x ≤ y.
    LessOrEqual,
    /// x = y.
    Equal,
    /// x ≠ y.
    NotEqual,
    /// x ≥ y.
    GreaterOrEqual,
    /// x > y.
    Greater,
}

impl Relation {
    pub(super) fn check<T: Element>(self) -> Result<Self> {
        let is_defined = T::COMPONENTS == 1 || matches!(self, Self::Equal | Self::NotEqual);
        check_defined::<T>(self, is_defined).map(|()| self)
    }

    /// 1 where it fails, and 0 where it holds.
    #[inline(always)]
    fn failure<T: Element, L: Lanes>(
        self,
        x: Value<T, L>,
        y: Value<T, L>,
    ) -> Value<T::Primitive, L> {
        let holds = match self {
            Self::Less => x.re().less(y.re()),
            Self::LessOrEqual => x.re().less_or_equal(y.re()),
            Self::Equal => x.re().equal(y.re()) & x.im().equal(y.im()),
            Self::NotEqual => x.re().not_equal(y.re()) | x.im().not_equal(y.im()),
            Self::GreaterOrEqual => x.re().greater_or_equal(y.re()),
            Self::Greater => x.re().greater(y.re()),
        };
        holds.select(Value::zero(), Value::literal(1.0))
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Compare(pub Relation);

impl<T: Element, P: Packing> Kernel<(T, P)> for Compare {
    type Parameters = (In<T, P>, In<T, P>, Max<T::Primitive>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y, failure): &Self::Parameters) {
        s.reduce(failure, self.0.failure(s.get(x), s.get(y)));
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct CompareWithScalar(pub Relation);

impl<T: Element, P: Packing> Kernel<(T, P)> for CompareWithScalar {
    type Parameters = (In<T, P>, Param<T>, Max<T::Primitive>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, alpha, failure): &Self::Parameters) {
        s.reduce(failure, self.0.failure(s.get(x), s.get(alpha)));
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct GreatestDifference;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for GreatestDifference {
    type Parameters = (In<T, P>, In<T, P>, Max<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y, greatest): &Self::Parameters) {
        s.reduce(greatest, (s.get(x) - s.get(y)).abs());
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Total;

impl<T: Element, P: Packing> Kernel<(T, P)> for Total {
    type Parameters = (In<T, P>, Sum<T>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, sum): &Self::Parameters) {
        s.reduce(sum, s.get(x));
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Least;

impl<P: Primitive> Kernel<P> for Least {
    type Parameters = (In<P>, Min<P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, least): &Self::Parameters) {
        s.reduce(least, s.get(x));
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Greatest;

impl<P: Primitive> Kernel<P> for Greatest {
    type Parameters = (In<P>, Max<P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, greatest): &Self::Parameters) {
        s.reduce(greatest, s.get(x));
    }
}
