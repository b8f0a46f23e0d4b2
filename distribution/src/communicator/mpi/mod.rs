//! Ranks linked by MPI.
//!
//! Errors inside MPI end the job, which is MPI's own default, so its return codes are not read.

mod channel;
mod file;
mod lifetime;

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use relama_interface::backend::Event;
use relama_interface::ranks::{Message, Partial};
use relama_interface::{Error, Result};
use smallvec::SmallVec;

use super::link::{Link, LinkedFile};
use super::{Communicator, FileAccess};
use channel::Channel;
use lifetime::call;
pub(super) use lifetime::world;

/// A communicator of relama's own.
struct Mpi(Arc<Channel>);

pub(super) fn adopt(theirs: MPI_Comm) -> Result<Communicator> {
    let mut is_inter = 0;
    // SAFETY: the communicator is a live one, and the pointer is to a local.
    call(|| unsafe { ffi::MPI_Comm_test_inter(theirs, &mut is_inter) })?;
    if is_inter != 0 {
        return Err(Error::invalid("this is an intercommunicator; merge its two groups first"));
    }
    // SAFETY: as above.
    let link = Mpi::new(|new| unsafe {
        channel::meet(theirs);
        ffi::MPI_Comm_dup(theirs, new)
    })?;
    let communicator = Communicator::from_link(Box::new(link))?;
    if communicator.size() > 1 {
        lifetime::abort_on_panic();
    }
    Ok(communicator)
}

impl Mpi {
    fn new(make: impl FnOnce(*mut MPI_Comm) -> c_int) -> Result<Self> {
        // SAFETY: `make` gives a live communicator.
        call(|| unsafe {
            let mut new = ffi::RSMPI_COMM_NULL;
            make(&mut new);
            Self(Channel::open(new))
        })
    }

    /// `start` begins a non-blocking collective call, on buffers that outlive this one.
    fn collective(&self, start: impl FnOnce(MPI_Comm, *mut MPI_Request) -> c_int) -> Result<()> {
        // SAFETY: it is inside `call`.
        call(|| unsafe { self.0.wait(&mut [self.0.start_collective(start)]) })
    }
}

/// The type of a [`Partial`], and the operation that merges them.
struct Merging(MPI_Datatype, MPI_Op);

// SAFETY: as for `Channel`.
unsafe impl Send for Merging {}
// SAFETY: as for `Channel`.
unsafe impl Sync for Merging {}

impl Merging {
    /// # Safety
    /// MPI may be called.
    unsafe fn get() -> &'static Self {
        unsafe extern "C" fn merge(
            theirs: *mut c_void,
            own: *mut c_void,
            len: *mut c_int,
            _: *mut MPI_Datatype,
        ) {
            let (theirs, own) = (theirs.cast::<Partial>(), own.cast::<Partial>());
            // SAFETY: MPI passes two arrays of `len` values of the type that the operation is used with.
            unsafe {
                (0..*len as usize).for_each(|i| {
                    own.add(i).write_unaligned(
                        theirs.add(i).read_unaligned().merge(own.add(i).read_unaligned()),
                    )
                })
            }
        }
        static MERGING: OnceCell<Merging> = OnceCell::new();
        // SAFETY: the caller's promise, and the pointers are to locals.
        MERGING.get_or_init(|| unsafe {
            let mut merging = Self(ffi::RSMPI_DATATYPE_NULL, ffi::RSMPI_SUM);
            ffi::MPI_Type_contiguous(
                (size_of::<Partial>() / 8) as c_int,
                ffi::RSMPI_UINT64_T,
                &mut merging.0,
            );
            ffi::MPI_Type_commit(&mut merging.0);
            ffi::MPI_Op_create(Some(merge), 1, &mut merging.1);
            merging
        })
    }
}

impl Link for Mpi {
    fn place(&self) -> Result<(usize, usize)> {
        Ok((self.0.rank, self.0.size))
    }

    fn place_on_node(&self) -> Result<(usize, usize)> {
        // SAFETY: here and below, the communicator is live and the buffers have the sizes given.
        call(|| unsafe {
            let (kind, mut node) = (ffi::RSMPI_COMM_TYPE_SHARED, ffi::RSMPI_COMM_NULL);
            ffi::MPI_Comm_split_type(self.0.handle, kind, 0, ffi::RSMPI_INFO_NULL, &mut node);
            let place = channel::place(node);
            ffi::MPI_Comm_free(&mut node);
            place
        })
    }

    fn split(&self, colour: usize, key: usize) -> Result<Box<dyn Link>> {
        // SAFETY: see `place_on_node`.
        Ok(Box::new(Self::new(|new| unsafe {
            ffi::MPI_Comm_split(self.0.handle, colour as c_int, key as c_int, new)
        })?))
    }

