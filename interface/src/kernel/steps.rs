//! A neighbour map as the host reads it: a step of several sites at a time.

use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use rustc_hash::FxHashMap;

use super::neighbours::READS_HALO;
use super::{NeighbourMap, Signature};
use crate::array::{ROW_BYTES, position, row_sites};
use crate::lanes::MAX_LANES;
use crate::{Primitive, Result};

/// Where one point of one step comes from: two loads and a permutation.
#[derive(Debug)]
pub struct Source {
    /// The first sites of the two steps, counted from this step or, if gathered, in the scratch.
    pub steps: [i32; 2],
    pub in_halo: [bool; 2],
    pub lanes: [u8; MAX_LANES],
    /// Whether the sites lie in more than two steps, and are copied to the scratch beforehand.
    pub gathered: bool,
}

/// A [`NeighbourMap`] for steps of several sites.
#[derive(Debug)]
pub struct StepTable {
    /// The site of the halo's first slot.
    halo_start: usize,
    lanes: usize,
    points: usize,
    /// For each step, 4 times the number of its pattern, plus 2 if it reads the halo and 1 if any
    /// point is gathered.
    steps: Vec<u32>,
    /// The first sites of the steps that read the halo, rising.
    boundary: Vec<u32>,
    /// For each pattern and point.
    sources: Vec<Source>,
    /// Beside `sources`: the site that each lane reads, counted from the step's first.
    distances: Vec<[i32; MAX_LANES]>,
}

impl StepTable {
    pub(super) fn new(map: &NeighbourMap, lanes: usize) -> Result<Self> {
        let (offsets, points, halo_start) =
            (map.offsets.as_slice()?, map.points(), map.halo_start());
        let mut table = Self {
            halo_start,
            lanes,
            points,
            steps: Vec::new(),
            boundary: Vec::new(),
            sources: Vec::new(),
            distances: Vec::new(),
        };
        let mut patterns = FxHashMap::default();
        for (step, classes) in map.classes.as_slice()?.chunks(lanes).enumerate() {
            let reads_halo = classes.iter().any(|class| class & READS_HALO != 0);
            // Which distances lead into the halo depends on where a step is. The later it is the
            // more do, so their number tells steps apart.
            let halo_distance = halo_start as i64 - (step * lanes) as i64;
            let run = |class: u32| &offsets[(class & !READS_HALO) as usize..][..points];
            let in_halo = |(lane, &class): (i64, &u32)| {
                run(class)
                    .iter()
                    .filter(|&&offset| i64::from(offset) + lane >= halo_distance)
                    .count()
            };
            let halo_reads: usize =
                if reads_halo { (0..).zip(classes).map(in_halo).sum() } else { 0 };
            let word = *patterns.entry((classes, halo_reads)).or_insert_with(|| {
                let first = table.sources.len();
                for point in 0..points {
                    // Padding lanes read what the last site reads.
                    let distances = std::array::from_fn(|lane| {
                        let lane = lane.min(classes.len() - 1);
                        run(classes[lane])[point] + lane as i32
                    });
                    table.sources.push(Source::new(&distances, lanes, point, halo_distance));
                    table.distances.push(distances);
                }
                let is_gathered = table.sources[first..].iter().any(|source| source.gathered);
                4 * (first / points) as u32 + 2 * u32::from(reads_halo) + u32::from(is_gathered)
            });
            table.steps.push(word);
            table.boundary.extend(reads_halo.then_some((step * lanes) as u32));
        }
        Ok(table)
    }

    #[inline(always)]
    pub fn reads_halo(&self, step: usize) -> bool {
        self.steps[step] & 2 != 0
    }

    /// The shortest part of `sites` that has all their steps that read the halo, if any do.
    pub(super) fn boundary_in(&self, sites: &Range<usize>) -> Option<Range<usize>> {
        let position = |site| self.boundary.partition_point(|&first| (first as usize) < site);
        let inside = &self.boundary[position(sites.start)..position(sites.end)];
        Some(*inside.first()? as usize..sites.end.min(*inside.last()? as usize + self.lanes))
    }

    /// The sources of one step, and whether any must be gathered.
    #[inline(always)]
    pub fn step(&self, step: usize) -> (&[Source], bool) {
        let word = self.steps[step] as usize;
        (&self.sources[word / 4 * self.points..][..self.points], word % 2 == 1)
    }

    /// The scratch is an AoSoA array with one step for each point.
    pub fn scratch_bytes(&self, signature: Signature) -> usize {
        (self.points * self.lanes * signature.primitive.bytes()).next_multiple_of(ROW_BYTES)
            * signature.components
    }

    /// Copies the gathered points of the step that starts at `site` to the scratch.
    ///
    /// # Safety
    /// The addresses are those of a [`Slot`](super::Slot), the scratch having [`Self::scratch_bytes`] bytes.
    #[cold]
    #[inline(never)]
    pub unsafe fn gather<P: Primitive>(
        &self,
        site: usize,
        components: usize,
        [array, halo, scratch]: [usize; 3],
    ) {
        let first = self.steps[site / self.lanes] as usize / 4 * self.points;
        for point in (0..self.points).filter(|point| self.sources[first + point].gathered) {
            for (lane, &distance) in self.distances[first + point][..self.lanes].iter().enumerate()
            {
                let source = site.wrapping_add_signed(distance as isize);
                let base = if source < self.halo_start { array } else { halo };
                let source = base.wrapping_add(position::<P>(source, components) * size_of::<P>());
                let target = position::<P>(point * self.lanes + lane, components);
                for row in (0..components).map(|component| component * row_sites::<P>()) {
                    // SAFETY: the map has checked its sources, and the caller answers for the rest.
                    unsafe {
                        let value = with_exposed_provenance::<P>(source).add(row).read();
                        with_exposed_provenance_mut::<P>(scratch).add(target + row).write(value);
                    }
                }
            }
        }
    }
}

impl Source {
    fn new(distances: &[i32; MAX_LANES], lanes: usize, point: usize, halo_distance: i64) -> Self {
        let width = lanes as i32;
        let step_of = |lane: usize| distances[lane].div_euclid(width) * width;
        let first = step_of(0);
        let second = (0..lanes).map(step_of).find(|&step| step != first).unwrap_or(first);
        if (0..lanes).map(step_of).any(|step| step != first && step != second) {
            let steps = [(point * lanes) as i32; 2];
            return Self {
                steps,
                in_halo: [false; 2],
                lanes: std::array::from_fn(|lane| lane as u8),
                gathered: true,
            };
        }
        let lane_of = |lane: usize| {
            (distances[lane].rem_euclid(width) + if step_of(lane) == first { 0 } else { width })
                as u8
        };
        let in_halo = [first, second].map(|step| i64::from(step) >= halo_distance);
        Self {
            steps: [first, second],
            in_halo,
            lanes: std::array::from_fn(lane_of),
            gathered: false,
        }
    }
}
