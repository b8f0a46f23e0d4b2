//! An MPI communicator on which no rank waits for ever for one that has left.
//!
//! Each rank counts the calls that it starts. When it drops the communicator or ends MPI, it sends the
//! others its counts. A rank that has waited for a while, and has started more than a leaver ever will,
//! ends the job. So all waits here are on non-blocking calls.

use std::ffi::{c_int, c_void};
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::{Arc, Once};
use std::time::Instant;

use mpi::ffi::{self, MPI_Comm, MPI_Request};
use parking_lot::Mutex;
use relama_interface::ranks::Message;
use smallvec::SmallVec;

use super::lifetime::{self, PATIENCE};

/// All data has one tag, so messages match in order.
const DATA: c_int = 0;
const FAREWELL: c_int = 1;

/// The channels that some rank has yet to leave.
static OPEN: Mutex<Vec<Arc<Channel>>> = Mutex::new(Vec::new());

pub(super) type Requests = SmallVec<[MPI_Request; 16]>;

/// What one rank has started that another must match.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Counts {
    collectives: u64,
    sends: u64,
    receives: u64,
}

impl Counts {
    fn is_matched_by(&self, theirs: &Self) -> bool {
        self.collectives <= theirs.collectives
            && self.sends <= theirs.receives
            && self.receives <= theirs.sends
    }
}

#[derive(Default)]
struct Ledger {
    collectives: u64,
    /// By rank. Once this rank has left, MPI sends from here.
    own: Vec<Counts>,
    /// The ranks that have left, with their counts.
    leavers: Vec<(usize, Counts)>,
    /// This rank's farewells, once it has left.
    farewells: Option<Requests>,
}

/// The methods that are `unsafe` must be called inside [`lifetime::call`].
pub(super) struct Channel {
    pub handle: MPI_Comm,
    pub rank: usize,
    pub size: usize,
    ledger: Mutex<Ledger>,
}

// SAFETY: a handle is only a name, and `call` lets one thread at a time into MPI.
unsafe impl Send for Channel {}
// SAFETY: as above.
unsafe impl Sync for Channel {}

/// This rank in a live communicator, and their number.
pub(super) unsafe fn place(handle: MPI_Comm) -> (usize, usize) {
    let (mut rank, mut size) = (0, 0);
    // SAFETY: the pointers are to locals.
    unsafe { (ffi::MPI_Comm_rank(handle, &mut rank), ffi::MPI_Comm_size(handle, &mut size)) };
    (rank as usize, size as usize)
}

pub(super) unsafe fn are_done(requests: &mut [MPI_Request]) -> bool {
    let (len, mut is_done) = (requests.len() as c_int, 0);
    // SAFETY: each request is live or null.
    unsafe {
        ffi::MPI_Testall(len, requests.as_mut_ptr(), &mut is_done, ffi::RSMPI_STATUSES_IGNORE)
    };
    is_done != 0
}

impl Channel {
    /// Takes over a live communicator.
    pub unsafe fn open(handle: MPI_Comm) -> Arc<Self> {
        // SAFETY: the caller's promise.
        let (rank, size) = unsafe {
            ffi::MPI_Comm_set_errhandler(handle, ffi::RSMPI_ERRORS_ARE_FATAL);
            leave_when_mpi_ends();
            free_deserted();
            place(handle)
        };
        let ledger = Ledger { own: vec![Counts::default(); size], ..Ledger::default() };
        let channel = Arc::new(Self { handle, rank, size, ledger: Mutex::new(ledger) });
        OPEN.lock().push(channel.clone());
        channel
    }

    /// Starts a collective call, whose memory must be left alone until the request is done.
    pub unsafe fn start_collective(
        &self,
        start: impl FnOnce(MPI_Comm, *mut MPI_Request) -> c_int,
    ) -> MPI_Request {
        self.ledger.lock().collectives += 1;
        // SAFETY: the constant is never written.
        let mut request = unsafe { ffi::RSMPI_REQUEST_NULL };
        start(self.handle, &mut request);
        request
    }

