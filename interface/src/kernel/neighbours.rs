//! Which site is next to which: the table behind every shift and stencil.
//!
//! Sites whose neighbours lie at the same distances share a class, and rows of sites with the same
//! classes share those. So on a lattice the table costs one word a row, however many points the
//! stencil has. The host derives tables of its own from it.

use std::sync::Arc;

use super::steps::{Shape, StepTable};
use super::{Layers, Signature};
use crate::array::{ROW_BYTES, RawArray, View};
use crate::dictionary::Dictionary;
use crate::lanes::MAX_LANES;
use crate::list::List;
use crate::ranks::Halo;
use crate::{Context, Error, LatticeArray, Result};

/// The sites in a row of classes. It is whole steps.
pub(crate) const CLASS_ROW: usize = 2 * MAX_LANES;

/// The bit of a site's class that is set if any of its neighbours is in the halo.
pub(crate) const READS_HALO: u32 = 1 << 31;

/// For each site and each point of a stencil, the site of a source array that is read, or the
/// slot of its halo. A launch that reads through a map with a halo is one that all ranks make.
pub struct NeighbourMap {
    sites: usize,
    sources: usize,
    points: usize,
    /// For each row of sites, where it starts in `classes`.
    rows: LatticeArray<u32>,
    /// For each site of the distinct rows, where its class starts in `offsets`.
    classes: LatticeArray<u32>,
    /// For each class and point, the source minus the site.
    pub(super) offsets: LatticeArray<i32>,
    halo: Option<Arc<Halo>>,
    pub(super) layers: Layers,
    step_tables: List<StepTable>,
}

/// An array together with a map into it: the argument for an [`Around`](super::Around).
pub struct Neighbourhood<'a, S> {
    /// The array that is read.
    pub view: View<'a, S>,
    /// Where it is read.
    pub map: Arc<NeighbourMap>,
}

impl NeighbourMap {
    /// The most sites on one rank, since distances are 32-bit.
    pub const MAX_SITES: usize = i32::MAX as usize;

    /// The map from `sites` sites into an array of `sources` sites.
    ///
    /// `neighbours(site, found)` is called for each site in turn, and writes the source of each of
    /// the `points` points.
    pub fn new(
        sites: usize,
        sources: usize,
        points: usize,
        context: &Context,
        mut neighbours: impl FnMut(usize, &mut [usize]),
    ) -> Result<Self> {
        Self::with_halo(sites, sources, None, points, context, |site, found| {
            neighbours(site, found);
            1
        })
    }

    /// The same, where the source `sources + k` is slot k of a halo.
    ///
    /// `neighbours` gives the number of sites, from this one on, whose sources rise by one with each
    /// site. It is not called for the others among them.
    pub fn with_halo(
        sites: usize,
        sources: usize,
        halo: Option<Halo>,
        points: usize,
        context: &Context,
        mut neighbours: impl FnMut(usize, &mut [usize]) -> usize,
    ) -> Result<Self> {
        halo.iter().try_for_each(|halo| halo.check_aosoa(sources))?;
        let (slots, padding) =
            (halo.as_ref().map_or(0, Halo::slots), sources.wrapping_neg() % ROW_BYTES);
        Error::check_limit(
            "the number of sites under a stencil",
            sites.max(sources) as u128 + halo.as_ref().map_or(0, |_| padding + slots) as u128,
            Self::MAX_SITES as u128,
        )?;
        if points == 0 {
            return Err(Error::invalid("a stencil needs at least one point"));
        }
        let host = context.host_context();
        let mut rows = LatticeArray::zeros(sites.div_ceil(CLASS_ROW), host)?;
        let (mut found, mut offsets) = (vec![0; points], vec![0; points]);
        let (mut known_offsets, mut known_rows) = (Dictionary::default(), Dictionary::default());
        let mut class_at = |site: usize| {
            let alike = neighbours(site, &mut found).clamp(1, sites - site);
            for (offset, &source) in offsets.iter_mut().zip(&found) {
                let limit = if source < sources { sources } else { sources + slots };
                if source.saturating_add(alike) > limit {
                    let last = (site + alike - 1, source.saturating_add(alike - 1));
                    return Err(Error::invalid(format_args!(
                        "site {} has neighbour {}, of {sources} sites",
                        last.0, last.1
                    )));
                }
                *offset =
                    (source + if source < sources { 0 } else { padding }) as i32 - site as i32;
            }
            let flag = if found.iter().any(|&source| source >= sources) { READS_HALO } else { 0 };
            Ok((known_offsets.start_of(&offsets)? | flag, site + alike))
        };
        let (mut site, mut class, mut end) = (0, 0, 0);
        for start in rows.as_mut_slice()? {
            let (mut row, first) = ([0; CLASS_ROW], site);
            while site < sites.min(first + CLASS_ROW) {
                if site == end {
                    (class, end) = class_at(site)?;
                }
                row[site - first..CLASS_ROW.min(end - first)].fill(class);
                site = end.min(first + CLASS_ROW);
            }
            *start = known_rows.start_of(&row)?;
        }
        Ok(Self {
            sites,
            sources,
            points,
            rows,
            classes: LatticeArray::from_slice(&known_rows.entries, host)?,
            offsets: LatticeArray::from_slice(&known_offsets.entries, host)?,
            halo: halo.map(Arc::new),
            layers: Layers::default(),
            step_tables: List::default(),
        })
    }

