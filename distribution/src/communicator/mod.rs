//! The processes that work together.

mod collectives;
mod file;
mod link;
#[cfg(feature = "mpi")]
mod mpi;

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use relama_interface::backend::Event;
use relama_interface::ranks::{Message, Partial, Transport};
use relama_interface::{Error, Result, Traffic};

pub use file::{FileAccess, SharedFile};
use link::Link;

/// The variables in which launchers tell each process how many there are.
const LAUNCHER_SIZES: [&str; 5] = [
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "SLURM_STEP_NUM_TASKS",
    "PALS_LOCAL_SIZE",
];

/// A group of ranks. Every vector, matrix and field belongs to one.
///
/// Calls that involve other ranks are *collective*: all ranks make them, in the same order, and one
/// thread at a time. That covers making distributed data, and every statement, reduction, product
/// and solve on it. Clones are cheap and refer to the same group.
#[derive(Clone)]
pub struct Communicator {
    /// `None` for a process alone.
    group: Option<Arc<Group>>,
    is_reproducible: bool,
}

struct Group {
    link: Box<dyn Link>,
    rank: usize,
    size: usize,
    /// This rank among those that share its memory, and their number.
    on_node: (usize, usize),
    counts: Mutex<Communication>,
}

/// What one rank has sent through a communicator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Communication {
    /// Messages to single ranks: halos, and the data of plans.
    pub messages: Traffic,
    /// Reductions over all ranks.
    pub reductions: Traffic,
}

impl Communicator {
    /// All the processes of this run.
    ///
    /// Under a launcher this starts MPI, unless the program has, and MPI then ends with the
    /// process. A build without the feature `mpi` refuses to be one of several ranks, since each
    /// would do the whole job and write the same files.
    pub fn world() -> Result<Self> {
        #[cfg(feature = "mpi")]
        if let Some(world) = mpi::world()? {
            return Ok(world);
        }
        for variable in LAUNCHER_SIZES {
            if let Some(ranks @ 2..) =
                std::env::var(variable).ok().and_then(|size| size.parse::<u64>().ok())
            {
                let (lack, remedy) = match cfg!(feature = "mpi") {
                    true => (
                        "MPI finds no others",
                        "use the launcher of the MPI that relama was built with",
                    ),
                    false => ("relama was built without it", "build with the feature `mpi`"),
                };
                let reason = format!("this is one of {ranks} ranks ({variable}), but {lack}");
                return Err(Error::Unavailable {
                    context: "MPI".into(),
                    reason,
                    remedy: remedy.into(),
                });
            }
        }
        Ok(Self::single())
    }

    /// This process alone.
    pub const fn single() -> Self {
        Self { group: None, is_reproducible: false }
    }

    /// The ranks of one of the program's own communicators. relama works on a duplicate, so their
    /// messages never meet. The program still ends MPI itself.
    #[cfg(feature = "mpi")]
    pub fn from_mpi(communicator: &impl ::mpi::topology::Communicator) -> Result<Self> {
        mpi::adopt(communicator.as_raw())
    }

    fn from_link(link: Box<dyn Link>) -> Result<Self> {
        let ((rank, size), on_node) = (link.place()?, link.place_on_node()?);
        let group = (size > 1)
            .then(|| Arc::new(Group { link, rank, size, on_node, counts: Mutex::default() }));
        Ok(Self { group, is_reproducible: false })
    }

    /// The same ranks, with sums that are exact until one last rounding. They then have the same
    /// bits on any number of ranks and on any context, and take longer.
    pub fn reproducible(&self) -> Self {
        Self { is_reproducible: true, ..self.clone() }
    }

    /// Whether it is [`reproducible`](Self::reproducible).
    pub fn is_reproducible(&self) -> bool {
        self.is_reproducible
    }

    /// The ranks that give the same `colour`, in the order of their `key`s and then of their ranks.
    pub fn split(&self, colour: u32, key: u32) -> Result<Self> {
        let Some(group) = &self.group else { return Ok(self.clone()) };
        // MPI takes both as non-negative `int`s, which their positions among all ranks' are.
        let all = self.all_gather([colour, key])?;
        let position =
            |which: usize| all.iter().filter(|other| other[which] < [colour, key][which]).count();
        Ok(Self {
            is_reproducible: self.is_reproducible,
            ..Self::from_link(group.link.split(position(0), position(1))?)?
        })
    }

    /// This rank by itself, in the same mode.
    pub(crate) fn alone(&self) -> Self {
        Self { group: None, ..*self }
    }

    /// This process's number in the group.
    #[inline]
    pub fn rank(&self) -> usize {
        self.group.as_ref().map_or(0, |group| group.rank)
    }

    /// The number of ranks.
    #[inline]
    pub fn size(&self) -> usize {
        self.group.as_ref().map_or(1, |group| group.size)
    }

    /// This rank's number among those of the group on its node.
    pub fn node_rank(&self) -> usize {
        self.group.as_ref().map_or(0, |group| group.on_node.0)
    }

    /// The number of the group's ranks on this node.
    pub fn node_size(&self) -> usize {
        self.group.as_ref().map_or(1, |group| group.on_node.1)
    }

    /// What this rank has sent so far.
    pub fn statistics(&self) -> Communication {
        self.group.as_ref().map(|group| *group.counts.lock()).unwrap_or_default()
    }

    /// Itself, unless a rank's own results need nothing more.
    #[inline]
    pub(crate) fn for_reductions(&self) -> Option<&dyn Transport> {
        (self.group.is_some() || self.is_reproducible).then_some(self)
    }
}

impl Transport for Communicator {
    fn rank(&self) -> usize {
        self.rank()
    }

    fn is_reproducible(&self) -> bool {
        self.is_reproducible
    }

    fn all_reduce(&self, values: &mut [Partial]) -> Result<()> {
        self.all_reduce(values)
    }

    fn accepts_device_memory(&self) -> bool {
        self.group.as_ref().is_some_and(|group| group.link.accepts_device_memory())
    }

    unsafe fn start(&self, sends: &[Message], receives: &[Message]) -> Result<Box<dyn Event>> {
        let group = self
            .group
            .as_ref()
            .ok_or_else(|| Error::invalid("a process alone has nobody to send to"))?;
        for message in sends.iter().chain(receives) {
            self.check_rank(message.rank)?;
            Error::check_limit(
                "the size of a message in bytes",
                message.bytes as u128,
                Message::MAX_BYTES as u128,
            )?;
        }
        sends.iter().for_each(|message| group.counts.lock().messages.add(message.bytes));
        // SAFETY: the caller's promise.
        unsafe { group.link.start(sends, receives) }
    }

    fn give_up(&self, error: &Error) {
        if let Some(group) = &self.group {
            eprintln!("error on rank {}, which the others are waiting for: {error}", group.rank);
            group.link.abort();
        }
    }
}

/// Two communicators are equal if one is a clone of the other, or both are a process alone.
impl PartialEq for Communicator {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let pointer = |communicator: &Self| communicator.group.as_ref().map(Arc::as_ptr);
        pointer(self) == pointer(other) && self.is_reproducible == other.is_reproducible
    }
}

impl Eq for Communicator {}

/// Nothing for a process alone, and otherwise what follows the name of something distributed.
impl fmt::Display for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.size() > 1 {
            write!(f, " on {} ranks", self.size())?;
        }
        f.write_str(if self.is_reproducible { " with reproducible sums" } else { "" })
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {}{self}", self.rank())
    }
}
