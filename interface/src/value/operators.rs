//! `+`, `-`, `*` and `/` on values.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use super::Value;
use crate::number::Arithmetic;
use crate::{Element, Lanes, Tensor, Times};

impl<S: Tensor, L: Lanes> Value<S, L> {
    #[inline(always)]
    pub(super) fn arithmetic(self, op: impl Fn() -> Arithmetic, other: Self) -> Self {
        Self::map_parts(
            #[inline(always)]
            |c| L::arithmetic::<S::Primitive>(op(), self.part(c), other.part(c)),
        )
    }

    /// `self * factor + sum`, in fused multiply-adds. No context fuses `a * b + c` by itself.
    #[inline(always)]
    pub fn mul_add<B: Tensor>(
        self,
        factor: Value<B, L>,
        mut sum: Value<S::Output, L>,
    ) -> Value<S::Output, L>
    where
        S: Times<B>,
    {
        Self::enter(
            #[inline(always)]
            || S::multiply::<L, true>(&self, &factor, &mut sum),
        );
        sum
    }

    /// Each entry times `factor`. It serves where the shape is generic and `*` is not known.
    #[inline(always)]
    pub fn scale(mut self, factor: Value<S::Element, L>) -> Self {
        for element in self.elements_mut() {
            *element = factor * *element;
        }
        self
    }
}

impl<S: Tensor, L: Lanes> Add for Value<S, L> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.arithmetic(|| Arithmetic::Add, other)
    }
}

impl<S: Tensor, L: Lanes> Sub for Value<S, L> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.arithmetic(|| Arithmetic::Subtract, other)
    }
}

impl<S: Tensor, L: Lanes> AddAssign for Value<S, L> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<S: Tensor, L: Lanes> SubAssign for Value<S, L> {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl<S: Tensor, L: Lanes> Neg for Value<S, L> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::map_parts(
            #[inline(always)]
            |c| L::negate::<S::Primitive>(self.part(c)),
        )
    }
}

impl<A: Times<B>, B: Tensor, L: Lanes> Mul<Value<B, L>> for Value<A, L> {
    type Output = Value<A::Output, L>;

    #[inline(always)]
    fn mul(self, other: Value<B, L>) -> Self::Output {
        Self::enter(
            #[inline(always)]
            || {
                let mut product = Value::zero();
                A::multiply::<L, false>(&self, &other, &mut product);
                product
            },
        )
    }
}

/// Divides each entry by a real or an integer, or each entry of a complex tensor by a complex
/// number. An integer divided by zero is zero.
impl<S: Tensor, X: Element<Primitive = S::Primitive>, L: Lanes> Div<Value<X, L>> for Value<S, L> {
    type Output = Self;

    #[inline(always)]
    fn div(mut self, divisor: Value<X, L>) -> Self {
        const {
            let fits = X::COMPONENTS <= S::Element::COMPONENTS;
            assert!(fits, "a real tensor cannot be divided by a complex number");
        };
        if const { X::COMPONENTS == 1 } {
            return self.arithmetic(|| Arithmetic::Divide, Self::from_parts(|_| divisor.part(0)));
        }
        // Scaling by the larger part keeps |divisor|² from overflowing or vanishing.
        let (re, im) = (divisor.re(), divisor.im());
        let size = re.max(-re).max(im.max(-im));
        let (re, im) = (re / size, im / size);
        let square = re.mul_add(re, im * im);
        let inverse = Value::<S::Element, L>::from_re_im(re / square, -im / square);
        for element in self.elements_mut() {
            *element = *element * inverse;
        }
        self.arithmetic(|| Arithmetic::Divide, Self::from_parts(|_| size.part(0)))
    }
}
