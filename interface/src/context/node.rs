//! This process's place among the ranks of one machine.

/// The variables in which launchers give a process's rank on its node, and the ranks there.
const VARIABLES: [[&str; 2]; 5] = [
    ["OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"],
    ["MPI_LOCALRANKID", "MPI_LOCALNRANKS"],
    ["MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"],
    ["PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"],
    ["SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"],
];

/// What contexts go by to share out a node's cores and GPUs. It comes from the launcher, so a
/// context can be opened before MPI has started, and by one rank alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeShare {
    /// This process's number on the node.
    pub rank: usize,
    /// The processes on the node.
    pub ranks: usize,
}

impl NodeShare {
    /// What the launcher says, or the only rank if there is none.
    pub fn from_environment() -> Self {
        // Slurm's count goes on, as in `4(x2),3`.
        let number = |name: &str| {
            std::env::var(name)
                .ok()?
                .split(|c: char| !c.is_ascii_digit())
                .next()?
                .parse::<usize>()
                .ok()
        };
        let share = |[rank, ranks]: [&str; 2]| {
            Some(Self { rank: number(rank)?, ranks: number(ranks)?.max(1) })
        };
        VARIABLES.into_iter().find_map(share).unwrap_or(Self { rank: 0, ranks: 1 })
    }
}
