//! The entries of arrays and tensors: primitives and complex numbers.

use std::fmt::Display;
use std::ops::Neg;

use num_complex::Complex;
use num_traits::NumAssign;

use super::{Primitive, Real};
use crate::array::{Interleaved, Packing, Rows};
use crate::tensor::{Square, Tensor, Times};

/// What an array holds: a [`Primitive`] or a complex number.
pub trait Element:
    Tensor<Element = Self, Transposed = Self> + Square + Times<Self, Output = Self> + Display
{
    /// The name, such as `f64` or `Complex<f32>`.
    const NAME: &'static str;
    /// How a plain array of this type lies in memory.
    type Packing: Packing;
}

impl<P: Primitive> Element for P {
    const NAME: &'static str = P::TYPE.name();
    type Packing = Rows;
}

impl<R: Real> Element for Complex<R> {
    const NAME: &'static str = if size_of::<R>() == 4 { "Complex<f32>" } else { "Complex<f64>" };
    type Packing = Interleaved;
}

/// What linear algebra works on: `f32`, `f64` and their complex forms.
pub trait Scalar:
    Element<Primitive = <Self as Scalar>::Real> + NumAssign + Neg<Output = Self>
{
    /// The type of the real and imaginary parts.
    type Real: Real;
    /// The same kind of number in single precision.
    type Single: Scalar<Real = f32>;
    /// Whether there is an imaginary part.
    const IS_COMPLEX: bool = Self::COMPONENTS == 2;

    /// The number `re + i·im`. A real type drops `im`.
    fn from_parts(re: Self::Real, im: Self::Real) -> Self;

    /// The real and imaginary parts.
    fn parts(self) -> (Self::Real, Self::Real);

    /// The nearest value to a real number.
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self::from_parts(value.cast(), Self::Real::default())
    }

    /// The complex conjugate.
    #[inline(always)]
    fn conjugate(self) -> Self {
        let (re, im) = self.parts();
        Self::from_parts(re, -im)
    }

    /// The same number as a `Complex<f64>`, which holds every scalar exactly.
    #[inline(always)]
    fn widen(self) -> Complex<f64> {
        let (re, im) = self.parts();
        Complex::new(re.cast(), im.cast())
    }

    /// The nearest value to a `Complex<f64>`. A real type drops the imaginary part.
    #[inline(always)]
    fn narrow(value: Complex<f64>) -> Self {
        Self::from_parts(value.re.cast(), value.im.cast())
    }
}

impl<R: Real> Scalar for R {
    type Real = R;
    type Single = f32;

    #[inline(always)]
    fn from_parts(re: R, _: R) -> R {
        re
    }

    #[inline(always)]
    fn parts(self) -> (R, R) {
        (self, R::zero())
    }
}

impl<R: Real> Scalar for Complex<R> {
    type Real = R;
    type Single = Complex<f32>;

    #[inline(always)]
    fn from_parts(re: R, im: R) -> Self {
        Complex::new(re, im)
    }

    #[inline(always)]
    fn parts(self) -> (R, R) {
        (self.re, self.im)
    }
}
