//! Simple cubic lattices.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use relama_interface::array::{Rows, Space};
use relama_interface::kernel::NeighbourMap;
use relama_interface::{Context, Element, Error, Layout, Result, Tensor};

use crate::{Communicator, Geometry};

/// The neighbour maps that a lattice keeps. Each takes 4 bytes a site.
const KEPT_MAPS: usize = 64;

/// A periodic lattice in `D` dimensions, of any extents.
///
/// Sites are numbered with the first coordinate running fastest. Clones share their tables, and
/// two lattices with the same extents and ranks are equal.
#[derive(Clone)]
pub struct Lattice<const D: usize>(Arc<Inner<D>>);

struct Inner<const D: usize> {
    extents: [usize; D],
    sites: usize,
    communicator: Communicator,
    /// By their offsets, the most recently used last.
    maps: Mutex<Vec<KeptMap<D>>>,
}

type KeptMap<const D: usize> = (Vec<[isize; D]>, Arc<NeighbourMap>);

impl<const D: usize> Lattice<D> {
    /// The lattice with these extents, none of which is 0.
    pub fn new(extents: [usize; D], communicator: &Communicator) -> Result<Self> {
        if D == 0 || extents.contains(&0) {
            return Err(Error::invalid(format_args!(
                "a lattice needs positive extents, not {extents:?}"
            )));
        }
        let sites =
            extents.iter().fold(1, |sites: u128, &extent| sites.saturating_mul(extent as u128));
        Error::check_limit(
            "the number of lattice sites on one rank",
            sites,
            NeighbourMap::MAX_SITES as u128,
        )?;
        let (sites, communicator) = (sites as usize, communicator.clone());
        Ok(Self(Arc::new(Inner { extents, sites, communicator, maps: Mutex::default() })))
    }

    /// The global extents.
    pub fn extents(&self) -> [usize; D] {
        self.0.extents
    }

    /// The number of sites on all ranks.
    pub fn volume(&self) -> u64 {
        self.0.sites as u64
    }

    /// The number of sites on this rank.
    pub fn local_sites(&self) -> usize {
        self.0.sites
    }

    /// The storage index of the site with these global coordinates.
    pub fn site(&self, coordinates: [usize; D]) -> Result<usize> {
        let axes = coordinates.into_iter().zip(self.0.extents);
        if axes.clone().any(|(coordinate, extent)| coordinate >= extent) {
            return Err(Error::invalid(format_args!("site {coordinates:?} is outside {self}")));
        }
        Ok(axes.rfold(0, |site, (coordinate, extent)| site * extent + coordinate))
    }

    /// The global coordinates of the site with this storage index, which is below
    /// [`local_sites`](Self::local_sites).
    #[inline]
    pub fn coordinates(&self, site: usize) -> [usize; D] {
        let mut rest = site as u32;
        self.0.extents.map(|extent| {
            let coordinate = rest % extent as u32;
            rest /= extent as u32;
            coordinate as usize
        })
    }

    /// The offset of `length` steps in one direction.
    pub fn step(&self, direction: usize, length: isize) -> Result<[isize; D]> {
        if direction >= D {
            return Err(Error::invalid(format_args!(
                "{self} has no direction {direction}; they count from 0"
            )));
        }
        Ok(std::array::from_fn(|axis| {
            if axis == direction { length % self.0.extents[axis] as isize } else { 0 }
        }))
    }

    /// The map from each site to the sites at these offsets. `context` holds its tables.
    pub fn neighbour_map(
        &self,
        offsets: &[[isize; D]],
        context: &Context,
    ) -> Result<Arc<NeighbourMap>> {
        let mut maps = self.0.maps.lock();
        match maps.iter().rposition(|(known, _)| known == offsets) {
            Some(index) => maps[index..].rotate_left(1),
            None => {
                maps.push((offsets.to_vec(), Arc::new(self.new_map(offsets, context)?)));
                if maps.len() > KEPT_MAPS {
                    maps.remove(0);
                }
            }
        }
        Ok(maps[maps.len() - 1].1.clone())
    }

    fn new_map(&self, offsets: &[[isize; D]], context: &Context) -> Result<NeighbourMap> {
        let Inner { extents, sites, .. } = *self.0;
        let forward = |offset: &[isize; D]| {
            std::array::from_fn(|axis| offset[axis].rem_euclid(extents[axis] as isize) as usize)
        };
        let offsets: Vec<[usize; D]> = offsets.iter().map(forward).collect();
        NeighbourMap::new(sites, sites, offsets.len(), context, |site, found| {
            let here = self.coordinates(site);
            for (source, offset) in found.iter_mut().zip(&offsets) {
                *source = (0..D).rfold(0, |index, axis| {
                    let (there, extent) = (here[axis] + offset[axis], extents[axis]);
                    index * extent + if there < extent { there } else { there - extent }
                });
            }
        })
    }
}

impl<const D: usize> Geometry for Lattice<D> {
    type Packing<T: Element> = Rows;

    fn communicator(&self) -> &Communicator {
        &self.0.communicator
    }

    fn layout<S: Tensor>(&self) -> Layout {
        Layout::aosoa::<S>(self.0.sites)
    }

    fn global_index(&self, site: usize) -> u64 {
        site as u64
    }
}

impl<const D: usize> Space for Lattice<D> {
    fn conforms(&self, other: &dyn Space) -> bool {
        crate::is_same(self, other)
    }
}

impl<const D: usize> PartialEq for Lattice<D> {
    fn eq(&self, other: &Self) -> bool {
        self.0.extents == other.0.extents && self.0.communicator == other.0.communicator
    }
}

impl<const D: usize> fmt::Display for Lattice<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a {} lattice", self.0.extents.map(|extent| extent.to_string()).join(" × "))
    }
}

impl<const D: usize> fmt::Debug for Lattice<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Lattice").field(&self.0.extents).finish()
    }
}
