//! Wilson's hopping term D, the Dslash.

use std::sync::Arc;

use super::gamma::UPPER_ROWS;
use super::links::{self, HopLinks, LinkParameters};
use super::{Colour, LinkStorage, Sites, Spinors, WilsonOptions};
use crate::kernel::{Around, In, NeighbourMap, Neighbourhood, Out, Param, Sum};
use crate::{
    Complex, DeviceScalar, Distributed, GaugeField, Kernel, Lanes, LatticeStencil, Primitive, Real,
    Result, Scalar, Site, SiteVector, Tensor, Value,
};

/// D into the sites `G`, from all sites or from those of the other parity.
pub(super) struct Hopping<R: Real, const N: usize, G> {
    pub links: HopLinks<R, N, G>,
    map: Arc<NeighbourMap>,
}

/// What one pass computes: y = hop·Dx + added.1·added.0, and norm = ‖y‖². The factors are those of
/// the first two spins, and the others have their conjugates.
pub(super) struct Pass<'a, R: Real, S: Tensor, G> {
    /// Whether it is D†, which is D with −γ_μ for γ_μ.
    pub adjoint: bool,
    pub hop: Complex<f64>,
    pub added: Option<(&'a Distributed<S, G>, Complex<f64>)>,
    pub norm: Option<DeviceScalar<'a, R>>,
}

impl<R: Real, S: Tensor, G> Pass<'_, R, S, G> {
    pub fn plain(adjoint: bool, hop: impl Into<Complex<f64>>) -> Self {
        Self { adjoint, hop: hop.into(), added: None, norm: None }
    }
}

impl<R: Real, const N: usize, G: Sites<R>> Hopping<R, N, G> {
    /// The sites are periodic, and `storage` has been [chosen](links::choose).
    pub fn new(
        gauge: &GaugeField<R, N>,
        [to, from]: [&G; 2],
        options: &WilsonOptions,
        storage: LinkStorage,
    ) -> Result<Self> {
        let map =
            to.map_into(from, LatticeStencil::nearest_neighbours().offsets(), gauge.context())?;
        Ok(Self { links: HopLinks::new(gauge, to, options, storage)?, map })
    }

    /// The caller has checked the sites of x.
    pub fn apply<S: Spinors<R, N>>(
        &self,
        pass: Pass<'_, R, S, G>,
        x: &Distributed<S, G>,
        y: &mut Distributed<S, G>,
    ) -> Result<()> {
        let sign = if pass.adjoint { -1.0 } else { 1.0 };
        let hop = pass.hop / self.links.scale;
        let arguments = (
            y,
            Neighbourhood { view: x.array().view(), map: self.map.clone() },
            self.links.arguments(),
            (sign.cast::<R>(), SiteVector([hop, sign * hop.conj()].map(Complex::<R>::narrow))),
            pass.added.map(|(field, factor)| (field, Complex::<R>::narrow(factor))),
            pass.norm,
        );
        Kernel::<(S, Colour<R, N>)>::launch(&Dslash, arguments)
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Dslash;

impl<R: Real, const N: usize, S: Spinors<R, N>> Kernel<(S, Colour<R, N>)> for Dslash {
    type Parameters = (
        Out<S>,
        Around<S>,
        LinkParameters<R, N>,
        (Param<R>, Param<SiteVector<Complex<R>, 2>>),
        Option<(In<S>, Param<Complex<R>>)>,
        Option<Sum<R>>,
    );

    #[inline(always)]
    fn site<L: Lanes>(
        &self,
        s: &Site<L>,
        (y, x, links, (sign, factors), added, norm): &Self::Parameters,
    ) {
        let (mut sum, sign) = (Value::<S, L>::zero(), s.get(sign));
        hop::<R, N, S, L, 0>(s, links, x, sign, &mut sum);
        hop::<R, N, S, L, 1>(s, links, x, sign, &mut sum);
        hop::<R, N, S, L, 2>(s, links, x, sign, &mut sum);
        hop::<R, N, S, L, 3>(s, links, x, sign, &mut sum);
        hop::<R, N, S, L, 4>(s, links, x, sign, &mut sum);
        hop::<R, N, S, L, 5>(s, links, x, sign, &mut sum);
        hop::<R, N, S, L, 6>(s, links, x, sign, &mut sum);
        hop::<R, N, S, L, 7>(s, links, x, sign, &mut sum);
        let [upper, lower] = *s.get(factors).entries();
        for (column, sum) in S::columns(&mut sum).iter_mut().enumerate() {
            *sum = Value::from([upper * sum[0], upper * sum[1], lower * sum[2], lower * sum[3]]);
            if let Some((field, factor)) = added {
                let (psi, upper) = (S::here(s, field, column), s.get(factor));
                *sum = Value::from([
                    upper.mul_add(psi[0], sum[0]),
                    upper.mul_add(psi[1], sum[1]),
                    upper.conj().mul_add(psi[2], sum[2]),
                    upper.conj().mul_add(psi[3], sum[3]),
                ]);
            }
            if let Some(norm) = norm {
                s.reduce(
                    norm,
                    (sum[0].norm_sqr() + sum[1].norm_sqr())
                        + (sum[2].norm_sqr() + sum[3].norm_sqr()),
                );
            }
        }
        s.set(y, sum);
    }
}

/// Adds one neighbour's term. 1 ∓ γ_μ has rank 2, so the link multiplies only half a spinor. The
/// last two spins of the sum still lack the sign. The point is a constant, so γ_μ costs nothing.
#[inline(always)]
fn hop<R: Real, const N: usize, S: Spinors<R, N>, L: Lanes, const POINT: usize>(
    s: &Site<L>,
    links: &LinkParameters<R, N>,
    x: &Around<S>,
    sign: Value<R, L>,
    sum: &mut Value<S, L>,
) {
    let ([(a, a_power), (b, b_power)], minus) =
        (UPPER_ROWS[POINT % 4], if POINT < 4 { 2 } else { 0 });
    let link = links::load(s, links, POINT);
    let link = if POINT < 4 { link } else { link.adjoint() };
    for (column, sum) in S::columns(sum).iter_mut().enumerate() {
        let psi = S::there(s, x, POINT, column);
        let first = link * sign.mul_add(rotate(psi[a], minus + a_power), psi[0]);
        sum[0] += first;
        sum[a] += rotate(first, minus + 4 - a_power);
        let second = link * sign.mul_add(rotate(psi[b], minus + b_power), psi[1]);
        sum[1] += second;
        sum[b] += rotate(second, minus + 4 - b_power);
    }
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
