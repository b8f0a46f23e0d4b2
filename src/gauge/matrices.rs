//! Functions of colour matrices: the exponential, and the projections onto su(N) and SU(N).

use super::Link;
use crate::expression::operations::UnaryOperation;
use crate::kernel::{In, InOut, Max, Out, Param};
use crate::{
    Complex, Error, Field, Kernel, Lanes, Primitive, Real, Result, Site, SiteVector, Tensor, Value,
};

/// A site of one or more colour matrices.
pub trait Matrices<R: Real, const N: usize>: Tensor<Element = Complex<R>, Primitive = R> {}

impl<R: Real, const N: usize> Matrices<R, N> for Link<R, N> {}
impl<R: Real, const N: usize, const K: usize> Matrices<R, N> for SiteVector<Link<R, N>, K> {}

/// (M − M†)/2 without its trace: the projection onto su(N), for
/// [`map`](crate::expression::Expression::map).
pub struct TracelessAntiHermitian;

impl<R: Real, const N: usize> UnaryOperation<Link<R, N>> for TracelessAntiHermitian {
    type Output = Link<R, N>;

    #[inline(always)]
    fn apply<L: Lanes>(m: Value<Link<R, N>, L>) -> Value<Link<R, N>, L> {
        let part = Value::<R, L>::literal(0.5) * (m - m.adjoint());
        plus_diagonal(part, Value::<R, L>::literal(-1.0 / N as f64) * part.trace())
    }
}

#[inline(always)]
fn plus_diagonal<R: Real, const N: usize, L: Lanes>(
    mut m: Value<Link<R, N>, L>,
    entry: Value<Complex<R>, L>,
) -> Value<Link<R, N>, L> {
    for i in 0..N {
        m[(i, i)] += entry;
    }
    m
}

#[inline(always)]
pub(crate) fn plus_real<R: Real, const N: usize, L: Lanes>(
    m: Value<Link<R, N>, L>,
    entry: Value<R, L>,
) -> Value<Link<R, N>, L> {
    plus_diagonal(m, Value::from_re_im(entry, Value::zero()))
}

/// result = exp(scale·A) for each matrix A of `exponent`, to working precision.
///
/// It halves the exponents until the largest is small, sums a Taylor series, and squares.
pub fn exponential<R: Real, const N: usize, S: Matrices<R, N>>(
    scale: f64,
    exponent: &Field<S, 4>,
    result: &mut Field<S, 4>,
) -> Result<()> {
    /// The norm up to which the first term left out, ‖A‖¹⁶/16!, is below a rounding error.
    const SMALL: f64 = 0.65;
    let mut greatest = R::zero();
    Kernel::<Link<R, N>>::launch(&Norm, (exponent.view(), &mut greatest))?;
    let norm = scale.abs() * greatest.cast::<f64>().sqrt();
    if !norm.is_finite() {
        return Err(Error::invalid("an exponent has an infinity or a NaN, or its norm overflows"));
    }
    let squarings = (norm / SMALL).log2().ceil().max(0.0);
    let scale = (scale * (-squarings).exp2()).cast::<R>();
    Kernel::<Link<R, N>>::launch(&Taylor, (result.view_mut(), exponent.view(), scale))?;
    (0..squarings as u32).try_for_each(|_| multiply(None, result))
}

/// m = left·m, or m·m.
pub(super) fn multiply<R: Real, const N: usize, S: Matrices<R, N>>(
    left: Option<&Field<S, 4>>,
    m: &mut Field<S, 4>,
) -> Result<()> {
    Kernel::<Link<R, N>>::launch(&Multiply, (m.view_mut(), left.map(Field::view)))
}

