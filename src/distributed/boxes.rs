//! Any part of a field, from any rank: boxes of sites, and sums over slices.

use std::ops::Range;

use super::Field;
use crate::ranks::ExactSum;
use crate::{Error, Primitive, Result, Tensor};

/// The sites of a slice that are added at a time.
const BLOCK: usize = 512;

impl<S: Tensor, const D: usize> Field<S, D> {
    /// The tensors in a box of sites, with the first coordinate running fastest. Each rank names
    /// its own box, anywhere on the lattice; it may be empty.
    pub fn get_box(&self, sides: &[Range<usize>; D]) -> Result<Vec<S>> {
        self.gather_by(&self.geometry.plan(sides)?)
    }

    /// Replaces the tensors in each rank's box. Where boxes overlap, the last rank's wins.
    pub fn put_box(&mut self, sides: &[Range<usize>; D], tensors: &[S]) -> Result<()> {
        self.combine_box(sides, tensors, |_, new| new)
    }

    /// Adds to the tensors in each rank's box. Where boxes overlap, all count, in the order of the
    /// ranks.
    pub fn accumulate_box(&mut self, sides: &[Range<usize>; D], tensors: &[S]) -> Result<()> {
        self.combine_box(sides, tensors, S::plus)
    }

    fn combine_box(
        &mut self,
        sides: &[Range<usize>; D],
        tensors: &[S],
        combine: impl Fn(S, S) -> S + Sync,
    ) -> Result<()> {
        let (plan, ranks) = (self.geometry.plan(sides)?, self.communicator().clone());
        let mismatch = || {
            Error::shape(
                format_args!("{} tensors for the box {sides:?}", plan.len()),
                tensors.len(),
            )
        };
        let mut sites = ranks.agree(if plan.len() == tensors.len() {
            self.array.host_sites_mut::<S>()
        } else {
            Err(mismatch())
        })?;
        for delivery in plan.deliver(tensors)? {
            sites.for_each_of(|own| delivery.within(own), |&new, old| *old = combine(*old, new));
        }
        Ok(())
    }

    /// For each coordinate along `direction`, the sum over the sites that have it, on every rank.
    /// The sums are taken on the host, and reals are added exactly.
    pub fn slice_sums(&self, direction: usize) -> Result<Vec<S>> {
        self.geometry.step(direction, 0)?;
        let (ranks, mut sums) =
            (self.communicator(), vec![S::zeros(); self.geometry.extents()[direction]]);
        let sites = ranks.agree(self.sites())?;
        if !S::Primitive::TYPE.is_real() {
            sites
                .iter()
                .for_each(|(x, tensor)| sums[x[direction]] = sums[x[direction]].plus(tensor));
            return ranks.sum_each(&mut sums).map(|()| sums);
        }
        let mut exact = vec![ExactSum::default(); sums.len() * S::COMPONENTS];
        let (sites, own) = (self.array.host_sites::<S>()?, self.geometry.local_box());
        let [stride, extent] =
            [own[..direction].iter().map(Range::len).product(), own[direction].len()];
        let (area, first) = (self.geometry.local_sites() / extent.max(1), own[direction].start);
        // A thread takes enough slices to fill a group of sites.
        let slices = if stride < 16 { 16 } else { 1 };
        let own = &mut exact[first * S::COMPONENTS..][..extent * S::COMPONENTS];
        self.context.for_each_chunk(own, slices * S::COMPONENTS, |chunk, sums| {
            let (mut tensors, mut terms) = (vec![S::zeros(); BLOCK.min(area)], [0.0; BLOCK]);
            for start in (0..area).step_by(BLOCK) {
                let (tensors, end) =
                    (&mut tensors[..BLOCK.min(area - start)], area.min(start + BLOCK));
                for (slice, sums) in (chunk * slices..).zip(sums.chunks_mut(S::COMPONENTS)) {
                    for line in start / stride..end.div_ceil(stride) {
                        let run = start.max(line * stride)..end.min((line + 1) * stride);
                        let site = run.start + (line * (extent - 1) + slice) * stride;
                        // These are sites of the array.
                        let _ = sites.read(site, &mut tensors[run.start - start..run.end - start]);
                    }
                    let parts = bytemuck::cast_slice::<S, S::Primitive>(tensors)
                        .chunks_exact(S::COMPONENTS);
                    for (component, sum) in sums.iter_mut().enumerate() {
                        terms
                            .iter_mut()
                            .zip(parts.clone())
                            .for_each(|(term, site)| *term = site[component].cast());
                        sum.add_all(&mut terms[..parts.len()], &self.context);
                    }
                }
            }
        });
        let mut partials = Vec::from_iter(exact.into_iter().flat_map(ExactSum::partials));
        ranks.all_reduce(&mut partials)?;
        let parts = bytemuck::cast_slice_mut::<S, S::Primitive>(&mut sums).iter_mut();
        parts
            .zip(partials.as_chunks().0)
            .for_each(|(part, digits)| *part = ExactSum::round(digits).cast());
        Ok(sums)
    }
}
