//! The kernel of the hopping term.

use super::gamma::UPPER_ROWS;
use super::links::{self, LinkParameters};
use super::{Colour, Spinor, Spinors};
use crate::gauge::Link;
use crate::kernel::{Around, In, Out, Param, Parameters, Sum};
use crate::{Complex, Kernel, Lanes, Real, Site, SiteVector, Tensor, Value};

/// A spinor, and a factor that it still lacks.
pub(super) type Scaled<R, const N: usize, L> = (Option<Value<R, L>>, Value<Spinor<R, N>, L>);

/// The parameters for the result of a pass, its source and the field that it may add.
pub(super) trait Fields<R: Real, const N: usize>: Parameters {
    type Sum: Spinors<R, N>;
    const ARE_FOR_DEVICES: bool;

    fn source<L: Lanes>(&self, s: &Site<L>, point: usize, column: usize) -> Scaled<R, N, L>;
    fn added<L: Lanes>(&self, s: &Site<L>, column: usize) -> Option<Value<Spinor<R, N>, L>>;
    fn set<L: Lanes>(&self, s: &Site<L>, column: usize, sum: Value<Spinor<R, N>, L>);
}

impl<R: Real, const N: usize, S: Spinors<R, N>> Fields<R, N>
    for (Out<S>, Around<S>, Option<In<S>>)
{
    type Sum = S;
    const ARE_FOR_DEVICES: bool = false;

    #[inline(always)]
    fn source<L: Lanes>(&self, s: &Site<L>, point: usize, column: usize) -> Scaled<R, N, L> {
        (None, S::there(s, &self.1, point, column))
    }

    #[inline(always)]
    fn added<L: Lanes>(&self, s: &Site<L>, column: usize) -> Option<Value<Spinor<R, N>, L>> {
        Some(S::here(s, self.2.as_ref()?, column))
    }

    #[inline(always)]
    fn set<L: Lanes>(&self, s: &Site<L>, column: usize, sum: Value<Spinor<R, N>, L>) {
        S::set(s, &self.0, column, sum);
    }
}

/// The fields and the links; the sign of γ_μ; the factors of the upper and the lower spins of the
/// sum, and of the field that is added; and the norm.
type DslashParameters<R, const N: usize, F> =
    (F, LinkParameters<R, N>, Param<R>, Param<SiteVector<Complex<R>, 3>>, Option<Sum<R>>);

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Dslash;

impl<R: Real, const N: usize, F: Fields<R, N>> Kernel<(F, Colour<R, N>)> for Dslash {
    type Parameters = DslashParameters<R, N, F>;
    const IS_FOR_DEVICES: bool = F::ARE_FOR_DEVICES;

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, parameters: &Self::Parameters) {
        if const { L::LANES == 1 } {
            // A device has the registers to take all sides through each link.
            pass(s, parameters, 0, F::Sum::columns(&mut Value::zero()));
        } else {
            for column in 0..F::Sum::ELEMENTS / (4 * N) {
                pass(s, parameters, column, &mut [Value::zero()]);
            }
        }
    }
}

/// Computes the columns from `first` on, in `sums`, which start as zero.
#[inline(always)]
fn pass<R: Real, const N: usize, F: Fields<R, N>, L: Lanes>(
    s: &Site<L>,
    (x, links, sign, factors, norm): &DslashParameters<R, N, F>,
    first: usize,
    sums: &mut [Value<Spinor<R, N>, L>],
) {
    // Without the branches on storage, one spinor's sum nearly fits into 32 wide registers.
    if const { N == 3 && size_of::<Value<R, L>>() == 64 } && links::are_usual(links) {
        hops::<R, N, F, L, true>(s, links, (x, first), s.get(sign), sums)
    } else {
        hops::<R, N, F, L, false>(s, links, (x, first), s.get(sign), sums)
    }
    let [upper, lower, added] = *s.get(factors).entries();
    for (offset, sum) in sums.iter().enumerate() {
        let mut sum = [upper * sum[0], upper * sum[1], lower * sum[2], lower * sum[3]];
        if let Some(psi) = x.added(s, first + offset) {
            sum = [
                added.mul_add(psi[0], sum[0]),
                added.mul_add(psi[1], sum[1]),
                added.conj().mul_add(psi[2], sum[2]),
                added.conj().mul_add(psi[3], sum[3]),
            ];
        }
        if let Some(norm) = norm {
            let upper = sum[0].norm_sqr() + sum[1].norm_sqr();
            s.reduce(norm, upper + (sum[2].norm_sqr() + sum[3].norm_sqr()));
        }
        x.set(s, first + offset, sum.into());
    }
}

