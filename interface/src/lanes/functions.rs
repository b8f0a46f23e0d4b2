//! Transcendental functions on host registers.
//!
//! Each reduces its argument exactly, and sums a Taylor series in `f64`, whose first omitted term is
//! below a tenth of a rounding. The standard library takes the arguments that are out of range. The
//! choice is made lane by lane, so a result never depends on its neighbours.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LOG2_E, SQRT_2};

use super::simd::Simd;
use super::{Register, Registers};
use crate::number::{Comparison, Function};
use crate::{Primitive, Real, Value};

type Lanes<R> = Value<f64, Simd<R>>;

/// Adding it rounds to a whole number, which is then in the low bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
/// ln 2 and π/2 as sums, in which all terms but the last have 33 bits, and so exact multiples.
const LN_2: [f64; 2] = [0.6931471804855391, 7.440617110012397e-11];
const HALF_PI: [f64; 3] = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21];

#[inline(always)]
pub(super) fn apply<R: Registers, P: Real>(
    function: Function,
    x: P::Register<R>,
) -> P::Register<R> {
    let results = in_f64::<R>(function, &Register::from_fn(|i| x.lanes()[i].cast()));
    Register::from_fn(|i| results.lanes()[i].cast())
}

#[inline(never)]
fn in_f64<R: Registers>(function: Function, arguments: &R::F64) -> R::F64 {
    R::enter(
        #[inline(always)]
        || {
            let x = Lanes::<R>::from_parts(|_| *arguments);
            let (size, one, half) = (x.abs(), splat::<R>(1.0), splat::<R>(0.5));
            let (y, measure, range) = match function {
                Function::Exp | Function::Sinh | Function::Cosh | Function::Tanh => {
                    let (power, rest) = exp(match function {
                        Function::Exp => x,
                        Function::Tanh => size + size,
                        _ => size,
                    });
                    let (whole, less_one) =
                        (power.mul_add(rest, power), power.mul_add(rest, power - one));
                    let y = match function {
                        Function::Exp => whole,
                        Function::Cosh => half * (whole + one / whole),
                        Function::Sinh => (half * (less_one + less_one / whole)).copysign(x),
                        _ => (less_one / (whole + one)).copysign(x),
                    };
                    (y, size, [0.0, if function == Function::Tanh { 350.0 } else { 700.0 }])
                }
                Function::Ln => (ln(x), x, [f64::MIN_POSITIVE, f64::MAX]),
                Function::Sin | Function::Cos | Function::Tan => {
                    let (sine, cosine) = sine_and_cosine(x);
                    let y = match function {
                        Function::Sin => sine,
                        Function::Cos => cosine,
                        _ => sine / cosine,
                    };
                    (y, size, [0.0, 1e6])
                }
                Function::Atan => (atan(size).copysign(x), size, [0.0, f64::MAX]),
                _ => (x, size, [1.0, 0.0]),
            };
            let rises = |a: Lanes<R>, b: Lanes<R>| {
                Register::compare(Comparison::LessOrEqual, a.part(0), b.part(0))
            };
            match rises(splat(range[0]), measure) & rises(measure, splat(range[1])) {
                inside if inside == (1 << R::F64::LANES) - 1 => y.part(0),
                inside => with_others::<R>(function, arguments, y.part(0), inside),
            }
        },
    )
}

/// Leaves the lanes that are not in the mask to the standard library.
#[cold]
fn with_others<R: Registers>(function: Function, x: &R::F64, y: R::F64, mask: u32) -> R::F64 {
    Register::from_fn(
        |i| if mask >> i & 1 == 1 { y.lanes()[i] } else { function.apply(x.lanes()[i]) },
    )
}

#[inline(always)]
fn splat<R: Registers>(value: f64) -> Lanes<R> {
    Value::constant(value)
}

#[inline(always)]
fn map_bits<R: Registers>(x: Lanes<R>, change: impl Fn(u64) -> u64) -> Lanes<R> {
    let x = x.part(0);
    let changed = Register::from_fn(|i| f64::from_bits(change(x.lanes()[i].to_bits())));
    Value::from_parts(|_| changed)
}

/// Σ termsₖ·xᵏ, as its even and its odd half, which do not wait for each other.
#[inline(always)]
fn series<R: Registers, const N: usize>(x: Lanes<R>, terms: [f64; N]) -> Lanes<R> {
    let (square, mut even, mut odd) = (x * x, splat(terms[N - 2]), splat(terms[N - 1]));
    for pair in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, splat(terms[2 * pair]));
        odd = odd.mul_add(square, splat(terms[2 * pair + 1]));
    }
    odd.mul_add(x, even)
}

