//! Wilson's hopping term as a user would write it. The benchmarks time it too.

use relama::prelude::*;

type Colour<R> = SiteVector<Complex<R>, 3>;
pub type Spinor<R> = SiteVector<Colour<R>, 4>;
/// U_μ(x) for the four directions, and then U_μ(x − μ̂)†.
pub type Links<R> = SiteVector<Matrix<Complex<R>, 3, 3>, 8>;

/// Rows 0 and 1 of each γ_μ have one entry: its column, and the power of i that it is.
const GAMMA: [[(usize, usize); 2]; 4] =
    [[(3, 1), (2, 1)], [(3, 2), (2, 0)], [(2, 1), (3, 3)], [(2, 0), (3, 0)]];

#[inline(always)]
fn rotate<R: Real, L: Lanes>(x: Value<Colour<R>, L>, power: usize) -> Value<Colour<R>, L> {
    match power % 4 {
        0 => x,
        1 => x.times_i(),
        2 => -x,
        _ => -x.times_i(),
    }
}

/// Σ_μ (1 − γ_μ) U_μ(x) ψ(x + μ̂) + (1 + γ_μ) U_μ(x − μ̂)† ψ(x − μ̂), through half spinors.
#[derive(Clone, PartialEq, Eq)]
pub struct Hopping;

impl<R: Real> Kernel<R> for Hopping {
    type Parameters = (Out<Spinor<R>>, In<Links<R>>, Around<Spinor<R>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, links, psi): &Self::Parameters) {
        let mut sum = Value::<Spinor<R>, L>::zero();
        hop::<R, L, 0>(s, links, psi, &mut sum);
        hop::<R, L, 1>(s, links, psi, &mut sum);
        hop::<R, L, 2>(s, links, psi, &mut sum);
        hop::<R, L, 3>(s, links, psi, &mut sum);
        hop::<R, L, 4>(s, links, psi, &mut sum);
        hop::<R, L, 5>(s, links, psi, &mut sum);
        hop::<R, L, 6>(s, links, psi, &mut sum);
        hop::<R, L, 7>(s, links, psi, &mut sum);
        s.set(out, sum);
    }
}

/// Adds one neighbour's term. The point is a constant, so that the γ matrix costs nothing.
#[inline(always)]
fn hop<R: Real, L: Lanes, const POINT: usize>(
    s: &Site<L>,
    links: &In<Links<R>>,
    psi: &Around<Spinor<R>>,
    sum: &mut Value<Spinor<R>, L>,
) {
    let ([(a, a_power), (b, b_power)], sign) = (GAMMA[POINT % 4], if POINT < 4 { 2 } else { 0 });
    let psi = s.neighbour(psi, POINT);
    let halves = [psi[0] + rotate(psi[a], sign + a_power), psi[1] + rotate(psi[b], sign + b_power)];
    let halves =
        s.get_entry(links, POINT).each() * Value::<SiteVector<Colour<R>, 2>, L>::from(halves);
    sum[0] += halves[0];
    sum[1] += halves[1];
    sum[a] += rotate(halves[0], sign + 4 - a_power);
    sum[b] += rotate(halves[1], sign + 4 - b_power);
}
