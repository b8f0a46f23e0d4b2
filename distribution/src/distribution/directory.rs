//! The owners of indexes that follow no rule. Each rank knows those of one block of them.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use relama_interface::{Error, Result};

use super::Distribution;
use crate::{Geometry, Owner};

#[derive(Debug)]
pub(super) struct Directory {
    /// This rank's indexes, rising.
    pub own: Vec<u64>,
    blocks: Distribution,
    /// The rank and the site of each index in this rank's block.
    entries: Vec<[usize; 2]>,
    /// A hash of all ranks' indexes, by which every rank tells two directories apart alike.
    fingerprint: u64,
}

impl Directory {
    pub fn new(own: Vec<u64>, blocks: Distribution) -> Result<Self> {
        const NOBODY: [usize; 2] = [usize::MAX; 2];
        let communicator = blocks.communicator();
        let (rank, mut entries) = (communicator.rank(), vec![NOBODY; blocks.local_len()]);
        let claims = Vec::from_iter((0..own.len()).map(|site| [rank, site]));
        blocks.plan(&own)?.scatter(&claims, &mut entries, |entry, claim| *entry = claim)?;
        // There are as many claims as indexes, so one that is claimed twice leaves another out.
        let unowned =
            entries.iter().position(|&entry| entry == NOBODY).map(|site| blocks.global_index(site));
        communicator.agree(unowned.map_or(Ok(()), |index| {
            Err(Error::invalid(format_args!(
                "no rank owns index {index}, and another has two owners"
            )))
        }))?;
        let fingerprint =
            communicator.sum(BuildHasherDefault::<DefaultHasher>::new().hash_one((rank, &own)))?;
        Ok(Self { own, blocks, entries, fingerprint })
    }

    pub fn owners(&self, indexes: &[u64]) -> Result<Vec<Owner>> {
        let entries = self.blocks.plan(indexes)?.gather_with(|index| self.entries[index])?;
        Ok(entries.into_iter().map(|[rank, site]| Owner { rank, site }).collect())
    }
}

impl PartialEq for Directory {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}
