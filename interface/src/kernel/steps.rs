//! A neighbour map as the host reads it: a step of several sites at a time.
//!
//! Steps whose neighbours lie at the same distances share a pattern, and consecutive ones form a
//! run. A small tensor is one load where its lanes lie side by side, and otherwise is merged from
//! the steps that hold them. A branch would make a kernel on large tensors spill its registers, so
//! those are always two loads and a permutation, and what that cannot reach is merged into a
//! scratch before the step.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::neighbours::READS_HALO;
use super::{NeighbourMap, Signature};
use crate::Result;
use crate::array::ROW_BYTES;
use crate::lanes::{MAX_LANES, Permutation, is_small};

/// A pattern's offsets are whole blocks of this many.
pub(super) const BLOCK: usize = 8;
/// Set in an offset, which is otherwise even, that is twice the position of a point's first merge.
pub(super) const MERGED: isize = 1;
/// What one point has read is still near when another reads it this much later.
const NEAR_BYTES: isize = 16 << 10;

/// The steps from the end of the last run to the site `end`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    pub end: u32,
    /// 4 times the number of its pattern, plus 2 if it reads the halo and 1 if it gathers.
    word: u32,
}

impl Run {
    #[inline(always)]
    pub fn pattern(self) -> usize {
        self.word as usize / 4
    }

    #[inline(always)]
    pub fn reads_halo(self) -> bool {
        self.word & 2 != 0
    }

    /// Whether it needs the scratch, and so is a single step.
    #[inline(always)]
    pub fn gathers(self) -> bool {
        self.word & 1 != 0
    }
}

/// What a merge counts its offset from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// The step in the array.
    Array,
    /// Where it would be if the halo followed the array's sites.
    Halo,
}

/// One of the two or more steps that a neighbour is picked from.
#[derive(Debug)]
pub(super) struct Merge {
    /// Picks from the result so far, which starts as the first step, and from this one.
    pub lanes: Permutation,
    pub offset: isize,
    pub origin: Origin,
    pub is_last: bool,
}

/// How a large tensor is made of its two loads.
#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub lanes: Permutation,
    /// Whether no other point has just brought these sites near.
    pub leads: bool,
}

/// All that the addresses of a step depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    lanes: usize,
    pub components: usize,
    primitive_bytes: usize,
}

/// A [`NeighbourMap`] for steps of one [`Shape`]. Its offsets are in bytes.
#[derive(Debug)]
pub struct StepTable {
    pub(super) shape: Shape,
    pub(super) points: usize,
    /// How far ahead of a step its furthest neighbours usually are.
    pub(super) lead: usize,
    pub(super) runs: Vec<Run>,
    /// For each pattern, those of each point's loads from the step's own address. The last point
    /// is repeated up to a whole block.
    pub(super) offsets: Vec<isize>,
    /// For each pattern and point, if the tensors are large.
    pub(super) shuffles: Vec<Shuffle>,
    pub(super) merges: Vec<Merge>,
    /// The sites of the runs that read the halo, rising.
    boundary: Vec<Range<u32>>,
}

/// The loads that a neighbour takes for each component.
#[inline(always)]
pub(super) const fn loads(components: usize) -> usize {
    if is_small(components) { 1 } else { 2 }
}

/// The offsets of one pattern.
#[inline(always)]
pub(super) const fn offset_count(points: usize, components: usize) -> usize {
    (points * loads(components)).next_multiple_of(BLOCK)
}

impl Shape {
    pub fn new(lanes: usize, signature: Signature) -> Self {
        let (components, primitive_bytes) = (signature.components, signature.primitive.bytes());
        Self { lanes, components, primitive_bytes }
    }

    /// A site's place in its group, where that changes the distances to others.
    fn phase(self, site: usize) -> usize {
        if self.components == 1 { 0 } else { site * self.primitive_bytes % ROW_BYTES }
    }

    /// Where a site starts in an AoSoA array.
    fn address(self, site: usize) -> isize {
        let phase = self.phase(site);
        ((site * self.primitive_bytes - phase) * self.components + phase) as isize
    }
}

impl StepTable {
    pub(super) fn new(map: &NeighbourMap, shape: Shape) -> Result<Self> {
        let (offsets, points, halo_start) =
            (map.offsets.as_slice()?, map.points(), map.halo_start());
        let mut table = Self {
            shape,
            points,
            lead: shape.address(
                (map.layers.sites * map.layers.reach).min(map.sites()).next_multiple_of(ROW_BYTES),
            ) as usize,
            runs: Vec::new(),
            offsets: Vec::new(),
            shuffles: Vec::new(),
            merges: Vec::new(),
            boundary: Vec::new(),
        };
        let (classes_from, mut known, mut last) = (map.host_classes()?, FxHashMap::default(), None);
        for site in (0..map.sites()).step_by(shape.lanes) {
            let classes = classes_from(site);
            let classes = &classes[..classes.len().min(shape.lanes)];
            // Padding lanes read what the last site reads.
            let sources = |point: usize| {
                (0..shape.lanes).map(|lane| lane.min(classes.len() - 1)).map(move |lane| {
                    let offset = offsets[(classes[lane] & !READS_HALO) as usize + point];
                    (site + lane).wrapping_add_signed(offset as isize)
                })
            };
            // Which distances lead into the halo depends on where a step is. The later it is the
            // more do, so their number tells steps apart.
            let reads_halo = classes.iter().fold(0, |any, class| any | class) & READS_HALO != 0;
            let in_halo = (0..points).flat_map(sources).filter(|&source| source >= halo_start);
            let key = (classes, if reads_halo { in_halo.count() } else { 0 }, shape.phase(site));
            let end = (site + shape.lanes) as u32;
            let word = match last {
                Some((last, word)) if last == key => word,
                _ => *known.entry(key).or_insert_with(|| {
                    table.add_pattern(site, halo_start, |point| sources(point).collect())
                        + 2 * u32::from(reads_halo)
                }),
            };
            last = Some((key, word));
            match table.runs.last_mut() {
                Some(run) if run.word == word && !run.gathers() => run.end = end,
                _ => table.runs.push(Run { end, word }),
            }
            match table.boundary.last_mut() {
                Some(last) if reads_halo && last.end == site as u32 => last.end = end,
                _ => table.boundary.extend(reads_halo.then_some(site as u32..end)),
            }
        }
        Ok(table)
    }

