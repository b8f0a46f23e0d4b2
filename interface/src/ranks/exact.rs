//! Sums without rounding, whose result therefore does not depend on their order.

use parking_lot::Mutex;

use super::Partial;
use crate::{Context, Isa, Primitive};

/// Digits of 32 bits, from 2⁻¹⁰⁷⁴ up, with room for the carries of 2⁶⁴ terms.
const DIGITS: usize = 68;
/// A digit has 31 spare bits.
const TERMS_BETWEEN_CARRIES: u32 = 1 << 30;

/// The terms that are added side by side, at most 2¹⁰.
const BLOCK: usize = 512;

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

    /// Adds terms, several times as fast. What is left in `terms` means nothing.
    pub fn add_all(&mut self, terms: &mut [f64], context: &Context) {
        self.add_blocks(terms, context.host_backend().isa());
    }

    fn add_blocks(&mut self, terms: &mut [f64], isa: Isa) {
        let (rows, rest) = terms.as_chunks_mut::<16>();
        rest.iter().for_each(|&term| self.add(term));
        for block in rows.chunks_mut(BLOCK / 16) {
            let (slices, is_all) = isa.enter(
                #[inline(always)]
                || slice(block),
            );
            slices.into_iter().for_each(|sum| self.add(sum));
            if !is_all {
                block
                    .as_flattened()
                    .iter()
                    .filter(|&&left| left != 0.0)
                    .for_each(|&left| self.add(left));
            }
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

/// Takes the leading 126 bits of a block's range off its terms, as three sums without rounding
/// (Rump, Ogita and Oishi, 2008), and tells whether nothing is left.
///
/// Adding and subtracting σ rounds a term to a multiple of σ's last place. With σ at 2¹¹ times the
/// terms, such parts add up exactly, and what remains of each is 2⁴² times smaller.
#[inline(always)]
fn slice(block: &mut [[f64; 16]]) -> ([f64; 3], bool) {
    let mut greatest = 0;
    for term in block.as_flattened() {
        greatest = term.abs().to_bits().cast_signed().max(greatest);
    }
    let exponent = (greatest >> 52) + 12;
    if exponent >= 0x7ff {
        return ([0.0; 3], false);
    }
    let sigma = |level: i64| 1.5 * f64::from_bits(((exponent - 42 * level).max(1) as u64) << 52);
    let (sigmas, mut sums, mut left) = ([sigma(0), sigma(1), sigma(2)], [[0.0; 16]; 3], [0; 16]);
    for row in block {
        let mut terms = *row;
        for level in 0..3 {
            for k in 0..16 {
                let part = (terms[k] + sigmas[level]) - sigmas[level];
                (sums[level][k], terms[k]) = (sums[level][k] + part, terms[k] - part);
            }
        }
        for k in 0..16 {
            left[k] |= terms[k].to_bits() << 1;
        }
        *row = terms;
    }
    (sums.map(|lanes| lanes.iter().sum()), left == [0; 16])
}

/// The exact sums of a kernel's terms, to which several threads add.
pub(crate) struct ExactSums {
    /// For each thread, a sum for each component.
    shares: Vec<Mutex<Vec<ExactSum>>>,
    lanes: usize,
    isa: Isa,
}

impl ExactSums {
    pub fn new(shares: usize, components: usize, lanes: usize, isa: Isa) -> Self {
        let share = |_| Mutex::new(vec![ExactSum::default(); components]);
        Self { shares: (0..shares).map(share).collect(), lanes, isa }
    }

    /// Adds the terms of one of some `parts`, which lie as a kernel stores them: step by step, and
    /// in a step component by component.
    pub fn add<R: Primitive>(&self, [part, parts]: [usize; 2], terms: &mut [R]) {
        let mut sums = self.shares[part * self.shares.len() / parts].lock();
        if let ([sum], 8) = (&mut sums[..], size_of::<R>()) {
            return sum.add_blocks(bytemuck::cast_slice_mut(terms), self.isa);
        }
        let (step, mut block) = (sums.len() * self.lanes, [0.0; BLOCK]);
        for steps in terms.chunks(BLOCK * sums.len()) {
            for (component, sum) in sums.iter_mut().enumerate() {
                let own = &mut block[..steps.len() / step * self.lanes];
                for (row, step) in own.chunks_exact_mut(self.lanes).zip(steps.chunks_exact(step)) {
                    row.iter_mut()
                        .zip(&step[component * self.lanes..])
                        .for_each(|(to, term)| *to = term.cast());
                }
                sum.add_blocks(own, self.isa);
            }
        }
    }

    /// What to add up over ranks, component after component.
    pub fn partials(self) -> Vec<Partial> {
        let of_share = |sums: Mutex<Vec<_>>| {
            Vec::from_iter(sums.into_inner().into_iter().flat_map(ExactSum::partials))
        };
        let merge = |a: Vec<Partial>, b| a.into_iter().zip(b).map(|(a, b)| a.merge(b)).collect();
        self.shares.into_iter().map(of_share).reduce(merge).unwrap_or_default()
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
    fn blocks_add_up_as_single_terms_do() {
        let mut bits = 1_u64;
        for (least, spread) in
            [(0, 1), (0, 60), (1000, 1), (1000, 50), (900, 300), (1990, 45), (0, 2047), (2040, 8)]
        {
            let mut terms = [(); 1500].map(|()| {
                bits = bits.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1).rotate_left(17);
                f64::from_bits(bits & !(0x7ff << 52) | (least + (bits >> 52) % spread) << 52)
            });
            for isa in crate::Isa::available() {
                let mut rest = ExactSum::default();
                rest.add_blocks(&mut terms.clone(), isa);
                terms.iter().for_each(|&term| rest.add(-term));
                let rest = ExactSum::round(&Vec::from_iter(rest.partials()).try_into().unwrap());
                assert!(
                    if least == 2040 { rest.is_nan() } else { rest == 0.0 },
                    "{least}: {rest:e}"
                );
                terms = terms.map(f64::abs);
            }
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