/// 1 / n!, or else 1 / n, for n = first, first + step and so on.
const fn reciprocals<const N: usize>(first: usize, step: usize, of_factorials: bool) -> [f64; N] {
    let (mut terms, mut n, mut factorial) = ([0.0; N], 1, 1.0);
    while n < first + N * step {
        factorial *= n as f64;
        if n >= first && (n - first).is_multiple_of(step) {
            terms[(n - first) / step] = 1.0 / if of_factorials { factorial } else { n as f64 };
        }
        n += 1;
    }
    terms
}

/// The whole k nearest to `factor`·x, still added to [`ROUNDER`], and x − k·Σ `period`.
#[inline(always)]
fn reduce<R: Registers>(x: Lanes<R>, factor: f64, period: &[f64]) -> (Lanes<R>, Lanes<R>) {
    let rounded = x.mul_add(splat(factor), splat(ROUNDER));
    let (k, mut rest) = (rounded - splat(ROUNDER), x);
    for &part in period {
        rest = k.mul_add(splat(-part), rest);
    }
    (rounded, rest)
}

/// A power of two p and a small q, with eˣ = p·(1 + q).
#[inline(always)]
fn exp<R: Registers>(x: Lanes<R>) -> (Lanes<R>, Lanes<R>) {
    let (k, r) = reduce(x, LOG2_E, &LN_2);
    let power = map_bits(k, |bits| bits.wrapping_add(1023) << 52);
    (power, (r * r).mul_add(series(r, const { reciprocals::<12>(2, 1, true) }), r))
}

/// With x = 2ᵏ·(1 + f) and s = f / (2 + f), ln(1 + f) = 2·(s + s³/3 + …), where 2s = f − s·f.
#[inline(always)]
fn ln<R: Registers>(x: Lanes<R>) -> Lanes<R> {
    let least = FRAC_1_SQRT_2.to_bits();
    let exponent = |bits: u64| bits.wrapping_add(1_f64.to_bits() - least) >> 52;
    let k = map_bits(x, |bits| ROUNDER.to_bits() | exponent(bits)) - splat(ROUNDER + 1023.0);
    let f = map_bits(x, |bits| (bits.wrapping_sub(least) & ((1 << 52) - 1)) + least) - splat(1.0);
    let s = f / (f + splat(2.0));
    let tail = (s + s) * s * series(s * s, const { reciprocals::<10>(3, 2, false) });
    k.mul_add(splat(LN_2[0]), f + s.mul_add(tail - f, k * splat(LN_2[1])))
}

#[inline(always)]
fn sine_and_cosine<R: Registers>(x: Lanes<R>) -> (Lanes<R>, Lanes<R>) {
    let (k, r) = reduce(x, FRAC_2_PI, &HALF_PI);
    let (z, one) = (-r * r, splat(1.0));
    let sine = r * z.mul_add(series(z, const { reciprocals::<8>(3, 2, true) }), one);
    let cosine = z.mul_add(series(z, const { reciprocals::<8>(2, 2, true) }), one);
    // Each quarter turn exchanges the two, and negates one.
    let sign =
        |turns: u64| map_bits(k, |bits| (bits.wrapping_add(turns) & 2) << 62 | 1_f64.to_bits());
    let is_even = sign(0).equal(sign(1));
    (sign(0) * is_even.select(sine, cosine), sign(1) * is_even.select(cosine, sine))
}

/// For x ≥ 0. It is 0, π/4 or π/2, plus an angle of at most π/8.
#[inline(always)]
fn atan<R: Registers>(x: Lanes<R>) -> Lanes<R> {
    let (is_low, is_high) = (x.less(splat(SQRT_2 - 1.0)), x.greater(splat(SQRT_2 + 1.0)));
    let one = splat(1.0);
    let t = is_low.select(x, is_high.select(-one, x - one))
        / is_low.select(one, is_high.select(x, x + one));
    let (z, start) = (-t * t, is_high.select(splat(FRAC_PI_2), splat(FRAC_PI_4)));
    is_low.select(Value::zero(), start)
        + (t * z).mul_add(series(z, const { reciprocals::<20>(3, 2, false) }), t)
}
