//! A team of rayon workers that the calling thread leads.
//!
//! Waking a parked worker takes longer than a small kernel, so a worker spins for a while after
//! each loop. The leader never waits for one to arrive: each thread starts on its own share of the
//! indexes, which keeps its data in its caches, and then takes what the others have left.

use std::any::Any;
use std::cell::UnsafeCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use relama_interface::{Error, Result};

/// How long an idle worker stays awake.
const PATIENCE: Duration = Duration::from_micros(300);

// The team's state is one word: the loop's number, whether it can be joined, and who is inside.
const INSIDE: u64 = (1 << 16) - 1;
const OPEN: u64 = 1 << 16;
const LOOP: u64 = 1 << 17;

type Task<'a> = dyn Fn(usize) + Sync + 'a;

pub(crate) struct Team {
    pool: Option<rayon::ThreadPool>,
    shared: Arc<Shared>,
    /// Held during a loop. A second caller, or a loop inside a loop, runs alone.
    leader: Mutex<()>,
}

#[repr(align(128))]
struct Shared {
    state: AtomicU64,
    /// The task and its number of indexes. The leader writes them only while nobody is inside.
    job: UnsafeCell<(*const Task<'static>, usize)>,
    members: Box<[Member]>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `state` orders all access to `job`, whose task is `Sync`.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

/// Each member has cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Member {
    /// The next index of this member's share.
    next: AtomicUsize,
    awake: AtomicBool,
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
        let members = (0..threads).map(|_| Member::default()).collect();
        let job: (*const Task, _) = (&drop::<usize>, 0);
        let shared = Shared {
            state: AtomicU64::new(0),
            job: UnsafeCell::new(job),
            members,
            panic: Mutex::new(None),
        };
        Ok(Self { pool, shared: Arc::new(shared), leader: Mutex::new(()) })
    }

    /// Calls `task` once for each index below `count`. A panic in it is resumed here.
    pub fn for_each(&self, count: usize, task: &Task<'_>) {
        let pool = self.pool.as_ref().filter(|_| count > 1);
        let Some((pool, _leading)) = pool.and_then(|pool| Some((pool, self.leader.try_lock()?)))
        else {
            return (0..count).for_each(task);
        };
        let shared = &*self.shared;
        // SAFETY: nobody is inside, and all who join have left before this returns, so the task
        // is not used past its lifetime.
        unsafe {
            *shared.job.get() =
                (std::mem::transmute::<*const Task<'_>, *const Task<'static>>(task), count)
        };
        for (member, share) in shared.members.iter().enumerate() {
            share.next.store(shared.share_start(member, count), Relaxed);
        }
        shared.state.fetch_add(LOOP | OPEN, Release);
        for (member, share) in shared.members.iter().enumerate().skip(1) {
            let has_share =
                shared.share_start(member, count) < shared.share_start(member + 1, count);
            if has_share && !share.awake.load(Relaxed) {
                share.awake.store(true, Relaxed);
                let shared = self.shared.clone();
                pool.spawn(move || shared.serve(member));
            }
        }

        shared.work(0, count, task);
        let mut state = shared.state.fetch_and(!OPEN, AcqRel);
        let mut spins = 0;
        while state & INSIDE != 0 {
            pause(&mut spins);
            state = shared.state.load(Acquire);
        }
        let panic = shared.panic.lock().take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }
}

impl Shared {
    fn share_start(&self, member: usize, count: usize) -> usize {
        (member * count).div_ceil(self.members.len())
    }

    fn work(&self, member: usize, count: usize, task: &Task<'_>) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for owner in (member..self.members.len()).chain(0..member) {
                let (next, end) = (&self.members[owner].next, self.share_start(owner + 1, count));
                while next.load(Relaxed) < end {
                    let index = next.fetch_add(1, Relaxed);
                    if index < end {
                        task(index);
                    }
                }
            }
        }));
        if let Err(panic) = outcome {
            *self.panic.lock() = Some(panic);
        }
    }

    /// Joins each loop that opens, until none has for a while.
    fn serve(&self, member: usize) {
        let (mut served, mut spins, mut idle_since) = (0, 0, None);
        loop {
            let state = self.state.load(Relaxed);
            if state & OPEN != 0 && state / LOOP != served {
                if self.state.compare_exchange_weak(state, state + 1, Acquire, Relaxed).is_ok() {
                    // SAFETY: the leader keeps the job as it is until this thread has left.
                    let (task, count) = unsafe { (&*(*self.job.get()).0, (*self.job.get()).1) };
                    self.work(member, count, task);
                    self.state.fetch_sub(1, Release);
                    (served, spins, idle_since) = (state / LOOP, 0, None);
                }
            } else if pause(&mut spins)
                && idle_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE
            {
                // A loop that opens just now is done without this thread, and the next wakes it.
                return self.members[member].awake.store(false, Relaxed);
            }
        }
    }
}

/// Spins, and now and then yields, in case the awaited thread needs this core. Returns whether it
/// yielded.
fn pause(spins: &mut u32) -> bool {
    *spins = spins.wrapping_add(1);
    let yields = spins.is_multiple_of(256);
    if yields {
        std::thread::yield_now()
    } else {
        std::hint::spin_loop()
    }
    yields
}

#[cfg(test)]
mod tests {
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
