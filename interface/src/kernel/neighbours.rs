//! Which site is next to which: the table behind every shift and stencil.
//!
//! Sites whose neighbours lie at the same distances share a class, so the table costs one word a
//! site however many points the stencil has. The host derives from it a word for each step.

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Arc;

use once_cell::sync::OnceCell;
use rustc_hash::FxHashMap;

use super::Signature;
use crate::array::{ROW_BYTES, RawArray, View, position, row_sites};
use crate::dictionary::Dictionary;
use crate::lanes::MAX_LANES;
use crate::{Context, Error, LatticeArray, Primitive, Result};

/// For each site and each point of a stencil, the site of a source array that is read.
#[derive(Debug)]
pub struct NeighbourMap {
    sources: usize,
    points: usize,
    /// For each site, where its class starts in `offsets`.
    classes: LatticeArray<u32>,
    /// For each class and point, the source minus the site.
    offsets: LatticeArray<i32>,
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
        mut neighbours: impl FnMut(usize, &mut [usize]),
    ) -> Result<Self> {
        Error::check_limit(
            "the number of sites under a stencil",
            sites.max(sources) as u128,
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
                if source >= sources {
                    return Err(Error::invalid(format_args!(
                        "site {site} has neighbour {source}, of {sources} sites"
                    )));
                }
                *offset = source as i32 - site as i32;
            }
            *class = known.start_of(&offsets)?;
        }
        let offsets = LatticeArray::from_slice(&known.entries, host)?;
        Ok(Self { sources, points, classes, offsets, step_tables: Default::default() })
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
        let (classes, offsets) = (self.classes.as_slice()?, self.offsets.as_slice()?);
        Ok(move |site: usize, point: usize| {
            site.wrapping_add_signed(offsets[classes[site] as usize + point] as isize)
        })
    }

    pub(super) fn arrays(&self) -> [&RawArray; 2] {
        [self.classes.raw(), self.offsets.raw()]
    }

    pub(super) fn step_table(&self, lanes: usize) -> Result<&StepTable> {
        self.step_tables[lanes.ilog2() as usize].get_or_try_init(|| StepTable::new(self, lanes))
    }
}

/// Where one point of one step comes from: two loads and a permutation.
#[derive(Debug)]
pub struct Source {
    /// The first sites of the two steps, counted from this step or, if gathered, in the scratch.
    pub steps: [i32; 2],
    pub lanes: [u8; MAX_LANES],
    /// Whether the sites lie in more than two steps, and are copied to the scratch beforehand.
    pub gathered: bool,
}

/// A [`NeighbourMap`] for steps of several sites.
#[derive(Debug)]
pub(super) struct StepTable {
    lanes: usize,
    points: usize,
    /// For each step, twice the number of its pattern, plus 1 if any point is gathered.
    steps: Vec<u32>,
    /// For each pattern and point.
    sources: Vec<Source>,
    /// Beside `sources`: the site that each lane reads, counted from the step's first.
    distances: Vec<[i32; MAX_LANES]>,
}

impl StepTable {
    fn new(map: &NeighbourMap, lanes: usize) -> Result<Self> {
        let (offsets, points) = (map.offsets.as_slice()?, map.points);
        let mut table =
            Self { lanes, points, steps: Vec::new(), sources: Vec::new(), distances: Vec::new() };
        let mut patterns = FxHashMap::default();
        for classes in map.classes.as_slice()?.chunks(lanes) {
            let step = *patterns.entry(classes).or_insert_with(|| {
                let first = table.sources.len();
                for point in 0..points {
                    // Padding lanes read what the last site reads.
                    let distances = std::array::from_fn(|lane| {
                        let lane = lane.min(classes.len() - 1);
                        offsets[classes[lane] as usize + point] + lane as i32
                    });
                    table.sources.push(Source::new(&distances, lanes, point));
                    table.distances.push(distances);
                }
                2 * (first / points) as u32
                    + u32::from(table.sources[first..].iter().any(|source| source.gathered))
            });
            table.steps.push(step);
        }
        Ok(table)
    }

    /// The sources of one step, and whether any must be gathered.
    #[inline(always)]
    pub fn step(&self, step: usize) -> (&[Source], bool) {
        let word = self.steps[step] as usize;
        (&self.sources[word / 2 * self.points..][..self.points], word % 2 == 1)
    }

    /// The scratch is an AoSoA array with one step for each point.
    pub fn scratch_bytes(&self, signature: Signature) -> usize {
        (self.points * self.lanes * signature.primitive.bytes()).next_multiple_of(ROW_BYTES)
            * signature.components
    }

    /// Copies the gathered points of the step that starts at `site` to the scratch.
    ///
    /// # Safety
    /// The addresses are those of the map's source array and of [`Self::scratch_bytes`] bytes.
    #[cold]
    #[inline(never)]
    pub unsafe fn gather<P: Primitive>(
        &self,
        site: usize,
        components: usize,
        array: usize,
        scratch: usize,
    ) {
        let first = self.steps[site / self.lanes] as usize / 2 * self.points;
        for point in (0..self.points).filter(|point| self.sources[first + point].gathered) {
            for (lane, &distance) in self.distances[first + point][..self.lanes].iter().enumerate()
            {
                let source = position::<P>(site.wrapping_add_signed(distance as isize), components);
                let target = position::<P>(point * self.lanes + lane, components);
                for row in (0..components).map(|component| component * row_sites::<P>()) {
                    // SAFETY: the map has checked its sources, and the caller answers for the rest.
                    unsafe {
                        let value = with_exposed_provenance::<P>(array).add(source + row).read();
                        with_exposed_provenance_mut::<P>(scratch).add(target + row).write(value);
                    }
                }
            }
        }
    }
}

impl Source {
    fn new(distances: &[i32; MAX_LANES], lanes: usize, point: usize) -> Self {
        let width = lanes as i32;
        let step_of = |lane: usize| distances[lane].div_euclid(width) * width;
        let first = step_of(0);
        let second = (0..lanes).map(step_of).find(|&step| step != first).unwrap_or(first);
        if (0..lanes).map(step_of).any(|step| step != first && step != second) {
            let steps = [(point * lanes) as i32; 2];
            return Self { steps, lanes: std::array::from_fn(|lane| lane as u8), gathered: true };
        }
        let lane_of = |lane: usize| {
            (distances[lane].rem_euclid(width) + if step_of(lane) == first { 0 } else { width })
                as u8
        };
        Self { steps: [first, second], lanes: std::array::from_fn(lane_of), gathered: false }
    }
}
