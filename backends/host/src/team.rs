//! A team of rayon workers that the calling thread leads.
//!
//! Waking a parked worker takes longer than a small kernel, so a worker spins for a while after
//! each loop. Each thread starts on its own share of the indexes, which keeps its data in its
//! caches, and a little later takes what the others have left. So the leader never waits for a
//! worker to arrive.
//!
//! A cache line takes up to 0.25 µs from one core to another. Unless a thread is late, a loop moves
//! one to each worker, the [`Job`], and one back, its [`Report`].

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use relama_interface::{Error, Result};

/// How long an idle worker stays awake.
const PATIENCE: Duration = Duration::from_micros(300);
/// How long a share is left to its owner. Taking from it moves its data to another cache, and back
/// in the next loop.
const GRACE: Duration = Duration::from_micros(2);
/// A loop that costs fewer bytes is light: between distant cores, handing half of it over takes
/// longer than running it.
const LIGHT: usize = 1280 << 10;
/// So many light loops after a heavy one are shared too, since their data lies in all the caches.
const FOLLOWERS: u32 = 32;
/// A loop that costs fewer bytes does not repay waking the workers, unless more such follow.
const WORTH_WAKING: usize = 32 << 20;

type Task<'a> = dyn Fn(usize) + Sync + 'a;

pub(crate) struct Team {
    pool: Option<rayon::ThreadPool>,
    shared: Arc<Shared>,
    /// Held during a loop. A second caller, or a loop inside a loop, runs alone.
    leader: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// The indexes of all loops so far.
    tickets: u64,
    /// Those that the leader has run.
    done: u64,
    /// The light loops that may still be shared.
    followers: u32,
    /// When a loop last left the workers asleep.
    last_alone: Option<Instant>,
}

impl Ledger {
    fn shares(&mut self, cost: usize, is_awake: bool) -> bool {
        let is_light = cost < LIGHT;
        if is_light && (self.followers == 0 || !is_awake) {
            return false;
        }
        self.followers = if is_light { self.followers - 1 } else { FOLLOWERS };
        is_awake
            || cost >= WORTH_WAKING
            || self.last_alone.replace(Instant::now()).is_some_and(|last| last.elapsed() < PATIENCE)
    }
}

#[derive(Default)]
struct Shared {
    job: Apart<Job>,
    /// For each thread, the ticket after the last that has been taken from its shares.
    cursors: Box<[Apart<AtomicU64>]>,
    reports: Box<[Apart<Report>]>,
    panic: Apart<Mutex<Option<Box<dyn Any + Send>>>>,
}

/// A value on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

impl<T> std::ops::Deref for Apart<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// The newest loop. The leader writes `first`, `task` and `end` in this order, and the others read
/// them in the reverse. A mixture of two loops then has no tickets.
#[derive(Default)]
struct Job {
    first: AtomicU64,
    task: AtomicPtr<&'static Task<'static>>,
    end: AtomicU64,
}

/// The indexes of one loop, as tickets that no other loop has.
#[derive(Clone, Copy)]
struct Loop {
    first: u64,
    end: u64,
    task: *const &'static Task<'static>,
}

#[derive(Default)]
struct Report {
    /// The indexes that this worker has run, in all loops.
    done: AtomicU64,
    is_awake: AtomicBool,
}

impl Team {
    pub fn new(threads: usize) -> Result<Self> {
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(threads - 1)
            .thread_name(|i| format!("relama-{}", i + 1));
        let pool =
            (threads > 1).then(|| builder.build()).transpose().map_err(|error| Error::Device {
                context: "host".into(),
                action: "start its threads",
                cause: error.to_string(),
            })?;
        let shared = Shared {
            cursors: (0..threads).map(|_| Apart::default()).collect(),
            reports: (1..threads).map(|_| Apart::default()).collect(),
            ..Shared::default()
        };
        Ok(Self { pool, shared: Arc::new(shared), leader: Mutex::default() })
    }

    /// Calls `task` once for each index below `count`. A panic in it is resumed here.
    pub fn for_each(&self, count: usize, task: &Task<'_>) {
        if !self.share(count, usize::MAX, task) {
            (0..count).for_each(task);
        }
    }

    /// The same if the team is free, and the calls are worth sharing. Together they take about as
    /// long as `cost` bytes from a core's cache.
    pub fn share(&self, count: usize, cost: usize, task: &Task<'_>) -> bool {
        let (shared, pool) = (&*self.shared, self.pool.as_ref().filter(|_| count > 1));
        let lead = |pool| {
            let mut ledger = self.leader.try_lock()?;
            ledger.shares(cost, shared.reports[0].is_awake.load(Relaxed)).then_some((pool, ledger))
        };
        let Some((pool, mut ledger)) = pool.and_then(lead) else { return false };
        let (first, task) = (ledger.tickets, (&raw const task).cast());
        ledger.tickets += count as u64;
        let this = Loop { first, end: ledger.tickets, task };
        shared.job.first.store(this.first, Relaxed);
        shared.job.task.store(this.task.cast_mut(), Release);
        shared.job.end.store(this.end, Release);
        let mut all_are_awake = true;
        for (member, report) in (1..).zip(&shared.reports) {
            if !report.is_awake.load(Relaxed) && !shared.tickets(this, member).is_empty() {
                report.is_awake.store(true, Relaxed);
                all_are_awake = false;
                let shared = self.shared.clone();
                pool.spawn(move || shared.serve(member));
            }
        }

        ledger.done += shared.work(this, 0);
        let by_workers = || shared.reports.iter().map(|report| report.done.load(Acquire));
        let is_done = |own: u64| own + by_workers().sum::<u64>() == this.end;
        if !(all_are_awake && spin(GRACE, || is_done(ledger.done))) {
            ledger.done += shared.help(this, 0);
            spin(Duration::MAX, || is_done(ledger.done));
        }
        let panic = shared.panic.lock().take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
        true
    }
}

