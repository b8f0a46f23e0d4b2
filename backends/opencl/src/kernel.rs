//! A built kernel, and its launch.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl3::error_codes::{CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::kernel::set_kernel_arg;
use parking_lot::Mutex;
use relama_interface::Result;
use relama_interface::backend::{DeviceArgument, Executable, Program};

use crate::device::Device;
use crate::{BuiltKernel, DeviceLimits};

pub(crate) struct Kernel {
    /// Arguments are state of the kernel, so it is locked from the first one to the launch.
    kernel: Mutex<BuiltKernel>,
    threads: u32,
    resident_blocks: u32,
    device: Arc<Device>,
}

impl Kernel {
    pub fn new(device: &Arc<Device>, program: &Program, kernel: BuiltKernel) -> Self {
        Self {
            kernel: Mutex::new(kernel),
            threads: program.threads(),
            resident_blocks: DeviceLimits::resident_blocks(device.compute_units, program),
            device: device.clone(),
        }
    }
}

impl Executable for Kernel {
    fn resident_blocks(&self) -> u32 {
        self.resident_blocks
    }

    unsafe fn launch(&self, blocks: u32, arguments: &[DeviceArgument]) -> Result<()> {
        let (guard, queue) = (self.kernel.lock(), &self.device.kernels);
        let (kernel, local) = (guard.raw(), self.threads as usize);
        for (index, argument) in (0..).zip(arguments) {
            let (size, value) = match argument {
                DeviceArgument::Memory(handle) => {
                    (size_of_val(handle), (&raw const *handle).cast())
                }
                DeviceArgument::Number { bytes, len } => (*len, bytes.as_ptr().cast()),
            };
            // SAFETY: the caller answers for the argument, which the driver copies at once.
            let outcome = unsafe { set_kernel_arg(kernel, index, size, value) };
            self.device.check("pass an argument to a kernel", outcome)?;
        }
        let global = blocks as usize * local;
        // `opencl3` always asks for an event, which costs 2 µs on NVIDIA's driver.
        let status = cl3::load_library().as_ref().ok().and_then(|library| {
            library.clEnqueueNDRangeKernel(
                queue.get(),
                kernel,
                1,
                null(),
                &global,
                &local,
                0,
                null(),
                null_mut(),
            )
        });
        let outcome = match status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            // Without a flush a driver may hold the kernel back until the host waits.
            CL_SUCCESS => queue.flush(),
            error => Err(error.into()),
        };
        self.device.check("launch a kernel", outcome)
    }
}