    /// The same map, whose sites are known to lie in layers. That only changes the order of visits.
    pub fn in_layers(self, layers: Layers) -> Self {
        let within = |count: usize| count.min(self.sites);
        let Layers { sites, reach, edge } = layers;
        let layers = Layers { sites: within(sites), reach: within(reach), edge: within(edge) };
        Self { layers, ..self }
    }

    /// The number of sites that have neighbours.
    pub fn sites(&self) -> usize {
        self.sites
    }

    /// The number of sites in the source array.
    pub fn sources(&self) -> usize {
        self.sources
    }

    /// The number of points.
    pub fn points(&self) -> usize {
        self.points
    }

    /// On the host, the source of a site's point.
    pub(crate) fn host_sources(&self) -> Result<impl Fn(usize, usize) -> usize + Sync> {
        if self.halo.is_some() {
            return Err(Error::invalid(
                "this routine cannot follow neighbours across ranks, or across a border that is not periodic",
            ));
        }
        let (classes, offsets) = (self.host_classes()?, self.offsets.as_slice()?);
        Ok(move |site: usize, point: usize| {
            site.wrapping_add_signed(offsets[classes(site)[0] as usize + point] as isize)
        })
    }

    /// On the host, the classes from a site to the end of its row.
    pub(super) fn host_classes<'a>(&'a self) -> Result<impl Fn(usize) -> &'a [u32] + Sync> {
        let (rows, classes) = (self.rows.as_slice()?, self.classes.as_slice()?);
        Ok(move |site: usize| {
            let row = &classes[rows[site / CLASS_ROW] as usize..][site % CLASS_ROW..CLASS_ROW];
            &row[..row.len().min(self.sites - site)]
        })
    }

    /// The plan for the neighbours that other ranks own, or that lie across a border.
    pub fn halo(&self) -> Option<&Arc<Halo>> {
        self.halo.as_ref()
    }

    /// In the offsets, the halo's slots follow the sources from the next whole group on.
    pub(super) fn halo_start(&self) -> usize {
        self.sources.next_multiple_of(ROW_BYTES)
    }

    pub(super) fn arrays(&self) -> [&RawArray; 3] {
        [self.rows.raw(), self.classes.raw(), self.offsets.raw()]
    }

    pub(super) fn step_table(&self, lanes: usize, signature: Signature) -> Result<&StepTable> {
        let shape = Shape::new(lanes, signature);
        self.step_tables.find_or_push(|table| table.shape == shape, || StepTable::new(self, shape))
    }
}

impl std::fmt::Debug for NeighbourMap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { sites, sources, points, .. } = self;
        write!(f, "a map of {points} points from {sites} sites into {sources}")
    }
}
