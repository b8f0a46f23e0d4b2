//! One GPU: its driver context, its streams and a memory pool.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError};
use relama_interface::{Error, Result};

use crate::batch::Batch;

/// The oldest driver whose interface has everything that is called here.
const OLDEST_DRIVER: i32 = 12_000;

pub(crate) struct Device {
    pub name: String,
    /// The compute capability as one number, such as 90.
    pub architecture: u32,
    pub multiprocessors: u32,
    /// `None` on the few devices that have no pools.
    pub pool: Option<sys::CUmemoryPool>,
    /// Launches that are on their way to the stream.
    pub batch: Batch,
    /// Kernels, and the copies that the host waits for.
    pub stream: Arc<CudaStream>,
    /// Prefetches in each direction, which run beside kernels and each other.
    pub uploads: Arc<CudaStream>,
    pub downloads: Arc<CudaStream>,
}

// SAFETY: the driver's handles may be used from any thread, once the context is current there.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

fn describe(error: DriverError) -> String {
    error
        .error_string()
        .map_or_else(|_| format!("{:?}", error.0), |text| text.to_string_lossy().into_owned())
}

fn unavailable(context: &str, reason: impl Into<String>, remedy: impl Into<String>) -> Error {
    Error::Unavailable { context: context.into(), reason: reason.into(), remedy: remedy.into() }
}

/// The newest CUDA that the driver runs, such as 12040. The driver's library must be there.
pub(crate) fn driver_version() -> Option<i32> {
    let mut version = 0;
    // SAFETY: the pointer is to a local.
    (unsafe { sys::cuDriverGetVersion(&mut version) } == CUresult::CUDA_SUCCESS).then_some(version)
}

pub(crate) fn count() -> Result<usize> {
    // SAFETY: this loads NVIDIA's library, if there is one. Every other call panics without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable(
            "cuda",
            "the NVIDIA driver (libcuda) was not found",
            "install it, on a machine with an NVIDIA GPU",
        ));
    }
    if let Some(version) = driver_version().filter(|&version| version < OLDEST_DRIVER) {
        let reason = format!("the driver is for CUDA {}.{}", version / 1000, version % 1000 / 10);
        return Err(unavailable("cuda", reason, "install one for CUDA 12 or later"));
    }
    let remedy = "check `nvidia-smi` and CUDA_VISIBLE_DEVICES";
    match CudaContext::device_count() {
        Ok(0) => Err(unavailable("cuda", "the driver finds no device", remedy)),
        Ok(count) => Ok(count as usize),
        Err(error) => Err(unavailable("cuda", describe(error), remedy)),
    }
}

impl Device {
    pub fn open(index: usize) -> Result<Self> {
        let (count, name) = (count()?, format!("cuda:{index}"));
        if index >= count {
            let reason =
                format!("the driver finds {count} device{}", if count == 1 { "" } else { "s" });
            return Err(unavailable(&name, reason, format!("use a number below {count}")));
        }
        Self::start(index)
            .map_err(|error| unavailable(&name, describe(error), "check `nvidia-smi`"))
    }

    fn start(index: usize) -> Result<Self, DriverError> {
        let context = CudaContext::new(index)?;
        let attribute = |attribute| context.attribute(attribute).map(|value| value as u32);
        let (major, minor) = context.compute_capability()?;
        let has_pools = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
        Ok(Self {
            name: format!("cuda:{index} ({})", context.name()?),
            architecture: (10 * major + minor) as u32,
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            batch: Batch::default(),
            stream: context.new_stream()?,
            uploads: context.new_stream()?,
            downloads: context.new_stream()?,
            pool: has_pools.then(|| new_pool(index)).transpose()?,
        })
    }

    /// Runs driver calls on the stream, with this device's context current, after the launches that
    /// have been held back.
    #[inline]
    pub fn call<R>(
        &self,
        action: &'static str,
        calls: impl FnOnce(sys::CUstream) -> Result<R, DriverError>,
    ) -> Result<R> {
        let (stream, current) = (self.stream.cu_stream(), self.stream.context().bind_to_thread());
        let outcome =
            current.and_then(|()| self.batch.hand_over(stream)).and_then(|()| calls(stream));
        outcome.map_err(|error| Error::Device {
            context: self.name.clone(),
            action,
            cause: describe(error),
        })
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is this device's.
        self.call("finish its work", |stream| unsafe { sys::cuStreamSynchronize(stream) }.result())
    }
}

/// A pool that keeps freed memory for reuse, until the driver needs it for another request.
fn new_pool(index: usize) -> Result<sys::CUmemoryPool, DriverError> {
    let (mut pool, mut keep_all) = (std::ptr::null_mut(), u64::MAX);
    // SAFETY: the fields that are not set are plain numbers and pointers whose default is zero,
    // and the pointers passed are to locals.
    unsafe {
        let mut properties = std::mem::MaybeUninit::<sys::CUmemPoolProps>::zeroed();
        let fields = properties.as_mut_ptr();
        (&raw mut (*fields).allocType)
            .write(sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED);
        (&raw mut (*fields).location.type_)
            .write(sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE);
        (&raw mut (*fields).location.id).write(index as i32);
        sys::cuMemPoolCreate(&mut pool, fields).result()?;
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut keep_all).cast()).result()?;
    }
    Ok(pool)
}

impl Drop for Device {
    fn drop(&mut self) {
        if let Some(pool) = self.pool {
            // SAFETY: all memory holds the device, so all has been freed, if only in the stream.
            let _ = self.synchronize().and(
                self.call("free its pool", |_| unsafe { sys::cuMemPoolDestroy(pool) }.result()),
            );
        }
    }
}