/// The projection of each matrix M onto SU(N): W = M(M†M)^(−1/2), divided by the N-th root of its
/// determinant that is nearest to 1. It commutes with gauge transformations.
pub fn projection<R: Real, const N: usize, S: Matrices<R, N>>(
    matrices: &Field<S, 4>,
) -> Result<Field<S, 4>> {
    let mut w = matrices.try_clone()?;
    // A step multiplies a small singular value by 3/2. These reach down to 32 rounding errors.
    let steps = 5.0 - (32.0 * R::epsilon().cast::<f64>()).log(1.5);
    for step in 0..steps as u32 {
        let mut defect = R::zero();
        let arguments = (w.view_mut(), u32::from(step == 0), &mut defect);
        Kernel::<Link<R, N>>::launch(&NewtonSchulz, arguments)?;
        // The defect is a squared norm from before the step, which squares it.
        if defect <= R::epsilon() {
            return Kernel::<Link<R, N>>::launch(&UnitDeterminant, w.view_mut()).map(|()| w);
        } else if defect.is_nan() {
            break;
        }
    }
    Err(Error::invalid(format_args!(
        "a matrix is singular or not finite, so it has no projection onto SU({N})"
    )))
}

#[derive(Clone, PartialEq, Eq)]
struct Norm;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for Norm {
    type Parameters = (In<Link<R, N>>, Max<R>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (m, greatest): &Self::Parameters) {
        s.reduce(greatest, s.get(m).norm_sqr());
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Taylor;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for Taylor {
    type Parameters = (Out<Link<R, N>>, In<Link<R, N>>, Param<R>);

    /// Up to A¹⁵ in six products, by Horner's rule in A³.
    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, a, scale): &Self::Parameters) {
        const TERMS: [f64; 16] = {
            let (mut terms, mut k) = ([1.0; 16], 1);
            while k < 16 {
                terms[k] = terms[k - 1] / k as f64;
                k += 1;
            }
            terms
        };
        let a = s.get(scale) * s.get(a);
        let square = a * a;
        let cube = square * a;
        let mut sum = Value::<R, L>::literal(TERMS[15]) * cube;
        for k in [12, 9, 6, 3, 0] {
            sum = Value::<R, L>::literal(TERMS[k + 2]).mul_add(square, sum);
            sum = Value::<R, L>::literal(TERMS[k + 1]).mul_add(a, sum);
            sum = plus_real(sum, Value::literal(TERMS[k]));
            if k > 0 {
                sum = cube * sum;
            }
        }
        s.set(out, sum);
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Multiply;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for Multiply {
    type Parameters = (InOut<Link<R, N>>, Option<In<Link<R, N>>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (m, left): &Self::Parameters) {
        let left = match left {
            Some(left) => s.get(left),
            None => s.get(m),
        };
        s.set(m, left * s.get(m));
    }
}

/// W ← W(3 − W†W)/2, which takes each singular value between 0 and √3 towards 1.
#[derive(Clone, PartialEq, Eq)]
struct NewtonSchulz;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for NewtonSchulz {
    type Parameters = (InOut<Link<R, N>>, Param<u32>, Max<R>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (matrix, is_first, greatest): &Self::Parameters) {
        let (w, one) = (s.get(matrix), Value::<R, L>::literal(1.0));
        let is_later = s.get(is_first).equal(Value::zero());
        let w = is_later.select(one, one / w.norm_sqr().sqrt()) * w;
        let gram = w.adjoint() * w;
        // The first step scales W into that range, and leaves it alone if it is unitary and small.
        let first = Value::<R, L>::literal((N as f64).sqrt().min(2.3)) / gram.norm_sqr().sqrt();
        let squared_scale = is_later.select(one, first);
        let (w, defect) = (squared_scale.sqrt() * w, plus_real(squared_scale * gram, -one));
        s.reduce(greatest, defect.norm_sqr());
        s.set(matrix, w.mul_add(Value::<R, L>::literal(-0.5) * defect, w));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct UnitDeterminant;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for UnitDeterminant {
    type Parameters = InOut<Link<R, N>>;

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, matrix: &Self::Parameters) {
        let determinant = s.get(matrix).determinant();
        let angle = determinant.im().atan2(determinant.re()) / Value::<R, L>::literal(-(N as f64));
        s.set(matrix, Value::<Complex<R>, L>::from_re_im(angle.cos(), angle.sin()) * s.get(matrix));
    }
}
