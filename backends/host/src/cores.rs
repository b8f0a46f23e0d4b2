//! How many cores a rank takes.

use std::num::NonZero;

/// An equal share of the job's cores on this node, within those that this process may use.
pub(crate) fn share(ranks_on_node: usize) -> usize {
    let own = std::thread::available_parallelism().map_or(1, NonZero::get);
    if ranks_on_node == 1 { own } else { (job_cores(own) / ranks_on_node).clamp(1, own) }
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
