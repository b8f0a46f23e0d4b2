//! How much of the host's memory is left.
//!
//! Linux grants most requests and kills the process later, when the pages are touched, so a failed
//! allocation alone is no protection.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use sysinfo::System;

use crate::{Error, NodeShare, Result};

/// What may be granted without asking the system again, which takes some tens of microseconds.
const UNASKED: usize = 32 << 20;
/// Ranks allocate in step. This is the most that each other one is taken to have been granted and not
/// yet to have touched.
const UNSEEN: u128 = 128 << 20;

/// Fails unless the host, and each container or batch job that the process is in, has `bytes` of
/// memory to spare. Small requests add up, until together they are worth asking about.
pub fn check_available(bytes: u128) -> Result<()> {
    static CREDIT: AtomicUsize = AtomicUsize::new(0);
    let debit = |credit: usize| credit.checked_sub(bytes.try_into().ok()?);
    if CREDIT.fetch_update(Relaxed, Relaxed, debit).is_err() {
        let ranks = NodeShare::from_environment().ranks.max(1) as u128;
        let rest =
            u128::from(spare()).checked_sub(bytes.saturating_add((ranks - 1) * bytes.min(UNSEEN)));
        let rest = rest.ok_or_else(|| Error::OutOfMemory { context: "host".into(), bytes })?;
        // Other ranks may be counting on the same rest.
        CREDIT.store((rest / (8 * ranks)).min(UNASKED as u128) as usize, Relaxed);
    }
    Ok(())
}

fn spare() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    // A system that reports no memory at all is one that cannot tell.
    let machine = match system.total_memory() {
        0 => u64::MAX,
        _ => system.available_memory().saturating_add(system.free_swap()),
    };
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    machine.min(spare_in_groups(&groups, Path::new("/sys/fs/cgroup")))
}

/// The least that is left under the limit of one of these control groups, or of one above it. Slurm
/// sets its limit on the job, some levels above a rank.
fn spare_in_groups(groups: &str, mount: &Path) -> u64 {
    let spare = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, limit, used) = match controllers {
            "" => (mount.into(), "memory.max", "anon "),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        let spare = |group: &Path| {
            let read = |name| read_to_string(mount.join(group).join(name)).ok();
            // No limit is `max` in version 2, and a huge number in version 1.
            let limit = read(limit)?.trim().parse().ok().filter(|&limit: &u64| limit < 1 << 62)?;
            let used =
                read("memory.stat")?.lines().find_map(|line| line.strip_prefix(used)?.parse().ok());
            Some(limit.saturating_sub(used?))
        };
        Path::new(group).ancestors().filter_map(spare).min()
    };
    groups.lines().filter_map(spare).min().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tightest_group_above_a_process_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("job/memory.max", "1000\n"),
            ("job/memory.stat", "anon_thp 1\nanon 700\nfile 250\n"),
            ("job/step/memory.max", "500\n"),
            ("job/step/memory.stat", "anon 100\n"),
            ("job/step/task/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "90\n"),
            ("memory/memory.stat", "rss 1\ntotal_rss 50\n"),
        ] {
            let path = mount.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let spare = |groups| super::spare_in_groups(groups, mount.path());
        assert_eq!(spare("0::/job/step/task\n"), 300);
        // A container sees its own group at the top, under the name that it has outside.
        assert_eq!(spare("5:cpu:/job\n4:memory:/docker/a:b\n0::/\n"), 40);
        assert_eq!([spare("0::/other\n"), spare("")], [u64::MAX; 2]);
    }
}
