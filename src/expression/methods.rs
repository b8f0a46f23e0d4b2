//! The methods of expressions.

use super::operations::*;
use super::statements::Reduce;
use super::{Choice, Expr, Formula, Mapped, Operand, Shift, Zipped};
use crate::kernel::{Adding, Argument, Greatest, Least};
use crate::{
    DeviceScalar, Distributed, Element, Geometry, Kernel, Primitive, Real, Result, Tensor,
};

type Shifted<E> = Expr<
    <<E as Operand>::Formula as Shift<<E as Operand>::Arguments>>::Shifted,
    <<E as Operand>::Formula as Shift<<E as Operand>::Arguments>>::Arguments,
>;

type Chosen<M, A, B> = Expr<
    Choice<<M as Operand>::Formula, <A as Operand>::Formula, <B as Operand>::Formula>,
    (<M as Operand>::Arguments, <A as Operand>::Arguments, <B as Operand>::Arguments),
>;

impl<F: Formula, A: Argument<F::Parameters>> Expression for Expr<F, A> {}
impl<S: Tensor, G: Geometry> Expression for &Distributed<S, G> {}

/// What can be done with an expression, a field or a vector.
///
/// The reductions run at once, over all ranks, fused with the expression, on the context of its first field or
/// vector. Everything else is lazy and works site by site.
pub trait Expression: Operand {
    /// The sum over all sites.
    fn sum(self) -> Result<Self::Site> {
        let mut sum = Self::Site::zeros();
        Kernel::<(Self::Formula, Adding)>::launch(&Reduce, (self.into_arguments(), &mut sum))
            .map(|()| sum)
    }