    /// The memory must be left alone until the requests are done.
    pub unsafe fn start(&self, sends: &[Message], receives: &[Message]) -> Requests {
        let own = &mut self.ledger.lock().own;
        let all = receives.iter().map(|message| (message, false));
        let start = |(&Message { rank, address, bytes }, is_send): (&Message, bool)| {
            let (data, len) = (with_exposed_provenance_mut(address), bytes as c_int);
            // SAFETY: the caller's promise.
            unsafe {
                let (kind, mut request) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_REQUEST_NULL);
                if is_send {
                    own[rank].sends += 1;
                    ffi::MPI_Isend(data, len, kind, rank as _, DATA, self.handle, &mut request);
                } else {
                    own[rank].receives += 1;
                    ffi::MPI_Irecv(data, len, kind, rank as _, DATA, self.handle, &mut request);
                }
                request
            }
        };
        all.chain(sends.iter().map(|message| (message, true))).map(start).collect()
    }

    pub unsafe fn wait(&self, requests: &mut [MPI_Request]) {
        let mut since = None;
        for poll in 1_u64.. {
            // SAFETY: the caller's promise.
            unsafe {
                if are_done(requests) {
                    return;
                }
                // A rank that exits with a failure gets the time to end the job with its own status.
                if poll % 256 == 0
                    && since.get_or_insert_with(Instant::now).elapsed() > 2 * PATIENCE
                    && let Some(leaver) = self.missed_leaver()
                {
                    eprintln!(
                        "rank {leaver} has left, perhaps with an error, while rank {} waits for it",
                        self.rank
                    );
                    lifetime::abort(1);
                }
            }
        }
    }

    /// A rank that has left without matching all that this one has started.
    unsafe fn missed_leaver(&self) -> Option<usize> {
        let ledger = &mut *self.ledger.lock();
        // SAFETY: the caller's promise.
        unsafe { self.listen(ledger) };
        let own = |rank: usize| Counts { collectives: ledger.collectives, ..ledger.own[rank] };
        let is_missed = |(rank, theirs): &&(usize, Counts)| !own(*rank).is_matched_by(theirs);
        ledger.leavers.iter().find(is_missed).map(|&(rank, _)| rank)
    }

    /// Takes in the farewells that have arrived.
    unsafe fn listen(&self, ledger: &mut Ledger) {
        loop {
            // SAFETY: the caller's promise, and the pointers are to locals of the sizes given.
            unsafe {
                let (mut status, mut is_here) = (std::mem::zeroed(), 0);
                let any = ffi::RSMPI_ANY_SOURCE;
                ffi::MPI_Iprobe(any, FAREWELL, self.handle, &mut is_here, &mut status);
                if is_here == 0 {
                    return;
                }
                let (rank, mut counts) = (status.MPI_SOURCE, Counts::default());
                let (data, kind) = ((&raw mut counts).cast(), ffi::RSMPI_UINT64_T);
                ffi::MPI_Recv(data, 3, kind, rank, FAREWELL, self.handle, &mut status);
                ledger.leavers.push((rank as usize, counts));
            }
        }
    }

    /// Tells the others that this rank starts nothing more. It does not wait.
    pub unsafe fn leave(&self) {
        let Ledger { collectives, own, farewells, .. } = &mut *self.ledger.lock();
        let others = own.iter_mut().enumerate().filter(|&(rank, _)| rank != self.rank);
        let send = |(rank, counts): (usize, &mut Counts)| {
            counts.collectives = *collectives;
            // SAFETY: the counts no longer change, and `OPEN` keeps them until they are sent.
            unsafe {
                let (data, mut request) = ((&raw const *counts).cast(), ffi::RSMPI_REQUEST_NULL);
                let kind = ffi::RSMPI_UINT64_T;
                ffi::MPI_Isend(data, 3, kind, rank as _, FAREWELL, self.handle, &mut request);
                request
            }
        };
        farewells.get_or_insert_with(|| others.map(send).collect());
    }

    /// Whether all ranks have left, and no farewell is under way.
    unsafe fn is_deserted(&self) -> bool {
        let ledger = &mut *self.ledger.lock();
        // SAFETY: the caller's promise.
        unsafe {
            self.listen(ledger);
            ledger.farewells.as_mut().is_some_and(|farewells| are_done(farewells))
                && ledger.leavers.len() + 1 == self.size
        }
    }
}

/// Waits for all ranks of one of the program's communicators, so that a blocking call may follow.
///
/// Each group of ranks that comes here gets a channel that is left only when MPI ends. So from the
/// second time on, a rank that has left is noticed.
pub(super) unsafe fn meet(theirs: MPI_Comm) {
    static LIFELINES: Mutex<Vec<Arc<Channel>>> = Mutex::new(Vec::new());
    // SAFETY: the caller's promise, and the pointers are to locals.
    unsafe {
        let has_same_ranks = |channel: &&Arc<Channel>| {
            let mut relation = 0;
            ffi::MPI_Comm_compare(channel.handle, theirs, &mut relation);
            relation != ffi::RSMPI_UNEQUAL
        };
        let mut lifelines = LIFELINES.lock();
        match lifelines.iter().find(has_same_ranks) {
            Some(known) => known.wait(&mut [
                known.start_collective(|ranks, request| ffi::MPI_Ibarrier(ranks, request))
            ]),
            None => {
                let mut new = ffi::RSMPI_COMM_NULL;
                ffi::MPI_Comm_dup(theirs, &mut new);
                lifelines.push(Channel::open(new));
            }
        }
    }
}

/// Frees the communicators that nothing uses any more.
unsafe fn free_deserted() {
    OPEN.lock().retain_mut(|channel| {
        // SAFETY: the caller's promise, and nothing else has the handle.
        unsafe {
            let Some(channel) = Arc::get_mut(channel).filter(|channel| channel.is_deserted())
            else {
                return true;
            };
            ffi::MPI_Comm_free(&mut channel.handle);
            false
        }
    });
}

/// Leaves every channel, and says whether the other ranks have too.
pub(super) unsafe fn leave_all() -> bool {
    let open = OPEN.lock();
    // SAFETY: the caller's promise.
    unsafe {
        open.iter().for_each(|channel| channel.leave());
        open.iter().all(|channel| channel.is_deserted())
    }
}

/// `MPI_Finalize` first deletes the attributes of `MPI_COMM_SELF`, while MPI still works.
unsafe fn leave_when_mpi_ends() {
    unsafe extern "C" fn deleted(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        // SAFETY: no other thread may be inside MPI while it ends.
        unsafe { lifetime::part(0) };
        0
    }
    unsafe extern "C" fn never_copied(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a flag to set.
        unsafe { *is_copied = 0 };
        0
    }
    static HOOKED: Once = Once::new();
    // SAFETY: the caller's promise, and the functions live as long as the process.
    HOOKED.call_once(|| unsafe {
        let mut key = 0;
        ffi::MPI_Comm_create_keyval(Some(never_copied), Some(deleted), &mut key, null_mut());
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, null_mut());
    });
}
