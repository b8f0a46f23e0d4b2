//! Sums without rounding, whose result therefore does not depend on their order.

use super::Partial;

/// Digits of 32 bits, from 2⁻¹⁰⁷⁴ up, with room for the carries of 2⁶⁴ terms.
const DIGITS: usize = 68;
/// A digit has 31 spare bits.
const TERMS_BETWEEN_CARRIES: u32 = 1 << 30;

/// The exact sum of `f64`s, as one long integer. It is rounded once, at the end.
#[derive(Clone, Debug)]
pub struct ExactSum {
    digits: [i64; DIGITS],
    /// The sum of the terms that are not finite.
    special: f64,
    terms: u32,
}

impl Default for ExactSum {
    fn default() -> Self {
        Self { digits: [0; DIGITS], special: 0.0, terms: 0 }
    }
}

impl ExactSum {
    /// The number of its [`partials`](Self::partials).
    pub const PARTIALS: usize = DIGITS + 1;

    /// Adds one term.
    #[inline]
    pub fn add(&mut self, term: f64) {
        if !term.is_finite() {
            self.special += term;
            return;
        }
        let (bits, exponent) = (term.to_bits(), (term.to_bits() >> 52 & 0x7ff) as usize);
        let (mantissa, position) =
            (bits & ((1 << 52) - 1) | u64::from(exponent > 0) << 52, exponent.max(1) - 1);
        let (shifted, sign) =
            (u128::from(mantissa) << (position % 32), if term < 0.0 { -1 } else { 1 });
        for (index, digit) in self.digits[position / 32..][..3].iter_mut().enumerate() {
            *digit += sign * i64::from((shifted >> (32 * index)) as u32);
        }
        self.terms += 1;
        if self.terms == TERMS_BETWEEN_CARRIES {
            self.carry();
        }
    }

    /// What to add up over ranks, or over threads.
    pub fn partials(mut self) -> impl Iterator<Item = Partial> {
        self.carry();
        self.digits.map(Partial::sum).into_iter().chain([Partial::sum(self.special)])
    }

    /// The `f64` that is nearest to the sum whose partials these are.
    pub fn round(partials: &[Partial; Self::PARTIALS]) -> f64 {
        let mut sum = Self {
            digits: std::array::from_fn(|i| partials[i].value()),
            special: partials[DIGITS].value(),
            terms: 0,
        };
        if sum.special != 0.0 {
            return if sum.special.is_nan() { f64::NAN } else { sum.special };
        }
        sum.carry();
        let sign = if sum.digits[DIGITS - 1] < 0 { -1 } else { 1 };
        sum.digits = sum.digits.map(|digit| sign * digit);
        sum.carry();
        // Three digits hold more than a mantissa, and one further bit tells whether the rest is zero.
        let low = sum.digits.iter().rposition(|&digit| digit != 0).unwrap_or(0).saturating_sub(2);
        let leading = sum.digits[low..low + 3]
            .iter()
            .rfold(0, |leading, &digit| leading << 32 | digit as u128);
        let rounded =
            (leading | u128::from(sum.digits[..low].iter().any(|&digit| digit != 0))) as f64;
        // In two steps, since the whole scale may not be a normal number.
        let half = 2_f64.powi(16 * low as i32 - 537);
        sign as f64 * rounded * half * half
    }

    /// Leaves every digit but the last in 0..2³².
    fn carry(&mut self) {
        for index in 0..DIGITS - 1 {
            self.digits[index + 1] += self.digits[index] >> 32;
            self.digits[index] &= 0xffff_ffff;
        }
        self.terms = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::ExactSum;

    fn sum(terms: &[f64]) -> f64 {
        let mut sum = ExactSum::default();
        terms.iter().for_each(|&term| sum.add(term));
        ExactSum::round(&Vec::from_iter(sum.partials()).try_into().unwrap())
    }

    #[test]
    fn two_terms_round_as_the_processor_rounds_them() {
        let sizes = [
            0.0,
            5e-324,
            3e-310,
            f64::MIN_POSITIVE,
            1e-200,
            0.1,
            1.0,
            1.0 + f64::EPSILON,
            f64::EPSILON / 2.0,
            1e300,
            f64::MAX,
        ];
        let values =
            Vec::from_iter(sizes.into_iter().chain([f64::INFINITY]).flat_map(|size| [size, -size]));
        for (a, b) in values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))) {
            assert!(
                sum(&[a, b]) == a + b || sum(&[a, b]).is_nan() && (a + b).is_nan(),
                "{a:e} + {b:e}"
            );
        }
    }

    #[test]
    fn nothing_is_lost_on_the_way() {
        assert_eq!(sum(&[1e16, 1.0, -1e16, 1.0].repeat(1000)), 2000.0);
        assert_eq!(sum(&[f64::MAX, f64::MAX, 5e-324, -f64::MAX, -f64::MAX]), 5e-324);
        // The smallest term breaks a tie.
        assert_eq!(sum(&[1.0, f64::EPSILON / 2.0, 1e-300]), 1.0 + f64::EPSILON);
    }
}
