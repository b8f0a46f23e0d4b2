//! How many cores a rank takes.

use std::num::NonZero;

/// An equal share of the job's cores on this node, within those that this process may use.
pub(crate) fn share(ranks_on_node: usize) -> usize {
    #[cfg(target_os = "linux")]
    if ranks_on_node <= 2 {
        undo_default_binding();
    }
    let own = std::thread::available_parallelism().map_or(1, NonZero::get);
    if ranks_on_node == 1 { own } else { (job_cores(own) / ranks_on_node).clamp(1, own) }
}

/// Unless it is told how to place them, Open MPI binds each of one or two ranks to a single core.
/// This gives the calling thread, and those that it starts, the cores of the launcher again.
#[cfg(target_os = "linux")]
fn undo_default_binding() {
    let is_set = |name: &str| std::env::var_os(format!("OMPI_MCA_{name}")).is_some();
    let choices = [
        "hwloc_base_binding_policy",
        "hwloc_base_cpu_list",
        "hwloc_base_cpu_set",
        "rmaps_base_mapping_policy",
        "rmaps_rank_file_path",
        "orte_rankfile",
    ];
    if is_set("orte_bound_at_launch") && !choices.into_iter().any(is_set) {
        // Where that fails, the rank keeps its core.
        let _ = rustix::thread::sched_getaffinity(rustix::process::getppid())
            .and_then(|cores| rustix::thread::sched_setaffinity(None, &cores));
    }
}

/// A launcher that binds its ranks leaves each a part of its own cores. A quota, which shows as
/// fewer cores than the mask has, is for all the ranks together.
#[cfg(target_os = "linux")]
fn job_cores(own: usize) -> usize {
    let mask = |process| {
        rustix::thread::sched_getaffinity(process).map_or(own, |cores| cores.count() as usize)
    };
    if own < mask(None) { own } else { mask(rustix::process::getppid()).max(own) }
}

#[cfg(not(target_os = "linux"))]
fn job_cores(own: usize) -> usize {
    own
}
