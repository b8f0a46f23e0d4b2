//! The neighbours of a rank's sites, and the halo of those that it cannot read directly.
//!
//! A halo has just the sites that a stencil reads, so it has any width, and corners only if they
//! are used. A site across a border that is not periodic goes through it too, even on one rank,
//! and gets the border's factor when it is packed. Kernels therefore know nothing of borders.

use std::sync::Arc;

use parking_lot::Mutex;
use relama_interface::kernel::{Layers, NeighbourMap};
use relama_interface::{Complex, Context, Layout, Result};
use rustc_hash::FxHashMap;

use super::{Border, Lattice, Parity};
use crate::{Geometry, Owner, Plan};

/// The neighbour maps that a lattice keeps. Most take far less than a byte a site.
const KEPT_MAPS: usize = 64;
/// Fields keep the halos of stencils up to this wide. A wider one may be as large as the field.
const KEPT_WIDTH: usize = 4;

/// The sites that read, and those that are read: all, or those of one parity.
pub(super) type Ends = [Option<Parity>; 2];

/// By their offsets, borders and ends, the most recently used last. It is the same on all ranks.
pub(super) type KeptMaps<const D: usize> =
    Mutex<Vec<(Vec<[isize; D]>, ([Border; D], Ends), Arc<NeighbourMap>)>>;

/// One coordinate of a neighbour.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Reached {
    /// How often the way there passes the end, if the border makes that matter.
    windings: isize,
    coordinate: usize,
}

impl<const D: usize> Lattice<D> {
    /// The map from each site to the sites at these offsets. `context` holds its tables. It is
    /// collective.
    pub fn neighbour_map(
        &self,
        offsets: &[[isize; D]],
        context: &Context,
    ) -> Result<Arc<NeighbourMap>> {
        self.map_between([None; 2], offsets, context)
    }

    pub(super) fn map_between(
        &self,
        ends: Ends,
        offsets: &[[isize; D]],
        context: &Context,
    ) -> Result<Arc<NeighbourMap>> {
        let (mut maps, kind) = (self.inner.maps.lock(), (self.borders, ends));
        match maps.iter().rposition(|(known, other, _)| known == offsets && *other == kind) {
            Some(index) => maps[index..].rotate_left(1),
            None => {
                maps.push((
                    offsets.to_vec(),
                    kind,
                    Arc::new(self.new_map(ends, offsets, context)?),
                ));
                if maps.len() > KEPT_MAPS {
                    maps.remove(0);
                }
            }
        }
        Ok(maps[maps.len() - 1].2.clone())
    }

    /// The site at an offset from another, and the factor that the borders give a field read there.
    pub fn neighbour(
        &self,
        coordinates: [usize; D],
        offset: [isize; D],
    ) -> ([usize; D], Complex<f64>) {
        let there = std::array::from_fn(|axis| self.reach(axis, coordinates[axis], offset[axis]));
        (there.map(|reached| reached.coordinate), self.factor(&there))
    }

