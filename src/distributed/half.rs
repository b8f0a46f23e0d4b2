//! Fields on the even or the odd sites of a lattice.

use super::{Distributed, Field};
use crate::kernel::{Around, In, InOut, Neighbourhood, Out, Param};
use crate::{
    Kernel, Lanes, LatticeSites, LatticeStencil, Parity, Result, Site, Sublattice, Tensor,
};

/// A tensor `S` at each site of one parity.
pub type HalfField<S, const D: usize> = Distributed<S, Sublattice<D>>;

impl<S: Tensor, G: crate::Geometry> Distributed<S, G> {
    /// The field at the points of a stencil, for a kernel that runs over `sites`: those of one
    /// parity, say, when the field has the other. The borders are those of `sites`.
    pub fn around_from<'a, const D: usize>(
        &'a self,
        sites: &'a impl LatticeSites<D>,
        stencil: &LatticeStencil<D>,
    ) -> Result<Neighbourhood<'a, S>>
    where
        G: LatticeSites<D>,
    {
        sites.lattice().check_borders::<S::Element>()?;
        let map = sites.map_into(&self.geometry, stencil.offsets(), &self.context)?;
        Ok(Neighbourhood { view: self.array.view().at_home(&self.context, sites), map })
    }
}

impl<S: Tensor, const D: usize> Field<S, D> {
    /// A copy of the sites of one parity.
    pub fn half(&self, parity: Parity) -> Result<HalfField<S, D>> {
        let sites = self.geometry.sublattice(parity)?;
        let mut half = HalfField::zeros(&sites, &self.context)?;
        let whole = self.around_from(&sites, &LatticeStencil::new([[0; D]]))?;
        Kernel::<S>::launch(&TakeHalf, (&mut half, whole)).map(|()| half)
    }

    /// Replaces the sites of one parity.
    pub fn set_half(&mut self, half: &HalfField<S, D>) -> Result<()> {
        self.check_geometry(half.geometry.lattice())?;
        let (map, parities) = half.geometry.spread(&self.context)?;
        let parity = u32::from(half.geometry.parity() == Some(Parity::Odd));
        let half = Neighbourhood { view: half.array.view(), map };
        Kernel::<S>::launch(&PutHalf, (self, half, parities, parity))
    }
}

#[derive(Clone, PartialEq, Eq)]
struct TakeHalf;

impl<S: Tensor> Kernel<S> for TakeHalf {
    type Parameters = (Out<S>, Around<S>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (half, whole): &Self::Parameters) {
        s.set(half, s.neighbour(whole, 0));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct PutHalf;

impl<S: Tensor> Kernel<S> for PutHalf {
    type Parameters = (InOut<S>, Around<S>, In<u32>, Param<u32>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (whole, half, parities, parity): &Self::Parameters) {
        let is_replaced = s.get(parities).equal(s.get(parity));
        s.set(whole, is_replaced.select(s.neighbour(half, 0), s.get(whole)));
    }
}
