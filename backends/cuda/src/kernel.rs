//! A loaded kernel, and its launch.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys;
use relama_interface::Result;
use relama_interface::backend::{DeviceArgument, Executable};
use smallvec::SmallVec;

use crate::batch::Room;
use crate::device::Device;
use crate::graph::Launch;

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
    /// Loads the kernel called `name`, whose blocks have `threads` threads, from what NVRTC has made.
    pub fn load(device: &Arc<Device>, name: &str, threads: u32, binary: &[u8]) -> Result<Self> {
        let name = CString::new(name).expect("a program's name is an identifier");
        let mut module = null_mut();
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
        let word = |argument: &DeviceArgument| match *argument {
            DeviceArgument::Memory(address) => address as u64,
            DeviceArgument::Number { bytes, .. } => u64::from_ne_bytes(bytes),
        };
        let words: SmallVec<[_; 32]> = arguments.iter().map(word).collect();
        let launch =
            Launch { function: self.function, blocks, threads: self.threads, len: words.len() };
        // SAFETY: the caller answers for the arguments. Memory is freed, and this kernel unloaded,
        // through `call`, and so after the launch.
        unsafe {
            match self.device.batch.hold(launch, &words) {
                None => self.device.call("launch a kernel", |stream| launch.queue(&words, stream)),
                Some(Room::Left) => Ok(()),
                Some(Room::Full) => self.device.call("launch kernels", |_| Ok(())),
            }
        }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: the module is unloaded once, after its last launch has finished.
        let _ = self.device.call("unload a kernel", |stream| unsafe {
            sys::cuStreamSynchronize(stream).result()?;
            self.device.batch.forget(self.function);
            sys::cuModuleUnload(self.module).result()
        });
    }
}
