//! Ranks linked by MPI.
//!
//! Errors inside MPI end the job, which is MPI's own default, so its return codes are not read.

mod lifetime;

use std::ffi::{c_int, c_void};
use std::ptr::with_exposed_provenance_mut;

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use relama_interface::backend::Event;
use relama_interface::ranks::{Message, Partial};
use relama_interface::{Error, Result};
use smallvec::SmallVec;

use super::Communicator;
use super::link::Link;
use lifetime::call;
pub(super) use lifetime::world;

/// A communicator of relama's own.
struct Mpi(MPI_Comm);

// SAFETY: a handle is only a name, and `call` lets one thread at a time into MPI.
unsafe impl Send for Mpi {}
// SAFETY: as above.
unsafe impl Sync for Mpi {}

pub(super) fn adopt(theirs: MPI_Comm) -> Result<Communicator> {
    let mut is_inter = 0;
    // SAFETY: the communicator is a live one, and the pointer is to a local.
    call(|| unsafe { ffi::MPI_Comm_test_inter(theirs, &mut is_inter) })?;
    if is_inter != 0 {
        return Err(Error::invalid("this is an intercommunicator; merge its two groups first"));
    }
    // SAFETY: as above.
    let link = Mpi::new(|new| unsafe { ffi::MPI_Comm_dup(theirs, new) })?;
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
            ffi::MPI_Comm_set_errhandler(new, ffi::RSMPI_ERRORS_ARE_FATAL);
            Self(new)
        })
    }
}

/// The type of a [`Partial`], and the operation that merges them.
struct Merging(MPI_Datatype, MPI_Op);

// SAFETY: as for `Mpi`.
unsafe impl Send for Merging {}
// SAFETY: as for `Mpi`.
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
        let (mut rank, mut size) = (0, 0);
        // SAFETY: here and below, the communicator is live and the buffers have the sizes given.
        call(|| unsafe {
            (ffi::MPI_Comm_rank(self.0, &mut rank), ffi::MPI_Comm_size(self.0, &mut size))
        })?;
        Ok((rank as usize, size as usize))
    }

    fn place_on_node(&self) -> Result<(usize, usize)> {
        // SAFETY: see `place`.
        Self::new(|new| unsafe {
            ffi::MPI_Comm_split_type(
                self.0,
                ffi::RSMPI_COMM_TYPE_SHARED,
                0,
                ffi::RSMPI_INFO_NULL,
                new,
            )
        })?
        .place()
    }

    fn split(&self, colour: usize, key: usize) -> Result<Box<dyn Link>> {
        // SAFETY: see `place`.
        Ok(Box::new(Self::new(|new| unsafe {
            ffi::MPI_Comm_split(self.0, colour as c_int, key as c_int, new)
        })?))
    }

    fn all_reduce(&self, values: &mut [Partial]) -> Result<()> {
        let len = values.len() as c_int;
        if values.iter().all(|value| value.is_real_sum()) {
            let own: SmallVec<[f64; 8]> = values.iter().map(|value| value.value()).collect();
            let mut sums = own.clone();
            // SAFETY: see `place`.
            call(|| unsafe {
                ffi::MPI_Allreduce(
                    own.as_ptr().cast(),
                    sums.as_mut_ptr().cast(),
                    len,
                    ffi::RSMPI_DOUBLE,
                    ffi::RSMPI_SUM,
                    self.0,
                )
            })?;
            values.iter_mut().zip(sums).for_each(|(value, sum)| *value = Partial::sum(sum));
            return Ok(());
        }
        let own = SmallVec::<[Partial; 8]>::from_slice(values);
        // SAFETY: see `place`.
        call(|| unsafe {
            let &Merging(kind, op) = Merging::get();
            ffi::MPI_Allreduce(
                own.as_ptr().cast(),
                values.as_mut_ptr().cast(),
                len,
                kind,
                op,
                self.0,
            );
        })
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: see `place`.
        call(|| unsafe {
            ffi::MPI_Bcast(
                bytes.as_mut_ptr().cast(),
                bytes.len() as c_int,
                ffi::RSMPI_UINT8_T,
                root as c_int,
                self.0,
            );
        })
    }

    fn all_gather(&self, own: &[u8], all: &mut [u8]) -> Result<()> {
        let len = own.len() as c_int;
        // SAFETY: see `place`.
        call(|| unsafe {
            ffi::MPI_Allgather(
                own.as_ptr().cast(),
                len,
                ffi::RSMPI_UINT8_T,
                all.as_mut_ptr().cast(),
                len,
                ffi::RSMPI_UINT8_T,
                self.0,
            );
        })
    }

    fn all_to_all(&self, numbers: &mut [u64]) -> Result<()> {
        let own = numbers.to_vec();
        // SAFETY: see `place`.
        call(|| unsafe {
            ffi::MPI_Alltoall(
                own.as_ptr().cast(),
                1,
                ffi::RSMPI_UINT64_T,
                numbers.as_mut_ptr().cast(),
                1,
                ffi::RSMPI_UINT64_T,
                self.0,
            );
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
        // SAFETY: the caller's promise. All messages have one tag, so they match in order.
        call(|| unsafe {
            let mut requests =
                SmallVec::from_elem(ffi::RSMPI_REQUEST_NULL, receives.len() + sends.len());
            for (index, (message, request)) in
                receives.iter().chain(sends).zip(&mut requests).enumerate()
            {
                let (data, bytes, rank) = (
                    with_exposed_provenance_mut(message.address),
                    message.bytes as c_int,
                    message.rank as c_int,
                );
                match index < receives.len() {
                    true => {
                        ffi::MPI_Irecv(data, bytes, ffi::RSMPI_UINT8_T, rank, 0, self.0, request)
                    }
                    false => {
                        ffi::MPI_Isend(data, bytes, ffi::RSMPI_UINT8_T, rank, 0, self.0, request)
                    }
                };
            }
            Box::new(Requests(Mutex::new(requests))) as _
        })
    }

    fn abort(&self) {
        lifetime::abort(1);
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        // SAFETY: it is freed once. If MPI has ended, so has the communicator.
        let _ = call(|| unsafe { ffi::MPI_Comm_free(&mut self.0) });
    }
}

struct Requests(Mutex<SmallVec<[MPI_Request; 16]>>);

// SAFETY: as for `Mpi`.
unsafe impl Send for Requests {}
// SAFETY: as for `Mpi`.
unsafe impl Sync for Requests {}

impl Event for Requests {
    fn is_done(&self) -> Result<bool> {
        let (mut requests, mut is_done) = (self.0.lock(), 0);
        // SAFETY: each request is live or null.
        call(|| unsafe {
            ffi::MPI_Testall(
                requests.len() as c_int,
                requests.as_mut_ptr(),
                &mut is_done,
                ffi::RSMPI_STATUSES_IGNORE,
            )
        })?;
        Ok(is_done != 0)
    }

    fn wait(&self) -> Result<()> {
        let mut requests = self.0.lock();
        // SAFETY: each request is live or null.
        call(|| unsafe {
            ffi::MPI_Waitall(
                requests.len() as c_int,
                requests.as_mut_ptr(),
                ffi::RSMPI_STATUSES_IGNORE,
            )
        })
        .map(drop)
    }
}
