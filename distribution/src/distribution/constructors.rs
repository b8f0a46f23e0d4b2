//! The kinds of distribution.

use std::sync::Arc;

use relama_interface::{Error, Result};

use super::{Directory, Distribution, Inner, Rule};
use crate::grid::{Axis, Grid};
use crate::{Communicator, Geometry};

impl Distribution {
    /// One block of nearly equal size on each rank.
    pub fn block(len: u64, communicator: &Communicator) -> Result<Self> {
        let axis = Axis { extent: len, parts: communicator.size() as u64 };
        Self::from_starts((0..=axis.parts).map(|part| axis.start(part)).collect(), communicator)
    }

    /// Blocks of the sizes that the ranks give. It is collective.
    pub fn from_local_len(local_len: usize, communicator: &Communicator) -> Result<Self> {
        let lens = communicator.all_gather(local_len as u64)?;
        let ends = lens.iter().scan(0_u64, |end, &len| {
            *end = end.saturating_add(len);
            Some(*end)
        });
        Self::from_starts([0].into_iter().chain(ends).collect(), communicator)
    }

    /// Blocks in proportion to the weights that the ranks give. It is collective.
    pub fn weighted(len: u64, weight: f64, communicator: &Communicator) -> Result<Self> {
        let weights = communicator.all_gather(weight)?;
        let total: f64 = weights.iter().sum();
        if !(total > 0.0 && total.is_finite() && weights.iter().all(|&weight| weight >= 0.0)) {
            return Err(Error::invalid(
                "the ranks' weights must be finite, not negative, and not all 0",
            ));
        }
        let start = |before: &mut f64, &weight: &f64| {
            Some(
                ((std::mem::replace(before, *before + weight) / total * len as f64).round() as u64)
                    .min(len),
            )
        };
        Self::from_starts(weights.iter().scan(0.0, start).chain([len]).collect(), communicator)
    }

    /// Every index on one rank.
    pub fn single_owner(len: u64, owner: usize, communicator: &Communicator) -> Result<Self> {
        communicator.check_rank(owner)?;
        Self::from_starts(
            (0..=communicator.size()).map(|rank| if rank > owner { len } else { 0 }).collect(),
            communicator,
        )
    }

    /// Every index on every rank. Each rank then works on its copy alone, so the distribution's
    /// communicator is that rank by itself.
    pub fn replicated(len: u64, communicator: &Communicator) -> Result<Self> {
        Self::block(len, &communicator.alone())
    }

    /// Blocks of `block` indexes, dealt to the ranks in turn.
    pub fn cyclic(len: u64, block: u64, communicator: &Communicator) -> Result<Self> {
        if block == 0 {
            return Err(Error::invalid("a cyclic distribution needs blocks of at least 1"));
        }
        let (rank, round) =
            (communicator.rank() as u128, u128::from(block) * communicator.size() as u128);
        let (rounds, rest) = (u128::from(len) / round, u128::from(len) % round);
        let local_len = rounds * u128::from(block)
            + rest.saturating_sub(rank * u128::from(block)).min(block.into());
        Self::new(len, local_len as u64, Rule::Cyclic(block), communicator)
    }

    /// The sites of a box, numbered with the first coordinate fastest, on a grid of ranks with
    /// `ranks[i]` of them along axis i. Without `ranks`, the grid is that of a [`Lattice`](crate::Lattice).
    pub fn grid(
        extents: &[u64],
        ranks: Option<&[usize]>,
        communicator: &Communicator,
    ) -> Result<Self> {
        let ranks =
            ranks.map_or_else(|| Grid::best_parts(extents, communicator.size()), <[usize]>::to_vec);
        let grid = Grid::new(extents, &ranks, communicator.size())?;
        Self::new(
            grid.sites(),
            grid.sides(communicator.rank()).map(|(_, len)| len).product(),
            Rule::Grid(grid),
            communicator,
        )
    }

    /// The indexes that each rank names as its own, in any order. Together they must be 0 to some
    /// length, each once. It is collective, and no rank learns all the owners.
    pub fn from_local_indexes(mut indexes: Vec<u64>, communicator: &Communicator) -> Result<Self> {
        indexes.sort_unstable();
        let (len, local_len) = (communicator.sum(indexes.len() as u64)?, indexes.len() as u64);
        Self::new(
            len,
            local_len,
            Rule::General(Directory::new(indexes, Self::block(len, communicator)?)?),
            communicator,
        )
    }

    /// The distribution in which each of this rank's indexes has moved to the rank that `owners`
    /// gives for it, as a graph partitioner would. It is collective.
    pub fn with_owners(&self, owners: &[usize]) -> Result<Self> {
        let communicator = self.communicator();
        let fits = if owners.len() == self.local_len() {
            Ok(())
        } else {
            Err(Error::shape(format_args!("{} owners", self.local_len()), owners.len()))
        };
        communicator
            .agree(fits.and(owners.iter().try_for_each(|&owner| communicator.check_rank(owner))))?;
        let mut outgoing = vec![Vec::new(); communicator.size()];
        self.local_indexes().zip(owners).for_each(|(index, &owner)| outgoing[owner].push(index));
        Self::from_local_indexes(communicator.all_to_all(&outgoing)?.concat(), communicator)
    }

    fn from_starts(starts: Vec<u64>, communicator: &Communicator) -> Result<Self> {
        let rank = communicator.rank();
        Self::new(
            starts[starts.len() - 1],
            starts[rank + 1] - starts[rank],
            Rule::Blocks(starts),
            communicator,
        )
    }

    fn new(len: u64, local_len: u64, rule: Rule, communicator: &Communicator) -> Result<Self> {
        Error::check_limit("the length of a vector", len.into(), isize::MAX as u128)?;
        // On one rank all rules say the same.
        let rule = if communicator.size() == 1 { Rule::Blocks(vec![0, len]) } else { rule };
        let first =
            if let Rule::Blocks(starts) = &rule { Some(starts[communicator.rank()]) } else { None };
        Ok(Self(Arc::new(Inner {
            len,
            first,
            local_len: local_len as usize,
            rule,
            communicator: communicator.clone(),
        })))
    }
}
