//! Which site is next to which: the table behind every shift and stencil.
//!
//! Sites whose neighbours lie at the same distances share a class, so the table costs one word a
//! site however many points the stencil has. The host derives from it a word for each step.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::steps::StepTable;
use crate::array::{ROW_BYTES, RawArray, View};
use crate::dictionary::Dictionary;
use crate::lanes::MAX_LANES;
use crate::ranks::Halo;
use crate::{Context, Error, LatticeArray, Result};

/// The bit of a site's class that is set if any of its neighbours is in the halo.
pub(crate) const READS_HALO: u32 = 1 << 31;

/// For each site and each point of a stencil, the site of a source array that is read, or the
/// slot of its halo. A launch that reads through a map with a halo is one that all ranks make.
#[derive(Debug)]
pub struct NeighbourMap {
    sources: usize,
    points: usize,
    /// For each site, where its class starts in `offsets`.
    pub(super) classes: LatticeArray<u32>,
    /// For each class and point, the source minus the site.
    pub(super) offsets: LatticeArray<i32>,
    halo: Option<Arc<Halo>>,
    /// By the base-2 logarithm of the lanes.
    step_tables: [OnceCell<StepTable>; MAX_LANES.ilog2() as usize + 1],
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
        neighbours: impl FnMut(usize, &mut [usize]),
    ) -> Result<Self> {
        Self::with_halo(sites, sources, None, points, context, neighbours)
    }

    /// The same, where the source `sources + k` is slot k of a halo.
    pub fn with_halo(
        sites: usize,
        sources: usize,
        halo: Option<Halo>,
        points: usize,
        context: &Context,
        mut neighbours: impl FnMut(usize, &mut [usize]),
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
        let mut classes = LatticeArray::zeros(sites, host)?;
        let (mut found, mut offsets, mut known) =
            (vec![0; points], vec![0; points], Dictionary::default());
        for (site, class) in classes.as_mut_slice()?.iter_mut().enumerate() {
            neighbours(site, &mut found);
            for (offset, &source) in offsets.iter_mut().zip(&found) {
                if source >= sources + slots {
                    return Err(Error::invalid(format_args!(
                        "site {site} has neighbour {source}, of {sources} sites"
                    )));
                }
                *offset =
                    (source + if source < sources { 0 } else { padding }) as i32 - site as i32;
            }
            *class = known.start_of(&offsets)?
                | if found.iter().any(|&source| source >= sources) { READS_HALO } else { 0 };
        }
        let offsets = LatticeArray::from_slice(&known.entries, host)?;
        Ok(Self {
            sources,
            points,
            classes,
            offsets,
            halo: halo.map(Arc::new),
            step_tables: Default::default(),
        })
    }

    /// The number of sites that have neighbours.
    pub fn sites(&self) -> usize {
        self.classes.len()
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
        let (classes, offsets) = (self.classes.as_slice()?, self.offsets.as_slice()?);
        Ok(move |site: usize, point: usize| {
            site.wrapping_add_signed(offsets[classes[site] as usize + point] as isize)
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

    pub(super) fn arrays(&self) -> [&RawArray; 2] {
        [self.classes.raw(), self.offsets.raw()]
    }

    pub(super) fn step_table(&self, lanes: usize) -> Result<&StepTable> {
        self.step_tables[lanes.ilog2() as usize].get_or_try_init(|| StepTable::new(self, lanes))
    }
}
