//! Device memory, allocated and freed in the order of the stream.

use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUdeviceptr, CUresult};
use relama_interface::backend::{Event, Memory};
use relama_interface::{Error, Result};

use crate::device::Device;
use crate::event::CudaEvent;
use crate::window::Window;

/// Smaller copies take less time than pinning does.
const WORTH_PINNING: usize = 256 << 10;

pub(crate) struct DeviceMemory {
    pointer: CUdeviceptr,
    bytes: usize,
    origin: Origin,
    /// The host copy, once it has been pinned for prefetches.
    pinned: Option<usize>,
    device: Arc<Device>,
    window: Arc<Window>,
}

#[derive(Clone, Copy)]
enum Origin {
    Pool,
    /// An allocation of its own, which other processes can map.
    Driver,
    User,
}

impl DeviceMemory {
    pub fn zeros(window: &Arc<Window>, bytes: usize, is_shareable: bool) -> Result<Self> {
        let device = &window.device;
        let pool = device.pool.filter(|_| !is_shareable);
        let mut pointer = 0;
        let is_refused = device.call("allocate memory", |stream| {
            // SAFETY: the pointer is to a local, and the pool and the stream are this device's.
            let outcome = unsafe {
                match pool {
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
        let memory = Self {
            pointer,
            bytes,
            origin: if pool.is_some() { Origin::Pool } else { Origin::Driver },
            pinned: None,
            device: device.clone(),
            window: window.clone(),
        };
        device.call("clear memory", |stream| {
            // SAFETY: the allocation has this size.
            unsafe { sys::cuMemsetD8Async(pointer, 0, bytes, stream) }.result()
        })?;
        Ok(memory)
    }

    /// # Safety
    /// As for [`Backend::wrap`](relama_interface::backend::Backend::wrap).
    pub unsafe fn borrowed(window: &Arc<Window>, address: usize, bytes: usize) -> Self {
        Self {
            pointer: address as CUdeviceptr,
            bytes,
            origin: Origin::User,
            pinned: None,
            device: window.device.clone(),
            window: window.clone(),
        }
    }

    /// Queues `copy` on a stream of its own, behind the kernels so far and beside later ones.
    ///
    /// # Safety
    /// `host` stays allocated for as long as this memory lives.
    unsafe fn prefetch(
        &mut self,
        host: *const [u8],
        stream: &CudaStream,
        copy: impl FnOnce(sys::CUstream) -> CUresult,
    ) -> Result<Option<Box<dyn Event>>> {
        assert!(host.len() <= self.bytes);
        let end = self.device.call("start a prefetch", |_| {
            // Memory that cannot be pinned is still copied, though the call may then wait.
            if self.pinned.is_none() && host.len() >= WORTH_PINNING {
                // SAFETY: the caller's promise; it is unpinned when this memory is dropped.
                let outcome = unsafe {
                    sys::cuMemHostRegister_v2(
                        host.cast_mut().cast(),
                        host.len(),
                        sys::CU_MEMHOSTREGISTER_PORTABLE,
                    )
                };
                self.pinned = outcome.result().ok().map(|()| host.expose_provenance());
            }
            stream.wait(&self.device.stream.record_event(None)?)?;
            copy(stream.cu_stream()).result()?;
            // Without an event to wait for, the copy must not outlive this call.
            stream.record_event(None).or_else(|error| stream.synchronize().and(Err(error)))
        })?;
        Ok(Some(Box::new(CudaEvent { end, device: self.device.clone() })))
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
        if Window::fits(self.address(), bytes) {
            // SAFETY: this memory has that many bytes.
            return unsafe { self.window.download(self.address(), bytes) };
        }
        // SAFETY: as for an upload.
        self.device.call("copy to the host", |stream| unsafe {
            sys::cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr().cast(), self.pointer, bytes.len(), stream)
                .result()?;
            sys::cuStreamSynchronize(stream).result()
        })
    }

    unsafe fn start_upload(&mut self, host: *const [u8]) -> Result<Option<Box<dyn Event>>> {
        let (pointer, stream) = (self.pointer, self.device.uploads.clone());
        // SAFETY: both sides have that many bytes, and the caller keeps the host's until the end.
        unsafe {
            self.prefetch(host, &stream, |stream| {
                sys::cuMemcpyHtoDAsync_v2(pointer, host.cast(), host.len(), stream)
            })
        }
    }

    unsafe fn start_download(&mut self, host: *mut [u8]) -> Result<Option<Box<dyn Event>>> {
        let (pointer, stream) = (self.pointer, self.device.downloads.clone());
        // SAFETY: as for an upload.
        unsafe {
            self.prefetch(host, &stream, |stream| {
                sys::cuMemcpyDtoHAsync_v2(host.cast(), pointer, host.len(), stream)
            })
        }
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // A failure here means that the context is lost, which the next call reports.
        // SAFETY: the memory is freed once, after all the work that uses it.
        let _ = self.device.call("free memory", |stream| unsafe {
            if let Some(host) = self.pinned {
                let _ = sys::cuMemHostUnregister(std::ptr::with_exposed_provenance_mut(host));
            }
            match self.origin {
                Origin::Pool => sys::cuMemFreeAsync(self.pointer, stream).result(),
                Origin::Driver => sys::cuStreamSynchronize(stream)
                    .result()
                    .and_then(|()| sys::cuMemFree_v2(self.pointer).result()),
                Origin::User => Ok(()),
            }
        });
    }
}
