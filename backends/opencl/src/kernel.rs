//! A built kernel, and its launch.

use std::ptr::null;
use std::sync::Arc;

use opencl3::kernel::{Kernel as ClKernel, set_kernel_arg};
use parking_lot::Mutex;
use relama_interface::Result;
use relama_interface::backend::{DeviceArgument, Executable, Program};

use crate::DeviceLimits;
use crate::device::Device;

pub(crate) struct Kernel {
    /// Arguments are state of the kernel, so it is locked from the first one to the launch.
    kernel: Mutex<ClKernel>,
    threads: u32,
    device: Arc<Device>,
}

impl Kernel {
    pub fn new(device: &Arc<Device>, program: &Program, kernel: ClKernel) -> Self {
        Self { kernel: Mutex::new(kernel), threads: program.threads(), device: device.clone() }
    }
}

impl Executable for Kernel {
    fn resident_blocks(&self) -> u32 {
        DeviceLimits::resident_blocks(self.device.compute_units, self.threads)
    }

    unsafe fn launch(&self, blocks: u32, arguments: &[DeviceArgument]) -> Result<()> {
        let (guard, queue) = (self.kernel.lock(), &self.device.kernels);
        let (kernel, local) = (guard.get(), self.threads as usize);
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
        // SAFETY: the caller answers for the kernel's accesses, and the sizes are one-dimensional.
        let event =
            unsafe { queue.enqueue_nd_range_kernel(kernel, 1, null(), &global, &local, &[]) };
        // Without a flush a driver may hold the kernel back until the host waits.
        self.device.check("launch a kernel", event.and_then(|_| queue.flush()))
    }
}
