//! What a kind of context implements.
//!
//! A [`Backend`] with memory alone works: everything falls back to the host. One that also has a
//! [`Compiler`] runs every routine and every user's kernel. Either may
//! [install](crate::groups::Routine::install) faster routines of its own.

mod available;
mod disk_cache;

use std::any::Any;

pub use crate::groups::dense::{Block, DeviceGemm};
pub use crate::source::{Dialect, Program};
use crate::{Error, Isa, PrimitiveType, Result};
pub use available::check_available;
pub use disk_cache::DiskCache;

/// The memory of a context, and its means to run kernels.
///
/// # Safety
/// If it has a compiler or shareable memory, then the [address](Memory::address) of what it allocates
/// stands for that many bytes of their own, where its kernels or MPI will look for them.
pub unsafe trait Backend: Any + Send + Sync {
    /// The name that users see. It starts with the kind, as in `cuda:0 (NVIDIA H100)`.
    fn name(&self) -> String;

    /// Allocates `bytes` bytes of zeros; `bytes` is not 0.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>>;

    /// Zeros whose address an MPI library with CUDA support takes, if the backend has such memory.
    fn allocate_shareable(&self, _bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        Ok(None)
    }

    /// Memory that the user owns, which is not freed when the result is dropped.
    ///
    /// # Safety
    /// `address` is a pointer or handle to `bytes` bytes on this device, and outlives the result.
    unsafe fn wrap(&self, _address: usize, _bytes: usize) -> Result<Box<dyn Memory>> {
        Err(Error::invalid(format_args!(
            "{} cannot use memory that it has not allocated",
            self.name()
        )))
    }

    /// What turns generated source into something that runs, if the backend has it.
    fn compiler(&self) -> Option<&dyn Compiler> {
        None
    }

    /// Queues a matrix product in a vendor's library, or gives `false` to leave it to the shared
    /// kernel. Unlike a routine in the `gemm` slot, it serves the triangular solves too.
    ///
    /// # Safety
    /// The blocks lie in this backend's memory, their sizes agree, and C lies apart from A and B.
    unsafe fn gemm(&self, _product: &DeviceGemm) -> Result<bool> {
        Ok(false)
    }

    /// Waits for all the work that has been queued.
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    /// Lets the backend hold launches back, to hand them to its device together. Anything else that
    /// it is asked to do comes after them. Batches may nest, or overlap on several threads.
    fn begin_batch(&self) {}

    /// Ends one batch, and hands over what has been held back.
    fn end_batch(&self) -> Result<()> {
        Ok(())
    }

    /// An event for the kernels that have been queued so far, or `None` once they are done.
    fn record(&self) -> Result<Option<Box<dyn Event>>> {
        self.synchronize().map(|()| None)
    }
}

/// The end of some queued work. Dropping it does not disturb the work.
pub trait Event: Send + Sync {
    /// Whether the work is done.
    fn is_done(&self) -> Result<bool>;

    /// Waits until it is.
    fn wait(&self) -> Result<()>;

    /// Makes all that is queued on the backend from now on wait for it.
    fn order_later_work(&self) -> Result<()> {
        self.wait()
    }
}

/// One allocation. Dropping it must not disturb work that is still queued on it.
pub trait Memory: Any + Send + Sync {
    /// The pointer or handle by which the backend's own code finds it. It never changes.
    fn address(&self) -> usize;

    /// Overwrites its start with `bytes`, after all the work that has been queued.
    fn upload(&mut self, bytes: &[u8]) -> Result<()>;

    /// Copies its start into `bytes`, after all the work that has been queued.
    fn download(&self, bytes: &mut [u8]) -> Result<()>;

    /// Starts an [`upload`](Self::upload) that runs beside the kernels that are queued later. It
    /// gives an event for its end, or `None` once it is done.
    ///
    /// # Safety
    /// `host` is valid for reads until then. It is the same range on every call, and stays
    /// allocated for as long as this memory lives, so the backend may pin it.
    unsafe fn start_upload(&mut self, host: *const [u8]) -> Result<Option<Box<dyn Event>>> {
        // SAFETY: the caller's promise.
        self.upload(unsafe { &*host }).map(|()| None)
    }

    /// Starts a [`download`](Self::download) in the same way.
    ///
    /// # Safety
    /// As for an upload, and nothing else touches `host` until the end.
    unsafe fn start_download(&mut self, host: *mut [u8]) -> Result<Option<Box<dyn Event>>> {
        // SAFETY: the caller's promise.
        self.download(unsafe { &mut *host }).map(|()| None)
    }
}

/// The backend of a host context: ordinary memory, and threads.
///
/// # Safety
/// The [address](Memory::address) of what it allocates is an exposed pointer to the bytes, aligned to
/// [`ROW_BYTES`](crate::array::ROW_BYTES). Its two loops do just what they say.
pub unsafe trait HostBackend: Backend {
    /// The instruction set that kernels use.
    fn isa(&self) -> Isa;

    /// The number of threads that share a loop, the caller included.
    fn threads(&self) -> usize;

    /// Calls `task` exactly once for each index below `count`, and returns when all are done.
    fn for_each(&self, count: usize, task: &(dyn Fn(usize) + Sync));

    /// The same, unless calls that together take about as long as `cost` bytes from a core's cache
    /// are not worth sharing. Then it makes none, and gives `false`.
    fn share(&self, count: usize, _cost: usize, task: &(dyn Fn(usize) + Sync)) -> bool {
        self.for_each(count, task);
        true
    }
}

/// Compiles generated source for a device.
pub trait Compiler: Send + Sync {
    /// Compiles one program. The context keeps the result, so this is called once for each.
    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>>;

    /// Whether the device computes with this type. Kernels that need another fall back.
    fn supports(&self, _primitive: PrimitiveType) -> bool {
        true
    }
}

/// A compiled [`Program`].
pub trait Executable: Send + Sync {
    /// How many blocks the device runs at once. Reductions use no more than that.
    fn resident_blocks(&self) -> u32;

    /// Queues `blocks` blocks of [`Program::threads`] threads, after all earlier work.
    ///
    /// # Safety
    /// The arguments are those that the program declares, and its accesses to them are in bounds.
    unsafe fn launch(&self, blocks: u32, arguments: &[DeviceArgument]) -> Result<()>;
}

/// One parameter of a device kernel.
#[derive(Clone, Copy, Debug)]
pub enum DeviceArgument {
    /// The [address](Memory::address) of memory from the same backend.
    Memory(usize),
    /// A number, in the first `len` bytes.
    Number {
        /// Its bytes, in the machine's order.
        bytes: [u8; 8],
        /// Its size.
        len: usize,
    },
}

impl DeviceArgument {
    pub(crate) fn from_bytes(number: &[u8]) -> Self {
        let mut bytes = [0; 8];
        bytes[..number.len()].copy_from_slice(number);
        Self::Number { bytes, len: number.len() }
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::from_bytes(&(count as u64).to_ne_bytes())
    }
}
