//! Bit operations on integer values. A shift count is taken modulo the width.

use std::ops::{BitAnd, BitOr, BitXor, Not, Rem, Shl, Shr};

use super::Value;
use crate::number::IntegerOp;
use crate::{Integer, Lanes, Primitive};

impl<I: Integer, L: Lanes> Value<I, L> {
    #[inline(always)]
    fn integer(self, op: IntegerOp, other: Self) -> Self {
        Self::from_parts(
            #[inline(always)]
            |_| L::integer::<I>(op, self.0, other.0),
        )
    }
}

impl<I: Integer, L: Lanes> BitAnd for Value<I, L> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        self.integer(IntegerOp::And, other)
    }
}

impl<I: Integer, L: Lanes> BitOr for Value<I, L> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        self.integer(IntegerOp::Or, other)
    }
}

impl<I: Integer, L: Lanes> BitXor for Value<I, L> {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        self.integer(IntegerOp::Xor, other)
    }
}

impl<I: Integer, L: Lanes> Shl<u32> for Value<I, L> {
    type Output = Self;

    #[inline(always)]
    fn shl(self, count: u32) -> Self {
        self.integer(IntegerOp::ShiftLeft, Self::constant(count.cast()))
    }
}

impl<I: Integer, L: Lanes> Shr<u32> for Value<I, L> {
    type Output = Self;

    #[inline(always)]
    fn shr(self, count: u32) -> Self {
        self.integer(IntegerOp::ShiftRight, Self::constant(count.cast()))
    }
}

impl<I: Integer, L: Lanes> Not for Value<I, L> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::constant(!I::zero())
    }
}

/// `a - a / b * b`, which is `a` where the quotient does not exist.
impl<I: Integer, L: Lanes> Rem for Value<I, L> {
    type Output = Self;

    #[inline(always)]
    fn rem(self, divisor: Self) -> Self {
        self - self / divisor * divisor
    }
}
