//! The link trace and the plaquette, each in one pass over the links.

use super::{GaugeField, Links};
use crate::kernel::{Around, In, Sum};
use crate::{Kernel, Lanes, LatticeStencil, Real, Result, Site, SiteVector, T, Value};

impl<R: Real, const N: usize> GaugeField<R, N> {
    /// The mean of Re tr U / N over all links. It is 1 on unit links.
    pub fn link_trace(&self) -> Result<f64> {
        let mut sum = 0.0;
        Kernel::<Links<R, N>>::launch(&LinkTrace, (&self.links, &mut sum))?;
        Ok(sum / (4.0 * N as f64 * self.lattice().volume() as f64))
    }

    /// The mean of Re tr U_μ(x) U_ν(x + μ̂) U_μ(x + ν̂)† U_ν(x)† / N over all sites and planes. It
    /// is 1 on unit links.
    pub fn plaquette(&self) -> Result<f64> {
        self.plaquettes().map(|[spatial, temporal]| (spatial + temporal) / 2.0)
    }

    /// The same mean over the three spatial planes, and over the three temporal ones.
    pub fn plaquettes(&self) -> Result<[f64; 2]> {
        let (stencil, mut sums) = (LatticeStencil::forward(), SiteVector([0.0; 2]));
        let lattice = self.lattice().periodic();
        let arguments = (&self.links, self.links.around_from(&lattice, &stencil)?, &mut sums);
        Kernel::<Links<R, N>>::launch(&Plaquette, arguments)?;
        Ok(sums.0.map(|sum| sum / (3.0 * N as f64 * self.lattice().volume() as f64)))
    }
}

#[derive(Clone, PartialEq, Eq)]
struct LinkTrace;

impl<R: Real, const N: usize> Kernel<Links<R, N>> for LinkTrace {
    type Parameters = (In<Links<R, N>>, Sum<f64>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (links, sum): &Self::Parameters) {
        for mu in 0..4 {
            s.reduce(sum, s.get_entry(links, mu).trace().re().cast());
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Plaquette;

impl<R: Real, const N: usize> Kernel<Links<R, N>> for Plaquette {
    type Parameters = (In<Links<R, N>>, Around<Links<R, N>>, Sum<SiteVector<f64, 2>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (here, ahead, sums): &Self::Parameters) {
        let mut traces = Value::<SiteVector<R, 2>, L>::zero();
        for nu in 1..4 {
            for mu in 0..nu {
                let lower = s.get_entry(here, mu) * s.neighbour_entry(ahead, mu, nu);
                let upper = s.get_entry(here, nu) * s.neighbour_entry(ahead, nu, mu);
                traces[usize::from(nu == T)] += upper.real_dot(lower);
            }
        }
        s.reduce(sums, traces.convert());
    }
}
