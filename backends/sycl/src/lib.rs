//! The SYCL context of relama: an in-order `sycl::queue` with USM device memory.
//!
//! The build compiles a small C++ shim against Intel's SYCL runtime, if the feature `shim` is on.
//! The runtime is loaded on first use, so a program that has this crate starts without it.

mod device;
mod kernel;
mod memory;
mod shim;

use std::ffi::c_void;
use std::sync::Arc;

use relama_interface::backend::{Backend, Compiler, DiskCache, Event, Executable, Memory, Program};
use relama_interface::{Context, Error, PrimitiveType, Result};
use relama_opencl::{DeviceLimits, OpenClCompiler};

use device::Device;
use kernel::Kernel;
use memory::DeviceMemory;
use shim::Handle;

/// How generated programs become SYCL kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyclRoute {
    /// As OpenCL C, on a device of SYCL's OpenCL backend. This is by far the quicker to compile.
    Interop,
    /// As SYCL source, through the `kernel_compiler` extension.
    Source,
}

/// How a SYCL context is set up.
#[derive(Clone, Debug)]
pub struct SyclOptions {
    /// The device's number among those that have USM. GPUs come first.
    pub device: usize,
    /// Where the kernels of the interop route are kept between runs.
    pub cache: DiskCache,
    /// Limits to keep to, where the device's own are higher.
    pub limits: DeviceLimits,
    /// `None` takes interop where the device has it, and source elsewhere.
    pub route: Option<SyclRoute>,
}

impl SyclOptions {
    /// The options for the whole of one device, with the user's kernel cache and the route that
    /// `RELAMA_SYCL_ROUTE` names, if it names one.
    pub fn from_environment(device: usize) -> Result<Self> {
        let route =
            match &*std::env::var_os("RELAMA_SYCL_ROUTE").unwrap_or_default().to_string_lossy() {
                "" => None,
                "interop" => Some(SyclRoute::Interop),
                "source" => Some(SyclRoute::Source),
                other => {
                    return Err(Error::invalid(format_args!(
                        "RELAMA_SYCL_ROUTE is `{other}`; use `interop` or `source`"
                    )));
                }
            };
        Ok(Self { device, cache: DiskCache::from_environment(), limits: DeviceLimits::NONE, route })
    }

    /// Starts a context with queues of its own. `host` takes its fallbacks.
    pub fn open(self, host: &Context) -> Result<Context> {
        let device = Arc::new(Device::open(self.device, self.limits)?);
        let (context, id) = (device.description.opencl_context, device.description.opencl_device);
        let interop = match (self.route, context != Handle::NULL) {
            (Some(SyclRoute::Source), _) | (None, false) => None,
            // SAFETY: the backend holds the device, and so its context, beside the compiler.
            (_, true) => Some(unsafe {
                OpenClCompiler::new(&device.name, context.0, id.0, device.limits, self.cache)?
            }),
            (Some(SyclRoute::Interop), false) => {
                return Err(Error::Unavailable {
                    context: device.name.clone(),
                    reason: "it has no OpenCL interop".into(),
                    remedy: "use the source route".into(),
                });
            }
        };
        Context::from_backend(Sycl { device, interop }, host)
    }
}

/// The number of SYCL devices with USM, which is not 0, or why there are none.
pub fn device_count() -> Result<usize> {
    device::counts().map(|(devices, _)| devices)
}

/// The number of GPUs, which are the first devices.
pub fn gpu_count() -> usize {
    device::counts().map_or(0, |(_, gpus)| gpus)
}

/// The backend of a SYCL context, which [`Context::backend_as`] gives. The address of an access
/// guard on it is a USM device pointer.
pub struct Sycl {
    device: Arc<Device>,
    interop: Option<OpenClCompiler>,
}

impl Sycl {
    /// The in-order `sycl::queue*` on which all kernels run, and which gives the `sycl::context`
    /// and the device. It lasts as long as the context.
    pub fn raw_queue(&self) -> *mut c_void {
        self.device.description.queue.0
    }

    /// The route that its kernels take.
    pub fn route(&self) -> SyclRoute {
        if self.interop.is_some() { SyclRoute::Interop } else { SyclRoute::Source }
    }

    /// The limits that the context keeps to.
    pub fn limits(&self) -> DeviceLimits {
        self.device.limits
    }
}

// SAFETY: an address is USM of that size, in the queue's context.
unsafe impl Backend for Sycl {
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
        // SAFETY: it only writes the event.
        self.device
            .start("mark its queue", |shim, queues, end| unsafe { (shim.record)(queues, end) })
    }
}

impl Compiler for Sycl {
    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        Ok(Box::new(match &self.interop {
            Some(compiler) => Kernel::from_opencl(&self.device, program, compiler)?,
            None => Kernel::from_source(&self.device, program)?,
        }))
    }

    fn supports(&self, primitive: PrimitiveType) -> bool {
        self.device.limits.supports(primitive)
    }
}
