//! Device memory, allocated and freed in the order of the stream.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUdeviceptr, CUresult};
use relama_interface::backend::Memory;
use relama_interface::{Error, Result};

use crate::device::Device;

pub(crate) struct DeviceMemory {
    pointer: CUdeviceptr,
    bytes: usize,
    device: Arc<Device>,
}

impl DeviceMemory {
    pub fn zeros(device: &Arc<Device>, bytes: usize) -> Result<Self> {
        let mut pointer = 0;
        let is_refused = device.call("allocate memory", |stream| {
            // SAFETY: the pointer is to a local, and the pool and the stream are this device's.
            let outcome = unsafe {
                match device.pool {
                    Some(pool) => sys::cuMemAllocFromPoolAsync(&mut pointer, bytes, pool, stream),
                    None => sys::cuMemAlloc_v2(&mut pointer, bytes),
                }
            };
            if outcome == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                Ok(true)
            } else {
                outcome.result().map(|()| false)
            }
        })?;
        if is_refused {
            return Err(Error::OutOfMemory { context: device.name.clone(), bytes: bytes as u128 });
        }
        let memory = Self { pointer, bytes, device: device.clone() };
        // SAFETY: the allocation has this size.
        device.call("clear memory", |stream| {
            unsafe { sys::cuMemsetD8Async(pointer, 0, bytes, stream) }.result()
        })?;
        Ok(memory)
    }
}

impl Memory for DeviceMemory {
    fn address(&self) -> usize {
        self.pointer as usize
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<()> {
        assert!(bytes.len() <= self.bytes);
        // SAFETY: both sides have that many bytes, and the wait outlasts the copy.
        self.device.call("copy from the host", |stream| unsafe {
            sys::cuMemcpyHtoDAsync_v2(self.pointer, bytes.as_ptr().cast(), bytes.len(), stream)
                .result()?;
            sys::cuStreamSynchronize(stream).result()
        })
    }

    fn download(&self, bytes: &mut [u8]) -> Result<()> {
        assert!(bytes.len() <= self.bytes);
        // SAFETY: as for an upload.
        self.device.call("copy to the host", |stream| unsafe {
            sys::cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr().cast(), self.pointer, bytes.len(), stream)
                .result()?;
            sys::cuStreamSynchronize(stream).result()
        })
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // A failure here means that the context is lost, which the next call reports.
        // SAFETY: the memory is freed once, after all the work that uses it.
        let _ = self.device.call("free memory", |stream| unsafe {
            if self.device.pool.is_some() {
                return sys::cuMemFreeAsync(self.pointer, stream).result();
            }
            sys::cuStreamSynchronize(stream).result()?;
            sys::cuMemFree_v2(self.pointer).result()
        });
    }
}
