//! Dense vectors.

use super::Distributed;
use crate::{Communicator, Context, Distribution, Element, Geometry, LatticeArray, Result};

/// A dense vector, spread over ranks by a [`Distribution`].
pub type Vector<T> = Distributed<T, Distribution>;

impl<T: Element> Vector<T> {
    /// The vector with these values, which are the same on every rank. Each keeps its block.
    pub fn from_slice(
        values: &[T],
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let blocks = Distribution::block(values.len() as u64, communicator)?;
        let own = &values[blocks.global_index(0) as usize..][..blocks.local_len()];
        Self::from_array(
            &blocks,
            communicator.agree(LatticeArray::from_slice(own, context))?,
            context,
        )
    }

    /// The vector made of each rank's own values, in the order of the ranks. The `Vec` becomes the
    /// host copy, which [`into_local`](Self::into_local) gives back.
    pub fn from_local(
        values: Vec<T>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let distribution = Distribution::from_local_len(values.len(), communicator)?;
        Self::from_array(&distribution, LatticeArray::from_vec(values, context)?, context)
    }

    /// The vector whose element `i` is `element(i)`, computed on the host's threads.
    pub fn from_fn(
        distribution: &Distribution,
        context: &Context,
        element: impl Fn(u64) -> T + Sync,
    ) -> Result<Self> {
        Self::from_sites(distribution, context, |site| element(distribution.global_index(site)))
    }

    /// The number of elements on all ranks.
    pub fn len(&self) -> u64 {
        self.geometry.global_len()
    }

    /// Whether there are no elements on any rank.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// This rank's elements, on the host.
    pub fn local(&self) -> Result<&[T]> {
        self.array.as_slice()
    }

    /// This rank's elements, on the host, to change.
    pub fn local_mut(&mut self) -> Result<&mut [T]> {
        self.array.as_mut_slice()
    }

    /// This rank's elements.
    pub fn into_local(self) -> Result<Vec<T>> {
        self.array.into_vec()
    }

    /// The elements with these global indexes. Each rank asks for its own list. To do so often,
    /// keep a [`Distribution::plan`].
    pub fn gather(&self, indexes: &[u64]) -> Result<Vec<T>> {
        self.gather_by(&self.geometry.plan(indexes)?)
    }

    /// Assembles: each rank sends values to any global indexes, and `combine` joins each to the
    /// element there. Those for one element come by rank, and then in the order given.
    pub fn scatter(
        &mut self,
        indexes: &[u64],
        values: &[T],
        combine: impl Fn(&mut T, T),
    ) -> Result<()> {
        let local = self.geometry.communicator().agree(self.array.as_mut_slice())?;
        self.geometry.plan(indexes)?.scatter(values, local, combine)
    }

    /// The same elements in another distribution.
    pub fn redistributed(&self, distribution: &Distribution) -> Result<Self> {
        let values = self.gather_by(&self.geometry.plan_to(distribution)?)?;
        Self::from_array(
            distribution,
            LatticeArray::from_vec(values, &self.context)?,
            &self.context,
        )
    }
}
