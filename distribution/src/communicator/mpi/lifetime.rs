//! Starting MPI, and ending it so that no rank is left waiting for one that has failed.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use mpi::ffi;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use relama_interface::{Error, Result};

use super::{Communicator, channel};

/// One of these is set by every launcher.
const LAUNCHER_RANKS: [&str; 6] = [
    "PMIX_RANK",
    "PMI_RANK",
    "PMI_ID",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
];
/// How long a rank that exits with a failure waits for the others to exit too.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

/// Held during every call of MPI.
static ONE_THREAD: Mutex<()> = Mutex::new(());

/// One of MPI's yes-or-no questions that may be asked at any time.
fn ask(question: unsafe extern "C" fn(*mut c_int) -> c_int) -> c_int {
    let mut answer = 0;
    // SAFETY: the pointer is to a local.
    unsafe { question(&mut answer) };
    answer
}

/// Runs MPI calls, if MPI allows that now and on this thread.
pub(super) fn call<R>(calls: impl FnOnce() -> R) -> Result<R> {
    let _inside = ONE_THREAD.lock();
    if ask(ffi::MPI_Finalized) != 0 {
        return Err(Error::invalid("MPI has been finalized"));
    }
    // SAFETY: the constant is never written.
    if ask(ffi::MPI_Query_thread) < unsafe { ffi::RSMPI_THREAD_SERIALIZED }
        && ask(ffi::MPI_Is_thread_main) == 0
    {
        return Err(Error::invalid(
            "MPI was started for its main thread alone, and this is another",
        ));
    }
    Ok(calls())
}

/// All ranks, or `None` if the process is alone. Without a launcher, MPI is not started.
pub(in crate::communicator) fn world() -> Result<Option<Communicator>> {
    static WORLD: OnceCell<Communicator> = OnceCell::new();
    let is_launched = LAUNCHER_RANKS.iter().any(|name| std::env::var_os(name).is_some());
    if !is_launched && ask(ffi::MPI_Initialized) == 0 {
        return Ok(None);
    }
    // SAFETY: MPI is started once, and its constants are never written.
    let world = WORLD.get_or_try_init(|| unsafe {
        if ask(ffi::MPI_Initialized) == 0 {
            ffi::MPI_Init_thread(null_mut(), null_mut(), ffi::RSMPI_THREAD_SERIALIZED, &mut 0);
            finish_at_exit();
        }
        super::adopt(ffi::RSMPI_COMM_WORLD)
    })?;
    Ok((world.size() > 1).then(|| world.clone()))
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn finish_at_exit() {
    unsafe extern "C" {
        safe fn on_exit(function: extern "C" fn(c_int, usize), argument: usize) -> c_int;
    }
    extern "C" fn at_exit(status: c_int, _: usize) {
        finish(status);
    }
    on_exit(at_exit, 0);
}

/// Only glibc tells the exit status. Elsewhere a rank that has failed leaves like any other.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn finish_at_exit() {
    extern "C" fn at_exit() {
        finish(0);
    }
    // SAFETY: the function lives as long as the process.
    unsafe { libc::atexit(at_exit) };
}

/// Ends MPI once all ranks are here.
fn finish(status: c_int) {
    if ONE_THREAD.try_lock_for(PATIENCE).is_none() {
        // The exit comes from inside MPI, or beside a call. The launcher ends the other ranks.
        return;
    }
    // SAFETY: it is inside `call`.
    let _ = call(|| unsafe {
        part(status);
        ffi::MPI_Finalize();
    });
}

/// Leaves the other ranks, and waits until they have left too. If this one has failed and they do
/// not, it ends the job.
///
/// # Safety
/// MPI may be called.
pub(super) unsafe fn part(status: c_int) {
    let start = Instant::now();
    // SAFETY: the caller's promise.
    while !unsafe { channel::leave_all() } {
        if status != 0 && start.elapsed() > PATIENCE {
            abort(status);
        }
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// Makes a panic end the job, after its usual message.
pub(super) fn abort_on_panic() {
    static HOOKED: std::sync::Once = std::sync::Once::new();
    HOOKED.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            usual(panic);
            abort(101);
        }));
    });
}

/// Ends the job, unless MPI has ended. It takes no lock, since the thread that holds it may be the
/// one that is waiting.
pub(super) fn abort(status: c_int) {
    if ask(ffi::MPI_Finalized) == 0 {
        // SAFETY: the process ends here, so nothing can observe MPI's state afterwards.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, status) };
        std::process::abort();
    }
}