    fn all_reduce(&self, values: &mut [Partial]) -> Result<()> {
        let len = values.len() as c_int;
        if values.iter().all(|value| value.is_real_sum()) {
            let own: SmallVec<[f64; 8]> = values.iter().map(|value| value.value()).collect();
            let mut sums = own.clone();
            self.sum_during(&own, &mut sums, &mut || ())?;
            values.iter_mut().zip(sums).for_each(|(value, sum)| *value = Partial::sum(sum));
            return Ok(());
        }
        let own = SmallVec::<[Partial; 8]>::from_slice(values);
        let (from, to) = (own.as_ptr().cast(), values.as_mut_ptr().cast());
        // SAFETY: see `place_on_node`.
        self.collective(|ranks, request| unsafe {
            let &Merging(kind, op) = Merging::get();
            ffi::MPI_Iallreduce(from, to, len, kind, op, ranks, request)
        })
    }

    fn sum_during(&self, own: &[f64], sums: &mut [f64], meanwhile: &mut dyn FnMut()) -> Result<()> {
        let (from, to, len) = (own.as_ptr().cast(), sums.as_mut_ptr().cast(), own.len() as c_int);
        // SAFETY: see `place_on_node`. A panic in `meanwhile` ends the job while the buffers live.
        unsafe {
            let (kind, op) = (ffi::RSMPI_DOUBLE, ffi::RSMPI_SUM);
            let start =
                |ranks, request| ffi::MPI_Iallreduce(from, to, len, kind, op, ranks, request);
            let request = call(|| self.0.start_collective(start))?;
            if catch_unwind(AssertUnwindSafe(meanwhile)).is_err() {
                lifetime::abort(101);
            }
            call(|| self.0.wait(&mut [request]))
        }
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) -> Result<()> {
        let (data, len) = (bytes.as_mut_ptr().cast(), bytes.len() as c_int);
        // SAFETY: see `place_on_node`.
        self.collective(|ranks, request| unsafe {
            ffi::MPI_Ibcast(data, len, ffi::RSMPI_UINT8_T, root as c_int, ranks, request)
        })
    }

    fn all_gather(&self, own: &[u8], all: &mut [u8]) -> Result<()> {
        let (from, to, len) = (own.as_ptr().cast(), all.as_mut_ptr().cast(), own.len() as c_int);
        // SAFETY: see `place_on_node`.
        self.collective(|ranks, request| unsafe {
            let kind = ffi::RSMPI_UINT8_T;
            ffi::MPI_Iallgather(from, len, kind, to, len, kind, ranks, request)
        })
    }

    fn all_to_all(&self, numbers: &mut [u64]) -> Result<()> {
        let own = numbers.to_vec();
        let (from, to) = (own.as_ptr().cast(), numbers.as_mut_ptr().cast());
        // SAFETY: see `place_on_node`.
        self.collective(|ranks, request| unsafe {
            let kind = ffi::RSMPI_UINT64_T;
            ffi::MPI_Ialltoall(from, 1, kind, to, 1, kind, ranks, request)
        })
    }

    /// Open MPI and MPICH both answer through an extension, which other libraries lack. Open MPI 4
    /// only says how it was built, and has a variable for whether the support is switched on.
    fn accepts_device_memory(&self) -> bool {
        // SAFETY: where these symbols exist, they are an `int (void)` and a `bool`.
        let ask = || unsafe {
            let query = libc::dlsym(libc::RTLD_DEFAULT, c"MPIX_Query_cuda_support".as_ptr());
            let is_on =
                libc::dlsym(libc::RTLD_DEFAULT, c"opal_cuda_support".as_ptr()).cast::<bool>();
            is_on.as_ref() != Some(&false)
                && !query.is_null()
                && std::mem::transmute::<*mut c_void, extern "C" fn() -> c_int>(query)() == 1
        };
        std::env::var_os("RELAMA_DEVICE_MPI").is_none_or(|setting| setting != "0")
            && call(ask).unwrap_or(false)
    }

    unsafe fn start(&self, sends: &[Message], receives: &[Message]) -> Result<Box<dyn Event>> {
        // SAFETY: the caller's promise.
        let requests = Mutex::new(call(|| unsafe { self.0.start(sends, receives) })?);
        Ok(Box::new(Messages { channel: self.0.clone(), requests }))
    }

    fn open(&self, name: &str, access: FileAccess) -> std::io::Result<Box<dyn LinkedFile>> {
        Ok(Box::new(file::File::open(self.0.handle, name, access)?))
    }

    fn abort(&self) {
        lifetime::abort(1);
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        // SAFETY: it is inside `call`. If MPI has ended, this rank has already left.
        let _ = call(|| unsafe { self.0.leave() });
    }
}

/// Messages that are under way.
struct Messages {
    channel: Arc<Channel>,
    requests: Mutex<channel::Requests>,
}

// SAFETY: as for `Channel`.
unsafe impl Send for Messages {}
// SAFETY: as for `Channel`.
unsafe impl Sync for Messages {}

impl Event for Messages {
    fn is_done(&self) -> Result<bool> {
        // SAFETY: it is inside `call`.
        call(|| unsafe { channel::are_done(&mut self.requests.lock()) })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: it is inside `call`.
        call(|| unsafe { self.channel.wait(&mut self.requests.lock()) })
    }
}
