//! The even and the odd sites of a lattice.
//!
//! In a box of any extents, the sites 2k and 2k + 1 have opposite parities. So site s of a rank's
//! box is site s / 2 of its sublattice, and no table is needed.

use std::fmt;
use std::ops::Not;
use std::sync::Arc;

use relama_interface::array::{Rows, Space};
use relama_interface::kernel::NeighbourMap;
use relama_interface::ranks::Transport;
use relama_interface::{Context, Element, Error, LatticeArray, Layout, Result, Tensor};

use super::Lattice;
use crate::{Communicator, Geometry};

/// Whether the sum of a site's coordinates is even or odd. `!` gives the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parity {
    /// That of the origin.
    Even,
    /// That of its nearest neighbours.
    Odd,
}

impl Parity {
    /// The parity of a site.
    pub fn of<const D: usize>(coordinates: [usize; D]) -> Self {
        if coordinates.iter().fold(0, |sum, x| sum ^ x) & 1 == 0 { Self::Even } else { Self::Odd }
    }
}

impl Not for Parity {
    type Output = Self;

    fn not(self) -> Self {
        if self == Self::Even { Self::Odd } else { Self::Even }
    }
}

/// The sites of one parity, in the lattice's order. Data on it takes half the memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Sublattice<const D: usize> {
    lattice: Lattice<D>,
    parity: Parity,
}

/// A [`Lattice`] or a [`Sublattice`].
pub trait LatticeSites<const D: usize>: Geometry {
    /// The whole lattice.
    fn lattice(&self) -> &Lattice<D>;

    /// The parity of the sites, unless they are all of the lattice's.
    fn parity(&self) -> Option<Parity>;

    /// The global coordinates of one of this rank's sites.
    fn site_coordinates(&self, site: usize) -> [usize; D] {
        self.lattice().coordinates(self.lattice().site_with(self.parity(), site))
    }

    /// The map from these sites to those of `source` at some offsets, with this lattice's borders.
    /// It is collective.
    fn map_into(
        &self,
        source: &impl LatticeSites<D>,
        offsets: &[[isize; D]],
        context: &Context,
    ) -> Result<Arc<NeighbourMap>> {
        if self.lattice() != source.lattice() {
            return Err(Error::shape(self.lattice(), source.lattice()));
        }
        let reached = |offset: &[isize; D]| {
            let keeps = Parity::of(offset.map(isize::unsigned_abs)) == Parity::Even;
            self.parity().map(|parity| if keeps { parity } else { !parity })
        };
        let misses = |offset: &&_| source.parity().is_some() && reached(offset) != source.parity();
        if let Some(offset) = offsets.iter().find(misses) {
            return Err(Error::invalid(format_args!(
                "the offset {offset:?} does not lead from {self} to {source}"
            )));
        }
        self.lattice().map_between([self.parity(), source.parity()], offsets, context)
    }
}

impl<const D: usize> Lattice<D> {
    /// The sites of one parity. Every extent must be even, so that a step changes the parity at
    /// the borders too.
    pub fn sublattice(&self, parity: Parity) -> Result<Sublattice<D>> {
        if self.extents().iter().any(|extent| extent % 2 == 1) {
            return Err(Error::invalid(format_args!(
                "even and odd sites need even extents, which {self} does not have"
            )));
        }
        if self.inner.grid.axes.iter().all(|axis| axis.extent < 2 * axis.parts) {
            return Err(Error::invalid(format_args!(
                "{self} leaves a rank with a single site, and so with one parity; use fewer ranks"
            )));
        }
        Ok(Sublattice { lattice: self.clone(), parity })
    }

    /// The number of this rank's sites that have a parity, if one is named.
    pub(super) fn sites_with(&self, parity: Option<Parity>) -> usize {
        let has_first = |parity| usize::from(Parity::of(self.inner.origin) == parity);
        parity.map_or(self.local_sites(), |parity| (self.local_sites() + has_first(parity)) / 2)
    }

    /// The position among all this rank's sites of one of those that have a parity.
    pub(super) fn site_with(&self, parity: Option<Parity>, site: usize) -> usize {
        let is_second = |parity| usize::from(Parity::of(self.coordinates(2 * site)) != parity);
        parity.map_or(site, |parity| 2 * site + is_second(parity))
    }
}

impl<const D: usize> Sublattice<D> {
    /// The sites of the other parity.
    pub fn opposite(&self) -> Self {
        Self { lattice: self.lattice.clone(), parity: !self.parity }
    }

    /// The map from each site of the lattice to itself in the sublattice, and each site's parity
    /// as a number. A site of the other parity is mapped to one near it.
    pub fn spread(&self, context: &Context) -> Result<(Arc<NeighbourMap>, &LatticeArray<u32>)> {
        let lattice = &self.lattice;
        let parities = lattice.inner.parities.get_or_try_init(|| {
            let parity = |site| Parity::of(lattice.coordinates(site)) as u32;
            let parities = (0..lattice.local_sites()).map(parity).collect();
            self.communicator().agree(LatticeArray::from_vec(parities, context.host_context()))
        })?;
        Ok((lattice.map_between([None, Some(self.parity)], &[[0; D]], context)?, parities))
    }
}

impl<const D: usize> LatticeSites<D> for Lattice<D> {
    fn lattice(&self) -> &Self {
        self
    }

    fn parity(&self) -> Option<Parity> {
        None
    }
}

impl<const D: usize> LatticeSites<D> for Sublattice<D> {
    fn lattice(&self) -> &Lattice<D> {
        &self.lattice
    }

    fn parity(&self) -> Option<Parity> {
        Some(self.parity)
    }
}

impl<const D: usize> Geometry for Sublattice<D> {
    type Packing<T: Element> = Rows;

    #[inline]
    fn communicator(&self) -> &Communicator {
        self.lattice.communicator()
    }

    fn global_len(&self) -> u64 {
        self.lattice.volume() / 2
    }

    fn layout<S: Tensor>(&self) -> Layout {
        Layout::aosoa::<S>(self.lattice.sites_with(self.parity()))
    }

    fn global_index(&self, site: usize) -> u64 {
        self.lattice.global_index(self.lattice.site_with(self.parity(), site)) / 2
    }
}

impl<const D: usize> Space for Sublattice<D> {
    fn conforms(&self, other: &dyn Space) -> bool {
        crate::is_same(self, other)
    }

    fn transport(&self) -> Option<&dyn Transport> {
        self.lattice.transport()
    }
}

impl<const D: usize> fmt::Display for Sublattice<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parity = if self.parity == Parity::Even { "even" } else { "odd" };
        write!(f, "the {parity} sites of {}", self.lattice)
    }
}
