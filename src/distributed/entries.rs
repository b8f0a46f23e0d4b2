//! Data whose sites are vectors, to and from data for each entry.

use super::Distributed;
use crate::array::Rows;
use crate::kernel::{In, Out};
use crate::{Geometry, Kernel, Lanes, Result, Site, SiteVector, Tensor};

impl<S: Tensor, G: Geometry<Packing<S::Element> = Rows>, const K: usize>
    Distributed<SiteVector<S, K>, G>
{
    /// Overwrites each entry of the sites with its own field, in one pass.
    pub fn stack(&mut self, entries: [&Distributed<S, G>; K]) -> Result<()> {
        Kernel::<SiteVector<S, K>>::launch(&Stack, (self, entries))
    }

    /// Copies each entry of the sites to its own field, in one pass.
    pub fn unstack(&self, entries: [&mut Distributed<S, G>; K]) -> Result<()> {
        Kernel::<SiteVector<S, K>>::launch(&Unstack, (entries, self))
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Stack;

impl<S: Tensor, const K: usize> Kernel<SiteVector<S, K>> for Stack {
    type Parameters = (Out<SiteVector<S, K>>, [In<S>; K]);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (vector, entries): &Self::Parameters) {
        for (k, entry) in entries.iter().enumerate() {
            s.set_entry(vector, k, s.get(entry));
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Unstack;

impl<S: Tensor, const K: usize> Kernel<SiteVector<S, K>> for Unstack {
    type Parameters = ([Out<S>; K], In<SiteVector<S, K>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (entries, vector): &Self::Parameters) {
        for (k, entry) in entries.iter().enumerate() {
            s.set(entry, s.get_entry(vector, k));
        }
    }
}
