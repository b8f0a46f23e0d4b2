//! The processes that work together.

use relama_interface::{Error, Result};

/// The variables in which launchers tell each process how many there are.
const LAUNCHER_SIZES: [&str; 4] =
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"];

/// A group of ranks. Every vector, matrix and field belongs to one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Communicator;

impl Communicator {
    /// All the processes of this run.
    ///
    /// This build has no MPI. It refuses to be one of several ranks of a launcher, since each
    /// would do the whole job and write the same files.
    pub fn world() -> Result<Self> {
        for variable in LAUNCHER_SIZES {
            if let Some(ranks @ 2..) =
                std::env::var(variable).ok().and_then(|size| size.parse::<u64>().ok())
            {
                return Err(Error::Unavailable {
                    context: "MPI".into(),
                    reason: format!(
                        "this is one of {ranks} ranks ({variable}), but relama was built without it"
                    ),
                    remedy: "run a single process".into(),
                });
            }
        }
        Ok(Self::single())
    }

    /// This process alone.
    pub const fn single() -> Self {
        Self
    }

    /// This process's number in the group.
    pub fn rank(&self) -> usize {
        0
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        1
    }
}
