//! Tensor fields on a lattice.

use super::Distributed;
use crate::array::{HostSites, HostSitesMut};
use crate::kernel::{Argument, Around, Bindings, Neighbourhood};
use crate::{Context, Error, Geometry, Lattice, LatticeStencil, Owner, Result, Tensor};

/// A tensor `S` at each site of a [`Lattice<D>`], stored as AoSoA.
pub type Field<S, const D: usize> = Distributed<S, Lattice<D>>;

/// The sites of a field on the host, without a copy.
pub struct FieldSites<'a, S: Tensor, const D: usize> {
    sites: HostSites<'a, S>,
    lattice: &'a Lattice<D>,
}

/// The sites of a field on the host, to change.
pub struct FieldSitesMut<'a, S: Tensor, const D: usize> {
    sites: HostSitesMut<'a, S>,
    lattice: &'a Lattice<D>,
}

/// A field with a stencil: the argument for a kernel's [`Around`].
#[derive(Clone, Copy)]
pub struct Stencilled<'a, S: Tensor, const D: usize> {
    field: &'a Field<S, D>,
    offsets: &'a [[isize; D]],
}

impl<S: Tensor, const D: usize> Field<S, D> {
    /// The field whose tensor at each site is `tensor(coordinates)`, computed on the host's threads.
    pub fn from_fn(
        lattice: &Lattice<D>,
        context: &Context,
        tensor: impl Fn([usize; D]) -> S + Sync,
    ) -> Result<Self> {
        let mut field = Self::zeros(lattice, context.host_context())?;
        field.sites_mut()?.for_each(|coordinates, own| *own = tensor(coordinates));
        field.move_to(context).map(|()| field)
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice<D> {
        &self.geometry
    }

    /// The same field with periodic borders.
    pub fn into_periodic(self) -> Self {
        Self { geometry: self.geometry.periodic(), ..self }
    }

    /// The tensor at one site, on every rank. To read many, take [`sites`](Self::sites) once, or
    /// [`get_box`](Self::get_box).
    pub fn get(&self, coordinates: [usize; D]) -> Result<S> {
        let (Owner { rank, site }, ranks) =
            (self.geometry.owner(coordinates)?, self.communicator());
        let own = (rank == ranks.rank()).then(|| self.array.host_sites()?.get(site)).transpose();
        Ok(ranks.broadcast(rank, Vec::from_iter(ranks.agree(own)?))?[0])
    }

    /// Replaces the tensor at one site, if this rank owns it; so all ranks call it. To set many,
    /// take [`sites_mut`](Self::sites_mut) once, or [`put_box`](Self::put_box).
    pub fn set(&mut self, coordinates: [usize; D], tensor: S) -> Result<()> {
        let Owner { rank, site } = self.geometry.owner(coordinates)?;
        if rank == self.communicator().rank() {
            self.array.host_sites_mut()?.set(site, tensor)
        } else {
            Ok(())
        }
    }

    /// This rank's sites, on the host.
    pub fn sites(&self) -> Result<FieldSites<'_, S, D>> {
        Ok(FieldSites { sites: self.array.host_sites()?, lattice: &self.geometry })
    }

    /// This rank's sites, on the host, to change.
    pub fn sites_mut(&mut self) -> Result<FieldSitesMut<'_, S, D>> {
        Ok(FieldSitesMut { sites: self.array.host_sites_mut()?, lattice: &self.geometry })
    }

    /// The field at the points of a stencil, for a kernel to read.
    pub fn around<'a>(&'a self, stencil: &'a LatticeStencil<D>) -> Stencilled<'a, S, D> {
        Stencilled { field: self, offsets: stencil.offsets() }
    }

    /// Declares the field at these offsets as an argument.
    pub(crate) fn declare_around<'a>(
        &'a self,
        offsets: &[[isize; D]],
        bindings: &mut Bindings<'a>,
    ) -> Result<()> {
        self.geometry.check_borders::<S::Element>()?;
        let map = self.geometry.neighbour_map(offsets, &self.context)?;
        Neighbourhood { view: self.view::<S>(), map }.declare(bindings)
    }
}

impl<S: Tensor, const D: usize> Argument<Around<S>> for Stencilled<'_, S, D> {
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.field.declare_around(self.offsets, bindings)
    }
}

fn own_site<const D: usize>(lattice: &Lattice<D>, coordinates: [usize; D]) -> Result<usize> {
    match lattice.owner(coordinates)? {
        Owner { rank, site } if rank == lattice.communicator().rank() => Ok(site),
        Owner { rank, .. } => Err(Error::invalid(format_args!(
            "site {coordinates:?} is on rank {rank}, not on this one"
        ))),
    }
}

impl<S: Tensor, const D: usize> FieldSites<'_, S, D> {
    /// The tensor at these global coordinates, which this rank owns.
    pub fn get(&self, coordinates: [usize; D]) -> Result<S> {
        self.sites.get(own_site(self.lattice, coordinates)?)
    }

    /// The coordinates and the tensor of each site.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = ([usize; D], S)> {
        self.sites.iter().enumerate().map(|(site, tensor)| (self.lattice.coordinates(site), tensor))
    }
}

impl<S: Tensor, const D: usize> FieldSitesMut<'_, S, D> {
    /// The tensor at these global coordinates, which this rank owns.
    pub fn get(&self, coordinates: [usize; D]) -> Result<S> {
        self.sites.get(own_site(self.lattice, coordinates)?)
    }

    /// Replaces the tensor at these global coordinates, which this rank owns.
    pub fn set(&mut self, coordinates: [usize; D], tensor: S) -> Result<()> {
        self.sites.set(own_site(self.lattice, coordinates)?, tensor)
    }

    /// Calls `change` with the coordinates and the tensor of each site, on the host's threads.
    pub fn for_each(&mut self, change: impl Fn([usize; D], &mut S) + Sync) {
        let (lattice, width) = (self.lattice, self.lattice.local_box()[0].len().max(1));
        // Only the first site of each line needs divisions.
        let line = move |sites: std::ops::Range<usize>| {
            let (first, start) = (sites.start, lattice.coordinates(sites.start));
            sites.map(move |site| {
                (
                    site,
                    std::array::from_fn(|axis| {
                        start[axis] + if axis == 0 { site - first } else { 0 }
                    }),
                )
            })
        };
        let lines = |sites: std::ops::Range<usize>| {
            let all = sites.start / width..sites.end.div_ceil(width);
            all.flat_map(move |k| line(sites.start.max(k * width)..sites.end.min((k + 1) * width)))
        };
        self.sites.for_each_of(lines, change);
    }
}
