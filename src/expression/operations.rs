//! The operations of expressions, as types. Each forwards to [`Value`].
//!
//! Implement one of the two traits to use a function of your own through
//! [`map`](super::Expression::map) or [`zip`](super::Expression::zip).

use std::marker::PhantomData;

use crate::{
    Complex, Each, Element, Lanes, Mask, Matrix, Primitive, Real, Scalar, SiteVector, Square,
    Tensor, Times, Value,
};

/// A function of one site tensor.
pub trait UnaryOperation<S: Tensor>: 'static {
    /// The result.
    type Output: Tensor;

    /// Computes it.
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<Self::Output, L>;
}

/// A function of two site tensors.
pub trait BinaryOperation<A: Tensor, B: Tensor>: 'static {
    /// The result.
    type Output: Tensor;

    /// Computes it.
    fn apply<L: Lanes>(a: Value<A, L>, b: Value<B, L>) -> Value<Self::Output, L>;
}

#[inline(always)]
fn indicator<P: Primitive, L: Lanes>(condition: Mask<L>) -> Value<P, L> {
    condition.select(Value::literal(1.0), Value::zero())
}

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

/// `a + b`.
pub struct Plus;

impl<S: Tensor> BinaryOperation<S, S> for Plus {
    type Output = S;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<S, L>, b: Value<S, L>) -> Value<S, L> {
        a + b
    }
}

/// `a - b`.
pub struct Minus;

impl<S: Tensor> BinaryOperation<S, S> for Minus {
    type Output = S;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<S, L>, b: Value<S, L>) -> Value<S, L> {
        a - b
    }
}

/// `a * b`.
pub struct Product;

impl<A: Times<B>, B: Tensor> BinaryOperation<A, B> for Product {
    type Output = A::Output;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<A, L>, b: Value<B, L>) -> Value<A::Output, L> {
        a * b
    }
}

/// `a / b`.
pub struct Quotient;

impl<S: Tensor, X: Element<Primitive = S::Primitive>> BinaryOperation<S, X> for Quotient {
    type Output = S;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<S, L>, b: Value<X, L>) -> Value<S, L> {
        a / b
    }
}

/// Each entry times a factor. It serves where the shape is generic and `*` is not known.
pub struct Scale;

impl<S: Tensor<Element = X>, X: Element> BinaryOperation<S, X> for Scale {
    type Output = S;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<S, L>, b: Value<X, L>) -> Value<S, L> {
        a.scale(b)
    }
}

/// The inner product within each site, conjugating the first operand.
pub struct Inner;

impl<S: Tensor> BinaryOperation<S, S> for Inner {
    type Output = S::Element;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<S, L>, b: Value<S, L>) -> Value<S::Element, L> {
        a.dot(b)
    }
}

/// The outer product within each site, conjugating the second operand.
pub struct Outer;

impl<X: Element, const N: usize, const M: usize> BinaryOperation<SiteVector<X, N>, SiteVector<X, M>>
    for Outer
{
    type Output = Matrix<X, N, M>;

    #[inline(always)]
    fn apply<L: Lanes>(
        a: Value<SiteVector<X, N>, L>,
        b: Value<SiteVector<X, M>, L>,
    ) -> Value<Matrix<X, N, M>, L> {
        a.outer(b)
    }
}

/// Both as a vector of two, so that one pass can sum them.
pub struct Pair;

impl<S: Tensor> BinaryOperation<S, S> for Pair {
    type Output = SiteVector<S, 2>;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<S, L>, b: Value<S, L>) -> Value<SiteVector<S, 2>, L> {
        [a, b].into()
    }
}

/// The complex number with these real and imaginary parts.
pub struct FromParts;

impl<R: Real> BinaryOperation<R, R> for FromParts {
    type Output = Complex<R>;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<R, L>, b: Value<R, L>) -> Value<Complex<R>, L> {
        Value::from_re_im(a, b)
    }
}

/// The first operand to the power of the second.
pub struct Pow;

impl<R: Real> BinaryOperation<R, R> for Pow {
    type Output = R;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<R, L>, b: Value<R, L>) -> Value<R, L> {
        a.powf(b)
    }
}

/// The first operand with the sign of the second.
pub struct CopySign;

impl<R: Real> BinaryOperation<R, R> for CopySign {
    type Output = R;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<R, L>, b: Value<R, L>) -> Value<R, L> {
        a.copysign(b)
    }
}

/// The smaller of the two at each site, or a NaN if either is one.
pub struct Minimum;

impl<P: Primitive> BinaryOperation<P, P> for Minimum {
    type Output = P;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<P, L>, b: Value<P, L>) -> Value<P, L> {
        a.min(b)
    }
}

/// The larger of the two at each site, or a NaN if either is one.
pub struct Maximum;

impl<P: Primitive> BinaryOperation<P, P> for Maximum {
    type Output = P;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<P, L>, b: Value<P, L>) -> Value<P, L> {
        a.max(b)
    }
}

/// 1 where the first operand is less than the second, and 0 elsewhere.
pub struct Less;

impl<P: Primitive> BinaryOperation<P, P> for Less {
    type Output = P;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<P, L>, b: Value<P, L>) -> Value<P, L> {
        indicator(a.less(b))
    }
}

/// 1 where the first operand is greater than the second, and 0 elsewhere.
pub struct Greater;

impl<P: Primitive> BinaryOperation<P, P> for Greater {
    type Output = P;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<P, L>, b: Value<P, L>) -> Value<P, L> {
        indicator(a.greater(b))
    }
}

/// 1 where the operands are equal, and 0 elsewhere.
pub struct Equal;

impl<P: Primitive> BinaryOperation<P, P> for Equal {
    type Output = P;

    #[inline(always)]
    fn apply<L: Lanes>(a: Value<P, L>, b: Value<P, L>) -> Value<P, L> {
        indicator(a.equal(b))
    }
}
