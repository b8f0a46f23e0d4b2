//! The elementwise functions, and the kernels that apply them.
//!
//! The function is a kernel's value and not its type. A program therefore builds one host kernel
//! for all of them, and a device compiles only those that are used.

use super::combiner::check_defined;
use crate::array::Packing;
use crate::groups::elementwise::converted;
use crate::kernel::{In, InOut, Out, Param};
use crate::{Complex, Element, Kernel, Lanes, Primitive, Result, Scalar, Site, Value};

/// A function of one element. Integers have those up to [`Ceil`](Self::Ceil), and wrap. Complex
/// numbers have all, on their principal branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unary {
    /// The complex conjugate.
    Conj,
    /// The magnitude; of a complex number, in the real part.
    Abs,
    /// x·x.
    Square,
    /// −x.
    Negate,
    /// x / |x|, and zero for zero.
    Sign,
    /// Each part rounded down.
    Floor,
    /// Each part rounded up.
    Ceil,
    /// 1 / x.
    Reciprocal,
    /// The square root.
    Sqrt,
    /// The exponential.
    Exp,
    /// The natural logarithm.
    Log,
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// The tangent.
    Tan,
    /// The inverse tangent.
    Atan,
}

/// A function of two elements. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binary {
    /// x + y.
    Add,
    /// x − y.
    Subtract,
    /// x·y.
    Multiply,
    /// x / y. An integer quotient is rounded towards zero, and is 0 where it does not exist.
    Divide,
    /// The lesser, or a NaN if there is one. Not for complex numbers.
    Min,
    /// The greater, or a NaN if there is one. Not for complex numbers.
    Max,
    /// x to the power y. Not for integers.
    Pow,
    /// The magnitude of x with the sign of y. Only for reals.
    CopySign,
}

/// A function whose formula on scalars needs more than an [`Element`] offers.
trait OnScalars: Copy {
    fn on_scalars<T: Scalar, L: Lanes>(self, x: Value<T, L>, y: Value<T, L>) -> Value<T, L>;

    /// The same, for a `T` that is a scalar though its bounds do not say so.
    #[inline(always)]
    fn on_elements<T: Element, L: Lanes>(self, x: Value<T, L>, y: Value<T, L>) -> Value<T, L> {
        if const { T::COMPONENTS == 1 && size_of::<T>() == 4 } {
            converted(self.on_scalars::<f32, L>(converted(x), converted(y)))
        } else if const { T::COMPONENTS == 1 } {
            converted(self.on_scalars::<f64, L>(converted(x), converted(y)))
        } else if const { size_of::<T>() == 8 } {
            converted(self.on_scalars::<Complex<f32>, L>(converted(x), converted(y)))
        } else {
            converted(self.on_scalars::<Complex<f64>, L>(converted(x), converted(y)))
        }
    }
}

impl Unary {
    pub(super) fn check<T: Element>(self) -> Result<Self> {
        let is_defined = T::Primitive::TYPE.is_real() || self as u8 <= Self::Ceil as u8;
        check_defined::<T>(self, is_defined).map(|()| self)
    }

    #[inline(always)]
    fn of<T: Element, L: Lanes>(self, x: Value<T, L>) -> Value<T, L> {
        let (zero, one) = (Value::zero(), Value::<T, L>::identity());
        match self {
            Self::Conj => x.conj(),
            Self::Square => x * x,
            Self::Negate => -x,
            _ => {
                if const { T::Primitive::TYPE.is_real() } {
                    return self.on_elements(x, x);
                }
                match self {
                    Self::Abs => x.re().less(zero).select(-x, x),
                    Self::Sign => x.re().less(zero).select(-one, x.re().equal(zero).select(x, one)),
                    _ => x,
                }
            }
        }
    }
}