    /// Adds the pattern of the step at `site`, whose lanes read `sources(point)`, and gives the word
    /// of its runs. A step has two lanes or more, so there are fewer than 2³⁰.
    fn add_pattern(
        &mut self,
        site: usize,
        halo_start: usize,
        sources: impl Fn(usize) -> SmallVec<[usize; MAX_LANES]>,
    ) -> u32 {
        let (merges, components) = (self.merges.len(), self.shape.components);
        let number = self.offsets.len() / offset_count(self.points, components);
        for point in 0..self.points {
            self.add_point(site, halo_start, &sources(point));
        }
        if !is_small(components) {
            self.find_leaders();
        }
        while !self.offsets.len().is_multiple_of(BLOCK) {
            self.offsets.extend_from_within(self.offsets.len() - loads(components)..);
        }
        4 * number as u32 + u32::from(self.merges.len() > merges && !is_small(components))
    }

    /// Marks the points of the newest pattern that follow another closely.
    fn find_leaders(&mut self) {
        let first = self.shuffles.len() - self.points;
        let offsets = self.offsets[self.offsets.len() - 2 * self.points..].iter().step_by(2);
        let mut direct =
            Vec::from_iter(offsets.zip(first..).filter(|&(offset, _)| offset & MERGED == 0));
        direct.sort_unstable();
        for pair in direct.windows(2).filter(|pair| pair[1].0 - pair[0].0 <= NEAR_BYTES) {
            self.shuffles[pair[0].1].leads = false;
        }
    }

    fn add_point(&mut self, site: usize, halo_start: usize, sources: &[usize]) {
        let shape @ Shape { lanes, components, .. } = self.shape;
        let offset = |source: usize| shape.address(source) - shape.address(site);
        let step_of = |source: usize| source - source % lanes;
        let mut steps = SmallVec::<[_; MAX_LANES]>::from_iter(sources.iter().copied().map(step_of));
        steps.sort_unstable();
        steps.dedup();
        let is_own = sources.iter().all(|&source| source < halo_start);
        let is_consecutive = sources.iter().zip(sources[0]..).all(|(&source, next)| source == next);
        // Where a site is one number, the groups lie end to end.
        if is_small(components) && is_own && is_consecutive && (components == 1 || steps.len() == 1)
        {
            return self.offsets.push(offset(sources[0]));
        }

        steps.resize(steps.len().max(2), steps[0]);
        let pick = |index: usize| {
            std::array::from_fn(|lane| {
                match sources.get(lane).map(|&source| (step_of(source), source % lanes)) {
                    Some((step, from)) if step == steps[index] => (lanes + from) as u8,
                    Some((step, from)) if step == steps[0] && index == 1 => from as u8,
                    _ => lane as u8,
                }
            })
        };
        if !is_small(components) && is_own && steps.len() == 2 {
            self.offsets.extend([offset(steps[0]), offset(steps[1])]);
            return self.shuffles.push(Shuffle { lanes: pick(1), leads: true });
        }
        let merged = 2 * self.merges.len() as isize + MERGED;
        self.offsets.extend(std::iter::repeat_n(merged, loads(components)));
        // Two steps are read where they are, in the halo. More are merged into one.
        let lanes = if steps.len() == 2 { pick(1) } else { std::array::from_fn(|lane| lane as u8) };
        self.shuffles
            .extend((!is_small(components)).then_some(Shuffle { lanes, leads: steps.len() == 2 }));
        self.merges.extend(steps.iter().enumerate().map(|(index, &step)| Merge {
            lanes: pick(index),
            offset: offset(step),
            origin: if step < halo_start { Origin::Array } else { Origin::Halo },
            is_last: index + 1 == steps.len(),
        }));
    }

    /// The shortest part of `sites` that has all their steps that read the halo, if any do.
    pub(super) fn boundary_in(&self, sites: &Range<usize>) -> Option<Range<usize>> {
        let first = self.boundary.partition_point(|run| run.end as usize <= sites.start);
        let end = self.boundary.partition_point(|run| (run.start as usize) < sites.end);
        let inside = self.boundary.get(first..end)?;
        let (start, end) = (inside.first()?.start as usize, inside.last()?.end as usize);
        Some(start.max(sites.start)..end.min(sites.end))
    }

    /// The scratch has the offsets of one pattern, and then an AoSoA array with a step for each point.
    pub(super) fn scratch_bytes(&self) -> usize {
        let Shape { lanes, components, primitive_bytes } = self.shape;
        let rows = (self.points * lanes * primitive_bytes).next_multiple_of(ROW_BYTES);
        if is_small(components) { 0 } else { self.scratch_step(0) + rows * components }
    }

    /// Where a point's step is in the scratch.
    #[inline(always)]
    pub(super) fn scratch_step(&self, point: usize) -> usize {
        let offsets = offset_count(self.points, self.shape.components) * size_of::<isize>();
        offsets.next_multiple_of(ROW_BYTES) + self.shape.address(point * self.shape.lanes) as usize
    }
}
