//! Conditions on values.

use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, Not};

use super::Value;
use crate::lanes::Bits;
use crate::number::{Arithmetic, Comparison, Reduction};
use crate::{Lanes, Primitive, Tensor};

/// Whether a condition holds, at each of the sites in the lanes `L`.
#[derive(Clone, Copy)]
pub struct Mask<L: Lanes>(Bits, PhantomData<L>);

impl<L: Lanes> Mask<L> {
    /// The mask of host lanes with these bits.
    #[inline(always)]
    pub(crate) fn from_bits(bits: Bits) -> Self {
        Self(bits, PhantomData)
    }

    /// `yes` where the condition holds, and `no` elsewhere. Both are computed, but a NaN in the
    /// one that is not chosen does no harm.
    #[inline(always)]
    pub fn select<S: Tensor>(self, yes: Value<S, L>, no: Value<S, L>) -> Value<S, L> {
        Value::map_parts(
            #[inline(always)]
            |c| L::select::<S::Primitive>(self.0, yes.part(c), no.part(c)),
        )
    }
}

impl<L: Lanes> BitAnd for Mask<L> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(L::and(self.0, other.0), PhantomData)
    }
}

impl<L: Lanes> BitOr for Mask<L> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(L::or(self.0, other.0), PhantomData)
    }
}

impl<L: Lanes> Not for Mask<L> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(L::not(self.0), PhantomData)
    }
}

impl<P: Primitive, L: Lanes> Value<P, L> {
    #[inline(always)]
    fn compare(self, op: impl Fn() -> Comparison, other: Self) -> Mask<L> {
        let bits = Self::enter(
            #[inline(always)]
            || L::compare::<P>(op(), self.0, other.0),
        );
        Mask(bits, PhantomData)
    }

    /// `self < other`.
    #[inline(always)]
    pub fn less(self, other: Self) -> Mask<L> {
        self.compare(|| Comparison::Less, other)
    }

    /// `self <= other`.
    #[inline(always)]
    pub fn less_or_equal(self, other: Self) -> Mask<L> {
        self.compare(|| Comparison::LessOrEqual, other)
    }

    /// `self > other`.
    #[inline(always)]
    pub fn greater(self, other: Self) -> Mask<L> {
        other.less(self)
    }

    /// `self >= other`.
    #[inline(always)]
    pub fn greater_or_equal(self, other: Self) -> Mask<L> {
        other.less_or_equal(self)
    }

    /// `self == other`.
    #[inline(always)]
    pub fn equal(self, other: Self) -> Mask<L> {
        self.compare(|| Comparison::Equal, other)
    }

    /// `self != other`.
    #[inline(always)]
    pub fn not_equal(self, other: Self) -> Mask<L> {
        self.compare(|| Comparison::NotEqual, other)
    }

    /// Whether this is a NaN.
    #[inline(always)]
    pub fn is_nan(self) -> Mask<L> {
        self.not_equal(self)
    }

    /// The smaller of the two, or a NaN if either is one.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        (self.less(other) | self.is_nan()).select(self, other)
    }

    /// The larger of the two, or a NaN if either is one.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        (self.greater(other) | self.is_nan()).select(self, other)
    }
}

impl<S: Tensor, L: Lanes> Value<S, L> {
    /// One step of a reduction, on each primitive.
    #[inline(always)]
    pub(crate) fn combine(self, op: Reduction, other: Self) -> Self {
        Self::from_parts(
            #[inline(always)]
            |c| {
                let (a, b) = (Value::<S::Primitive, L>(self.part(c)), Value(other.part(c)));
                match op {
                    Reduction::Sum => a.arithmetic(|| Arithmetic::Add, b).0,
                    Reduction::Min => a.min(b).0,
                    Reduction::Max => a.max(b).0,
                }
            },
        )
    }
}