/// Adds all neighbours' terms. `USUAL` promises that the links [are so](links::are_usual).
#[inline(always)]
fn hops<R: Real, const N: usize, F: Fields<R, N>, L: Lanes, const USUAL: bool>(
    s: &Site<L>,
    links: &LinkParameters<R, N>,
    x: (&F, usize),
    sign: Value<R, L>,
    sums: &mut [Value<Spinor<R, N>, L>],
) {
    hop::<R, N, F, L, 0>(s, links::load::<R, N, L, USUAL>(s, links, 0), x, sign, sums);
    hop::<R, N, F, L, 1>(s, links::load::<R, N, L, USUAL>(s, links, 1), x, sign, sums);
    hop::<R, N, F, L, 2>(s, links::load::<R, N, L, USUAL>(s, links, 2), x, sign, sums);
    hop::<R, N, F, L, 3>(s, links::load::<R, N, L, USUAL>(s, links, 3), x, sign, sums);
    hop::<R, N, F, L, 4>(s, links::load::<R, N, L, USUAL>(s, links, 4), x, sign, sums);
    hop::<R, N, F, L, 5>(s, links::load::<R, N, L, USUAL>(s, links, 5), x, sign, sums);
    hop::<R, N, F, L, 6>(s, links::load::<R, N, L, USUAL>(s, links, 6), x, sign, sums);
    hop::<R, N, F, L, 7>(s, links::load::<R, N, L, USUAL>(s, links, 7), x, sign, sums);
}

/// Adds one neighbour's term. 1 ∓ γ_μ has rank 2, so the link multiplies only half a spinor. The
/// last two spins of the sum still lack the sign. The point is a constant, so γ_μ costs nothing.
#[inline(always)]
fn hop<R: Real, const N: usize, F: Fields<R, N>, L: Lanes, const POINT: usize>(
    s: &Site<L>,
    link: Value<Link<R, N>, L>,
    (x, first): (&F, usize),
    sign: Value<R, L>,
    sums: &mut [Value<Spinor<R, N>, L>],
) {
    let ([(a, a_power), (b, b_power)], minus) =
        (UPPER_ROWS[POINT % 4], if POINT < 4 { 2 } else { 0 });
    let link = if POINT < 4 { link } else { link.adjoint() };
    for (offset, sum) in sums.iter_mut().enumerate() {
        let (scale, psi) = x.source(s, POINT, first + offset);
        let first = link * sign.mul_add(rotate(psi[a], minus + a_power), psi[0]);
        add(&mut sum[0], scale, first);
        add(&mut sum[a], scale, rotate(first, minus + 4 - a_power));
        let second = link * sign.mul_add(rotate(psi[b], minus + b_power), psi[1]);
        add(&mut sum[1], scale, second);
        add(&mut sum[b], scale, rotate(second, minus + 4 - b_power));
        sum.settle();
    }
}

#[inline(always)]
fn add<R: Real, const N: usize, L: Lanes>(
    sum: &mut Value<Colour<R, N>, L>,
    scale: Option<Value<R, L>>,
    term: Value<Colour<R, N>, L>,
) {
    *sum = match scale {
        Some(scale) => scale.mul_add(term, *sum),
        None => *sum + term,
    };
}

/// x times a power of i.
#[inline(always)]
fn rotate<R: Real, const N: usize, L: Lanes>(
    x: Value<Colour<R, N>, L>,
    power: usize,
) -> Value<Colour<R, N>, L> {
    match power % 4 {
        0 => x,
        1 => x.times_i(),
        2 => -x,
        _ => -x.times_i(),
    }
}
