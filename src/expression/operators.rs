//! `+`, `-`, `*` and `/` on expressions, fields and vectors.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::operations::{Minus, Negate, Plus, Product, Quotient};
use super::{Expr, Formula, Mapped, Operand, Zipped, zip};
use crate::kernel::Argument;
use crate::{Complex, Distributed, Geometry, Primitive, Real, Scalar, Tensor};

impl<F: Formula, A: Argument<F::Parameters>> Neg for Expr<F, A> {
    type Output = Mapped<Negate, Self>;

    fn neg(self) -> Self::Output {
        Expr::new(self.into_arguments())
    }
}

impl<F: Formula, A: Argument<F::Parameters>, B: Operand<Site = F::Site>> Add<B> for Expr<F, A> {
    type Output = Zipped<Plus, Self, B>;

    fn add(self, other: B) -> Self::Output {
        zip(self, other)
    }
}

impl<F: Formula, A: Argument<F::Parameters>, B: Operand<Site = F::Site>> Sub<B> for Expr<F, A> {
    type Output = Zipped<Minus, Self, B>;

    fn sub(self, other: B) -> Self::Output {
        zip(self, other)
    }
}

impl<
    F: Formula,
    A: Argument<F::Parameters>,
    B: Operand<Site: Tensor<Primitive = <F::Site as Tensor>::Primitive>>,
> Mul<B> for Expr<F, A>
{
    type Output = Zipped<Product, Self, B>;

    fn mul(self, other: B) -> Self::Output {
        zip(self, other)
    }
}

impl<
    F: Formula,
    A: Argument<F::Parameters>,
    B: Operand<Site: Tensor<Primitive = <F::Site as Tensor>::Primitive>>,
> Div<B> for Expr<F, A>
{
    type Output = Zipped<Quotient, Self, B>;

    fn div(self, other: B) -> Self::Output {
        zip(self, other)
    }
}

impl<F: Formula<Site: Scalar>, A: Argument<F::Parameters>> Add<Expr<F, A>> for f64 {
    type Output = Zipped<Plus, F::Site, Expr<F, A>>;

    fn add(self, other: Expr<F, A>) -> Self::Output {
        zip(F::Site::from_f64(self), other)
    }
}

impl<F: Formula<Site: Scalar>, A: Argument<F::Parameters>> Sub<Expr<F, A>> for f64 {
    type Output = Zipped<Minus, F::Site, Expr<F, A>>;

    fn sub(self, other: Expr<F, A>) -> Self::Output {
        zip(F::Site::from_f64(self), other)
    }
}

impl<F: Formula<Site: Scalar>, A: Argument<F::Parameters>> Div<Expr<F, A>> for f64 {
    type Output = Zipped<Quotient, F::Site, Expr<F, A>>;

    fn div(self, other: Expr<F, A>) -> Self::Output {
        zip(F::Site::from_f64(self), other)
    }
}

impl<R: Real, F: Formula<Site: Tensor<Primitive = R>>, A: Argument<F::Parameters>> Mul<Expr<F, A>>
    for f64
{
    type Output = Zipped<Product, R, Expr<F, A>>;

    fn mul(self, other: Expr<F, A>) -> Self::Output {
        zip(self.cast::<R>(), other)
    }
}

impl<R: Real, F: Formula<Site: Tensor<Primitive = R>>, A: Argument<F::Parameters>> Mul<Expr<F, A>>
    for Complex<R>
{
    type Output = Zipped<Product, Self, Expr<F, A>>;

    fn mul(self, other: Expr<F, A>) -> Self::Output {
        zip(self, other)
    }
}

impl<S: Tensor, G: Geometry> Neg for &Distributed<S, G> {
    type Output = Mapped<Negate, Self>;

    fn neg(self) -> Self::Output {
        Expr::new(self.into_arguments())
    }
}

impl<S: Tensor, G: Geometry, B: Operand<Site = S>> Add<B> for &Distributed<S, G> {
    type Output = Zipped<Plus, Self, B>;

    fn add(self, other: B) -> Self::Output {
        zip(self, other)
    }
}

impl<S: Tensor, G: Geometry, B: Operand<Site = S>> Sub<B> for &Distributed<S, G> {
    type Output = Zipped<Minus, Self, B>;

    fn sub(self, other: B) -> Self::Output {
        zip(self, other)
    }
}

impl<S: Tensor, G: Geometry, B: Operand<Site: Tensor<Primitive = S::Primitive>>> Mul<B>
    for &Distributed<S, G>
{
    type Output = Zipped<Product, Self, B>;

    fn mul(self, other: B) -> Self::Output {
        zip(self, other)
    }
}

impl<S: Tensor, G: Geometry, B: Operand<Site: Tensor<Primitive = S::Primitive>>> Div<B>
    for &Distributed<S, G>
{
    type Output = Zipped<Quotient, Self, B>;

    fn div(self, other: B) -> Self::Output {
        zip(self, other)
    }
}

impl<'a, S: Scalar, G: Geometry> Add<&'a Distributed<S, G>> for f64 {
    type Output = Zipped<Plus, S, &'a Distributed<S, G>>;

    fn add(self, other: &'a Distributed<S, G>) -> Self::Output {
        zip(S::from_f64(self), other)
    }
}

impl<'a, S: Scalar, G: Geometry> Sub<&'a Distributed<S, G>> for f64 {
    type Output = Zipped<Minus, S, &'a Distributed<S, G>>;

    fn sub(self, other: &'a Distributed<S, G>) -> Self::Output {
        zip(S::from_f64(self), other)
    }
}

impl<'a, S: Scalar, G: Geometry> Div<&'a Distributed<S, G>> for f64 {
    type Output = Zipped<Quotient, S, &'a Distributed<S, G>>;

    fn div(self, other: &'a Distributed<S, G>) -> Self::Output {
        zip(S::from_f64(self), other)
    }
}

impl<'a, R: Real, S: Tensor<Primitive = R>, G: Geometry> Mul<&'a Distributed<S, G>> for f64 {
    type Output = Zipped<Product, R, &'a Distributed<S, G>>;

    fn mul(self, other: &'a Distributed<S, G>) -> Self::Output {
        zip(self.cast::<R>(), other)
    }
}

impl<'a, R: Real, S: Tensor<Primitive = R>, G: Geometry> Mul<&'a Distributed<S, G>> for Complex<R> {
    type Output = Zipped<Product, Self, &'a Distributed<S, G>>;

    fn mul(self, other: &'a Distributed<S, G>) -> Self::Output {
        zip(self, other)
    }
}
