//! Which tensors multiply, and how.

use num_complex::Complex;

use super::{Each, Matrix, SiteVector, Tensor};
use crate::{Element, Lanes, Primitive, Real, Value};

/// The product `Self * B`, which is what `*` means in kernels and expressions.
///
/// Numbers scale any tensor from either side, matrices multiply matrices and vectors, and nested
/// levels multiply by the same rules.
pub trait Times<B: Tensor>: Tensor {
    /// The type of the product.
    type Output: Tensor<Primitive = Self::Primitive>;

    /// `a * b`, plus `sum` if `ADD`, in fused multiply-adds.
    #[doc(hidden)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<B, L>,
        sum: &mut Value<Self::Output, L>,
    );
}

/// Runs `body(0)` to `body(N - 1)`, spelled out for small `N`. The optimiser gives up on nested
/// loops as large as a colour matrix product, and then keeps the operands in memory.
#[inline(always)]
pub(crate) fn unrolled<const N: usize>(mut body: impl FnMut(usize)) {
    if const { N > 4 } {
        for index in 0..N {
            body(index);
        }
        return;
    }
    if const { N > 0 } {
        body(0);
    }
    if const { N > 1 } {
        body(1);
    }
    if const { N > 2 } {
        body(2);
    }
    if const { N > 3 } {
        body(3);
    }
}

/// The same for the indexes below both `count` and 8.
#[inline(always)]
pub(crate) fn up_to_eight(count: usize, mut body: impl FnMut(usize)) {
    unrolled::<2>(
        #[inline(always)]
        |four| {
            unrolled::<4>(
                #[inline(always)]
                |k| {
                    if 4 * four + k < count {
                        body(4 * four + k)
                    }
                },
            )
        },
    );
}

#[inline(always)]
fn multiply_add<P: Primitive, L: Lanes, const ADD: bool>(
    a: L::Register<P>,
    b: L::Register<P>,
    sum: L::Register<P>,
) -> L::Register<P> {
    if const { ADD } { L::multiply_add::<P>(a, b, sum) } else { L::multiply::<P>(a, b) }
}

/// `sum (+)= Σₖ a[k] * b(k)`.
#[inline(always)]
fn contract<'b, A: Times<B>, B: Tensor, L: Lanes, const N: usize, const ADD: bool>(
    a: &[Value<A, L>; N],
    b: impl Fn(usize) -> &'b Value<B, L>,
    sum: &mut Value<A::Output, L>,
) {
    unrolled::<N>(
        #[inline(always)]
        |k| {
            if k == 0 {
                A::multiply::<L, ADD>(&a[k], b(k), sum);
            } else {
                A::multiply::<L, true>(&a[k], b(k), sum);
            }
        },
    );
}

/// `sum (+)= factor * x`, entry by entry.
#[inline(always)]
fn scale<X: Times<E>, E: Tensor, L: Lanes, const N: usize, const ADD: bool>(
    factor: &Value<X, L>,
    x: &[Value<E, L>; N],
    sum: &mut [Value<X::Output, L>; N],
) {
    unrolled::<N>(
        #[inline(always)]
        |i| X::multiply::<L, ADD>(factor, &x[i], &mut sum[i]),
    );
}

impl<P: Primitive, S: Tensor<Primitive = P>> Times<S> for P {
    type Output = S;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<P, L>,
        b: &Value<S, L>,
        sum: &mut Value<S, L>,
    ) {
        for c in 0..S::COMPONENTS {
            sum.set_part(c, multiply_add::<P, L, ADD>(a.part(0), b.part(c), sum.part(c)));
        }
    }
}

impl<R: Real> Times<R> for Complex<R> {
    type Output = Self;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<R, L>,
        sum: &mut Value<Self, L>,
    ) {
        <R as Times<Self>>::multiply::<L, ADD>(b, a, sum);
    }
}

