//! The functions of two site tensors.

use super::BinaryOperation;
use crate::{
    Complex, Element, Lanes, Mask, Matrix, Primitive, Real, SiteVector, Tensor, Times, Value,
};

#[inline(always)]
fn indicator<P: Primitive, L: Lanes>(condition: Mask<L>) -> Value<P, L> {
    condition.select(Value::literal(1.0), Value::zero())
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
