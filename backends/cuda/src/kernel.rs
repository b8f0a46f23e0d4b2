//! A loaded kernel, and its launch.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys;
use relama_interface::Result;
use relama_interface::backend::{DeviceArgument, Executable, Program};
use smallvec::SmallVec;

use crate::device::Device;

pub(crate) struct Kernel {
    module: sys::CUmodule,
    function: sys::CUfunction,
    threads: u32,
    resident_blocks: u32,
    device: Arc<Device>,
}

// SAFETY: the driver's handles may be used from any thread, once the context is current there.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// Loads `binary`, which NVRTC has made of `program`.
    pub fn load(device: &Arc<Device>, program: &Program, binary: &[u8]) -> Result<Self> {
        let name = CString::new(program.name()).expect("a program's name is an identifier");
        let (mut module, threads) = (null_mut(), program.threads());
        device.call("load a kernel", |_| {
            // SAFETY: the binary is a whole image, and the pointer is to a local.
            unsafe { sys::cuModuleLoadData(&mut module, binary.as_ptr().cast()) }.result()
        })?;
        let mut kernel = Self {
            module,
            function: null_mut(),
            threads,
            resident_blocks: 0,
            device: device.clone(),
        };
        let mut blocks = 0;
        // SAFETY: the module is loaded, and the pointers are to locals.
        device.call("load a kernel", |_| unsafe {
            sys::cuModuleGetFunction(&mut kernel.function, module, name.as_ptr()).result()?;
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut blocks,
                kernel.function,
                threads as i32,
                0,
            )
            .result()
        })?;
        kernel.resident_blocks = blocks as u32 * device.multiprocessors;
        Ok(kernel)
    }
}

impl Executable for Kernel {
    fn resident_blocks(&self) -> u32 {
        self.resident_blocks
    }

    unsafe fn launch(&self, blocks: u32, arguments: &[DeviceArgument]) -> Result<()> {
        let pointer = |argument: &DeviceArgument| match argument {
            DeviceArgument::Memory(address) => {
                std::ptr::from_ref(address).cast::<c_void>().cast_mut()
            }
            DeviceArgument::Number { bytes, .. } => bytes.as_ptr().cast::<c_void>().cast_mut(),
        };
        let mut pointers: SmallVec<[_; 32]> = arguments.iter().map(pointer).collect();
        self.device.call("launch a kernel", |stream| {
            let (function, threads, pointers) =
                (self.function, self.threads, pointers.as_mut_ptr());
            // SAFETY: the caller answers for the arguments, which the driver only reads, at once.
            unsafe {
                sys::cuLaunchKernel(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    0,
                    stream,
                    pointers,
                    null_mut(),
                )
            }
            .result()
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: the module is unloaded once, after its last launch has finished.
        let _ = self.device.call("unload a kernel", |stream| unsafe {
            sys::cuStreamSynchronize(stream).result()?;
            sys::cuModuleUnload(self.module).result()
        });
    }
}