impl OnScalars for Unary {
    #[inline(always)]
    fn on_scalars<T: Scalar, L: Lanes>(self, x: Value<T, L>, _: Value<T, L>) -> Value<T, L> {
        match self {
            Self::Abs => Value::from_re_im(x.abs(), Value::zero()),
            Self::Sign => x.signum(),
            Self::Floor => Value::from_re_im(x.re().floor(), x.im().floor()),
            Self::Ceil => Value::from_re_im(x.re().ceil(), x.im().ceil()),
            Self::Reciprocal => x.recip(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => x.exp(),
            Self::Log => x.ln(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => tan(x),
            Self::Atan => atan(x),
            Self::Conj | Self::Square | Self::Negate => x,
        }
    }
}

impl Binary {
    pub(super) fn check<T: Element>(self) -> Result<Self> {
        let is_defined = match self {
            Self::Min | Self::Max => T::COMPONENTS == 1,
            Self::Pow => T::Primitive::TYPE.is_real(),
            Self::CopySign => T::Primitive::TYPE.is_real() && T::COMPONENTS == 1,
            Self::Add | Self::Subtract | Self::Multiply | Self::Divide => true,
        };
        check_defined::<T>(self, is_defined).map(|()| self)
    }

    #[inline(always)]
    fn of<T: Element, L: Lanes>(self, x: Value<T, L>, y: Value<T, L>) -> Value<T, L> {
        match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x * y,
            Self::Divide => x / y,
            Self::Min => Value::from_re_im(x.re().min(y.re()), Value::zero()),
            Self::Max => Value::from_re_im(x.re().max(y.re()), Value::zero()),
            Self::Pow | Self::CopySign => {
                if const { T::Primitive::TYPE.is_real() } {
                    self.on_elements(x, y)
                } else {
                    x
                }
            }
        }
    }
}

impl OnScalars for Binary {
    #[inline(always)]
    fn on_scalars<T: Scalar, L: Lanes>(self, x: Value<T, L>, y: Value<T, L>) -> Value<T, L> {
        let zero = Value::zero();
        if const { !T::IS_COMPLEX } {
            let (x, y) = (x.re(), y.re());
            return Value::from_re_im(
                if self == Self::Pow { x.powf(y) } else { x.copysign(y) },
                zero,
            );
        }
        // Zero has no logarithm, and its powers are those of the real zero.
        let of_zero = Value::from_re_im(zero.powf(y.re()), zero);
        (x.re().equal(zero) & x.im().equal(zero)).select(of_zero, (y * x.ln()).exp())
    }
}

/// (tan x + i·tanh y) / (1 − i·tan x·tanh y), no part of which overflows.
#[inline(always)]
fn tan<T: Scalar, L: Lanes>(z: Value<T, L>) -> Value<T, L> {
    let t = z.re().tan();
    if const { !T::IS_COMPLEX } {
        return Value::from_re_im(t, Value::zero());
    }
    let h = z.im().tanh();
    Value::<T, L>::from_re_im(t, h) / Value::<T, L>::from_re_im(Value::literal(1.0), -t * h)
}

/// atan2(2x, 1 − x² − y²) / 2 + i·ln(1 + w) / 4 for y ≥ 0, with w = 4y / (x² + (1 − y)²).
#[inline(always)]
fn atan<T: Scalar, L: Lanes>(z: Value<T, L>) -> Value<T, L> {
    if const { !T::IS_COMPLEX } {
        return Value::from_re_im(z.re().atan(), Value::zero());
    }
    let (x, y, number) = (z.re(), z.im().abs(), Value::<T::Real, L>::literal);
    let one = number(1.0);
    let angle = x.atan2(number(0.5) * ((one - y) * (one + y) - x * x));
    let w = y / (x * x + (one - y) * (one - y)) * number(4.0);
    // The last factor makes up for the digits of a small w that the sum has lost.
    let sum = one + w;
    let log = sum.equal(one).select(w, sum.ln() * w.less(one).select(w / (sum - one), one));
    Value::from_re_im(number(0.5) * angle, (number(0.25) * log).copysign(z.im()))
}

/// Writes a function's values to another array.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Map<F>(pub F);

/// Writes them over its first argument.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Update<F>(pub F);

#[derive(Clone, PartialEq, Eq)]
pub(super) struct UpdateByScalar(pub Binary);

impl<T: Element, P: Packing> Kernel<(T, P)> for Map<Unary> {
    type Parameters = (In<T, P>, Out<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y): &Self::Parameters) {
        s.set(y, self.0.of(s.get(x)));
    }
}

impl<T: Element, P: Packing> Kernel<(T, P)> for Update<Unary> {
    type Parameters = InOut<T, P>;

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, x: &Self::Parameters) {
        s.set(x, self.0.of(s.get(x)));
    }
}

impl<T: Element, P: Packing> Kernel<(T, P)> for Map<Binary> {
    type Parameters = (In<T, P>, In<T, P>, Out<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y, z): &Self::Parameters) {
        s.set(z, self.0.of(s.get(x), s.get(y)));
    }
}

impl<T: Element, P: Packing> Kernel<(T, P)> for Update<Binary> {
    type Parameters = (InOut<T, P>, In<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y): &Self::Parameters) {
        s.set(x, self.0.of(s.get(x), s.get(y)));
    }
}

impl<T: Element, P: Packing> Kernel<(T, P)> for UpdateByScalar {
    type Parameters = (InOut<T, P>, Param<T>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, alpha): &Self::Parameters) {
        s.set(x, self.0.of(s.get(x), s.get(alpha)));
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Invert;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Invert {
    type Parameters = InOut<T, P>;

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, x: &Self::Parameters) {
        s.set(x, s.get(x).recip());
    }
}
