//! The CUDA context of relama. The driver and NVRTC are loaded at run time, so a program that has
//! this crate builds and starts without either.

mod batch;
mod blas;
mod compile;
mod device;
mod event;
mod graph;
mod kernel;
mod memory;
mod window;

use std::sync::Arc;

use relama_interface::backend::{
    Backend, Compiler, DeviceGemm, DiskCache, Event, Executable, Memory, Program,
};
use relama_interface::{Context, Result};

pub use compile::Nvrtc;
use device::Device;

/// How a CUDA context is set up.
#[derive(Clone, Debug)]
pub struct CudaOptions {
    /// The device's number, as `CUDA_VISIBLE_DEVICES` leaves it.
    pub device: usize,
    /// Where compiled kernels are kept between runs.
    pub cache: DiskCache,
}

impl CudaOptions {
    /// The options for one device, with the user's kernel cache.
    pub fn new(device: usize) -> Self {
        Self { device, cache: DiskCache::from_environment() }
    }

    /// Starts a context with a stream and a memory pool of its own. `host` takes its fallbacks.
    pub fn open(self, host: &Context) -> Result<Context> {
        let device = Arc::new(Device::open(self.device)?);
        let (blas, nvrtc) = (blas::Blas::default(), Nvrtc::load()?);
        nvrtc.check_target(device::driver_version().unwrap_or(i32::MAX), device.architecture)?;
        let window = Arc::new(window::Window::open(&device, nvrtc, &self.cache)?);
        Context::from_backend(Cuda { blas, window, device, nvrtc, cache: self.cache }, host)
    }
}

/// The number of CUDA devices, which is not 0, or why there are none.
pub fn device_count() -> Result<usize> {
    device::count()
}

/// The backend of a CUDA context, which [`Context::backend_as`] gives.
pub struct Cuda {
    blas: blas::Blas,
    window: Arc<window::Window>,
    device: Arc<Device>,
    nvrtc: Nvrtc,
    cache: DiskCache,
}

impl Cuda {
    /// The `CUstream` in which the context queues its kernels. Work of your own that is queued
    /// there keeps its order with them.
    ///
    /// This also makes the device's primary context current on the calling thread. From then on,
    /// [batches](Context::batch) hold no kernel back.
    pub fn stream(&self) -> Result<*mut std::ffi::c_void> {
        self.device.batch.forbid();
        self.device.call("become current", |stream| Ok(stream.cast()))
    }
}

// SAFETY: an address is the driver's pointer to an allocation of that size.
unsafe impl Backend for Cuda {
    fn name(&self) -> String {
        self.device.name.clone()
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(memory::DeviceMemory::zeros(&self.window, bytes, false)?))
    }

    fn allocate_shareable(&self, bytes: usize) -> Result<Option<Box<dyn Memory>>> {
        // MPI makes streams in the driver's context and uses them until it ends, so this reference
        // to the context is never given back.
        std::mem::forget(self.device.stream.context().clone());
        Ok(Some(Box::new(memory::DeviceMemory::zeros(&self.window, bytes, true)?)))
    }

    unsafe fn wrap(&self, address: usize, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe { memory::DeviceMemory::borrowed(&self.window, address, bytes) }))
    }

    fn record(&self) -> Result<Option<Box<dyn Event>>> {
        let end = self.device.call("record an event", |_| self.device.stream.record_event(None))?;
        Ok(Some(Box::new(event::CudaEvent { end, device: self.device.clone() })))
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(self)
    }

    unsafe fn gemm(&self, product: &DeviceGemm) -> Result<bool> {
        // SAFETY: the caller's promise.
        unsafe { self.cublas_gemm(product) }
    }

    fn begin_batch(&self) {
        self.device.batch.begin();
    }

    fn end_batch(&self) -> Result<()> {
        self.device.batch.end();
        self.device.call("launch kernels", |_| Ok(()))
    }

    fn synchronize(&self) -> Result<()> {
        self.device.synchronize()
    }
}

impl Compiler for Cuda {
    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        let (name, source) = (program.name(), Nvrtc::source(program));
        let binary =
            self.nvrtc.compile_cached(name, &source, self.device.architecture, &self.cache)?;
        Ok(Box::new(kernel::Kernel::load(&self.device, name, program.threads(), &binary)?))
    }
}