    fn new_map(
        &self,
        [readers, read]: Ends,
        offsets: &[[isize; D]],
        context: &Context,
    ) -> Result<NeighbourMap> {
        let (own, origin) = (self.local_box(), self.inner.origin);
        let (sites, sources) = (self.sites_with(readers), self.sites_with(read));
        let halvings = u32::from(read.is_some());
        // For each point and axis, where each of this rank's coordinates leads.
        let along = |offset: &[isize; D]| {
            std::array::from_fn(|axis| {
                Vec::from_iter(own[axis].clone().map(|from| self.reach(axis, from, offset[axis])))
            })
        };
        let tables: Vec<[Vec<Reached>; D]> = offsets.iter().map(along).collect();
        let own = &own;
        let is_own = |axis: usize, reached: Reached| {
            reached.windings == 0 && own[axis].contains(&reached.coordinate)
        };
        let neighbours = |site: usize| {
            let here = self.coordinates(self.site_with(readers, site));
            tables.iter().map(move |table| {
                let there: [Reached; D] =
                    std::array::from_fn(|axis| table[axis][here[axis] - origin[axis]]);
                let step = |site: usize, axis: usize| {
                    is_own(axis, there[axis])
                        .then(|| site * own[axis].len() + there[axis].coordinate - origin[axis])
                };
                // Only a site of the other parity can be past the last, and its value is not used.
                (0..D)
                    .try_rfold(0, step)
                    .map(|site| (site >> halvings).min(sources - 1))
                    .ok_or(there)
            })
        };
        // For each first coordinate, how many from it on have their neighbours one after another.
        let mut spans = vec![1; own[0].len()];
        for x in (1..spans.len()).rev() {
            let follows = |table: &[Vec<Reached>; D]| {
                let (before, after) = (table[0][x - 1], table[0][x]);
                is_own(0, before) && is_own(0, after) && before.coordinate + 1 == after.coordinate
            };
            if tables.iter().all(follows) {
                spans[x - 1] += spans[x];
            }
        }
        // How many sites from this one on have own neighbours at the same distances.
        let alike = |site: usize| {
            if readers.is_some() != read.is_some() || neighbours(site).any(|found| found.is_err()) {
                return 1;
            }
            let x = self.site_with(readers, site) % spans.len();
            usize::div_ceil(spans[x], 1 << halvings)
        };

        // All ranks take the same way here, even one that needs nothing itself.
        let crosses = |axis: usize| {
            (self.rank_grid()[axis] > 1 || self.borders[axis] != Border::Periodic)
                && offsets.iter().any(|offset| offset[axis] != 0)
        };
        let (mut halo, mut slots) = (None, FxHashMap::default());
        if (0..D).any(crosses) {
            let next = |&site: &usize| Some(site + alike(site)).filter(|&next| next < sites);
            let firsts = std::iter::successors((sites > 0).then_some(0), next);
            let mut ghosts: Vec<[Reached; D]> =
                firsts.flat_map(neighbours).filter_map(Result::err).collect();
            ghosts.sort_unstable_by(|a, b| a.iter().rev().cmp(b.iter().rev()));
            ghosts.dedup();
            let plan = Plan::new(
                self.communicator(),
                sources,
                ghosts
                    .iter()
                    .map(|ghost| self.ghost_owner(ghost))
                    .map(|Owner { rank, site }| Owner { rank, site: site >> halvings }),
            )?;
            let factors = plan.to_servers(|position| self.factor(&ghosts[position]))?;
            let is_kept = offsets.iter().flatten().all(|step| step.unsigned_abs() <= KEPT_WIDTH);
            let planned = plan.halo_for(
                Layout::Aosoa { sites: sources, elements: 1 },
                |rank, k| factors[rank][k],
                is_kept,
                context,
            );
            slots = ghosts
                .into_iter()
                .zip(plan.slots(halo.insert(self.communicator().agree(planned)?)))
                .collect();
        }
        let map =
            NeighbourMap::with_halo(sites, sources, halo, offsets.len(), context, |site, found| {
                found.iter_mut().zip(neighbours(site)).for_each(|(found, source)| {
                    *found = source.unwrap_or_else(|ghost| sources + slots[&ghost])
                });
                alike(site)
            });
        Ok(self.communicator().agree(map)?.in_layers(self.layers(readers, offsets)))
    }

    /// The layers of this rank's sites of one parity, or of all.
    fn layers(&self, parity: Option<Parity>, offsets: &[[isize; D]]) -> Layers {
        let extents = self.inner.local_extents;
        let stride =
            |axis: usize| extents[..axis].iter().product::<usize>() >> u32::from(parity.is_some());
        let reach = |axis: usize| {
            let steps = offsets.iter().map(|offset| offset[axis].unsigned_abs());
            steps.max().unwrap_or_default().min(extents[axis])
        };
        let edge = (0..D - 1).map(|axis| reach(axis) * stride(axis)).max().unwrap_or_default();
        Layers { sites: stride(D - 1), reach: reach(D - 1), edge }
    }

    fn reach(&self, axis: usize, from: usize, step: isize) -> Reached {
        let (to, extent) = (from as i128 + step as i128, self.inner.extents[axis] as i128);
        let windings = to.div_euclid(extent) as isize;
        let windings =
            if self.borders[axis].factor(windings) == Complex::ONE { 0 } else { windings };
        Reached { windings, coordinate: to.rem_euclid(extent) as usize }
    }

    fn factor(&self, ghost: &[Reached; D]) -> Complex<f64> {
        ghost
            .iter()
            .zip(self.borders)
            .map(|(reached, border)| border.factor(reached.windings))
            .product()
    }

    /// A site that is absorbed is never read, so this rank serves it itself.
    fn ghost_owner(&self, ghost: &[Reached; D]) -> Owner {
        if self.factor(ghost) == Complex::ZERO {
            return Owner { rank: self.communicator().rank(), site: 0 };
        }
        self.inner.grid.owner(ghost.map(|reached| reached.coordinate as u64))
    }
}
