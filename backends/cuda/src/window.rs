//! Small downloads. A kernel that writes to the host's memory ends 6 µs sooner than a copy does.

use std::sync::Arc;

use cudarc::driver::sys;
use parking_lot::Mutex;
use relama_interface::Result;
use relama_interface::backend::{DeviceArgument, DiskCache, Executable};

use crate::Nvrtc;
use crate::device::Device;
use crate::kernel::Kernel;

const BYTES: usize = 4096;
const NAME: &str = "relama_download";
const SOURCE: &str = "
extern \"C\" __global__ void relama_download(const unsigned* from, unsigned* to, unsigned long long len) {
  if (threadIdx.x < len) to[threadIdx.x] = from[threadIdx.x];
}";

/// A page of the host's memory that a device can write.
pub(crate) struct Window {
    pub device: Arc<Device>,
    kernel: Kernel,
    /// Its address, which is the same on both.
    page: Mutex<usize>,
}

impl Window {
    pub fn open(device: &Arc<Device>, nvrtc: Nvrtc, cache: &DiskCache) -> Result<Self> {
        let binary = nvrtc.compile_cached(NAME, SOURCE, device.architecture, cache)?;
        let (kernel, mut page) =
            (Kernel::load(device, NAME, BYTES as u32 / 4, &binary)?, std::ptr::null_mut());
        // SAFETY: the pointer is to a local.
        device.call("pin a page", |_| unsafe {
            sys::cuMemHostAlloc(&mut page, BYTES, sys::CU_MEMHOSTALLOC_DEVICEMAP).result()
        })?;
        Ok(Self { device: device.clone(), kernel, page: Mutex::new(page.expose_provenance()) })
    }

    /// Whether it serves a download from `address`.
    pub fn fits(address: usize, bytes: &[u8]) -> bool {
        bytes.len() <= BYTES && (address | bytes.len()).is_multiple_of(4)
    }

    /// # Safety
    /// The device has that many bytes at `address`, and they [fit](Self::fits).
    pub unsafe fn download(&self, address: usize, bytes: &mut [u8]) -> Result<()> {
        let page = self.page.lock();
        let len = DeviceArgument::Number { bytes: (bytes.len() as u64 / 4).to_ne_bytes(), len: 8 };
        // SAFETY: the caller's promise. The lock keeps other kernels from the page until it is read.
        unsafe {
            self.kernel.launch(
                1,
                &[DeviceArgument::Memory(address), DeviceArgument::Memory(*page), len],
            )?;
            self.device.synchronize()?;
            bytes.as_mut_ptr().copy_from(std::ptr::with_exposed_provenance(*page), bytes.len());
        }
        Ok(())
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let page = std::ptr::with_exposed_provenance_mut(*self.page.get_mut());
        // SAFETY: it is freed once, and each kernel that wrote it has been waited for.
        let _ = self.device.call("free a page", |_| unsafe { sys::cuMemFreeHost(page) }.result());
    }
}