impl<R: Real> Times<Self> for Complex<R> {
    type Output = Self;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<Self, L>,
        sum: &mut Value<Self, L>,
    ) {
        let re = multiply_add::<R, L, ADD>(a.part(0), b.part(0), sum.part(0));
        let im = multiply_add::<R, L, ADD>(a.part(0), b.part(1), sum.part(1));
        sum.set_part(0, L::multiply_add::<R>(L::negate::<R>(a.part(1)), b.part(1), re));
        sum.set_part(1, L::multiply_add::<R>(a.part(1), b.part(0), im));
    }
}

impl<R: Real, E: Tensor, const N: usize> Times<SiteVector<E, N>> for Complex<R>
where
    Self: Times<E, Primitive = R>,
{
    type Output = SiteVector<<Self as Times<E>>::Output, N>;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<SiteVector<E, N>, L>,
        sum: &mut Value<SiteVector<<Self as Times<E>>::Output, N>, L>,
    ) {
        scale::<Self, E, L, N, ADD>(a, b.entries(), sum.entries_mut());
    }
}

impl<R: Real, E: Tensor, const N: usize, const M: usize> Times<Matrix<E, N, M>> for Complex<R>
where
    Self: Times<E, Primitive = R>,
{
    type Output = Matrix<<Self as Times<E>>::Output, N, M>;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<Matrix<E, N, M>, L>,
        sum: &mut Value<Matrix<<Self as Times<E>>::Output, N, M>, L>,
    ) {
        unrolled::<N>(
            #[inline(always)]
            |i| scale::<Self, E, L, M, ADD>(a, &b.rows()[i], &mut sum.rows_mut()[i]),
        );
    }
}

impl<E: Times<X>, X: Element, const N: usize> Times<X> for SiteVector<E, N> {
    type Output = SiteVector<E::Output, N>;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<X, L>,
        sum: &mut Value<Self::Output, L>,
    ) {
        unrolled::<N>(
            #[inline(always)]
            |i| E::multiply::<L, ADD>(&a[i], b, &mut sum[i]),
        );
    }
}

impl<E: Times<X>, X: Element, const N: usize, const M: usize> Times<X> for Matrix<E, N, M> {
    type Output = Matrix<E::Output, N, M>;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<X, L>,
        sum: &mut Value<Self::Output, L>,
    ) {
        unrolled::<N>(
            #[inline(always)]
            |i| {
                unrolled::<M>(
                    #[inline(always)]
                    |j| E::multiply::<L, ADD>(&a[(i, j)], b, &mut sum[(i, j)]),
                );
            },
        );
    }
}

impl<A: Times<B>, B: Tensor, const N: usize> Times<SiteVector<B, N>> for Each<A> {
    type Output = SiteVector<A::Output, N>;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<SiteVector<B, N>, L>,
        sum: &mut Value<Self::Output, L>,
    ) {
        scale::<A, B, L, N, ADD>(a.inner(), b.entries(), sum.entries_mut());
    }
}

impl<A: Times<B>, B: Tensor, const N: usize, const M: usize> Times<SiteVector<B, M>>
    for Matrix<A, N, M>
{
    type Output = SiteVector<A::Output, N>;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<SiteVector<B, M>, L>,
        sum: &mut Value<Self::Output, L>,
    ) {
        unrolled::<N>(
            #[inline(always)]
            |i| contract::<A, B, L, M, ADD>(&a.rows()[i], |k| &b[k], &mut sum[i]),
        );
    }
}

impl<A: Times<B>, B: Tensor, const N: usize, const K: usize, const M: usize> Times<Matrix<B, K, M>>
    for Matrix<A, N, K>
{
    type Output = Matrix<A::Output, N, M>;

    #[inline(always)]
    fn multiply<L: Lanes, const ADD: bool>(
        a: &Value<Self, L>,
        b: &Value<Matrix<B, K, M>, L>,
        sum: &mut Value<Self::Output, L>,
    ) {
        unrolled::<N>(
            #[inline(always)]
            |i| {
                unrolled::<M>(
                    #[inline(always)]
                    |j| contract::<A, B, L, K, ADD>(&a.rows()[i], |k| &b[(k, j)], &mut sum[(i, j)]),
                );
            },
        );
    }
}