impl Shared {
    fn tickets(&self, this: Loop, member: usize) -> std::ops::Range<u64> {
        let (count, members) = (this.end.saturating_sub(this.first), self.cursors.len() as u64);
        let start = |member: u64| this.first + (member * count).div_ceil(members);
        start(member as u64)..start(member as u64 + 1)
    }

    /// Runs what is left of one thread's share, and counts it.
    fn work(&self, this: Loop, owner: usize) -> u64 {
        let (share, cursor) = (self.tickets(this, owner), &self.cursors[owner]);
        let take = |next: u64| Some(next.max(share.start) + 1).filter(|&next| next <= share.end);
        let mut done = 0;
        while let Ok(next) = cursor.fetch_update(Relaxed, Relaxed, take) {
            // SAFETY: each ticket is taken once, and the leader keeps a loop's task until all its
            // tickets are reported done. So this one is of the running loop.
            let task = unsafe { *this.task };
            let index = (next.max(share.start) - this.first) as usize;
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| task(index))) {
                *self.panic.lock() = Some(panic);
            }
            done += 1;
        }
        done
    }

    /// The same for the shares of all other threads.
    fn help(&self, this: Loop, member: usize) -> u64 {
        (member + 1..self.cursors.len()).chain(0..member).map(|owner| self.work(this, owner)).sum()
    }

    /// Joins each loop that opens, until none has for a while.
    fn serve(&self, member: usize) {
        let (job, report, mut served) = (&self.job, &self.reports[member - 1], 0);
        let report_done = |count: u64| {
            if count > 0 {
                report.done.fetch_add(count, Release);
            }
        };
        while spin(PATIENCE, || job.end.load(Relaxed) != served) {
            let (end, task) = (job.end.load(Acquire), job.task.load(Acquire));
            let this = Loop { first: job.first.load(Relaxed), end, task };
            report_done(self.work(this, member));
            if !spin(GRACE, || job.end.load(Relaxed) != end) {
                report_done(self.help(this, member));
            }
            served = end;
        }
        // A loop that opens just now is done without this thread, and the next wakes it.
        report.is_awake.store(false, Relaxed);
    }
}

/// Waits until `is_met`, or for about `limit`, and tells which. Now and then it yields, in case the
/// awaited thread needs this core.
fn spin(limit: Duration, is_met: impl Fn() -> bool) -> bool {
    let (mut spins, mut start) = (0_u32, None);
    while !is_met() {
        spins = spins.wrapping_add(1);
        if spins.is_multiple_of(16) && start.get_or_insert_with(Instant::now).elapsed() > limit {
            return false;
        } else if spins.is_multiple_of(256) {
            std::thread::yield_now();
        }
        std::hint::spin_loop();
    }
    true
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    fn check_each_index_runs_once(team: &Team, count: usize) {
        let calls: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
        team.for_each(count, &|index| _ = calls[index].fetch_add(1, Relaxed));
        assert!(calls.iter().all(|calls| calls.load(Relaxed) == 1), "{count} indexes");
    }

    #[test]
    fn each_index_runs_once_from_any_number_of_callers() {
        for threads in [1, 2, 5] {
            let team = Team::new(threads).unwrap();
            std::thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| {
                        (0..2000).for_each(|round| check_each_index_runs_once(&team, round % 67))
                    });
                }
            });
        }
    }

    #[test]
    fn light_loops_are_shared_only_after_a_heavy_one() {
        let mut ledger = Ledger::default();
        assert!(!ledger.shares(LIGHT - 1, true));
        assert!(!ledger.shares(LIGHT, false) && ledger.shares(WORTH_WAKING, false));
        assert_eq!((0..99).filter(|_| ledger.shares(LIGHT - 1, true)).count(), FOLLOWERS as usize);
    }

    #[test]
    fn a_loop_may_contain_a_loop() {
        let team = Team::new(3).unwrap();
        team.for_each(20, &|_| check_each_index_runs_once(&team, 20));
    }

    #[test]
    fn a_worker_takes_part_and_its_panic_reaches_the_leader() {
        let (team, leader, joined) =
            (Team::new(2).unwrap(), std::thread::current().id(), AtomicBool::new(false));
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            team.for_each(2, &|_| {
                if std::thread::current().id() != leader {
                    joined.store(true, Relaxed);
                    panic!("on the worker");
                }
                while !joined.load(Relaxed) {
                    std::thread::yield_now();
                }
            });
        }));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"on the worker"));
        check_each_index_runs_once(&team, 100);
    }
}
