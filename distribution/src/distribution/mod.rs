//! Which rank owns which index of a vector.

mod constructors;
mod directory;

use std::fmt;
use std::sync::Arc;

use relama_interface::array::Space;
use relama_interface::ranks::Transport;
use relama_interface::{Element, Error, Layout, Result, Tensor};

use crate::grid::Grid;
use crate::{Communicator, Geometry, Owner, Plan};
use directory::Directory;

/// The indexes of a vector, or the rows of a matrix, shared out over ranks. A rank keeps its own
/// in rising order, and may have none. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Distribution(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    len: u64,
    local_len: usize,
    /// Where this rank's block starts, if it has one.
    first: Option<u64>,
    rule: Rule,
    communicator: Communicator,
}

#[derive(Debug, PartialEq)]
enum Rule {
    /// Where each rank's block starts, and then the length.
    Blocks(Vec<u64>),
    /// Blocks of this length are dealt to the ranks in turn.
    Cyclic(u64),
    Grid(Grid),
    General(Directory),
}

impl Distribution {
    /// The number of indexes on this rank.
    #[inline]
    pub fn local_len(&self) -> usize {
        self.0.local_len
    }

    /// This rank's indexes, in their order here.
    pub fn local_indexes(&self) -> impl ExactSizeIterator<Item = u64> + Clone {
        (0..self.local_len()).map(|site| self.global_index(site))
    }

    /// The position of an index on this rank, if it is here.
    #[inline]
    pub fn local_index(&self, index: u64) -> Option<usize> {
        match self.0.first.map(|first| index.wrapping_sub(first)) {
            Some(site) => (site < self.0.local_len as u64).then_some(site as usize),
            None => self.search_local_index(index),
        }
    }

    /// Apart, so that the test for blocks is small enough to inline.
    fn search_local_index(&self, index: u64) -> Option<usize> {
        match &self.0.rule {
            Rule::General(directory) => directory.own.binary_search(&index).ok(),
            _ => (index < self.0.len)
                .then(|| self.computed_owner(index))
                .flatten()
                .filter(|owner| owner.rank == self.communicator().rank())
                .map(|owner| owner.site),
        }
    }

    /// Whether each rank has consecutive indexes, and they follow those of the rank before.
    pub fn is_in_blocks(&self) -> bool {
        matches!(self.0.rule, Rule::Blocks(_))
    }

    /// Where each of these indexes is. It is collective, and each rank asks for its own list.
    pub fn owners(&self, indexes: &[u64]) -> Result<Vec<Owner>> {
        self.check_inside(indexes.iter().copied())?;
        match &self.0.rule {
            Rule::General(directory) => directory.owners(indexes),
            _ => Ok(indexes.iter().filter_map(|&index| self.computed_owner(index)).collect()),
        }
    }

    /// The plan that reaches these indexes. It is collective, and each rank gives its own list.
    pub fn plan(&self, indexes: &[u64]) -> Result<Plan> {
        if let Rule::General(_) = self.0.rule {
            return Plan::new(self.communicator(), self.local_len(), self.owners(indexes)?);
        }
        let runs = indexes.chunk_by(|a, b| a.checked_add(1) == Some(*b));
        self.plan_runs(runs.map(|run| (run[0], run.len())))
    }

    /// The plan that gathers what is spread by this distribution into another of the same length.
    pub fn plan_to(&self, other: &Self) -> Result<Plan> {
        if self.0.len != other.0.len {
            return Err(Error::shape(self, other));
        }
        if let Rule::General(_) = self.0.rule {
            return self.plan(&Vec::from_iter(other.local_indexes()));
        }
        let mut site = 0;
        self.plan_runs(std::iter::from_fn(|| {
            let first = (site < other.local_len()).then(|| other.global_index(site))?;
            let len = other.run_from(first);
            site += len;
            Some((first, len))
        }))
    }

    fn check_inside(&self, mut indexes: impl Iterator<Item = u64>) -> Result<()> {
        let outside = indexes.find(|&index| index >= self.0.len);
        self.communicator().agree(outside.map_or(Ok(()), |index| {
            Err(Error::invalid(format_args!("there is no index {index} in {self}")))
        }))
    }

