//! The functions of one site tensor.

use std::marker::PhantomData;

use super::UnaryOperation;
use crate::{Each, Element, Lanes, Matrix, Real, Scalar, Square, Tensor, Value};

/// The conversion of each primitive to that of `T`.
pub struct Convert<T>(PhantomData<T>);

impl<S: Tensor, T: Tensor> UnaryOperation<S> for Convert<T> {
    type Output = T;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<T, L> {
        x.convert()
    }
}

/// `-x`.
pub struct Negate;

impl<S: Tensor> UnaryOperation<S> for Negate {
    type Output = S;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<S, L> {
        -x
    }
}

/// The complex conjugate.
pub struct Conj;

impl<S: Tensor> UnaryOperation<S> for Conj {
    type Output = S;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<S, L> {
        x.conj()
    }
}

/// The transpose of each site.
pub struct Transpose;

impl<S: Tensor> UnaryOperation<S> for Transpose {
    type Output = S::Transposed;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<S::Transposed, L> {
        x.transpose()
    }
}

/// The conjugate transpose of each site.
pub struct Adjoint;

impl<S: Tensor> UnaryOperation<S> for Adjoint {
    type Output = S::Transposed;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<S::Transposed, L> {
        x.adjoint()
    }
}

/// Each site as a factor of every entry of a vector; see [`Each`].
pub struct OnEach;

impl<S: Tensor> UnaryOperation<S> for OnEach {
    type Output = Each<S>;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<Each<S>, L> {
        x.each()
    }
}

/// The sum of the squared magnitudes within each site.
pub struct NormSqr;

impl<S: Tensor> UnaryOperation<S> for NormSqr {
    type Output = S::Primitive;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<S::Primitive, L> {
        x.norm_sqr()
    }
}

/// The trace of each site.
pub struct Trace;

impl<S: Square> UnaryOperation<S> for Trace {
    type Output = S::Element;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<S::Element, L> {
        x.trace()
    }
}

/// The determinant of each site.
pub struct Determinant;

impl<X: Element, const N: usize> UnaryOperation<Matrix<X, N, N>> for Determinant {
    type Output = X;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<Matrix<X, N, N>, L>) -> Value<X, L> {
        x.determinant()
    }
}

/// The real part.
pub struct Re;

impl<X: Element> UnaryOperation<X> for Re {
    type Output = X::Primitive;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<X, L>) -> Value<X::Primitive, L> {
        x.re()
    }
}

/// The imaginary part.
pub struct Im;

impl<X: Element> UnaryOperation<X> for Im {
    type Output = X::Primitive;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<X, L>) -> Value<X::Primitive, L> {
        x.im()
    }
}

/// The magnitude.
pub struct Abs;

impl<T: Scalar> UnaryOperation<T> for Abs {
    type Output = T::Real;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<T, L>) -> Value<T::Real, L> {
        x.abs()
    }
}

/// The reciprocal.
pub struct Recip;

impl<T: Scalar> UnaryOperation<T> for Recip {
    type Output = T;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<T, L>) -> Value<T, L> {
        x.recip()
    }
}

/// x / |x|, and zero for zero.
pub struct Signum;

impl<T: Scalar> UnaryOperation<T> for Signum {
    type Output = T;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<T, L>) -> Value<T, L> {
        x.signum()
    }
}

/// The square root.
pub struct Sqrt;

impl<T: Scalar> UnaryOperation<T> for Sqrt {
    type Output = T;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<T, L>) -> Value<T, L> {
        x.sqrt()
    }
}

/// The exponential.
pub struct Exp;

impl<T: Scalar> UnaryOperation<T> for Exp {
    type Output = T;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<T, L>) -> Value<T, L> {
        x.exp()
    }
}

/// The natural logarithm.
pub struct Ln;

impl<T: Scalar> UnaryOperation<T> for Ln {
    type Output = T;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<T, L>) -> Value<T, L> {
        x.ln()
    }
}

/// The sine.
pub struct Sin;

impl<T: Scalar> UnaryOperation<T> for Sin {
    type Output = T;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<T, L>) -> Value<T, L> {
        x.sin()
    }
}

/// The cosine.
pub struct Cos;

impl<T: Scalar> UnaryOperation<T> for Cos {
    type Output = T;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<T, L>) -> Value<T, L> {
        x.cos()
    }
}

/// The tangent.
pub struct Tan;

impl<R: Real> UnaryOperation<R> for Tan {
    type Output = R;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<R, L>) -> Value<R, L> {
        x.tan()
    }
}

/// The inverse tangent.
pub struct Atan;

impl<R: Real> UnaryOperation<R> for Atan {
    type Output = R;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<R, L>) -> Value<R, L> {
        x.atan()
    }
}

/// The hyperbolic tangent.
pub struct Tanh;

impl<R: Real> UnaryOperation<R> for Tanh {
    type Output = R;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<R, L>) -> Value<R, L> {
        x.tanh()
    }
}

/// The largest integer that is not greater.
pub struct Floor;

impl<R: Real> UnaryOperation<R> for Floor {
    type Output = R;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<R, L>) -> Value<R, L> {
        x.floor()
    }
}

/// The smallest integer that is not less.
pub struct Ceil;

impl<R: Real> UnaryOperation<R> for Ceil {
    type Output = R;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<R, L>) -> Value<R, L> {
        x.ceil()
    }
}
