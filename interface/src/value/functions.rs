//! The maths functions.

use super::Value;
use crate::number::{Function, Function2};
use crate::{Lanes, Real, Scalar};

impl<R: Real, L: Lanes> Value<R, L> {
    #[inline(always)]
    fn function(self, function: Function) -> Self {
        Self::from_parts(
            #[inline(always)]
            |_| L::function::<R>(function, self.0),
        )
    }

    #[inline(always)]
    fn function2(self, function: Function2, other: Self) -> Self {
        Self::from_parts(
            #[inline(always)]
            |_| L::function2::<R>(function, self.0, other.0),
        )
    }

    /// The largest integer that is not greater.
    #[inline(always)]
    pub fn floor(self) -> Self {
        self.function(Function::Floor)
    }

    /// The smallest integer that is not less.
    #[inline(always)]
    pub fn ceil(self) -> Self {
        self.function(Function::Ceil)
    }

    /// The tangent.
    #[inline(always)]
    pub fn tan(self) -> Self {
        self.function(Function::Tan)
    }

    /// The inverse sine.
    #[inline(always)]
    pub fn asin(self) -> Self {
        self.function(Function::Asin)
    }

    /// The inverse cosine.
    #[inline(always)]
    pub fn acos(self) -> Self {
        self.function(Function::Acos)
    }

    /// The inverse tangent.
    #[inline(always)]
    pub fn atan(self) -> Self {
        self.function(Function::Atan)
    }

    /// The hyperbolic sine.
    #[inline(always)]
    pub fn sinh(self) -> Self {
        self.function(Function::Sinh)
    }

    /// The hyperbolic cosine.
    #[inline(always)]
    pub fn cosh(self) -> Self {
        self.function(Function::Cosh)
    }

    /// The hyperbolic tangent.
    #[inline(always)]
    pub fn tanh(self) -> Self {
        self.function(Function::Tanh)
    }

    /// This number to a real power.
    #[inline(always)]
    pub fn powf(self, exponent: Self) -> Self {
        self.function2(Function2::Pow, exponent)
    }

    /// The angle of the point (x, self).
    #[inline(always)]
    pub fn atan2(self, x: Self) -> Self {
        self.function2(Function2::Atan2, x)
    }

    /// This magnitude with the sign of another number.
    #[inline(always)]
    pub fn copysign(self, sign: Self) -> Self {
        self.function2(Function2::CopySign, sign)
    }
}

impl<T: Scalar, L: Lanes> Value<T, L> {
    #[inline(always)]
    fn of_real_part(self, function: Function) -> Self {
        Self::from_re_im(self.re().function(function), Value::zero())
    }

    /// The magnitude. It overflows only where the result does.
    #[inline(always)]
    pub fn abs(self) -> Value<T::Real, L> {
        let re = self.re().function(Function::Abs);
        if const { !T::IS_COMPLEX } {
            return re;
        }
        let im = self.im().function(Function::Abs);
        let (large, small) = (re.max(im), re.min(im));
        let one = Value::<T::Real, L>::literal(1.0);
        // Equal parts may both be zero or both infinite, and then have no quotient.
        let ratio = small.equal(large).select(one, small / large);
        large * ratio.mul_add(ratio, one).function(Function::Sqrt)
    }

    /// 1 / self.
    #[inline(always)]
    pub fn recip(self) -> Self {
        Self::identity() / self
    }

    /// self / |self|, and zero for zero.
    #[inline(always)]
    pub fn signum(self) -> Self {
        let size = self.abs();
        if const { !T::IS_COMPLEX } {
            let unit = Value::literal(1.0).copysign(self.re());
            return Value::zero().less(size).select(Self::from_re_im(unit, Value::zero()), self);
        }
        size.equal(Value::zero()).select(self, self / size)
    }

    /// The square root; for a complex number, the one with no negative real part.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        if const { !T::IS_COMPLEX } {
            return self.of_real_part(Function::Sqrt);
        }
        let (re, im, half) = (self.re(), self.im(), Value::<T::Real, L>::literal(0.5));
        let large =
            (half * self.abs() + half * re.function(Function::Abs)).function(Function::Sqrt);
        let small = large.equal(Value::zero()).select(im, half * im / large);
        let left = Self::from_re_im(small.function(Function::Abs), large.copysign(im));
        re.less(Value::zero()).select(left, Self::from_re_im(large, small))
    }

    /// The exponential.
    #[inline(always)]
    pub fn exp(self) -> Self {
        if const { !T::IS_COMPLEX } {
            return self.of_real_part(Function::Exp);
        }
        let (size, angle) = (self.re().function(Function::Exp), self.im());
        Self::from_re_im(size * angle.function(Function::Cos), size * angle.function(Function::Sin))
    }

    /// The natural logarithm; for a complex number, the principal one.
    #[inline(always)]
    pub fn ln(self) -> Self {
        if const { !T::IS_COMPLEX } {
            return self.of_real_part(Function::Ln);
        }
        Self::from_re_im(self.abs().function(Function::Ln), self.im().atan2(self.re()))
    }

    /// The sine.
    #[inline(always)]
    pub fn sin(self) -> Self {
        if const { !T::IS_COMPLEX } {
            return self.of_real_part(Function::Sin);
        }
        let (x, y) = (self.re(), self.im());
        Self::from_re_im(x.function(Function::Sin) * y.cosh(), x.function(Function::Cos) * y.sinh())
    }

    /// The cosine.
    #[inline(always)]
    pub fn cos(self) -> Self {
        if const { !T::IS_COMPLEX } {
            return self.of_real_part(Function::Cos);
        }
        let (x, y) = (self.re(), self.im());
        Self::from_re_im(
            x.function(Function::Cos) * y.cosh(),
            -x.function(Function::Sin) * y.sinh(),
        )
    }
}
