//! The OpenCL context of relama. The OpenCL library is loaded at run time, so a program that has
//! this crate builds and starts without it.

mod compile;
mod device;
mod discovery;
mod kernel;
mod limits;
mod memory;
mod pool;

use std::sync::Arc;

use opencl3::types::{cl_command_queue, cl_context, cl_device_id};
use relama_interface::backend::{Backend, Compiler, DiskCache, Event, Executable, Memory, Program};
use relama_interface::{Context, PrimitiveType, Result};

pub use compile::{BuiltKernel, OpenClCompiler};
use device::Device;
pub use discovery::{device_count, gpu_count};
pub use limits::{DeviceLimits, MemoryBudget, Reservation};
use memory::DeviceMemory;

/// How an OpenCL context is set up.
#[derive(Clone, Debug)]
pub struct OpenClOptions {
    /// The device's number among those of all platforms. GPUs come first.
    pub device: usize,
    /// Where compiled kernels are kept between runs.
    pub cache: DiskCache,
    /// Limits to keep to, where the device's own are higher.
    pub limits: DeviceLimits,
}

impl OpenClOptions {
    /// The options for the whole of one device, with the user's kernel cache.
    pub fn new(device: usize) -> Self {
        Self { device, cache: DiskCache::from_environment(), limits: DeviceLimits::NONE }
    }

    /// Starts a context with queues of its own. `host` takes its fallbacks.
    pub fn open(self, host: &Context) -> Result<Context> {
        let device = Arc::new(Device::open(self.device, self.limits)?);
        let (context, id) = (device.context.get(), device.context.default_device());
        // SAFETY: the backend holds the device, and so its context, beside the compiler.
        let compiler =
            unsafe { OpenClCompiler::new(&device.name, context, id, device.limits, self.cache) }?;
        Context::from_backend(OpenCl { device, compiler }, host)
    }
}

/// The backend of an OpenCL context, which [`Context::backend_as`] gives. The address of an access
/// guard on it is a `cl_mem`. Its handles last as long as the context; do not release them.
pub struct OpenCl {
    device: Arc<Device>,
    compiler: OpenClCompiler,
}

impl OpenCl {
    /// The `cl_context`.
    pub fn raw_context(&self) -> cl_context {
        self.device.context.get()
    }

    /// The `cl_device_id`.
    pub fn raw_device(&self) -> cl_device_id {
        self.device.context.default_device()
    }

    /// The in-order `cl_command_queue` on which all kernels run.
    pub fn raw_queue(&self) -> cl_command_queue {
        self.device.kernels.get()
    }

    /// The limits that the context keeps to.
    pub fn limits(&self) -> DeviceLimits {
        self.device.limits
    }
}

// SAFETY: an address is a buffer of that size, in the queue's context.
unsafe impl Backend for OpenCl {
    fn name(&self) -> String {
        self.device.name.clone()
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(DeviceMemory::zeros(&self.device, bytes)?))
    }

    unsafe fn wrap(&self, address: usize, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe { DeviceMemory::wrap(&self.device, address, bytes) }?))
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(self)
    }

    fn synchronize(&self) -> Result<()> {
        self.device.synchronize()
    }

    fn record(&self) -> Result<Option<Box<dyn Event>>> {
        Ok(Some(self.device.event(self.device.mark()?)))
    }
}

impl Compiler for OpenCl {
    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        Ok(Box::new(kernel::Kernel::new(&self.device, program, self.compiler.compile(program)?)))
    }

    fn supports(&self, primitive: PrimitiveType) -> bool {
        self.device.limits.supports(primitive)
    }
}
