//! Complex numbers in 16-bit fixed point, and spinors made of them.

use super::Spinor;
use crate::expression::operations::UnaryOperation;
use crate::{Complex, Lanes, Real, SiteVector, Tensor, Value};

/// What the greatest part of a number is in a word. It leaves room for rounding.
pub(super) const FULL: f64 = 32766.0 * UNIT;
/// The spacing of the parts that a word can have.
const UNIT: f64 = 65536.0;

/// An SU(3) spinor in 52 bytes: a word for each complex entry, and one for their common scale.
///
/// [`Pack`] and [`Unpack`] convert. Each part is good to 2·10⁻⁵ of the site's greatest, if that is
/// between 10⁻²⁷ and 10³⁰. Greater ones and NaNs are lost.
pub type PackedSpinor = SiteVector<i32, 13>;

/// The last word is the eighth root of the scale, in this unit. That spans the range of a float.
const ROOT_UNIT: f64 = 1.0 / (1 << 22) as f64;
/// The least last word, whose scale is still a normal `f32`.
const LEAST_ROOT: f64 = 96.0;

/// The number in a word. The low half is the real part, and the whole the imaginary one, so each
/// takes at most a shift and a conversion.
#[inline(always)]
fn from_word<R: Real, L: Lanes>(word: Value<i32, L>) -> Value<Complex<R>, L> {
    Value::from_re_im((word << 16).cast(), word.cast())
}

/// The word of factor·z, whose parts are within [`FULL`].
#[inline(always)]
fn to_word<R: Real, L: Lanes>(factor: Value<R, L>, z: Value<Complex<R>, L>) -> Value<i32, L> {
    let low = round(factor, z.re()) & Value::constant(0xffff);
    (round(Value::literal(1.0), factor.mul_add(z.im(), -low.cast::<R>())) << 16) | low
}

/// factor·part in whole units.
#[inline(always)]
pub(super) fn round<R: Real, L: Lanes>(factor: Value<R, L>, part: Value<R, L>) -> Value<i32, L> {
    let factor = factor * Value::<R, L>::literal(1.0 / UNIT);
    factor.mul_add(part, Value::literal(0.5)).floor().cast()
}

/// The value of 1 in the other words, from the last.
#[inline(always)]
fn scale<R: Real, L: Lanes>(word: Value<i32, L>) -> Value<R, L> {
    let root = word.cast::<R>() * Value::<R, L>::literal(ROOT_UNIT);
    let square = root * root;
    (square * square) * (square * square)
}

/// The tensor has 12 entries.
#[inline(always)]
pub(super) fn pack<R: Real, S: Tensor<Element = Complex<R>, Primitive = R>, L: Lanes>(
    spinor: Value<S, L>,
) -> Value<PackedSpinor, L> {
    let (mut greatest, literal) = (Value::zero(), Value::<R, L>::literal);
    for entry in spinor.elements() {
        for part in [entry.re().abs(), entry.im().abs()] {
            greatest = part.greater(greatest).select(part, greatest);
        }
    }
    let unit = literal(FULL.sqrt().sqrt().sqrt().recip() / ROOT_UNIT);
    let root = greatest.sqrt().sqrt().sqrt().mul_add(unit, literal(1.0));
    let mut packed = Value::<PackedSpinor, L>::zero();
    packed[12] = root.max(literal(LEAST_ROOT)).cast();
    let factor = literal(1.0) / scale::<R, L>(packed[12]);
    for (word, &entry) in packed.elements_mut().iter_mut().zip(spinor.elements()) {
        *word = to_word(factor, entry);
    }
    packed
}

/// The scale, and the 12 entries that it multiplies.
#[inline(always)]
pub(super) fn unpack<R: Real, S: Tensor<Element = Complex<R>, Primitive = R>, L: Lanes>(
    packed: Value<PackedSpinor, L>,
) -> (Value<R, L>, Value<S, L>) {
    let mut spinor = Value::<S, L>::zero();
    for (entry, &word) in spinor.elements_mut().iter_mut().zip(packed.elements()) {
        *entry = from_word(word);
    }
    (scale(packed[12]), spinor)
}

/// Rounds a spinor to a [`PackedSpinor`], for [`map`](crate::expression::Expression::map).
pub struct Pack;

impl UnaryOperation<Spinor<f32, 3>> for Pack {
    type Output = PackedSpinor;

    #[inline(always)]
    fn apply<L: Lanes>(spinor: Value<Spinor<f32, 3>, L>) -> Value<PackedSpinor, L> {
        pack(spinor)
    }
}

/// The spinor that a [`PackedSpinor`] stands for, for [`map`](crate::expression::Expression::map).
pub struct Unpack;

impl UnaryOperation<PackedSpinor> for Unpack {
    type Output = Spinor<f32, 3>;

    #[inline(always)]
    fn apply<L: Lanes>(packed: Value<PackedSpinor, L>) -> Value<Spinor<f32, 3>, L> {
        let (scale, spinor) = unpack::<f32, Self::Output, L>(packed);
        scale * spinor
    }
}