    /// The plan for stretches of indexes, each as its first and their number. Owners are computed.
    fn plan_runs(&self, mut runs: impl Iterator<Item = (u64, usize)>) -> Result<Plan> {
        let (mut index, mut left, mut outside) = (0, 0, None);
        let pieces = std::iter::from_fn(|| {
            if left == 0 {
                (index, left) = runs.next()?;
            }
            outside = (index >= self.0.len).then_some(index);
            let owner = outside.is_none().then(|| self.computed_owner(index))??;
            let len = self.run_from(index).min(left);
            (index, left) = (index + len as u64, left - len);
            Some((owner, len))
        });
        let plan = Plan::from_runs(self.communicator(), self.local_len(), pieces)?;
        self.check_inside(outside.into_iter()).map(|()| plan)
    }

    /// How many indexes from this one on are sure to follow it on its rank.
    #[inline]
    fn run_from(&self, index: u64) -> usize {
        let len = match &self.0.rule {
            Rule::Blocks(starts) => starts[starts.partition_point(|&start| start <= index)] - index,
            Rule::Cyclic(block) => (block - index % block).min(self.0.len - index),
            Rule::Grid(_) | Rule::General(_) => 1,
        };
        len as usize
    }

    #[inline]
    fn computed_owner(&self, index: u64) -> Option<Owner> {
        let (rank, site) = match &self.0.rule {
            Rule::Blocks(starts) => {
                let rank = starts.partition_point(|&start| start <= index) - 1;
                (rank as u64, index - starts[rank])
            }
            &Rule::Cyclic(block) => {
                let ranks = self.communicator().size() as u64;
                (index / block % ranks, index / block / ranks * block + index % block)
            }
            Rule::Grid(grid) => return Some(grid.owner(grid.coordinates(index))),
            Rule::General(_) => return None,
        };
        Some(Owner { rank: rank as usize, site: site as usize })
    }
}

impl Geometry for Distribution {
    type Packing<T: Element> = T::Packing;

    #[inline]
    fn communicator(&self) -> &Communicator {
        &self.0.communicator
    }

    fn global_len(&self) -> u64 {
        self.0.len
    }

    fn layout<S: Tensor>(&self) -> Layout {
        const { assert!(S::ELEMENTS == 1, "a vector holds elements, not tensors") };
        Layout::Plain { len: self.local_len() }
    }

    #[inline]
    fn global_index(&self, site: usize) -> u64 {
        self.0.first.map_or_else(|| self.search_global_index(site), |first| first + site as u64)
    }
}

impl Distribution {
    /// Apart, so that the case of blocks is small enough to inline.
    fn search_global_index(&self, site: usize) -> u64 {
        let (rank, ranks) = (self.communicator().rank(), self.communicator().size() as u64);
        match &self.0.rule {
            Rule::Blocks(starts) => starts[rank] + site as u64,
            &Rule::Cyclic(block) => {
                (site as u64 / block * ranks + rank as u64) * block + site as u64 % block
            }
            Rule::Grid(grid) => grid.global_index(rank, site),
            Rule::General(directory) => directory.own[site],
        }
    }
}

impl Space for Distribution {
    fn conforms(&self, other: &dyn Space) -> bool {
        crate::is_same(self, other)
    }

    fn transport(&self) -> Option<&dyn Transport> {
        self.communicator().for_reductions()
    }
}

impl PartialEq for Distribution {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.0, &other.0);
        Arc::ptr_eq(a, b) || a.len == b.len && a.communicator == b.communicator && a.rule == b.rule
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a vector of length {}{}", self.0.len, self.communicator())?;
        match &self.0.rule {
            Rule::Blocks(starts) if starts.len() == 2 => Ok(()),
            Rule::Blocks(starts) if starts.len() <= 9 => {
                write!(f, ", in blocks from {:?}", &starts[..starts.len() - 1])
            }
            Rule::Blocks(_) => write!(f, ", in blocks"),
            Rule::Cyclic(block) => write!(f, ", cyclic by {block}"),
            Rule::Grid(_) => write!(f, ", on a grid"),
            Rule::General(_) => write!(f, ", by owner"),
        }
    }
}
