//! Any part of a field, from any rank: boxes of sites, and sums over slices.

use std::ops::Range;

use super::Field;
use crate::ranks::ExactSum;
use crate::{Error, Primitive, Result, Tensor};

impl<S: Tensor, const D: usize> Field<S, D> {
    /// The tensors in a box of sites, with the first coordinate running fastest. Each rank names
    /// its own box, anywhere on the lattice; it may be empty.
    pub fn get_box(&self, sides: &[Range<usize>; D]) -> Result<Vec<S>> {
        let (plan, sites) =
            (self.geometry.plan(sides)?, self.communicator().agree(self.array.host_sites::<S>())?);
        plan.gather_with(|site| sites.get(site).unwrap_or_else(|_| S::zeros()))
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
        combine: fn(S, S) -> S,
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
        let mut outcome = Ok(());
        plan.scatter_with(
            |position| tensors[position],
            |site, new| {
                outcome = sites.get(site).and_then(|old| sites.set(site, combine(old, new)))
            },
        )?;
        outcome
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
        for (x, tensor) in sites.iter() {
            let parts = bytemuck::cast_slice::<S, S::Primitive>(std::slice::from_ref(&tensor));
            exact[x[direction] * S::COMPONENTS..]
                .iter_mut()
                .zip(parts)
                .for_each(|(sum, part)| sum.add(part.cast()));
        }
        let mut partials = Vec::from_iter(exact.into_iter().flat_map(ExactSum::partials));
        ranks.all_reduce(&mut partials)?;
        let parts = bytemuck::cast_slice_mut::<S, S::Primitive>(&mut sums).iter_mut();
        parts
            .zip(partials.as_chunks().0)
            .for_each(|(part, digits)| *part = ExactSum::round(digits).cast());
        Ok(sums)
    }
}