    /// The sum over all sites, left on the device for later kernels.
    fn sum_into<T: Element>(self, target: DeviceScalar<'_, T>) -> Result<()>
    where
        Self: Operand<Site = T>,
    {
        Kernel::<(Self::Formula, Adding)>::launch(&Reduce, (self.into_arguments(), target))
    }

    /// The least value over all sites, or a NaN if there is one.
    fn min<P: Primitive>(self) -> Result<P>
    where
        Self: Operand<Site = P>,
    {
        let mut least = P::default();
        Kernel::<(Self::Formula, Least)>::launch(&Reduce, (self.into_arguments(), &mut least))
            .map(|()| least)
    }

    /// The greatest value over all sites, or a NaN if there is one.
    fn max<P: Primitive>(self) -> Result<P>
    where
        Self: Operand<Site = P>,
    {
        let mut greatest = P::default();
        Kernel::<(Self::Formula, Greatest)>::launch(&Reduce, (self.into_arguments(), &mut greatest))
            .map(|()| greatest)
    }

    /// The value `length` steps along `direction`: at x it is that at x + length·μ̂. Past a
    /// [border](crate::Border), each field in the expression continues by its own rule.
    fn shift(self, direction: usize, length: isize) -> Shifted<Self>
    where
        Self::Formula: Shift<Self::Arguments>,
    {
        Expr::new(Self::Formula::shift(self.into_arguments(), direction, length))
    }

    /// The [shift](Self::shift) by `length` along each of the first `D` directions.
    fn shifts<const D: usize>(self, length: isize) -> [Shifted<Self>; D]
    where
        Self: Copy,
        Self::Formula: Shift<Self::Arguments>,
    {
        std::array::from_fn(|direction| self.shift(direction, length))
    }

    /// `yes` where this is not zero, and `no` elsewhere.
    fn select<A: Operand, B: Operand<Site = A::Site>>(self, yes: A, no: B) -> Chosen<Self, A, B> {
        Expr::new((self.into_arguments(), yes.into_arguments(), no.into_arguments()))
    }

    /// Any operation on each site.
    fn map<O: UnaryOperation<Self::Site>>(self, _operation: O) -> Mapped<O, Self> {
        Expr::new(self.into_arguments())
    }

    /// Any operation on each site of two operands.
    fn zip<O: BinaryOperation<Self::Site, B::Site>, B: Operand>(
        self,
        other: B,
        _operation: O,
    ) -> Zipped<O, Self, B> {
        super::zip(self, other)
    }

    /// The same tensors in another precision.
    fn with<R: Real>(self) -> Mapped<Convert<<Self::Site as Tensor>::With<R>>, Self> {
        self.convert()
    }

    /// Each primitive converted, as `as` does, to that of a tensor of the same size.
    fn convert<T: Tensor>(self) -> Mapped<Convert<T>, Self> {
        Expr::new(self.into_arguments())
    }

    /// The complex conjugate.
    fn conj(self) -> Mapped<Conj, Self> {
        Expr::new(self.into_arguments())
    }

    /// The transpose of each site.
    fn transpose(self) -> Mapped<Transpose, Self> {
        Expr::new(self.into_arguments())
    }

    /// The conjugate transpose of each site.
    fn adjoint(self) -> Mapped<Adjoint, Self> {
        Expr::new(self.into_arguments())
    }

    /// Each site as a factor of every entry of a vector; see [`Each`](crate::Each).
    fn each(self) -> Mapped<OnEach, Self> {
        Expr::new(self.into_arguments())
    }

    /// The sum of the squared magnitudes within each site.
    fn norm_sqr(self) -> Mapped<NormSqr, Self> {
        Expr::new(self.into_arguments())
    }

    /// The trace of each site.
    fn trace(self) -> Mapped<Trace, Self> {
        Expr::new(self.into_arguments())
    }

    /// The determinant of each site.
    fn determinant(self) -> Mapped<Determinant, Self> {
        Expr::new(self.into_arguments())
    }

    /// The real part.
    fn re(self) -> Mapped<Re, Self> {
        Expr::new(self.into_arguments())
    }

    /// The imaginary part.
    fn im(self) -> Mapped<Im, Self> {
        Expr::new(self.into_arguments())
    }

    /// The magnitude.
    fn abs(self) -> Mapped<Abs, Self> {
        Expr::new(self.into_arguments())
    }

    /// The reciprocal.
    fn recip(self) -> Mapped<Recip, Self> {
        Expr::new(self.into_arguments())
    }

    /// x / |x|, and zero for zero.
    fn signum(self) -> Mapped<Signum, Self> {
        Expr::new(self.into_arguments())
    }

    /// The square root.
    fn sqrt(self) -> Mapped<Sqrt, Self> {
        Expr::new(self.into_arguments())
    }

    /// The exponential.
    fn exp(self) -> Mapped<Exp, Self> {
        Expr::new(self.into_arguments())
    }

    /// The natural logarithm.
    fn ln(self) -> Mapped<Ln, Self> {
        Expr::new(self.into_arguments())
    }

    /// The sine.
    fn sin(self) -> Mapped<Sin, Self> {
        Expr::new(self.into_arguments())
    }

    /// The cosine.
    fn cos(self) -> Mapped<Cos, Self> {
        Expr::new(self.into_arguments())
    }

    /// The tangent.
    fn tan(self) -> Mapped<Tan, Self> {
        Expr::new(self.into_arguments())
    }

    /// The inverse tangent.
    fn atan(self) -> Mapped<Atan, Self> {
        Expr::new(self.into_arguments())
    }

    /// The hyperbolic tangent.
    fn tanh(self) -> Mapped<Tanh, Self> {
        Expr::new(self.into_arguments())
    }

    /// The largest integer that is not greater.
    fn floor(self) -> Mapped<Floor, Self> {
        Expr::new(self.into_arguments())
    }

    /// The smallest integer that is not less.
    fn ceil(self) -> Mapped<Ceil, Self> {
        Expr::new(self.into_arguments())
    }

    /// Each entry times a factor. It serves where the shape is generic and `*` is not known.
    fn scale<B: Operand<Site = <Self::Site as Tensor>::Element>>(
        self,
        other: B,
    ) -> Zipped<Scale, Self, B> {
        super::zip(self, other)
    }

    /// The inner product within each site, conjugating the first operand.
    fn inner<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<Inner, Self, B> {
        super::zip(self, other)
    }

    /// The outer product within each site, conjugating the second operand.
    fn outer<B: Operand>(self, other: B) -> Zipped<Outer, Self, B> {
        super::zip(self, other)
    }

    /// Both as a vector of two, so that one pass can sum them.
    fn pair<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<Pair, Self, B> {
        super::zip(self, other)
    }

    /// The complex number with these real and imaginary parts.
    fn complex<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<FromParts, Self, B> {
        super::zip(self, other)
    }

    /// The first operand to the power of the second.
    fn powf<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<Pow, Self, B> {
        super::zip(self, other)
    }

    /// The first operand with the sign of the second.
    fn copysign<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<CopySign, Self, B> {
        super::zip(self, other)
    }

    /// The smaller of the two at each site, or a NaN if either is one.
    fn minimum<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<Minimum, Self, B> {
        super::zip(self, other)
    }

    /// The larger of the two at each site, or a NaN if either is one.
    fn maximum<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<Maximum, Self, B> {
        super::zip(self, other)
    }

    /// 1 where the first operand is less than the second, and 0 elsewhere.
    fn less<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<Less, Self, B> {
        super::zip(self, other)
    }

    /// 1 where the first operand is greater than the second, and 0 elsewhere.
    fn greater<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<Greater, Self, B> {
        super::zip(self, other)
    }

    /// 1 where the operands are equal, and 0 elsewhere.
    fn equal<B: Operand<Site = Self::Site>>(self, other: B) -> Zipped<Equal, Self, B> {
        super::zip(self, other)
    }
}
